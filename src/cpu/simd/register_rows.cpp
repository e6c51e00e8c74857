// Rows of a few points, a power of two, that stay in registers from the load to the store.
//
// A block of vectors holds one row or several. From bit 0 on, the address of a real in it is its
// part, its index and its row. A butterfly takes the highest bits of the index that are left, once
// they are out of the lanes, and leaves bits of the frequency in their place, in reversed order.
#include <algorithm>

#include "cpu/simd/butterfly.hpp"
#include "cpu/simd/kernels.hpp"
#include "cpu/simd/memory_streams.hpp"

#if HWY_TARGET == HWY_AVX3 || HWY_TARGET == HWY_AVX2
#include "cpu/simd/address_bits.hpp"
#endif

namespace dfft::cpu {
namespace DFFT_ISA {
namespace {

#if HWY_TARGET == HWY_AVX3 || HWY_TARGET == HWY_AVX2

constexpr int reversed(int value, int bits) {
  int result = 0;
  for (int bit = 0; bit < bits; ++bit) result |= (value >> bit & 1) << (bits - 1 - bit);
  return result;
}

struct Factor {
  long double re;
  long double im;
};

// factor(lane) in each lane, worked out at compile time.
template <class T, class Factors>
HWY_INLINE Complex<T> load_factors(Factors /*factor*/) {
  struct alignas(kVectorBytes) Element {
    T reals[kElement<T>];
  };
  static constexpr Element kFactors = [] {
    Element element{};
    for (int lane = 0; lane < kLanes<T>; ++lane) {
      const Factor factor = Factors{}(lane);
      element.reals[lane] = static_cast<T>(factor.re);
      element.reals[lane + kLanes<T>] = static_cast<T>(factor.im);
    }
    return element;
  }();
  return load_split(kFactors.reals);
}

// With kReal, kPoints counts the pairs of a real row (see fft/real.hpp).
template <class T, int kPoints, bool kReal, bool kInverse>
class RegisterBlock {
 public:
  // Split elements. Fewer would mean more butterflies, and more would slow a lone row.
  static constexpr int kElements = std::max(kPoints / kLanes<T>, kPoints < 2 * kLanes<T> ? 2 : 4);
  static constexpr int kRows = kElements * kLanes<T> / kPoints;
  static constexpr int kRowWork = std::max(1, kElements / kRows);

  // Rows beyond the last repeat it.
  static void run(ContiguousRows<const T> in, ContiguousRows<T> out, Index rows, T scale,
                  MemoryStreams* traffic) {
    for (Index first = 0; first < rows; first += kRows) {
      if constexpr (!kCarriesWithin) carry_input(traffic, kRows * kRowWork);
      const T* from[kRows];
      T* to[kRows];
      unroll<kRows>([&](auto r) DFFT_INLINE {
        const Index row = r == 0 ? first : lesser(first + r, rows - 1);
        from[r] = in.data + row * in.pitch;
        to[r] = out.data + row * out.pitch;
      });
      RegisterBlock(traffic).transform(from, to, kReal && kInverse ? 2 * scale : scale);
      if constexpr (!kCarriesWithin) carry_output(traffic, kRows * kRowWork);
    }
  }

  // The same bits, without the loop, and with no store of the copies that fill the block.
  static void run_one(const T* in, T* out, T scale) {
    const T* from[kRows];
    T* to[kRows];
    T unused[2 * kPoints + 2];
    unroll<kRows>([&](auto r) DFFT_INLINE {
      from[r] = in;
      to[r] = r == 0 ? out : unused;
    });
    RegisterBlock(nullptr).transform(from, to, kReal && kInverse ? 2 * scale : scale);
  }

 private:
  // The traffic of a large block would exceed the core's fill buffers, so it goes in four parts:
  // at the load, and before, between and after the two stages of butterflies.
  static constexpr bool kCarriesWithin = kElements >= 16;

  explicit RegisterBlock(MemoryStreams* traffic) : traffic_(traffic) {}

  HWY_INLINE void carry_part() {
    if constexpr (kCarriesWithin) carry(traffic_, kRowWork / 4);
  }

  static constexpr int kVectors = 2 * kElements;
  static constexpr int kRowVectors = kVectors / kRows;
  static constexpr int kIndexBits = __builtin_ctz(kPoints);
  static constexpr int kRadixBits = __builtin_ctz(kElements);
  static constexpr AddressBitPermutation kLoaded{kLanes<T>, kVectors};
  static constexpr AddressBitPermutation kStored = [] {
    AddressBitPermutation order = kLoaded;
    for (int bit = 0; bit < kIndexBits; ++bit) order.of[1 + bit] = kIndexBits - bit;
    return order;
  }();

