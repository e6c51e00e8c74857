// Memory that ranks on one host all address.
//
// It is a memfd, which others open through /proc. So it has no name to leave behind, only the same
// user can reach it, /dev/shm does not limit it, and it goes when its last mapping does.
#pragma once

#include <cstddef>
#include <map>
#include <memory>
#include <mutex>
#include <span>
#include <vector>

#include "comm/rendezvous.hpp"
#include "core/index.hpp"

namespace dfft::comm {

// A mapping: page-aligned, zero at first, and unmapped with its last copy.
using SharedMemory = std::shared_ptr<std::byte>;

// The mappings of ranks that are threads of one process. They use one address for the same memory,
// which lets ThreadSanitizer follow them.
class MappingRegistry {
 public:
  void add(std::uint64_t inode, const SharedMemory& memory);
  SharedMemory find(std::uint64_t inode);

 private:
  std::mutex mutex_;
  std::map<std::uint64_t, std::weak_ptr<std::byte>> by_inode_;
};

// Collective. Each rank makes `bytes` bytes, which may be 0, and gets the memory of each of
// `owners`, which are on its host. Fails on all ranks with an AgreedError, or on none.
std::vector<SharedMemory> share_memory(Rendezvous& ranks, MappingRegistry& mappings, Index bytes,
                                       std::span<const int> owners);

}  // namespace dfft::comm
