// A plan of FFTW's, in the terms of dfft_plan_fft.
#pragma once

#include <optional>
#include <span>
#include <string>

#include "core.h"
#include "dfft/dfft.hpp"

namespace dfft::fftw {

// How a call's arrays lie to each other, which a plan of dfft's must know.
struct Placement {
  bool in_place = false;
  std::ptrdiff_t in_separation = 0;  // bytes from a real part to its imaginary part, if split
  std::ptrdiff_t out_separation = 0;

  static Placement of(const Arrays& arrays) {
    const auto separation = [](const void* real, const void* imaginary) {
      const auto address = [](const void* at) { return reinterpret_cast<std::intptr_t>(at); };
      return imaginary == nullptr ? 0 : address(imaginary) - address(real);
    };
    return {arrays.in == arrays.out, separation(arrays.in, arrays.in_imaginary),
            separation(arrays.out, arrays.out_imaginary)};
  }
  bool operator==(const Placement&) const = default;
};

class Problem {
 public:
  // Throws for arguments that FFTW's manual rules out.
  Problem(const Call& call, std::span<const Axis> axes, std::span<const Axis> batch,
          const Distribution* distribution);

  Plan plan(dfft_context context, const Placement& placement) const;
  // dfft finds such an output only when a plan runs, but FFTW's planners must refuse it.
  void refuse_aliased_output(dfft_context context) const;

  dfft_direction direction() const { return forward_ ? DFFT_FORWARD : DFFT_INVERSE; }
  bool holds_nothing() const { return in_.slab->count == 0 && out_.slab->count == 0; }
  // The usual nominal count: 5 n log2 n for a complex transform.
  double flops() const;
  // As the benchmarks name their cases, such as "complex64:100x64:axes=1:inverse".
  std::string name(bool in_place) const;

 private:
  struct Side {
    Shape strides;
    bool split = false;
    std::optional<Slab> slab = {};
  };

  Dtype real_type() const { return single_ ? Dtype::float32 : Dtype::float64; }
  Dtype signal_type() const;
  Shape extent_of(const Side& side) const;
  void describe_side(Options& options, const Side& side, std::ptrdiff_t separation) const;

  Family family_;
  bool single_;
  bool forward_;
  Shape shape_;
  Axes axes_;
  std::string kinds_;  // empty for a DFT
  bool copies_ = false;
  Side in_;
  Side out_;
};

}  // namespace dfft::fftw