  // Split elements, which the index's bits from `low` on tell apart.
  static constexpr AddressBitPermutation split_at(const AddressBitPermutation& from, int low) {
    AddressBitPermutation goal = from.with(from.lane_bits, 0);
    for (int bit = 1; bit <= kRadixBits; ++bit) goal = goal.with(from.lane_bits + bit, low + bit);
    return from.with_vectors_of(goal);
  }

  static constexpr int address_of(const AddressBitPermutation& order, int element, int lane) {
    return order.address_at(2 * element * kLanes<T> + lane);
  }
  static constexpr int index_in(int address) { return address / 2 % kPoints; }

  HWY_INLINE void transform(const T* const* from, T* const* to, T scale) {
    carry_part();
    unroll<kVectors>([&](auto v) DFFT_INLINE {
      block_[v] = load(from[v / kRowVectors] + v % kRowVectors * kLanes<T>);
    });
    constexpr AddressBitPermutation kSplit = split_at(kLoaded, kIndexBits - kRadixBits);
    rearrange<kLoaded, kSplit, T>(block_);
    if constexpr (kReal && kInverse) tangle<kSplit>(from);
    carry_part();
    butterflies<kSplit, kIndexBits>(to, scale);
  }

  // Those of the index's bits below kHigh, and then the store.
  template <AddressBitPermutation kOrder, int kHigh>
  HWY_INLINE void butterflies(T* const* to, T scale) {
    static constexpr int kLow = std::max(0, kHigh - kRadixBits);
    static constexpr int kRadix = 1 << (kHigh - kLow);
    // The inverse is the forward transform with the parts exchanged.
    constexpr int kRe = kInverse ? 1 : 0;
    unroll<kElements / kRadix>([&]<int kGroup>(CompileTimeInt<kGroup>) DFFT_INLINE {
      Vec<T>* const group = block_ + 2 * kGroup * kRadix;
      const auto input = [&]<int kT>(CompileTimeInt<kT>) DFFT_INLINE {
        const Complex<T> value = {group[2 * kT + kRe], group[2 * kT + 1 - kRe]};
        if constexpr (kT == 0 || kHigh == kIndexBits) {
          return value;
        } else {
          return times(
              value, load_factors<T>([](int lane) {
                const int index = index_in(address_of(kOrder, kGroup * kRadix, lane));
                const int turn = kT * reversed(index >> kHigh, kIndexBits - kHigh);
                return Factor{cos_turn(turn, kPoints >> kLow), -sin_turn(turn, kPoints >> kLow)};
              }));
        }
      };
      transform_points<kRadix, T>(input,
                                  [&]<int kK>(CompileTimeInt<kK>, Complex<T> value) DFFT_INLINE {
                                    constexpr int kAt = 2 * reversed(kK, kHigh - kLow);
                                    group[kAt + kRe] = value.re;
                                    group[kAt + 1 - kRe] = value.im;
                                  });
    });
    carry_part();
    if constexpr (kLow > 0) {
      constexpr AddressBitPermutation kNext = split_at(kOrder, std::max(0, kLow - kRadixBits));
      rearrange<kOrder, kNext, T>(block_);
      butterflies<kNext, kLow>(to, scale);
    } else {
      finish<kOrder>(to, scale);
    }
  }

  template <AddressBitPermutation kOrder>
  HWY_INLINE void finish(T* const* to, T scale) {
    if (scale != 1) {
      unroll<kVectors>([&](auto v) DFFT_INLINE { block_[v] = hn::Mul(block_[v], splat(scale)); });
    }
    if constexpr (kReal && !kInverse) untangle<kOrder>(to);
    rearrange<kOrder, kStored, T>(block_);
    unroll<kVectors>([&](auto v) DFFT_INLINE {
      store(block_[v], to[v / kRowVectors] + v % kRowVectors * kLanes<T>);
    });
  }

