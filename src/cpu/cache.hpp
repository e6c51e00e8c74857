// What the engine knows of the caches. What varies by processor decides how data is fetched, never
// the arithmetic.
#pragma once

#include <unistd.h>

#include <algorithm>

#include "core/index.hpp"
#include "device/reduction.hpp"

namespace dfft::cpu {

// Points that lie a multiple of this apart fall in one set of the L1 cache, which holds 8 or 12.
constexpr Index kCacheWayBytes = 4 * kKiB;

// A core's own cache, the second level, within the sizes that the engine was measured on.
inline Index core_cache_bytes() {
#ifdef _SC_LEVEL2_CACHE_SIZE
  static const Index kBytes = std::clamp<Index>(sysconf(_SC_LEVEL2_CACHE_SIZE), 512 * kKiB, kMiB);
  return kBytes;
#else
  return 512 * kKiB;
#endif
}

// Whether an array can be in a core's own cache, along with its transform.
inline bool is_near(Index bytes) { return 2 * bytes <= core_cache_bytes(); }

// Short lines have too little arithmetic to hide the cost of prefetching, a sixth of their time on
// a Zen 3. The hardware keeps up by itself while they come from the L3 cache.
inline bool is_left_to_hardware(Index line_bytes, Index array_bytes) {
  return array_bytes <= 4 * kMiB && line_bytes <= 2 * kKiB;
}

// Whether output is better staged in a core's cache and written past the others. With 512 KiB
// (Zen 3) that gained nothing, or cost up to 15%.
inline bool streaming_pays() { return core_cache_bytes() >= kMiB; }

}  // namespace dfft::cpu
