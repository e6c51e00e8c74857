// What a collective call was asked for, checked and in one form.
#pragma once

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "core/options/options.hpp"
#include "device/codec.hpp"
#include "device/reduction.hpp"

namespace dfft::comm {

enum class Pattern {
  barrier,
  allreduce,
  reduce,
  reduce_scatter,
  broadcast,
  allgather,
  gather,
  scatter,
  alltoall,
};

constexpr bool reduces(Pattern pattern) {
  return pattern >= Pattern::allreduce && pattern <= Pattern::reduce_scatter;
}

// As in the name of its entry point, and back.
std::string_view name_of(Pattern pattern);
Pattern pattern_named(std::string_view name);

// The sides of a torus, padded with leading ones; all zero if the algorithm is to choose.
using TorusShape = std::array<int, 3>;

// Where each rank's part lies in a buffer, in elements. A buffer of one part has stride 0.
struct RankParts {
  Index count = 0;
  Index stride = 0;
  std::vector<Range> listed = {};  // if not empty, these instead

  Range operator[](int rank) const {
    return listed.empty() ? Range{rank * stride, rank * stride + count} : listed[rank];
  }
  Index largest() const;
};

// The arguments of an entry point, as they came.
struct CollectiveArguments {
  struct CountsAndOffsets {
    const std::int64_t* counts = nullptr;
    const std::int64_t* offsets = nullptr;
  };

  Pattern pattern;
  const void* send = nullptr;
  void* recv = nullptr;
  std::int64_t count = 0;
  dfft_dtype dtype = DFFT_UINT8;
  dfft_op op = DFFT_SUM;
  std::int32_t root = 0;
  bool per_rank = false;        // the lists count, instead of `count`
  CountsAndOffsets lists = {};  // of an all-to-all, those of `send`
  CountsAndOffsets recv_lists = {};
};

// What ranks compare in place of their calls. The tokens of all ranks add up to size * call if they
// agree, and otherwise only by a chance of about size / 2^64.
struct Digest {
  std::uint64_t call = 0;
  // What this rank sends minus what it receives, for calls whose counts differ by pair.
  std::uint64_t balance = 0;

  static Digest of(std::string_view text);
  // Of this call and one more fact.
  Digest then(std::uint64_t word) const;

  std::uint64_t token() const { return call + balance; }
  bool matches(std::uint64_t sum, int size) const { return sum == call * size; }
};

struct Collective {
  Pattern pattern = Pattern::barrier;
  const std::byte* input = nullptr;
  std::byte* output = nullptr;
  RankParts input_parts = {};
  RankParts output_parts = {};
  Index count = 0;                 // as the caller gave it
  bool per_rank = false;           // the caller gave `counts` instead
  std::vector<Index> counts = {};  // those that every rank gives alike
  Reduction reduction = {};
  int root = 0;
  Algorithm algorithm = Algorithm::automatic;
  bool reproducible = false;
  TorusShape grid = {};
  Index segment_bytes = 0;      // 0: the algorithm chooses
  std::vector<int> roots = {};  // of a broadcast that has several, in order
  int paths = 1;
  Compression compression = Compression::none;
  bool packed = false;  // the elements are already compressed blocks

  // `tuning` are the context's options, which stand in for an algorithm and a segment not given.
  static Collective from_arguments(const CollectiveArguments& arguments, const Options& options,
                                   const Options& tuning, int rank, int size);
  // The same without looking at the buffers, for a call that is not going to run as it is.
  static Collective outline(const CollectiveArguments& arguments, const Options& options,
                            const Options& tuning, int rank, int size);

  // A broadcast or an allreduce like this one, in place on another buffer.
  Collective on(std::byte* buffer, Index elements, DType dtype) const;

  CompressionFormat packing() const { return {compression, real_type(reduction.dtype)}; }
  Index element_bytes() const {
    return packed ? packing().block_bytes() : bytes_of(reduction.dtype);
  }
  Index bytes() const { return count * element_bytes(); }
  bool reduces() const { return comm::reduces(pattern); }
  // Whether the algorithm passes on partial results, which float16 may be too narrow to hold. They
  // then travel as float32.
  bool widens() const {
    return reduces() && reduction.dtype == DType::float16 && reduction.op != Op::min &&
           reduction.op != Op::max && algorithm != Algorithm::automatic &&
           algorithm != Algorithm::direct;
  }
  bool striped() const { return paths > 1 || !roots.empty(); }
  bool is_root(int rank) const { return rank == root || std::ranges::count(roots, rank) > 0; }
  // How to write the output.
  StoreMode store(int size) const;

  // Everything that must be the same on every rank: as a name and "key=value" words, and in short.
  std::string describe() const;
  // The words of that which do not concern the buffers, each after a space.
  std::string describe_method() const;
  Digest digest(int rank) const;
};

// The bytes of `count` elements; fails if `count` is negative or they overflow.
Index checked_bytes(Index count, DType dtype, std::string_view name);
// Fails if `buffer` is NULL though it should hold something.
void check_buffer(const void* buffer, Index bytes, std::string_view name);
void check_reduction(DType dtype, Op op, double scale);
void check_rank(int rank, int size, std::string_view name);

class ProgressEngine;

// Whole collectives that run faster than any Schedule could.
class NativeCollectives {
 public:
  virtual ~NativeCollectives() = default;

  // Barriers always are. A reproducible reduction is only if it goes in rank order.
  virtual bool offers(const Collective& call) const = 0;
  // Compares the ranks' digests on the way, and returns false, with nothing written, if they
  // differ. Ranks may be in different calls until then.
  virtual bool run(const Collective& call, Digest digest, ProgressEngine& progress) = 0;
};

}  // namespace dfft::comm
