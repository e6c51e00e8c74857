// How the threads of a generated kernel share rows and shared memory.
#pragma once

#include "cuda/jit/arguments.hpp"
#include "cuda/kernels/formats.cuh"
#include "dfft/device.cuh"

#ifdef __CUDACC__
#define DFFT_UNROLL _Pragma("unroll")
#define DFFT_ROLLED _Pragma("unroll 1")
#define DFFT_DEVICE __device__ __forceinline__
#else
#define DFFT_UNROLL
#define DFFT_ROLLED
#define DFFT_DEVICE inline
#endif
#define DFFT_USUALLY(condition) __builtin_expect(condition, 1)

namespace dfft::cuda {

using device::Complex;
using device::detail::choose;
using device::detail::divide_up;
using device::detail::gcd;
using device::detail::kWarp;
using device::detail::kWholeWarp;

template <class Value>
constexpr bool kIsComplex = false;
template <class T>
constexpr bool kIsComplex<Complex<T>> = true;

template <class T>
DFFT_DEVICE T choose(bool first, T a, T b) {
  return first ? a : b;
}

DFFT_DEVICE int clamped(Index value, int least, int most) {
  return value < least ? least : value > most ? most : static_cast<int>(value);
}

DFFT_DEVICE Index quotient(Index number, const Divisor& divisor) {
  return static_cast<Index>(
      __umul64hi(2 * static_cast<std::uint64_t>(number), divisor.multiplier) >> divisor.shift);
}

// A block has kRows rows, with kThreads threads for each. Transforms and tiles take turns in the
// first kMainBytes of its shared memory, and what outlasts them follows.
template <class T, int kRowThreads, int kBlockRows, int kMain, int kAllBytes,
          class From = NativeFormat<T>, class To = NativeFormat<T>>
struct BlockOf {
  using Real = T;
  using LoadFormat = From;
  using StoreFormat = To;
  static constexpr int kThreads = kRowThreads;
  static constexpr int kRows = kBlockRows;
  static constexpr int kSize = kThreads * kRows;
  static constexpr int kMainBytes = kMain;

  // Neighbouring threads take neighbouring elements of a row; or, across, neighbouring rows.
  template <bool kAcross = false>
  static DFFT_DEVICE int slot() {
    return static_cast<int>(kRows == 1 ? 0
                            : kAcross  ? threadIdx.x % kRows
                                       : threadIdx.x / kThreads);
  }
  template <bool kAcross = false>
  static DFFT_DEVICE int thread() {
    return static_cast<int>((kAcross ? threadIdx.x / kRows : threadIdx.x) % kThreads);
  }

  template <class Fft>
  static DFFT_DEVICE typename Fft::Shared& shared_of() {
    static_assert(kRows * Fft::kSharedBytes <= kMainBytes && Fft::kThreads == kThreads);
    return device::dynamic_shared<typename Fft::Shared>()[slot()];
  }

  template <class Item, int kCount>
  static DFFT_DEVICE Item* carried() {
    static_assert(kMainBytes + kCount * sizeof(Item) <= kAllBytes);
    return reinterpret_cast<Item*>(device::dynamic_shared<char>() + kMainBytes);
  }
};

// fold(a, b) over each aligned group of kLanes lanes, in all of them. It leaves out the bits of a
// lane's number below kFrom.
template <int kLanes, int kFrom = 1, class T, class Fold>
DFFT_DEVICE T fold_lanes(T value, const Fold& fold) {
  DFFT_UNROLL
  for (int bit = kFrom; bit < kLanes; bit *= 2)
    value = fold(value, __shfl_xor_sync(kWholeWarp, value, bit));
  return value;
}

template <int kLanes, int kFrom = 1, class T>
DFFT_DEVICE T sum_lanes(T value) {
  return fold_lanes<kLanes, kFrom>(value, [](T a, T b) { return a + b; });
}

// Row `number` of the launch. The last block may have some that do not exist.
struct Row {
  DFFT_DEVICE Row(const KernelArguments& a, Index number) : exists(number < a.rows) {
    const Index outer = quotient(number, a.inner);
    inner = number - outer * a.inner.value;
    signal = a.signals_inner ? inner : outer;
    frame = a.first_frame + (a.signals_inner ? outer : inner);
    size = a.sizes != nullptr && exists ? a.sizes[signal] : a.size;
  }

  DFFT_DEVICE bool is_live() const { return exists && frame >= 0 && frame < size.frames; }

