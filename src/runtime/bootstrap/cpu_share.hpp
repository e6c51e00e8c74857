// How many CPUs a rank may count on.
#pragma once

#include <span>
#include <string>

namespace dfft {

// The CPUs that a process may run on, and the limit on its CPU time.
struct CpuAllowance {
  std::string machine;  // the running kernel, whose CPUs all its containers share
  std::string cpus;     // '1' for each that is allowed, else '0'
  std::string cgroup;   // the one that sets the quota
  double quota = 0;     // in CPUs; 0: none

  static CpuAllowance of_this_thread();
  // The tightest quota on the way up from a process's cgroups, as /proc/self/cgroup lists them, in
  // the hierarchies under `root`.
  void read_quota(const std::string& membership, const std::string& root);

  // How many CPUs are allowed; 0 if all that this host has are.
  int bound_cpus() const;

  std::string to_record() const;
  static CpuAllowance from_record(const std::string& record);
};

// Each CPU, and a quota, counts in equal parts for the ranks that claim it. May be less than 1.
double cpu_share(std::span<const CpuAllowance> allowances, int rank);

}  // namespace dfft
