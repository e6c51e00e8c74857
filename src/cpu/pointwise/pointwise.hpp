// The CPU's Kernels.
#pragma once

#include <memory>

#include "core/options/option_values.hpp"
#include "cpu/thread_pool.hpp"
#include "device/kernel.hpp"

namespace dfft::cpu {

std::unique_ptr<Kernel> make_kernel(const Copies& copies, Isa isa, ThreadTeam team);
std::unique_ptr<Kernel> make_kernel(const Product& product, Isa isa, ThreadTeam team);

// The roots of unity of the length asked for last, which a run of Twiddles shares. Thread-safe.
class TwiddlePlanner {
 public:
  std::unique_ptr<Kernel> make_kernel(const Twiddle& twiddle, Isa isa, ThreadTeam team);

 private:
  template <class T>
  std::unique_ptr<Kernel> make_typed(const Twiddle& twiddle, Isa isa, ThreadTeam team);

  ForkSafeMutex mutex_;
  std::pair<DType, Index> key_{};
  std::weak_ptr<const void> roots_;
};

}  // namespace dfft::cpu
