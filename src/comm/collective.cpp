#include "comm/collective.hpp"

#include <algorithm>
#include <bit>

#include "comm/schedule/algorithms.hpp"
#include "core/checked.hpp"

namespace dfft::comm {
namespace {

// Output beyond this has left a core's share of the caches before anyone reads it.
constexpr Index kStreamingBytes = 8 * kMiB;

// One round of a multiply-xorshift hash.
constexpr std::uint64_t mix(std::uint64_t hash, std::uint64_t word) {
  const std::uint64_t product = (hash ^ word) * 0x9e3779b97f4a7c15;
  return product ^ product >> 32;
}

// Digests are added up, so every bit of one must depend on all that went in.
template <class... Words>
constexpr std::uint64_t hash_of(Words... words) {
  std::uint64_t hash = 1;
  ((hash = mix(hash, static_cast<std::uint64_t>(words))), ...);
  return mix(mix(hash, 0), 0);
}

constexpr std::array<std::string_view, 9> kPatternNames = {
    "barrier",   "allreduce", "reduce",  "reduce_scatter", "broadcast",
    "allgather", "gather",    "scatter", "alltoall"};

std::string name_of(const Collective& call) {
  return concat("dfft_", comm::name_of(call.pattern), call.per_rank ? "v" : "");
}

std::string_view name_of(Op op) {
  constexpr std::array kNames = {"sum", "prod", "min", "max", "mean"};
  return kNames[static_cast<std::size_t>(op) - 1];
}

bool has_root(Pattern pattern) {
  return pattern == Pattern::reduce || pattern == Pattern::broadcast ||
         pattern == Pattern::gather || pattern == Pattern::scatter;
}

Reduction read_reduction(DType dtype, dfft_op code, const Options& options, int size) {
  if (code < DFFT_SUM || code > DFFT_MEAN) {
    fail(DFFT_ERROR_ARGUMENT, "op is ", code, "; pass a constant such as DFFT_SUM");
  }
  const auto op = static_cast<Op>(code);
  const double scale = options.has(Key::scale) ? options.number(Key::scale) : 1;
  check_reduction(dtype, op, scale);
  return {dtype, op, op == Op::mean ? size : 1.0, scale};
}

TorusShape read_grid(const std::vector<Index>& sides, int size) {
  TorusShape grid = {1, 1, 1};
  double ranks = 1;
  for (const Index side : sides) ranks *= static_cast<double>(side);
  if (sides.size() < 2 || sides.size() > grid.size() || ranks != size) {
    fail(DFFT_ERROR_ARGUMENT, "option torus_grid is ", sides,
         "; it needs 2 or 3 sides whose product is the number of ranks, ", size);
  }
  std::ranges::copy_backward(sides, grid.end());
  return grid;
}

void check_algorithm(const Collective& call) {
  const std::span<const Algorithm> known = algorithms_for(call.pattern, call.striped());
  if (call.reproducible && call.algorithm != Algorithm::direct) {
    fail(DFFT_ERROR_ARGUMENT, "option algorithm is ", choice_name(Key::algorithm, call.algorithm),
         ", which is not reproducible; use auto or direct");
  }
  if (std::ranges::find(known, call.algorithm) != known.end()) return;
  std::string names = "auto";
  for (const Algorithm one : known) names += concat(", ", choice_name(Key::algorithm, one));
  fail(DFFT_ERROR_ARGUMENT, "option algorithm is ", choice_name(Key::algorithm, call.algorithm),
       "; ", name_of(call), call.striped() ? " with several roots or paths" : "", " takes ", names);
}

void read_stripes(Collective& call, const Options& options, int size) {
  constexpr std::size_t kMostRoots = 8;
  if (options.has(Key::paths)) call.paths = static_cast<int>(options.integer(Key::paths));
  if (!options.has(Key::roots)) return;
  const std::vector<Index>& given = options.integers(Key::roots);
  std::vector<int> roots(given.begin(), given.end());
  std::ranges::sort(roots);
  if (roots.size() > kMostRoots || !std::ranges::binary_search(roots, call.root) ||
      std::ranges::adjacent_find(roots) != roots.end() || roots.back() >= size) {
    fail(DFFT_ERROR_ARGUMENT, "option roots is ", given, "; list up to ", kMostRoots,
         " different ranks below ", size, ", with the root, ", call.root, ", among them");
  }
  if (roots.size() > 1) call.roots = std::move(roots);
}

void read_compression(Collective& call, const Options& options) {
  const auto compression = options.choice<Compression>(Key::compression);
  if (compression == Compression::none) return;
  const auto refuse = [&](const auto&... reason) {
    fail(DFFT_ERROR_ARGUMENT, "option compression is ", choice_name(Key::compression, compression),
         ", which ", reason..., "; use none");
  };
  if (call.pattern != Pattern::allreduce && call.pattern != Pattern::broadcast) {
    refuse(name_of(call), " does not offer");
  }
  if (!is_compressible(call.reduction.dtype))
    refuse("is not for ", dfft::name_of(call.reduction.dtype));
  if (call.reduction.op != Op::sum && call.reduction.op != Op::mean) {
    refuse("is not for op ", name_of(call.reduction.op));
  }
  call.compression = compression;
}

void read_method(Collective& call, const Options& options, const Options& tuning, int size) {
  call.reproducible =
      call.reduces() && options.has(Key::reproducible) && options.flag(Key::reproducible);
  if (options.has(Key::algorithm)) {
    call.algorithm = options.choice<Algorithm>(Key::algorithm);
    if (call.algorithm != Algorithm::automatic) check_algorithm(call);
  } else if (tuning.has(Key::algorithm) && !call.reproducible) {
    // A choice for the whole context holds only for the calls that know it.
    const std::span<const Algorithm> known = algorithms_for(call.pattern, call.striped());
    const auto found = std::ranges::find(known, tuning.choice<Algorithm>(Key::algorithm));
    if (found != known.end()) call.algorithm = *found;
  }
  if (options.has(Key::torus_grid)) {
    if (call.algorithm != Algorithm::torus) {
      fail(DFFT_ERROR_ARGUMENT, "option torus_grid is set, but algorithm is ",
           choice_name(Key::algorithm, call.algorithm), "; set algorithm=torus, or leave it out");
    }
    call.grid = read_grid(options.integers(Key::torus_grid), size);
  }
  const Options& source = options.has(Key::segment_bytes) ? options : tuning;
  if (source.has(Key::segment_bytes)) call.segment_bytes = source.integer(Key::segment_bytes);
}

// Without offsets, the parts follow one another.
RankParts read_parts(CollectiveArguments::CountsAndOffsets lists, DType dtype, int size,
                     std::string_view prefix) {
  if (lists.counts == nullptr) {
    fail(DFFT_ERROR_ARGUMENT, prefix, "counts is NULL; pass one count for each of ", size,
         " ranks");
  }
  RankParts parts;
  Index end = 0;
  for (int rank = 0; rank < size; ++rank) {
    const Index begin = lists.offsets != nullptr ? lists.offsets[rank] : end;
    if (lists.counts[rank] < 0 || begin < 0) {
      fail(DFFT_ERROR_ARGUMENT, prefix, begin < 0 ? "offsets[" : "counts[", rank, "] is ",
           begin < 0 ? begin : lists.counts[rank], "; it cannot be negative");
    }
    end = checked_add(begin, lists.counts[rank], "an offset plus its count");
    checked_bytes(end, dtype, "an offset plus its count");
    parts.listed.push_back({begin, end});
  }
  return parts;
}

// Says which of this rank's buffers hold a part for every rank, one part, or nothing.
void read_layout(Collective& call, const CollectiveArguments& arguments, int rank, int size) {
  const DType dtype = call.reduction.dtype;
  const bool is_root = rank == call.root;
  const auto every = [&]() -> RankParts {
    if (!call.per_rank) {
      checked_multiply(call.bytes(), size, "count times the number of ranks, in bytes,");
      return {call.count, call.count};
    }
    if (call.pattern == Pattern::alltoall) return read_parts(arguments.lists, dtype, size, "send_");
    RankParts parts = read_parts(arguments.lists, dtype, size, "");
    call.counts.assign(arguments.lists.counts, arguments.lists.counts + size);
    return parts;
  };
  RankParts& in = call.input_parts;
  RankParts& out = call.output_parts;
  switch (call.pattern) {
    case Pattern::reduce_scatter:
    case Pattern::scatter:
      in = every();
      out.count = in[rank].size();
      if (call.pattern == Pattern::scatter && !is_root) in = {};
      break;
    case Pattern::allgather:
    case Pattern::gather:
      out = every();
      in.count = out[rank].size();
      if (call.pattern == Pattern::gather && !is_root) out = {};
      break;
    case Pattern::alltoall:
      in = every();
      out = call.per_rank ? read_parts(arguments.recv_lists, dtype, size, "recv_") : in;
      break;
    default:
      in.count = call.count;
      if (call.pattern != Pattern::reduce || is_root) out.count = call.count;
  }
}

// Fails if some byte would be written twice, or both read and written.
void check_listed_overlap(const Collective& call, bool in_place, int size) {
  struct AccessedRange {
    std::uintptr_t begin;
    std::uintptr_t end;
    bool written;
  };
  std::vector<AccessedRange> uses;
  const auto add = [&](const void* buffer, const RankParts& parts, bool written) {
    const auto at = [&](Index element) {
      return reinterpret_cast<std::uintptr_t>(buffer) + element * bytes_of(call.reduction.dtype);
    };
    for (int rank = 0; rank < (parts.listed.empty() ? 1 : size); ++rank) {
      if (parts[rank].size() > 0)
        uses.push_back({at(parts[rank].begin), at(parts[rank].end), written});
    }
  };
  add(call.output, call.output_parts, true);
  if (!in_place) add(call.input, call.input_parts, false);
  std::ranges::sort(uses, {}, &AccessedRange::begin);
  std::uintptr_t used_until = 0;
  std::uintptr_t written_until = 0;
  for (const AccessedRange& use : uses) {
    if (use.begin < (use.written ? used_until : written_until)) {
      fail(DFFT_ERROR_ARGUMENT,
           "a part of recv overlaps another, or send; check the counts and offsets");
    }
    used_until = std::max(used_until, use.end);
    if (use.written) written_until = use.end;
  }
}

// In place, the buffer with one part is this rank's part of the other, which send == recv also asks
// for. Only a reduce-scatter then leaves its result at the start.
bool settle_in_place(Collective& call, int rank) {
  const Index element_bytes = bytes_of(call.reduction.dtype);
  const Index own_input = call.input_parts[rank].begin * element_bytes;
  const Index own_output = call.output_parts[rank].begin * element_bytes;
  const bool same = call.input == call.output;
  switch (call.pattern) {
    case Pattern::allgather:
    case Pattern::gather:
      if (same) call.input += own_output;
      return call.input == call.output + own_output;
    case Pattern::scatter:
      if (same) call.output += own_input;
      [[fallthrough]];
    case Pattern::reduce_scatter:
      return same || call.output == call.input + own_input;
    default:
      return same && call.input_parts.listed == call.output_parts.listed;
  }
}

void check_buffers(Collective& call, int rank, int size) {
  const auto extent = [&](const RankParts& parts) {
    const Index elements = parts.listed.empty() ? parts[size - 1].end : parts.largest();
    return elements * bytes_of(call.reduction.dtype);
  };
  const Index input_bytes = extent(call.input_parts);
  const Index output_bytes = extent(call.output_parts);
  check_buffer(call.input, input_bytes, call.pattern == Pattern::broadcast ? "buffer" : "send");
  check_buffer(call.output, output_bytes, "recv");
  const bool both = input_bytes > 0 && output_bytes > 0;
  const bool in_place = both && settle_in_place(call, rank);
  if (call.per_rank) return check_listed_overlap(call, in_place, size);
  const auto distance = static_cast<Index>(reinterpret_cast<std::uintptr_t>(call.output) -
                                           reinterpret_cast<std::uintptr_t>(call.input));
  if (both && !in_place && distance < input_bytes && distance > -output_bytes) {
    fail(DFFT_ERROR_ARGUMENT, "send and recv partly overlap (recv is ", distance,
         " bytes from send); pass separate buffers, or the same one");
  }
}

}  // namespace

std::string_view name_of(Pattern pattern) { return kPatternNames[static_cast<int>(pattern)]; }

Pattern pattern_named(std::string_view name) {
  const auto* found = std::ranges::find(kPatternNames, name);
  if (found == kPatternNames.end()) {
    fail(DFFT_ERROR_ARGUMENT, "the collective is '", name, "'; it must be one of ",
         join(kPatternNames, ", "));
  }
  return static_cast<Pattern>(found - kPatternNames.begin());
}

Index checked_bytes(Index count, DType dtype, std::string_view name) {
  if (count < 0) fail(DFFT_ERROR_ARGUMENT, name, " is ", count, "; it cannot be negative");
  Index bytes = 0;
  if (__builtin_mul_overflow(count, bytes_of(dtype), &bytes)) {
    fail_overflow(concat(name, ", in bytes,"));
  }
  return bytes;
}

void check_buffer(const void* buffer, Index bytes, std::string_view name) {
  if (buffer == nullptr && bytes > 0) {
    fail(DFFT_ERROR_ARGUMENT, name, " is NULL; pass a buffer of at least ", bytes, " bytes");
  }
}

void check_reduction(DType dtype, Op op, double scale) {
  if (is_complex(dtype) && (op == Op::min || op == Op::max)) {
    fail(DFFT_ERROR_ARGUMENT, "op is ", name_of(op), ", but ", dfft::name_of(dtype),
         " has no order; reduce the parts as real numbers");
  }
  if (dtype >= DType::int8 && (op == Op::mean || scale != 1)) {
    fail(DFFT_ERROR_ARGUMENT, op == Op::mean ? "op is mean" : "option scale is set", ", which ",
         dfft::name_of(dtype), " cannot hold; use a floating-point type, or divide the sum");
  }
}

void check_rank(int rank, int size, std::string_view name) {
  if (rank < 0 || rank >= size) {
    fail(DFFT_ERROR_ARGUMENT, name, " is ", rank, "; it must be from 0 to ", size - 1);
  }
}

Index RankParts::largest() const {
  Index most = count;
  for (const Range& part : listed) most = std::max(most, part.size());
  return most;
}

Digest Digest::of(std::string_view text) {
  std::uint64_t hash = 0;
  for (const char letter : text) hash = mix(hash, static_cast<unsigned char>(letter));
  return {hash_of(hash, text.size())};
}

Digest Digest::then(std::uint64_t word) const { return {hash_of(call, word), balance}; }

Collective Collective::from_arguments(const CollectiveArguments& arguments, const Options& options,
                                      const Options& tuning, int rank, int size) {
  Collective call = outline(arguments, options, tuning, rank, size);
  if (call.pattern != Pattern::barrier) check_buffers(call, rank, size);
  return call;
}

Collective Collective::outline(const CollectiveArguments& arguments, const Options& options,
                               const Options& tuning, int rank, int size) {
  // A list of initialisers would clear it all first, which adds 5% to a small call.
  Collective call;
  call.pattern = arguments.pattern;
  call.input = static_cast<const std::byte*>(arguments.send);
  call.output = static_cast<std::byte*>(arguments.recv);
  call.count = arguments.count;
  call.per_rank = arguments.per_rank;
  call.reduction.dtype = to_dtype(arguments.dtype);
  call.root = arguments.root;
  if (!call.reduces()) options.refuse_unused({Key::scale}, name_of(call.pattern));
  if (call.pattern == Pattern::barrier) {
    options.refuse_unused({Key::algorithm, Key::torus_grid, Key::compression}, "barrier");
    return call;
  }
  checked_bytes(call.count, call.reduction.dtype, "count");
  check_rank(call.root, size, "root");
  if (call.reduces()) {
    call.reduction = read_reduction(call.reduction.dtype, arguments.op, options, size);
  }
  if (call.pattern == Pattern::broadcast) read_stripes(call, options, size);
  if (options.has(Key::compression)) read_compression(call, options);
  read_method(call, options, tuning, size);
  read_layout(call, arguments, rank, size);
  return call;
}

Collective Collective::on(std::byte* buffer, Index elements, DType dtype) const {
  Collective call = *this;
  call.input = call.output = buffer;
  call.count = call.input_parts.count = call.output_parts.count = elements;
  call.reduction.dtype = dtype;
  return call;
}

StoreMode Collective::store(int size) const {
  const bool one_part = output_parts.listed.empty() && output_parts.stride == 0;
  const Index most = kStreamingBytes / (one_part ? 1 : size);
  return output_parts.largest() * element_bytes() >= most ? StoreMode::streaming
                                                          : StoreMode::cached;
}

std::string Collective::describe() const {
  std::string text = name_of(*this);
  if (pattern == Pattern::barrier) return text;
  if (!per_rank) text += concat(" count=", count);
  for (std::size_t rank = 0; rank < counts.size(); ++rank) {
    text += concat(" counts[", rank, "]=", counts[rank]);
  }
  return concat(text, " dtype=", dfft::name_of(reduction.dtype), describe_method());
}

std::string Collective::describe_method() const {
  std::string text;
  if (reduces()) {
    text += concat(" op=", name_of(reduction.op), " scale=", reduction.factor,
                   " reproducible=", reproducible ? 1 : 0);
  }
  if (has_root(pattern)) text += concat(" root=", root);
  if (!roots.empty()) text += concat(" roots=", join(roots, ","));
  if (pattern == Pattern::broadcast) text += concat(" paths=", paths);
  return concat(text, " compression=", choice_name(Key::compression, compression),
                " algorithm=", choice_name(Key::algorithm, algorithm),
                " torus_grid=", grid[0] == 0 ? "auto" : join(grid, ","),
                " segment_bytes=", segment_bytes == 0 ? "auto" : concat(segment_bytes));
}

Digest Collective::digest(int rank) const {
  const auto byte = [](auto value, int index) {
    return static_cast<std::uint64_t>(value) << 8 * index;
  };
  const std::uint64_t kinds = byte(pattern, 0) | byte(reduction.dtype, 1) | byte(reduction.op, 2) |
                              byte(algorithm, 3) | byte(reproducible, 4) | byte(per_rank, 5) |
                              byte(compression, 6) | byte(paths, 7);
  Digest digest{hash_of(kinds, count, byte(root, 4) | segment_bytes, byte(grid[1], 4) | grid[2],
                        std::bit_cast<std::uint64_t>(reduction.factor))};
  for (const int each : roots) digest.call = hash_of(digest.call, each);
  for (const Index each : counts) digest.call = hash_of(digest.call, each);
  if (pattern == Pattern::alltoall && per_rank) {
    for (int peer = 0; peer < std::ssize(input_parts.listed); ++peer) {
      digest.balance += hash_of(rank, peer, input_parts[peer].size());
      digest.balance -= hash_of(peer, rank, output_parts[peer].size());
    }
  }
  return digest;
}

}  // namespace dfft::comm