  // With c = conj Z[h - k] and a = (1 - i w^k) / 2, X[k] = c + a (Z[k] - c). The way back
  // conjugates a. `last` takes the place of the real parts of Z[h - k] in element 0.
  template <AddressBitPermutation kOrder, class Last>
  HWY_INLINE void exchange_bins(const Last& last) {
    static constexpr auto kBinAt = [](int index) {
      return kInverse ? index : reversed(index, kIndexBits);
    };
    Complex<T> bins[kElements];
    unroll<kElements>([&]<int kE>(CompileTimeInt<kE>) DFFT_INLINE {
      const auto mirrored = [&]<int kPart>(CompileTimeInt<kPart>) DFFT_INLINE {
        return collect<T>(block_, [](int lane) {
          const int address = address_of(kOrder, kE, lane);
          const int mirror = kBinAt((kPoints - kBinAt(index_in(address))) % kPoints);
          return kOrder.place_of(address + 2 * (mirror - index_in(address)) + kPart);
        });
      };
      Complex<T> m = {mirrored(CompileTimeInt<0>{}), mirrored(CompileTimeInt<1>{})};
      if constexpr (kE == 0) m.re = last(m.re);
      const Complex<T> a = load_factors<T>([](int lane) {
        const int k = kBinAt(index_in(address_of(kOrder, kE, lane)));
        return Factor{(1 - sin_turn(k, 2 * kPoints)) / 2,
                      cos_turn(k, 2 * kPoints) / (kInverse ? 2 : -2)};
      });
      const Complex<T> d = {hn::Sub(block_[2 * kE], m.re), hn::Add(block_[2 * kE + 1], m.im)};
      bins[kE] = {hn::NegMulAdd(a.im, d.im, hn::MulAdd(a.re, d.re, m.re)),
                  hn::MulAdd(a.im, d.re, hn::MulSub(a.re, d.im, m.im))};
    });
    unroll<kElements>([&](auto e) DFFT_INLINE {
      block_[2 * e] = bins[e].re;
      block_[2 * e + 1] = bins[e].im;
    });
  }

  // visit(CompileTimeInt<lane>{}, row), for the lanes of element 0 that hold a row's first entry.
  template <AddressBitPermutation kOrder, class Visit>
  static HWY_INLINE void for_each_first(const Visit& visit) {
    unroll<kRows>([&]<int kRow>(CompileTimeInt<kRow>) DFFT_INLINE {
      visit(CompileTimeInt<kOrder.place_of(2 * kPoints * kRow)>{}, kRow);
    });
  }

  template <int kLane>
  static HWY_INLINE Vec<T> with_lane(Vec<T> vector, T value) {
    return pick<T>(vector, splat(value),
                   [](int lane) { return lane == kLane ? lane + kLanes<T> : lane; });
  }

  // The imaginary parts of DC and Nyquist are ignored.
  template <AddressBitPermutation kOrder>
  HWY_INLINE void tangle(const T* const* from) {
    for_each_first<kOrder>([&](auto lane, int /*row*/)
                               DFFT_INLINE { block_[1] = with_lane<lane>(block_[1], 0); });
    exchange_bins<kOrder>([&](Vec<T> last) DFFT_INLINE {
      for_each_first<kOrder>([&](auto lane, int row) DFFT_INLINE {
        last = with_lane<lane>(last, from[row][2 * kPoints]);
      });
      return last;
    });
  }

  template <AddressBitPermutation kOrder>
  HWY_INLINE void untangle(T* const* to) {
    const Vec<T> nyquist = hn::Sub(block_[0], block_[1]);
    for_each_first<kOrder>([&](int lane, int row) DFFT_INLINE {
      to[row][2 * kPoints] = nyquist.raw[lane];
      to[row][2 * kPoints + 1] = 0;
    });
    exchange_bins<kOrder>([](Vec<T> last) DFFT_INLINE { return last; });
  }

  MemoryStreams* traffic_;
  Vec<T> block_[kVectors];
};

// A row fills from one vector to all of the registers. The spills of the largest cost less than a
// second pass.
template <class T, bool kReal, int kPoints = kLanes<T> / 2>
RegisterRowKernels<T> held_kernels(Index points) {
  if constexpr (2 * kPoints > (kHas32Registers ? 32 : 16) * kLanes<T>) {
    return {};
  } else {
    if (points != kPoints) return held_kernels<T, kReal, 2 * kPoints>(points);
    using Forward = RegisterBlock<T, kPoints, kReal, false>;
    using Inverse = RegisterBlock<T, kPoints, kReal, true>;
    RegisterRowKernels<T> kernels{Forward::run, Inverse::run, Forward::kRows, Forward::kRowWork};
    if constexpr (Forward::kElements <= 8) kernels.one = {Forward::run_one, Inverse::run_one};
    return kernels;
  }
}

#else

template <class T, bool kReal>
RegisterRowKernels<T> held_kernels(Index /*points*/) {
  return {};
}

#endif

}  // namespace
}  // namespace DFFT_ISA

template <>
RegisterRowKernels<float> KernelsOf<Isa::DFFT_ISA>::held(float /*precision*/, Index points,
                                                         bool real) {
  return real ? DFFT_ISA::held_kernels<float, true>(points)
              : DFFT_ISA::held_kernels<float, false>(points);
}

template <>
RegisterRowKernels<double> KernelsOf<Isa::DFFT_ISA>::held(double /*precision*/, Index points,
                                                          bool real) {
  return real ? DFFT_ISA::held_kernels<double, true>(points)
              : DFFT_ISA::held_kernels<double, false>(points);
}

}  // namespace dfft::cpu
