// The transform of a strip's columns, which everything else in the engine is made of.
//
// The first pass reads the source in natural order and leaves its outputs at digit-reversed places
// in a panel. Later passes work there in place, and the last one yields natural order.
#pragma once

#include <algorithm>
#include <cstdint>
#include <string>
#include <vector>

#include "cpu/fft/algorithms/factor_search.hpp"
#include "cpu/fft/algorithms/table.hpp"

namespace dfft::cpu {

template <class T>
class ColumnFft {
 public:
  struct StripSource {
    Strips<const T> strips;
    bool interleaved;
  };

  explicit ColumnFft(const ColumnFactors<T>& factors);

  const KernelSet<T>& kernels() const { return kernels_; }
  Index length() const { return length_; }
  Index passes() const { return std::ssize(steps_); }
  Index strip_reals() const { return length_ * kernels_.element(); }
  Index table_bytes() const;
  std::string describe() const;

  // Consecutive split strips of this length.
  template <class Real>
  Strips<Real> panel_strips(Real* panel, Index strips) const {
    return {panel, kernels_.element(), strip_reals(), (strips - 1) * strip_reals()};
  }

  // Leaves the result in the panel.
  void run(const StripSource& from, T* panel, Index strips, bool inverse,
           MemoryStreams* traffic) const {
    run_steps(passes(), from, panel, strips, inverse, traffic);
  }

  // Into interleaved strips, which may be the source's.
  void run(const StripSource& from, T* panel, const Strips<T>& to, Index strips, bool inverse,
           T scale, MemoryStreams* traffic) const;

  // The same past the cache, for adjacent strips.
  void stream(const StripSource& from, T* panel, const Strips<T>& to, Index strips, bool inverse,
              T scale, MemoryStreams* traffic) const {
    run(from, panel, strips, inverse, traffic);
    kernels_.data->stream_to_interleaved({panel, length_, strips, strip_reals()}, to, scale,
                                         traffic);
  }

 private:
  struct PlannedPass {
    RadixPass<T> pass;
    const RadixKernels<T>* kernels;
    AlignedTable<T> twiddles;
    AlignedTable<T> prime_matrix;
  };

  void run_steps(Index count, const StripSource& from, T* panel, Index strips, bool inverse,
                 MemoryStreams* traffic) const {
    const Strips<T> to = panel_strips(panel, strips);
    const PlannedPass& first = steps_.front();
    (from.interleaved ? first.kernels->first_from_interleaved : first.kernels->first_from_split)(
        first.pass, from.strips, to, strips, inverse, traffic);
    for (Index i = 1; i < count; ++i) {
      steps_[i].kernels->later_in_panel(steps_[i].pass, from.strips, to, strips, inverse, traffic);
    }
  }

  KernelSet<T> kernels_;
  Index length_ = 1;
  std::vector<std::uint32_t> slots_;
  std::vector<PlannedPass> steps_;
};

template <class T>
inline void ColumnFft<T>::run(const StripSource& from, T* panel, const Strips<T>& to, Index strips,
                              bool inverse, T scale, MemoryStreams* traffic) const {
  const PlannedPass& last = steps_.back();
  if (passes() > 1) {
    run_steps(passes() - 1, from, panel, strips, inverse, traffic);
    if (scale != 1) kernels_.data->scale_in_panel(panel, strips * length_, scale);
    last.kernels->last_to_interleaved(last.pass, panel_strips<const T>(panel, strips), to, strips,
                                      inverse, traffic);
  } else if (!from.interleaved && scale == 1) {
    last.kernels->only_to_interleaved(last.pass, from.strips, to, strips, inverse, traffic);
  } else {
    run_steps(1, from, panel, strips, inverse, traffic);
    kernels_.data->scale_to_interleaved({panel, length_, strips, strip_reals()}, to, scale,
                                        nullptr);
  }
}

// How adjacent columns are cut into strips, and strips into panels. A strip that the columns do not
// fill overlaps its neighbour and shares its panel: both are then read before either is written,
// and one thread writes both.
class Panels {
 public:
  // For rows of so many reals.
  Panels(Index reals, Index lanes, Index strips_per_panel)
      : reals_(reals),
        element_(2 * lanes),
        full_strips_(reals / element_),
        strips_(ceil_div(reals, element_)),
        strips_per_panel_(strips_per_panel) {}

  // The items that threads share.
  Index full_strips() const { return full_strips_; }
  Index strips() const { return strips_; }
  Index most_in_a_panel() const { return std::min(strips_, strips_per_panel_ + 1); }

  // visit(Range strips, Range next), for the panels that cover some of the full strips. After the
  // last, `next` is empty.
  template <class Visit>
  void for_each(Range full, const Visit& visit) const {
    const auto panel_at = [&](Index begin) {
      const Index end = std::min(begin + strips_per_panel_, full.end);
      return begin >= full.end ? Range{} : Range{begin, end == full_strips_ ? strips_ : end};
    };
    for (Index begin = full.begin; begin < full.end; begin += strips_per_panel_) {
      visit(panel_at(begin), panel_at(begin + strips_per_panel_));
    }
  }

  // A panel's strips within an interleaved matrix whose rows are `stride` apart.
  template <class Real>
  Strips<Real> in_matrix(Real* matrix, Index stride, Range strips) const {
    const Index first = strips.begin * element_;
    return {matrix + first, stride, element_, reals_ - element_ - first};
  }

 private:
  Index reals_;
  Index element_;
  Index full_strips_;
  Index strips_;
  Index strips_per_panel_;
};

// Data in cache wants a panel that fits the L1 cache. Data in memory wants long runs of each row
// instead, with a panel that fits the second.
Index strips_per_panel(Index strip_bytes, bool distant);

}  // namespace dfft::cpu
