#include "core/buffer.hpp"

#include <sys/mman.h>
#include <unistd.h>

#include <cstdint>

#include "core/error.hpp"
#include "core/os/cgroup.hpp"

namespace dfft {

HostBuffer::HostBuffer(Index bytes) : bytes_(bytes) {
  if (bytes == 0) return;
  // Huge pages spare strided passes their TLB misses, and fill the cache sets evenly.
  constexpr Index kHugePageBytes = 2 * kMiB;
  const bool huge = bytes >= kHugePageBytes;
  const auto alignment = static_cast<std::align_val_t>(huge ? kHugePageBytes : kCacheLineBytes);
  void* memory = operator new(bytes, alignment, std::nothrow);
  if (memory == nullptr) {
    fail(DFFT_ERROR_MEMORY, "out of memory: cannot allocate ", bytes,
         " bytes; free some, or work on smaller arrays");
  }
  if (huge) madvise(memory, bytes, MADV_HUGEPAGE);
  memory_ = {static_cast<std::byte*>(memory), AlignedFree{alignment, bytes}};
  if (huge) MemoryLimit::of_this_process().admit(data(), bytes);
}

// The heap keeps freed pages, and tables of ever-changing sizes leave holes in it that nothing
// fills. So the whole pages of a large buffer go back to the system.
void HostBuffer::AlignedFree::operator()(std::byte* memory) const {
  constexpr Index kLargeBytes = 64 * kKiB;
  const Index page = sysconf(_SC_PAGESIZE);
  const auto gap = static_cast<Index>(-reinterpret_cast<std::uintptr_t>(memory) % page);
  if (bytes >= kLargeBytes) madvise(memory + gap, (bytes - gap) / page * page, MADV_DONTNEED);
  operator delete(memory, alignment);
}

}  // namespace dfft
