// The kernels of one instruction set and precision.
#pragma once

#include <vector>

#include "cpu/isa.hpp"
#include "cpu/simd/kernels.hpp"

namespace dfft::cpu {

template <class T>
struct KernelSet {
  Isa isa;
  const PassKernels<T>* passes;
  const DataKernels<T>* data;
  RegisterRowKernels<T> (*held)(T, Index points, bool real);

  Index lanes() const { return data->lanes; }
  // The reals in one element of a strip.
  Index element() const { return 2 * lanes(); }
  bool unrolls(Index radix) const {
    return radix <= kMaxUnrolledRadix && passes->unrolled[radix].later_in_panel != nullptr;
  }
  const RadixKernels<T>& for_radix(Index radix) const {
    return unrolls(radix) ? passes->unrolled[radix] : passes->prime;
  }
};

template <class T>
using KernelSets = std::vector<KernelSet<T>>;

// The vector instruction sets up to `widest`, widest first: a short transform fills a narrow vector
// better. The portable set stands alone.
template <class T>
KernelSets<T> kernel_sets(Isa widest) {
  KernelSets<T> sets;
  for (const Isa isa : kBuiltIsas) {
    if (isa != Isa::portable || widest == Isa::portable) {
      sets.insert(sets.begin(), with_isa(isa, []<Isa kIsa> {
                    return KernelSet<T>{kIsa, &KernelsOf<kIsa>::passes(T{}),
                                        &KernelsOf<kIsa>::data(T{}), KernelsOf<kIsa>::held};
                  }));
    }
    if (isa == widest) break;
  }
  return sets;
}

}  // namespace dfft::cpu
