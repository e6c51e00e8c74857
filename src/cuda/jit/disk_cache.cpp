#include "cuda/jit/disk_cache.hpp"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <cstdlib>
#include <vector>

#include "core/os/files.hpp"
#include "core/text.hpp"

namespace dfft::cuda {
namespace {

namespace fs = std::filesystem;

// Of entries, and of their temporary files. Nothing else in the folder is touched.
constexpr std::string_view kEntryPrefix = "dfft-kernel-";

fs::path folder_of(const std::string& option) {
  std::error_code ignored;
  if (!option.empty()) return option == "none" ? fs::path() : fs::absolute(option, ignored);
  for (const auto& [variable, below] : {std::pair("XDG_CACHE_HOME", "."), {"HOME", ".cache"}}) {
    const char* base = secure_getenv(variable);
    if (base != nullptr && *base == '/') return fs::path(base) / below / "dfft/kernels";
  }
  return {};
}

std::string hash_of(std::string_view bytes) { return concat(std::hash<std::string_view>()(bytes)); }

std::string header_of(const std::string& key, std::string_view code) {
  return concat(key.size(), "\n", key, hash_of(code), "\n");
}

bool is_own(const struct stat& file) { return S_ISREG(file.st_mode) && file.st_uid == geteuid(); }

void make_private_folders(const fs::path& folder) {
  fs::path so_far;
  for (const fs::path& part : folder) mkdir((so_far /= part).c_str(), S_IRWXU);
}

}  // namespace

DiskCache::DiskCache(const std::string& option) : folder_(folder_of(option)) {}

fs::path DiskCache::path_of(const std::string& key) const {
  return folder_ / concat(kEntryPrefix, hash_of(key));
}

std::optional<std::string> DiskCache::find(const std::string& key) const {
  if (folder_.empty()) return std::nullopt;
  const FileDescriptor file(
      open(path_of(key).c_str(), O_RDONLY | O_CLOEXEC | O_NOFOLLOW | O_NONBLOCK));
  struct stat status {};
  if (fstat(file.get(), &status) != 0 || !is_own(status) ||
      (status.st_mode & (S_IWGRP | S_IWOTH)) != 0 || status.st_size > kMostBytes)
    return std::nullopt;
  std::string entry(status.st_size, '\0');
  if (read(file.get(), entry.data(), entry.size()) != status.st_size) return std::nullopt;
  const std::size_t code = entry.find('\n', entry.find('\n') + 1 + key.size()) + 1;
  if (entry.substr(0, code) != header_of(key, std::string_view(entry).substr(code)))
    return std::nullopt;
  futimens(file.get(), nullptr);
  return entry.substr(code);
}

void DiskCache::insert(const std::string& key, const std::string& code) const {
  if (folder_.empty()) return;
  make_private_folders(folder_);
  const fs::path path = path_of(key);
  const std::string entry = header_of(key, code) + code;
  std::string temporary = path.string() + ".XXXXXX";
  const FileDescriptor file(mkostemp(temporary.data(), O_CLOEXEC));
  if (!file) return;
  if (write(file.get(), entry.data(), entry.size()) != std::ssize(entry) ||
      rename(temporary.c_str(), path.c_str()) != 0)
    unlink(temporary.c_str());
  evict();
}

void DiskCache::evict() const {
  struct CachedFile {
    std::time_t used;
    Index bytes;
    fs::path path;
  };
  std::vector<CachedFile> entries;
  std::error_code error;
  for (fs::directory_iterator next(folder_, error); next != fs::directory_iterator();
       next.increment(error)) {
    struct stat status {};
    if (next->path().filename().string().starts_with(kEntryPrefix) &&
        lstat(next->path().c_str(), &status) == 0 && is_own(status))
      entries.push_back({status.st_mtime, status.st_size, next->path()});
  }
  std::ranges::sort(entries, std::greater{}, &CachedFile::used);
  Index kept = 0;
  for (const CachedFile& entry : entries) {
    kept += entry.bytes;
    if (kept > kMostBytes) unlink(entry.path.c_str());
  }
}

}  // namespace dfft::cuda
