#include "comm/shared_memory.hpp"

#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/sysinfo.h>

#include "core/os/cgroup.hpp"
#include "core/os/files.hpp"

namespace dfft::comm {
namespace {

// How another process finds the memory.
struct SharedMemoryHandle {
  std::int64_t process = 0;
  std::int64_t descriptor = 0;
  std::uint64_t inode = 0;
  Index bytes = 0;
};

std::uint64_t inode_of(const FileDescriptor& file) {
  struct stat status {};
  return fstat(file.get(), &status) == 0 ? status.st_ino : 0;
}

SharedMemory map(const FileDescriptor& file, Index bytes) {
  void* memory = mmap(nullptr, bytes, PROT_READ | PROT_WRITE, MAP_SHARED, file.get(), 0);
  if (memory == MAP_FAILED) {
    fail(DFFT_ERROR_MEMORY, "cannot map ", bytes, " bytes of shared memory: ", system_reason());
  }
  madvise(memory, bytes, MADV_HUGEPAGE);
  return {static_cast<std::byte*>(memory), [bytes](std::byte* start) { munmap(start, bytes); }};
}

// The kernel would grant any size and kill the process when it ran out; and beyond the limit on
// files, it would send a signal.
void check_size(Index bytes) {
  struct sysinfo host {};
  if (sysinfo(&host) == 0 &&
      static_cast<std::uint64_t>(bytes) / host.mem_unit > host.totalram + host.totalswap) {
    fail(DFFT_ERROR_MEMORY, "out of memory: ", bytes,
         " bytes of shared memory are more than the host has");
  }
  rlimit limit{};
  if (getrlimit(RLIMIT_FSIZE, &limit) == 0 && static_cast<rlim_t>(bytes) > limit.rlim_cur) {
    fail(DFFT_ERROR_MEMORY, bytes, " bytes of shared memory exceed the limit on a file's size, ",
         limit.rlim_cur, "; raise it with ulimit -f");
  }
}

FileDescriptor create(Index bytes) {
  check_size(bytes);
  reserve_standard_descriptors();
  FileDescriptor file(memfd_create("dfft", MFD_CLOEXEC));
  if (!file || fchmod(file.get(), S_IRUSR | S_IWUSR) != 0 || ftruncate(file.get(), bytes) != 0) {
    fail(DFFT_ERROR_UNAVAILABLE, "cannot create shared memory: ", system_reason());
  }
  return file;
}

SharedMemory open_from(int owner, const SharedMemoryHandle& address) {
  const std::string path = concat("/proc/", address.process, "/fd/", address.descriptor);
  const FileDescriptor file(open(path.c_str(), O_RDWR | O_CLOEXEC | O_NOCTTY | O_NONBLOCK));
  if (!file || inode_of(file) != address.inode) {
    fail(DFFT_ERROR_UNAVAILABLE, "cannot open the shared memory of rank ", owner, " at ", path,
         ": ", file ? "it is something else" : system_reason(),
         "; run the ranks as one user, or use another transport");
  }
  return map(file, address.bytes);
}

}  // namespace

void MappingRegistry::add(std::uint64_t inode, const SharedMemory& memory) {
  const std::lock_guard lock(mutex_);
  std::erase_if(by_inode_, [](const auto& entry) { return entry.second.expired(); });
  by_inode_[inode] = memory;
}

SharedMemory MappingRegistry::find(std::uint64_t inode) {
  const std::lock_guard lock(mutex_);
  const auto found = by_inode_.find(inode);
  return found != by_inode_.end() ? found->second.lock() : nullptr;
}

std::vector<SharedMemory> share_memory(Rendezvous& ranks, MappingRegistry& mappings, Index bytes,
                                       std::span<const int> owners) {
  FileDescriptor file;
  SharedMemory own;
  const std::vector<std::string> addresses = all_or_none(ranks, [&] {
    if (bytes == 0) return to_record(SharedMemoryHandle{});
    file = create(bytes);
    own = map(file, bytes);
    MemoryLimit::of_this_process().admit(own.get(), bytes);
    mappings.add(inode_of(file), own);
    return to_record(SharedMemoryHandle{getpid(), file.get(), inode_of(file), bytes});
  });
  // The second exchange also keeps each descriptor open until everyone has used it.
  std::vector<SharedMemory> shared;
  all_or_none(ranks, [&] {
    for (const int owner : owners) {
      const auto address = from_record<SharedMemoryHandle>(addresses[owner]);
      shared.push_back(address.process == getpid() ? mappings.find(address.inode) : nullptr);
      if (!shared.back() && address.bytes > 0) shared.back() = open_from(owner, address);
    }
    return "";
  });
  return shared;
}

}  // namespace dfft::comm