  bool exists;
  Index inner;
  Index signal;
  Index frame;
  SignalSize size;
  Index shift = 0;  // the bytes from its signal to what is loaded, which may be that one's partner
};

// Where a signal starts, in the array's buffer.
DFFT_DEVICE Index offset_of(const StridedArray& array, Index signal) {
  Index offset = array.origin;
  DFFT_ROLLED
  for (int axis = 0; !DFFT_USUALLY(axis >= array.inner_axes); ++axis) {
    const Index outer = quotient(signal, array.extents[axis]);
    offset += (signal - outer * array.extents[axis].value) * array.strides[axis];
    signal = outer;
  }
  return offset + signal * array.outer_stride;
}

DFFT_DEVICE char* origin_of(const StridedArray& array, Index signal) {
  return array.buffer + offset_of(array, signal);
}

// A layout tells which element of a row each slot of a thread holds. This is the order of
// dfft/device.cuh: the threads take runs of kRun elements in turn.
template <int kElements, int kThreads, int kRunLength = 1>
struct InOrder {
  static constexpr int kLength = kElements;
  static constexpr int kRun = kRunLength;
  static constexpr int kSlots = divide_up(kLength, kThreads* kRun) * kRun;
  // Whether neighbouring threads hold neighbouring elements, and not every second one.
  static constexpr bool kCoalesced = true;

  static DFFT_DEVICE int index(int thread, int i) {
    return (thread + i / kRun * kThreads) * kRun + i % kRun;
  }
  // All of a thread's addresses differ by what no thread changes. Unless kThreads is a power of
  // two, the compiler would add that in 32 bits first, for three instructions an access, if it
  // could see where the thread's own part comes from.
  static DFFT_DEVICE char* address(char* first, Index step, int thread, int i) {
    Index own = index(thread, 0);
#ifdef __CUDA_ARCH__
    if constexpr ((kThreads & (kThreads - 1)) != 0) asm("" : "+l"(own));
#endif
    return first + own * step + index(0, i) * step;
  }
  // Whether that element is in [begin, end). Of constant bounds, most slots need no test.
  static DFFT_DEVICE bool has(int thread, int i, int begin = 0, int end = kLength) {
    return (index(0, i) >= begin || index(thread, i) >= begin) &&
           (index(kThreads - 1, i) < end || index(thread, i) < end);
  }
};

// A block's rows in shared memory. Any other use of that needs a barrier on each side.
template <class Block, class Value, int kLength, bool kSplit = false>
struct SharedTile {
  static constexpr int kPitch = tile_pitch(kLength, sizeof(Value), Block::kRows, kSplit);
  static_assert(Block::kRows * kPitch * sizeof(Value) <= Block::kMainBytes);

  // Unless it is split, its elements are in order.
  static DFFT_DEVICE Value* row(int slot) {
    return device::dynamic_shared<Value>() + slot * kPitch;
  }

  template <class Layout>
  static DFFT_DEVICE void put(const Value (&x)[Layout::kSlots], int slot, int thread) {
    DFFT_UNROLL
    for (int i = 0; i < Layout::kSlots; i += kWidth<Layout>) {
      if (!Layout::has(thread, i)) continue;
      Value& place = at<Layout>(slot, thread, i);
      if constexpr (kWidth<Layout> == 2) {
        const Complex<Value> pair{x[i], x[i + 1]};
        reinterpret_cast<Complex<Value>&>(place) = pair;
      } else {
        place = x[i];
      }
    }
  }

  template <class Layout>
  static DFFT_DEVICE void get(Value (&x)[Layout::kSlots], int slot, int thread) {
    DFFT_UNROLL
    for (int i = 0; i < Layout::kSlots; i += kWidth<Layout>) {
      x[i] = x[i + kWidth<Layout> - 1] = {};
      if (!Layout::has(thread, i)) continue;
      const Value& place = at<Layout>(slot, thread, i);
      if constexpr (kWidth<Layout> == 2) {
        const Complex<Value> pair = reinterpret_cast<const Complex<Value>&>(place);
        x[i] = pair.re;
        x[i + 1] = pair.im;
      } else {
        x[i] = place;
      }
    }
  }

 private:
  template <class Layout>
  static DFFT_DEVICE Value& at(int slot, int thread, int i) {
    if constexpr (kSplit) {
      const unsigned index = Layout::index(thread, i);
      return (row(slot) + index % 2 * tile_half(kLength))[index / 2];
    } else {
      return *reinterpret_cast<Value*>(
          Layout::address(reinterpret_cast<char*>(row(slot)), sizeof(Value), thread, i));
    }
  }

  template <class Layout>
  static constexpr int kWidth = !kSplit && kPitch % 2 == 0 ? Layout::kRun : 1;
};

}  // namespace dfft::cuda
