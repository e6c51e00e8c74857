// Memory between two unmapped pages, since vector tails like to overrun.
#pragma once

#include <sys/mman.h>
#include <unistd.h>

#include <cstddef>
#include <memory>
#include <new>

namespace dfft::test {

// `bytes` zeros, which touch the page after them if `at_end`, and else the one before. Only the
// pages that are used take memory.
inline std::shared_ptr<std::byte> guarded_memory(std::size_t bytes, bool at_end) {
  const auto page = static_cast<std::size_t>(sysconf(_SC_PAGESIZE));
  const std::size_t usable = (bytes + page - 1) / page * page;
  const std::size_t mapped = usable + 2 * page;
  void* mapping =
      mmap(nullptr, mapped, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
  if (mapping == MAP_FAILED) throw std::bad_alloc();
  const std::shared_ptr<void> owner(mapping, [mapped](void* start) { munmap(start, mapped); });
  std::byte* first = static_cast<std::byte*>(mapping) + page;
  // qemu refuses an empty range.
  if (usable > 0 && mprotect(first, usable, PROT_READ | PROT_WRITE) != 0) throw std::bad_alloc();
  return {owner, first + (at_end ? usable - bytes : 0)};
}

}  // namespace dfft::test
