// Rearranging a block of vectors by the bits of its addresses. For kernel sources only.
#pragma once

#include "cpu/simd/shuffle.hpp"

namespace dfft::cpu::DFFT_ISA {

// Where the reals of a block are. A *place* is vector * lanes + lane, and its bit i is bit of[i] of
// the real's *address*.
struct AddressBitPermutation {
  constexpr AddressBitPermutation(int lanes, int vectors)
      : lane_bits(__builtin_ctz(lanes)), bits(__builtin_ctz(lanes * vectors)) {
    for (int i = 0; i < bits; ++i) of[i] = i;
  }

  constexpr int address_at(int place) const {
    int address = 0;
    for (int i = 0; i < bits; ++i) address |= (place >> i & 1) << of[i];
    return address;
  }

  constexpr int place_of(int address) const {
    int place = 0;
    for (int i = 0; i < bits; ++i) place |= (address >> of[i] & 1) << i;
    return place;
  }

  constexpr int find(int address_bit) const { return __builtin_ctz(place_of(1 << address_bit)); }
  constexpr bool in_lanes(int address_bit) const { return find(address_bit) < lane_bits; }

  // With that bit of the address at bit i of the place, in exchange for the one that was there.
  constexpr AddressBitPermutation with(int i, int address_bit) const {
    AddressBitPermutation order = *this;
    order.of[find(address_bit)] = of[i];
    order.of[i] = address_bit;
    return order;
  }

  // One bit that `goal` has among its vectors leaves the lanes, if there is such a bit.
  constexpr AddressBitPermutation step_towards(const AddressBitPermutation& goal) const {
    for (int i = lane_bits; i < bits; ++i) {
      for (int j = lane_bits; j < bits; ++j) {
        if (goal.in_lanes(of[i]) && in_lanes(goal.of[j])) return with(i, goal.of[j]);
      }
    }
    return *this;
  }

  constexpr int steps_to(const AddressBitPermutation& goal) const {
    int steps = 0;
    for (int j = lane_bits; j < bits; ++j) steps += in_lanes(goal.of[j]) ? 1 : 0;
    return steps;
  }

  // The vectors of `goal`, with the lanes as the steps leave them, which is cheapest.
  constexpr AddressBitPermutation with_vectors_of(const AddressBitPermutation& goal) const {
    AddressBitPermutation order = *this;
    while (order.steps_to(goal) > 0) order = order.step_towards(goal);
    for (int j = lane_bits; j < bits; ++j) order = order.with(j, goal.of[j]);
    return order;
  }

  int lane_bits;
  int bits;
  int of[10] = {};
};

// Lane i of the result is the real at place source(i). All come from two vectors at most.
template <class T, class Source>
HWY_INLINE Vec<T> collect(const Vec<T>* block, Source /*source*/) {
  constexpr int kFirst = Source{}(0) / kLanes<T>;
  constexpr int kSecond = [] {
    int lane = kLanes<T> - 1;
    while (lane > 0 && Source{}(lane) / kLanes<T> == kFirst) --lane;
    return Source{}(lane) / kLanes<T>;
  }();
  return pick<T>(block[kFirst], block[kSecond], [](int lane) {
    const int place = Source{}(lane);
    return place % kLanes<T> + (place / kLanes<T> == kFirst ? 0 : kLanes<T>);
  });
}

// Costs a shuffle for each vector and each bit that leaves the lanes.
template <AddressBitPermutation kFrom, AddressBitPermutation kTo, class T, int kVectors>
HWY_INLINE void rearrange(Vec<T> (&block)[kVectors]) {
  if constexpr (kFrom.steps_to(kTo) > 1) {
    constexpr AddressBitPermutation kNext = kFrom.step_towards(kTo);
    rearrange<kFrom, kNext, T>(block);
    rearrange<kNext, kTo, T>(block);
  } else {
    Vec<T> next[kVectors];
    unroll<kVectors>([&]<int kV>(CompileTimeInt<kV>) DFFT_INLINE {
      next[kV] = collect<T>(
          block, [](int lane) { return kFrom.place_of(kTo.address_at(kV * kLanes<T> + lane)); });
    });
    unroll<kVectors>([&](auto v) DFFT_INLINE { block[v] = next[v]; });
  }
}

}  // namespace dfft::cpu::DFFT_ISA
