#include "runtime/bootstrap/cpu_share.hpp"

#include <sched.h>
#include <sys/stat.h>

#include <algorithm>
#include <bit>
#include <charconv>
#include <cmath>

#include "comm/rendezvous.hpp"
#include "core/index.hpp"
#include "core/os/cgroup.hpp"
#include "core/os/files.hpp"

namespace dfft {
namespace {

std::string allowed_cpus() {
  std::array<cpu_set_t, 8> mask{};  // 8192 CPUs, the most that Linux runs on
  if (sched_getaffinity(0, sizeof mask, mask.data()) != 0) return "1";
  std::string cpus;
  for (std::size_t cpu = 0; cpu < 8 * sizeof mask; ++cpu) {
    if (!CPU_ISSET_S(cpu, sizeof mask, mask.data())) continue;
    cpus.resize(cpu, '0');
    cpus += '1';
  }
  return cpus;
}

// Version 2 has "QUOTA PERIOD" in one file, and version 1 a file for each. "max" and -1 mean none.
double quota_in(const std::string& folder) {
  const auto read = [&](const char* name) { return read_file(folder + name).value_or(""); };
  std::string text = read("/cpu.max");
  if (text.empty()) text = concat(read("/cpu.cfs_quota_us"), " ", read("/cpu.cfs_period_us"));
  const std::vector<std::string_view> words = split(text, ' ');
  std::array<Index, 2> numbers{};
  for (std::size_t i = 0; i < std::min(words.size(), numbers.size()); ++i) {
    std::from_chars(words[i].data(), words[i].data() + words[i].size(), numbers[i]);
  }
  const auto [quota, period] = numbers;
  return quota > 0 && period > 0 ? static_cast<double>(quota) / static_cast<double>(period) : 0;
}

// Containers each see their own cgroup at the same path.
std::string identity_of(const std::string& folder) {
  struct stat status {};
  return stat(folder.c_str(), &status) == 0 ? concat(status.st_ino) : folder;
}

}  // namespace

CpuAllowance CpuAllowance::of_this_thread() {
  CpuAllowance allowance{read_file("/proc/sys/kernel/random/boot_id").value_or(""), allowed_cpus(),
                         ""};
  allowance.read_quota(read_file("/proc/self/cgroup").value_or(""), "/sys/fs/cgroup");
  return allowance;
}

void CpuAllowance::read_quota(const std::string& membership, const std::string& root) {
  for (const std::string& folder : cgroup_folders("cpu", membership, root)) {
    const double limit = quota_in(folder);
    if (limit > 0 && (quota == 0 || limit <= quota)) {
      quota = limit;
      cgroup = identity_of(folder);
    }
  }
}

int CpuAllowance::bound_cpus() const {
  const auto allowed = static_cast<int>(std::ranges::count(cpus, '1'));
  return allowed < sysconf(_SC_NPROCESSORS_ONLN) ? allowed : 0;
}

std::string CpuAllowance::to_record() const {
  return comm::pack(
      std::array{machine, cpus, cgroup, comm::to_record(std::bit_cast<std::uint64_t>(quota))});
}

CpuAllowance CpuAllowance::from_record(const std::string& record) {
  const std::vector<std::string> fields = comm::unpack(record);
  if (fields.size() != 4) comm::refuse_record();
  return {fields[0], fields[1], fields[2],
          std::bit_cast<double>(comm::from_record<std::uint64_t>(fields[3]))};
}

double cpu_share(std::span<const CpuAllowance> allowances, int rank) {
  const CpuAllowance& own = allowances[rank];
  std::vector<int> users(own.cpus.size());
  int under_quota = 0;
  for (const CpuAllowance& allowance : allowances) {
    if (allowance.machine != own.machine) continue;
    under_quota += allowance.cgroup == own.cgroup ? 1 : 0;
    for (std::size_t cpu = 0; cpu < std::min(allowance.cpus.size(), users.size()); ++cpu) {
      users[cpu] += allowance.cpus[cpu] == '1' ? 1 : 0;
    }
  }
  double share = 1e-9;  // so that rounding cannot leave a whole number short
  for (std::size_t cpu = 0; cpu < users.size(); ++cpu) {
    if (own.cpus[cpu] == '1') share += 1.0 / users[cpu];
  }
  return own.quota > 0 ? std::min(share, std::ceil(own.quota) / under_quota) : share;
}

}  // namespace dfft
