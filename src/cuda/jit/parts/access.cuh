// Between a row in global memory and the slots of its threads.
#pragma once

#include "cuda/jit/parts/block.cuh"

namespace dfft::cuda {

// The elements [begin, end) of a row are there. Element 0, at `first`, need not be.
struct ValidElements {
  char* first;
  Index step;
  int begin;
  int end;
};

// The part of a line that has this index.
DFFT_DEVICE ValidElements piece_at(const PiecewiseArray& whole, Index line, int index) {
  const ArrayPiece& piece = whole.pieces[whole.piece_of[index]];
  char* const buffer = piece.buffer == 0 ? whole.buffers[0] : whole.buffers[1];
  return {buffer + offset_of(piece.array, line), piece.array.step, piece.begin, piece.end};
}

// One element, at the alignment of a real number.
template <class T, class Format = NativeFormat<T>>
DFFT_DEVICE void read_element(const char* address, T& value, Format /*format*/ = {}) {
  value = Format::widen(*reinterpret_cast<const typename Format::Stored*>(address));
}
template <class T>
DFFT_DEVICE void read_element(const char* address, Complex<T>& value,
                              NativeFormat<T> /*format*/ = {}) {
  read_element(address, value.re);
  read_element(address + sizeof(T), value.im);
}
template <class T, class Format = NativeFormat<T>>
DFFT_DEVICE void write_element(char* address, T value, Format /*format*/ = {}) {
  *reinterpret_cast<typename Format::Stored*>(address) = Format::narrow(value);
}
template <class T>
DFFT_DEVICE void write_element(char* address, Complex<T> value, NativeFormat<T> /*format*/ = {}) {
  write_element(address, value.re);
  write_element(address + sizeof(T), value.im);
}

// Moves values between a ValidElements and a Layout. Most rows have [kBegin, kEnd).
template <class StoredAs, class Value, class Layout, bool kContiguous, int kBegin = 0,
          int kEnd = Layout::kLength>
class RowMover {
 public:
  using Format = StoredAs;
  using Slots = Value[Layout::kSlots];

  // Gives zeros for the elements that are not there.
  static DFFT_DEVICE void read(Slots& x, const ValidElements& span, int thread) {
    dispatch<false>(x, span, thread);
  }
  static DFFT_DEVICE void write(Slots& x, const ValidElements& span, int thread) {
    dispatch<true>(x, span, thread);
  }
  // The first `count` elements of a line. A thread looks up a piece only when it leaves the last.
  template <bool kWrites>
  static DFFT_DEVICE void move_pieces(Slots& x, const PiecewiseArray& array, Index line, int count,
                                      int thread) {
    ValidElements piece{};
    DFFT_UNROLL
    for (int i = 0; i < Layout::kSlots; ++i) {
      if constexpr (!kWrites) x[i] = {};
      const int index = Layout::index(thread, i);
      if (!Layout::has(thread, i) || index >= count) continue;
      if (index < piece.begin || index >= piece.end) piece = piece_at(array, line, index);
      auto* reals = reinterpret_cast<Stored*>(piece.first + index * piece.step);
      if constexpr (!kIsComplex<Value>) {
        move_real<kWrites>(x[i], reals);
      } else if (DFFT_USUALLY((reinterpret_cast<Index>(reals) & sizeof(Stored)) == 0)) {
        move_pair<kWrites, true>(x[i].re, x[i].im, reals);
      } else {
        move_pair<kWrites, false>(x[i].re, x[i].im, reals);
      }
    }
  }
  // From a table that holds the elements from kBegin on.
  static DFFT_DEVICE void read_table(Slots& x, const void* table, int thread) {
    const ValidElements span{static_cast<char*>(const_cast<void*>(table)) -
                             kBegin * Index{sizeof(Value)}};
    move<false, kHasPairs && (kIsComplex<Value> || (kBegin | kEnd) % 2 == 0)>(x, span, thread,
                                                                              kBegin, kEnd);
  }

 private:
  using T = typename Format::Wide;
  using Stored = typename Format::Stored;
  static constexpr Index kElementBytes = (kIsComplex<Value> ? 2 : 1) * sizeof(Stored);
  // One access takes two reals, if they are aligned as a complex number.
  static constexpr bool kHasPairs = kIsComplex<Value> || (kContiguous && Layout::kRun == 2);
  struct alignas(2 * sizeof(Stored)) Pair {
    Stored first;
    Stored second;
  };

  static DFFT_DEVICE bool has_aligned_pairs(const ValidElements& span) {
    const auto bits = reinterpret_cast<Index>(span.first) | (kContiguous ? 0 : span.step);
    return (bits & sizeof(Stored)) == 0 &&
           (kIsComplex<Value> || ((span.begin | span.end) & 1) == 0);
  }

