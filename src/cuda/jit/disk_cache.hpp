// Compiled kernels, kept between runs in one file each.
//
// A file holds a checksum, its whole key and the code. It gets its name only when it is whole, and
// is believed only if it is the user's own and nobody else can write it. So any number of processes
// may share a folder. No failure is an error: the kernel is then compiled again.
#pragma once

#include <filesystem>
#include <optional>
#include <string>

#include "core/index.hpp"

namespace dfft::cuda {

class DiskCache {
 public:
  static constexpr Index kMostBytes = 256 * kMiB;

  // From the option kernel_cache, or "" if that is not set.
  explicit DiskCache(const std::string& option);

  std::optional<std::string> find(const std::string& key) const;
  // Then removes the least recently used files, until they take kMostBytes or less.
  void insert(const std::string& key, const std::string& code) const;

 private:
  std::filesystem::path path_of(const std::string& key) const;
  void evict() const;

  std::filesystem::path folder_;  // empty for none
};

}  // namespace dfft::cuda
