// Walking the rows of a job, signal by signal.
#pragma once

#include <algorithm>
#include <cstring>

#include "cpu/pipeline/lines.hpp"
#include "cpu/thread_pool.hpp"
#include "device/stage.hpp"

namespace dfft::cpu {

// Consecutive rows of one signal.
struct SignalRows {
  Index signal;
  Range frames;
  Index row;  // of the first, in the tile
  SignalSize size;

  // A job's dead frames come before or after the live ones.
  Range live() const {
    const Index begin = std::clamp<Index>(0, frames.begin, frames.end);
    return {begin, std::clamp(size.frames, begin, frames.end)};
  }
  Index row_of(Index frame) const { return row + frame - frames.begin; }
};

// Elements of one or two reals; steps count reals.
template <class T>
void copy_line(const T* from, Index from_step, T* to, Index to_step, Index count, Index width) {
  if (from_step == width && to_step == width) {
    std::copy_n(from, count * width, to);
  } else if (width == 1) {
    for (Index i = 0; i < count; ++i) to[i * to_step] = from[i * from_step];
  } else {
    for (Index i = 0; i < count; ++i)
      std::memcpy(to + i * to_step, from + i * from_step, 2 * sizeof(T));
  }
}

template <class T>
void clear_line(T* to, Index step, Index count, Index width) {
  constexpr T kZero[2] = {};
  copy_line(kZero, 0, to, step, count, width);
}

// One run of a stage on numbers of precision T.
template <class T>
struct StageRun {
  const RowJob& job;
  const LineKernels<T>& kernels;
  ThreadTeam team;
  Buffers buffers;
  Range rows;

  static constexpr Index reals(Index bytes) { return bytes / static_cast<Index>(sizeof(T)); }

  template <class Element = T>
  Element* at(Address address, Index bytes = 0) const {
    return reinterpret_cast<Element*>(locate(buffers, {address.buffer, address.offset + bytes}));
  }
  const T* table(const std::optional<Address>& address) const {
    return address ? at(*address) : nullptr;
  }
  T* row(const Tile& tile, Index index) const { return at(tile.first, index * tile.pitch); }

  // Between adjacent elements, and those of an array from so many bytes past its origin on.
  void read(const Signals& from, Index bytes, T* to, Index count) const {
    if (is_half(from.dtype))
      return kernels.widen(from.dtype, at<std::byte>(from.origin, bytes), from.step, to, count);
    const Index width = reals_in(from.dtype);
    copy_line(at(from.origin, bytes), reals(from.step), to, width, count, width);
  }
  void write(const T* from, const Signals& to, Index bytes, Index count) const {
    if (is_half(to.dtype))
      return kernels.narrow(to.dtype, from, at<std::byte>(to.origin, bytes), to.step, count);
    const Index width = reals_in(to.dtype);
    // On Zen 3, memmove takes several times as long if its target lies a few bytes further into a
    // page than its source, as an array from malloc does beside a tile.
    if (reals(to.step) == width)
      return kernels.weigh(from, {}, nullptr, 1, at(to.origin, bytes), count * width);
    copy_line(from, width, at(to.origin, bytes), reals(to.step), count, width);
  }

  // visit(SignalRows) for some of the run's rows.
  template <class Visit>
  void segments(Range part, const Visit& visit) const {
    Index signal = part.begin / job.frames;
    for (Index first = part.begin % job.frames; part.size() > 0; first = 0, ++signal) {
      const Index count = std::min(part.size(), job.frames - first);
      visit(SignalRows{signal,
                       {job.first_frame + first, job.first_frame + first + count},
                       part.begin - rows.begin,
                       job.sizes ? at<const SignalSize>(*job.sizes)[signal] : job.size});
      part.begin += count;
    }
  }

  // The same on several threads, if rows of this size outgrow any one lane's tile.
  template <class Visit>
  void shared_segments(Range part, Index row_bytes, const Visit& visit) const {
    if (part.size() * row_bytes < kMiB) return segments(part, visit);
    team.for_each(part.size(), [&](Range share, int /*worker*/) {
      segments({part.begin + share.begin, part.begin + share.end}, visit);
    });
  }
};

// In bytes from the origin of signal 0.
inline Index offset_of(const Signals& signals, Index signal) {
  Index offset = 0;
  for (std::size_t axis = signals.batch.size(); axis-- > 1;) {
    offset += signal % signals.batch[axis] * signals.strides[axis];
    signal /= signals.batch[axis];
  }
  return signals.batch.empty() ? 0 : offset + signal * signals.strides[0];
}

}  // namespace dfft::cpu
