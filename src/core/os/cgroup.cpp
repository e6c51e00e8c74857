#include "core/os/cgroup.hpp"

#include <sys/sysinfo.h>

#include <algorithm>
#include <charconv>
#include <limits>

#include "core/error.hpp"
#include "core/os/files.hpp"

namespace dfft {
namespace {

// Beyond any memory, and such that a few can be added.
constexpr Index kNoLimit = std::numeric_limits<Index>::max() / 8;

std::optional<Index> leading_number(std::string_view text) {
  std::uint64_t number = 0;
  if (std::from_chars(text.data(), text.data() + text.size(), number).ec != std::errc{}) return {};
  return static_cast<Index>(std::min<std::uint64_t>(number, kNoLimit));
}

// Each figure has one name in version 2, and another in version 1.
class MemoryFiles {
 public:
  explicit MemoryFiles(const std::string& folder) : folder_(folder) {}

  Index limit() const { return read("max").value_or(read("limit_in_bytes").value_or(kNoLimit)); }
  Index usage() const { return read("current").value_or(read("usage_in_bytes").value_or(0)); }

  // What the kernel would drop or swap out before it killed a process.
  Index reclaimable() const {
    const std::string counts = concat("\n", read_file(folder_ + "/memory.stat").value_or(""));
    const auto count = [&](const char* name) {
      for (const std::string& line : {concat("\ntotal_", name, " "), concat("\n", name, " ")}) {
        if (const std::size_t at = counts.find(line); at != std::string::npos)
          return leading_number(std::string_view(counts).substr(at + line.size())).value_or(0);
      }
      return Index{0};
    };
    struct sysinfo host {};
    sysinfo(&host);
    const Index swap =
        std::min({static_cast<Index>(host.freeswap * host.mem_unit),
                  read("swap.max").value_or(kNoLimit) - read("swap.current").value_or(0),
                  read("memsw.limit_in_bytes").value_or(kNoLimit) -
                      read("memsw.usage_in_bytes").value_or(0) - (limit() - usage())});
    return count("active_file") + count("inactive_file") + count("slab_reclaimable") +
           std::max<Index>(swap, 0);
  }

 private:
  std::optional<Index> read(const char* name) const {
    return leading_number(read_file(concat(folder_, "/memory.", name)).value_or(""));
  }

  const std::string& folder_;
};

}  // namespace

std::vector<std::string> cgroup_folders(std::string_view controller, std::string_view membership,
                                        const std::string& root) {
  std::vector<std::string> folders;
  for (const std::string_view line : split(membership, '\n')) {
    const std::vector<std::string_view> fields = split(line, ':');
    if (fields.size() < 3 || !fields[2].starts_with('/')) continue;
    const std::vector<std::string_view> controllers = split(fields[1], ',');
    if (!controllers.empty() && std::ranges::count(controllers, controller) == 0) continue;
    const std::string mount = controllers.empty() ? root : concat(root, "/", controller);
    std::string folder = concat(mount, line.substr(fields[2].data() - line.data()));
    for (; folder.size() >= mount.size(); folder.resize(folder.rfind('/')))
      folders.push_back(folder);
  }
  return folders;
}

MemoryLimit::MemoryLimit(std::string_view membership, const std::string& root)
    : bytes_(sysconf(_SC_PHYS_PAGES) * sysconf(_SC_PAGESIZE)) {
  const Index host_bytes = bytes_;
  for (const std::string& folder : cgroup_folders("memory", membership, root)) {
    const Index limit = MemoryFiles(folder).limit();
    if (limit < host_bytes) folders_.push_back(folder);
    bytes_ = std::min(bytes_, limit);
  }
}

const MemoryLimit& MemoryLimit::of_this_process() {
  static const auto& limit =
      *new MemoryLimit(read_file("/proc/self/cgroup").value_or(""), "/sys/fs/cgroup");
  return limit;
}

// A cgroup counts only pages that have been touched. So a buffer that matters is touched at once,
// a piece at a time, which also notices the other ranks of the cgroup as they do the same.
void MemoryLimit::admit(std::byte* memory, Index bytes) const {
  if (folders_.empty()) return;
  require_room(bytes, bytes);
  const Index page = sysconf(_SC_PAGESIZE);
  const Index piece = round_up(std::max<Index>(bytes_ / 64, 1), page);
  for (Index done = 0; bytes >= piece && done < bytes; done += page) {
    if (done > 0 && done % piece == 0) require_room(bytes - done, bytes);
    memory[done] = std::byte{0};
  }
}

void MemoryLimit::require_room(Index needed, Index whole) const {
  for (const std::string& folder : folders_) {
    const MemoryFiles files(folder);
    const Index limit = files.limit();
    Index room = limit - files.usage();
    if (room < needed) room += files.reclaimable();
    if (room >= needed) continue;
    fail(DFFT_ERROR_MEMORY, "out of memory: cannot allocate ", whole, " bytes, since the cgroup ",
         escaped(folder), " is limited to ", limit, " and has room for ",
         std::max<Index>(room, 0) + whole - needed,
         "; raise the memory of the job or container, or work on smaller arrays");
  }
}

}  // namespace dfft