  template <bool kWrites>
  static DFFT_DEVICE void dispatch(Slots& x, const ValidElements& span, int thread) {
    const bool wide = !kHasPairs || has_aligned_pairs(span);
    if (DFFT_USUALLY(wide && span.begin == kBegin && span.end == kEnd)) {
      move<kWrites, kHasPairs>(x, span, thread, kBegin, kEnd);
    } else if (kHasPairs && kContiguous && wide) {
      move<kWrites, kHasPairs>(x, span, thread, span.begin, span.end, true);
    } else {
      move<kWrites, false>(x, span, thread, span.begin, span.end, true);
    }
  }

  template <bool kWrites, bool kPaired>
  static DFFT_DEVICE void move(Slots& x, const ValidElements& span, int thread, int begin, int end,
                               bool tests_all = false) {
    constexpr int kWidth = kPaired && !kIsComplex<Value> ? 2 : 1;
    DFFT_UNROLL
    for (int i = 0; i < Layout::kSlots; i += kWidth) {
      if constexpr (!kWrites) x[i] = x[i + kWidth - 1] = {};
      const int index = Layout::index(thread, i);
      const bool there = tests_all
                             ? Layout::has(thread, i) && static_cast<unsigned>(index - begin) <
                                                             static_cast<unsigned>(end - begin)
                             : Layout::has(thread, i, begin, end);
      if (!there) continue;
      auto* reals = reinterpret_cast<Stored*>(
          Layout::address(span.first, kContiguous ? kElementBytes : span.step, thread, i));
      if constexpr (kIsComplex<Value>) {
        move_pair<kWrites, kPaired>(x[i].re, x[i].im, reals);
      } else if constexpr (kPaired) {
        move_pair<kWrites, true>(x[i], x[i + 1], reals);
      } else {
        move_real<kWrites>(x[i], reals);
      }
    }
  }

  template <bool kWrites>
  static DFFT_DEVICE void move_real(T& value, Stored* real) {
    if constexpr (kWrites) {
      *real = Format::narrow(value);
    } else {
      value = Format::widen(*real);
    }
  }

  template <bool kWrites, bool kPaired>
  static DFFT_DEVICE void move_pair(T& first, T& second, Stored* reals) {
    if constexpr (kWrites && kPaired) {
      const Pair pair{Format::narrow(first), Format::narrow(second)};
      *reinterpret_cast<Pair*>(reals) = pair;
    } else if constexpr (kWrites) {
      reals[0] = Format::narrow(first);
      reals[1] = Format::narrow(second);
    } else {
      const Pair pair = kPaired ? *reinterpret_cast<const Pair*>(reals) : Pair{reals[0], reals[1]};
      first = Format::widen(pair.first);
      second = Format::widen(pair.second);
    }
  }
};

// How a block's threads meet an array whose rows a step wants in a Layout. Where that would not
// coalesce, they take the rows in order, and those pass through a tile.
template <class Block, class Value, class Layout, Access kAccess>
struct CoalescedAccess {
  static constexpr bool kAcross = kAccess == Access::across;
  static constexpr bool kContiguous = kAccess == Access::contiguous;
  static constexpr bool kStaged = kAcross || !Layout::kCoalesced;
  static constexpr int kLength = Layout::kLength;

  template <bool kInOrder, class Otherwise>
  struct Choice {
    using Type = InOrder<kLength, Block::kThreads,
                         kContiguous && !kIsComplex<Value> && kLength % 2 == 0 ? 2 : 1>;
  };
  template <class Otherwise>
  struct Choice<false, Otherwise> {
    using Type = Otherwise;
  };
  using Outer = typename Choice<kStaged, Layout>::Type;
  using Tile = SharedTile<Block, Value, kLength, !Layout::kCoalesced>;

  static DFFT_DEVICE int slot() { return Block::template slot<kAcross>(); }
  static DFFT_DEVICE int thread() { return Block::template thread<kAcross>(); }

  static DFFT_DEVICE void pass_in(const Value (&outer)[Outer::kSlots], Value (&x)[Layout::kSlots]) {
    if constexpr (kStaged) {
      Tile::template put<Outer>(outer, slot(), thread());
      __syncthreads();
      Tile::template get<Layout>(x, Block::slot(), Block::thread());
      __syncthreads();
    } else {
      copy(outer, x);
    }
  }

  static DFFT_DEVICE void pass_out(const Value (&x)[Layout::kSlots],
                                   Value (&outer)[Outer::kSlots]) {
    if constexpr (kStaged) {
      __syncthreads();
      Tile::template put<Layout>(x, Block::slot(), Block::thread());
      __syncthreads();
      Tile::template get<Outer>(outer, slot(), thread());
    } else {
      copy(x, outer);
    }
  }

 private:
  template <int kCount>
  static DFFT_DEVICE void copy(const Value (&from)[kCount], Value (&to)[kCount]) {
    DFFT_UNROLL
    for (int i = 0; i < kCount; ++i) to[i] = from[i];
  }
};

}  // namespace dfft::cuda
