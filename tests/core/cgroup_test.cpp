// Limits on memory, in folders that stand for the kernel's.
#include "core/os/cgroup.hpp"

#include <unistd.h>

#include <filesystem>
#include <fstream>

#include "core/text.hpp"
#include "support/catch.hpp"

namespace dfft::test {
namespace {

TEST_CASE("a buffer must fit in every cgroup above the process, beside what cannot be dropped") {
  const bool is_version_2 = GENERATE(false, true);
  const std::string root =
      std::filesystem::temp_directory_path() / concat("dfft-cgroup-", getpid());
  const std::string job = root + (is_version_2 ? "/job" : "/memory/job");
  std::filesystem::create_directories(job + "/task");
  const auto write = [&](const char* folder, const char* newer, const char* older,
                         const auto& text) {
    std::ofstream(concat(job, folder, "/memory.", is_version_2 ? newer : older)) << text << "\n";
  };
  write("/task", "max", "limit_in_bytes", is_version_2 ? "max" : "9223372036854771712");
  write("", "max", "limit_in_bytes", 64 * kMiB);
  write("", "current", "usage_in_bytes", 60 * kMiB);
  write("", "swap.max", "memsw.limit_in_bytes", is_version_2 ? 0 : 64 * kMiB);
  write("", "swap.current", "memsw.usage_in_bytes", is_version_2 ? 0 : 60 * kMiB);
  write("", "stat", "stat",
        concat(is_version_2 ? "" : "inactive_file 0\ntotal_", "inactive_file ", 2 * kMiB));
  const MemoryLimit limit(is_version_2 ? "0::/job/task\n" : "5:cpu:/\n4:memory:/job/task\n", root);
  CHECK(limit.bytes() == 64 * kMiB);

  std::vector<std::byte> memory(7 * kMiB, std::byte{1});
  limit.admit(memory.data(), 6 * kMiB);
  CHECK(std::ranges::count(memory, std::byte{0}) == 6 * kMiB / sysconf(_SC_PAGESIZE));
  CHECK_THROWS_WITH(limit.admit(memory.data(), 7 * kMiB),
                    mentions(job + " is limited to 67108864 and has room for 6291456"));
  CHECK(MemoryLimit("0::/elsewhere\n", root).bytes() > 64 * kMiB);
  std::filesystem::remove_all(root);
}

}  // namespace
}  // namespace dfft::test
