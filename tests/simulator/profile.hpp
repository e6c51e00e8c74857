// Counts how kernels use the banks of shared memory, and global memory.
//
// It sees kernels that GCC has compiled without optimisation and with -fsanitize=kernel-address,
// which makes each load and store of the source call a function. Generated kernels are, if the
// environment has SIMULATOR_PROFILES.
#pragma once

#include <cstdint>
#include <functional>

#include "simulator/simulator.hpp"

// The linker's bounds of the program's zeroed statics, which is what __shared__ makes here.
extern "C" char __bss_start[];
extern "C" char _end[];

namespace simulator {

// There are 32 banks of 4 bytes. A request is one load or store by a warp, or by half or a quarter
// of one if it is of 8 or 16 bytes. It takes a cycle for each different word in its busiest bank.
struct BankUse {
  std::int64_t requests;
  std::int64_t conflicts;  // cycles beyond the first of each request
};

// Tables, which are the allocations that are only read and are not the input, stay in the caches,
// and so count once.
struct Traffic {
  std::int64_t bytes;  // the different ones that each block reads, and those that it writes
  // Of each load or store by a warp, but for tables: its bytes, and those of the 32-byte sectors
  // that they lie in.
  std::int64_t requested_bytes;
  std::int64_t sector_bytes;
};

struct Profile {
  BankUse banks;
  Traffic traffic;
};

SIMULATOR_API Profile profile_with_statics(const std::function<void()>& work, const void* input,
                                           const char* first_static, const char* end_of_statics);

// Of the kernels that run during work().
inline Profile profile_of(const std::function<void()>& work, const void* input = nullptr) {
  return profile_with_statics(work, input, __bss_start, _end);
}

}  // namespace simulator
