// Transforms along an axis whose lines are each shared by the ranks, so that none holds a whole
// one.
#pragma once

#include <memory>

#include "plan/geometry/distributed_view.hpp"
#include "plan/geometry/fft_phases.hpp"
#include "plan/planning.hpp"

namespace dfft {

class SplitAxisFft {
 public:
  struct Arguments {
    Direction direction;
    const DistributedView& source;
    const DistributedView& target;  // may be in the source's memory
    double scale;
    int free_buffer;  // an array of the workspace that neither uses
    // On every rank, the target is apart from the source.
    bool target_is_free;
  };

  virtual ~SplitAxisFft() = default;

  virtual void add_reshapes(Program& program, const Arguments& arguments) const = 0;
};

// `dtype` is that of the phase's input, going forward. Tables are added to `program`.
std::unique_ptr<SplitAxisFft> make_split_axis_fft(const FftPhase& phase, Index length, DType dtype,
                                                  const PlanningContext& context, Program& program);

}  // namespace dfft
