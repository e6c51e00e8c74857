// An immutable, printable plan of one rank's part of a transform.
#pragma once

#include <array>
#include <cstdint>
#include <cstdlib>
#include <memory>
#include <mutex>
#include <string>

#include "plan/planning.hpp"
#include "program/executor.hpp"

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
  // Compiles the draft, and involves no other rank. Fails for sides that nothing could work on.
  Plan(PlanDraft draft, RankAndSize placement, bool in_place, PlanResources& resources,
       const FusionSettings& fusion);
  // See Executor.
  void prepare() { executor_.prepare(); }

  const PlanArray& array(Side side) const { return arrays_[static_cast<std::size_t>(side)]; }
  const std::string& title() const { return title_; }
  const Executor& executor() const { return executor_; }
  bool is_collective() const { return executor_.is_collective(); }
  bool is_in_place() const { return in_place_; }
  // NULL unless an execution gives one.
  const PlanArray* response() const { return response_ ? &*response_ : nullptr; }
  Index response_bytes() const { return response_bytes_; }
  const PlanTiles& tiles() const { return tiles_; }
  const FusionSettings& fusion() const { return fusion_; }
  bool writes_all() const { return writes_all_; }
  bool can_run(Direction direction) const {
    return quick_check_.directions[direction == Direction::forward ? 0 : 1];
  }
  Index buffer_bytes(Side side) const;
  Index workspace_bytes() const { return executor_.workspace_bytes(); }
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
           (in_place_ ? distance == 0 : distance >= quick_check_.distance);
  }

  // Fails unless run() can safely use these buffers.
  void check_buffers(Direction direction, const void* in, const void* out,
                     const void* workspace) const;

  // Likewise for the option response, which is NULL if it is not set.
  void check_response(Direction direction, const void* response, const void* out) const;
  // The operand for the option signal_lengths.
  std::vector<SignalSize> signal_sizes(const Dims& lengths) const;
  // One for each index along `axis` of this rank's box of the response, or else of the spectrum.
  void write_wavenumbers(Index axis, double spacing, double* wavenumbers) const;

  void run(Direction direction, const void* in, void* out, void* workspace,
           BoundOperand operand = {}) const {
    // In place, the pointer of a side that is empty on this rank may be anything.
    if (in_place_ && array(written_side(direction)).touched.size() == 0) {
      out = const_cast<void*>(in);
    }
    if (operand.data != nullptr || operand.digest != 0)
      return executor_.run(direction, in, out, workspace, operand);
    body_->run(direction, in, out, workspace);
  }

  // One T, made on first use, for what the runtime keeps as long as the plan lives.
  template <class T>
  T& attachment() const {
    std::call_once(attaching_, [this] { attachment_ = std::make_shared<T>(); });
    return *static_cast<T*>(attachment_.get());
  }

 private:
  void check_pointer(const void* pointer, Side side, const char* name) const;

  struct BufferQuickCheck {
    std::array<bool, 2> directions;  // forward and inverse
    std::uintptr_t low_bits;         // that an address must lack
    Index distance;                  // from which two buffers cannot meet
  };
  BufferQuickCheck make_quick_check() const;

  std::string title_;
  RankAndSize placement_;
  std::array<PlanArray, 2> arrays_;
  bool in_place_;
  bool writes_all_;
  std::string no_inverse_;
  PlanFacts facts_;
  std::vector<AxisSpec> axes_;
  std::optional<PlanArray> response_;
  Index response_bytes_;
  bool only_inverse_takes_response_;
  std::function<std::vector<SignalSize>(const Dims&)> signal_sizes_;
  PlanTiles tiles_;
  FusionSettings fusion_;
  std::array<Index, 2> alignments_;  // by side
  BufferQuickCheck quick_check_;
  Executor executor_;
  const Transform* body_;  // the executor, or its only transform, which spares a short one a call
  mutable std::once_flag attaching_;
  mutable std::shared_ptr<void> attachment_;
};

}  // namespace dfft
