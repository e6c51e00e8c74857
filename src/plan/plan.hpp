// An immutable, printable plan of one rank's part of a transform.
#pragma once

#include <array>
#include <cstdint>
#include <cstdlib>
#include <map>
#include <memory>
#include <string>

#include "core/os/floating_point.hpp"
#include "device/transform.hpp"
#include "plan/geometry/partition.hpp"

namespace dfft {

enum class Side : dfft_side { signal = DFFT_SIGNAL, spectrum = DFFT_SPECTRUM };

constexpr Side read_side(Direction direction) {
  return direction == Direction::forward ? Side::signal : Side::spectrum;
}
constexpr Side written_side(Direction direction) {
  return direction == Direction::forward ? Side::spectrum : Side::signal;
}

class Plan {
 public:
  // One side's global array, and this rank's part of it.
  struct Array {
    Array(Dims global_shape, Layout own);

    Dims shape;
    Layout layout;
    Range touched;  // bytes, relative to the first element
    bool aliased;   // some elements share an address, so the side can only be read
  };

  // All of a plan but its body. Fails for sides that no body could work on.
  struct Summary {
    Summary(std::string what, RankAndSize where, Array signal, Array spectrum, bool one_buffer);

    std::string title;  // a name, and "key=value" words
    RankAndSize placement;
    std::array<Array, 2> arrays;
    bool in_place;
    bool collective = false;                           // the body is collective work
    bool one_transform = false;                        // the body is what the Device planned
    bool writes_all = true;                            // the elements of its output
    std::string no_inverse;                            // why there is none, if so
    std::map<std::string, double, std::less<>> facts;  // for dfft_plan_query
  };

  Plan(Summary outline, std::unique_ptr<const Transform> body);

  const Array& array(Side side) const { return outline_.arrays[static_cast<std::size_t>(side)]; }
  const std::string& title() const { return outline_.title; }
  bool is_collective() const { return outline_.collective; }
  bool is_in_place() const { return outline_.in_place; }
  bool is_one_transform() const { return outline_.one_transform; }
  bool writes_all() const { return outline_.writes_all; }
  bool can_run(Direction direction) const {
    return quick_check_.directions[direction == Direction::forward ? 0 : 1];
  }
  Index buffer_bytes(Side side) const;
  Index workspace_bytes() const { return body_->workspace_bytes(); }
  Index launches() const { return body_->launches(Direction::forward); }
  // The memory that the plan keeps alive.
  Index bytes() const;
  double query(std::string_view key) const;
  std::string describe() const;

  // A quick test that most buffers pass. It says nothing of those that do not.
  bool quickly_accepts(Direction direction, const void* in, const void* out) const {
    const auto from = reinterpret_cast<std::uintptr_t>(in);
    const auto to = reinterpret_cast<std::uintptr_t>(out);
    const Index distance = std::abs(static_cast<Index>(to - from));
    return can_run(direction) && from != 0 && to != 0 &&
           ((from | to) & quick_check_.low_bits) == 0 &&
           (outline_.in_place ? distance == 0 : distance >= quick_check_.distance);
  }

  // Fails unless run() can safely use these buffers.
  void check_buffers(Direction direction, const void* in, const void* out,
                     const void* workspace) const;

  void run(Direction direction, const void* in, void* out, void* workspace) const {
    // In place, the pointer of a side that is empty on this rank may be anything.
    if (outline_.in_place && array(written_side(direction)).touched.size() == 0) {
      out = const_cast<void*>(in);
    }
    // A bare transform discards no lanes, and may take less time than a change of environment.
    if (outline_.one_transform) return body_->run(direction, in, out, workspace);
    const NonStopFloatingPoint non_stop;
    body_->run(direction, in, out, workspace);
  }

 private:
  void check_pointer(const void* pointer, Side side, const char* name) const;

  struct QuickCheck {
    std::array<bool, 2> directions;  // forward and inverse
    std::uintptr_t low_bits;         // that an address must lack
    Index distance;                  // from which two buffers cannot meet
  };
  QuickCheck make_quick_check() const;

  Summary outline_;
  std::array<Index, 2> alignments_;  // by side
  QuickCheck quick_check_;
  std::unique_ptr<const Transform> body_;
};

}  // namespace dfft
