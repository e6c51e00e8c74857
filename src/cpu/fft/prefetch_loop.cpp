#include "cpu/fft/prefetch_loop.hpp"

#include <algorithm>
#include <cstdint>
#include <cstring>

#include "cpu/cache.hpp"
#include "cpu/fft/line_stream.hpp"

namespace dfft::cpu {
namespace {

constexpr Index kBundleBytes = 16 * kKiB;
// A longer line pushes what was prefetched out of the L2 cache long before its use.
constexpr Index kLargestPrefetchedBytes = 768 * kKiB;

// Streaming keeps two more bundles in that cache.
Index largest_streamed_bytes() { return streaming_pays() ? 128 * kKiB + kCacheLineBytes : 0; }

}  // namespace

template <class T>
PrefetchLoop<T>::PrefetchLoop(const LineShape& shape, const LineMethod<T>& method,
                              const DataKernels<T>& kernels, CacheStrategy wanted)
    : shape_(shape), method_(method), kernels_(kernels), strategy_(wanted) {
  const Index granule_bytes =
      std::max(shape.in.reals(), shape.out.reals()) * kRealBytes<T> * method.granule();
  if (!shape.in.contiguous() || !shape.out.contiguous() ||
      granule_bytes > kLargestPrefetchedBytes) {
    strategy_ = CacheStrategy::cached;
  }
  const Index granules = std::max<Index>(1, kBundleBytes / granule_bytes);
  bundle_ = granules * method.granule();
  work_ = granules * method.work();
  const bool packed = bundle_ == 1 || shape.out.pitch == shape.out.reals();
  if (strategy_ == CacheStrategy::streamed &&
      (!packed || granule_bytes > largest_streamed_bytes())) {
    strategy_ = CacheStrategy::prefetched;
  }
  if (strategy_ == CacheStrategy::streamed)
    stage_reals_ = whole_lines<T>(bundle_ * shape.out.reals());
}

// Lines that are far apart are left to the hardware.
template <class T>
MemoryStreams::LineStream PrefetchLoop<T>::lines_ahead(const T* first, const LineSide& side,
                                                       Index lines) const {
  if (lines <= 0 || (lines > 1 && std::abs(side.pitch) > 2 * side.reals())) return {};
  const Index reach = (lines - 1) * side.pitch;
  return prefetch_of(first + std::min<Index>(reach, 0),
                     (std::abs(reach) + side.reals()) * kRealBytes<T>, work_);
}

// Copies the partial cache lines at both ends now, and leaves the whole ones to the kernels.
template <class T>
void PrefetchLoop<T>::start_copy(const T* stage, T* out, Index lines,
                                 MemoryStreams& traffic) const {
  const auto* from = reinterpret_cast<const std::byte*>(stage);
  auto* to = reinterpret_cast<std::byte*>(out);
  const Index bytes = lines * shape_.out.reals() * kRealBytes<T>;
  const Index head =
      std::min(bytes, static_cast<Index>(-reinterpret_cast<std::uintptr_t>(to) % kCacheLineBytes));
  const Index body = (bytes - head) / kCacheLineBytes * kCacheLineBytes;
  std::memcpy(to, from, head);
  std::memcpy(to + head + body, from + head + body, bytes - head - body);
  traffic.output = flow_of(from + head, body / kCacheLineBytes, work_);
  traffic.destination = to + head;
}

template <class T>
void PrefetchLoop<T>::run_bundles(const T* in, T* out, Index lines, RunContext<T> run) const {
  const bool streamed = strategy_ == CacheStrategy::streamed;
  T* stage = run.scratch;
  T* other_stage = stage + stage_reals_;
  MemoryStreams traffic;
  run.scratch += 2 * stage_reals_;
  run.traffic = &traffic;
  for (Index line = 0; line < lines; line += bundle_) {
    const Index count = std::min(bundle_, lines - line);
    const Index next = std::min(line + bundle_, lines - 1);
    const Index next_count = std::min(bundle_, lines - line - count);
    const T* source = in + line * shape_.in.pitch;
    T* target = out + line * shape_.out.pitch;
    traffic.input = lines_ahead(in + next * shape_.in.pitch, shape_.in, next_count);
    if (streamed) {
      method_.run(source, stage, count, run);
      kernels_.finish_traffic(traffic);
      start_copy(stage, target, count, traffic);
      std::swap(stage, other_stage);
    } else {
      if (in != out)
        traffic.output = lines_ahead(out + next * shape_.out.pitch, shape_.out, next_count);
      method_.run(source, target, count, run);
    }
  }
  if (streamed) {
    kernels_.finish_traffic(traffic);
    kernels_.fence();
  }
}

template class PrefetchLoop<float>;
template class PrefetchLoop<double>;

}  // namespace dfft::cpu
