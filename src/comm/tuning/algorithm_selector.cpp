#include "comm/tuning/algorithm_selector.hpp"

#include <bit>
#include <limits>

namespace dfft::comm {
namespace {

// Below this, a message costs little more than its latency.
constexpr Index kBriefBytes = 8 * kKiB;
// A piece that is reduced or passed on while it is still in the L2 cache.
constexpr Index kChunkBytes = 256 * kKiB;
constexpr Index kLargestSegmentBytes = 16 * kMiB;
// From here on only bandwidth counts, so what was measured holds for any larger size.
constexpr int kBulkClass = 24;
constexpr int kLargestClass = 40;
// A choice must beat an earlier one by this factor, so that rounding cannot split the ranks.
constexpr double kClearGain = 0.99;

// Only the direct algorithm keeps rank order, and rounds a narrow type once.
bool must_be_direct(const Collective& call) {
  const bool narrow = call.packed || bytes_of(call.reduction.dtype) == 2;
  return call.reproducible || (call.reduces() && narrow);
}

bool moves_whole_buffers(Pattern pattern) {
  return pattern == Pattern::allreduce || pattern == Pattern::reduce ||
         pattern == Pattern::broadcast;
}

// The model knows nothing of memory, which limits segments: the caches within a host, and the
// scratch of a rank that holds a segment of every other.
Index largest_segment(const ScheduleKey& method, int slices, const Topology& topology) {
  const bool one_host = topology.host_count() == 1;
  const bool direct = method.algorithm == Algorithm::direct;
  if (!reduces(method.pattern)) {
    const bool has_relays = !direct && topology.size() > 2;
    const bool chunked = has_relays && (one_host || method.pattern != Pattern::broadcast);
    return chunked || method.pattern == Pattern::alltoall ? 2 * kChunkBytes : kLargestSegmentBytes;
  }
  const Index bytes = one_host ? std::min(kChunkBytes * std::max(slices, 1), kLargestSegmentBytes)
                               : kLargestSegmentBytes;
  if (!direct || slices > 1) return bytes;
  return std::clamp(kLargestSegmentBytes / topology.size(), kBriefBytes, bytes);
}

}  // namespace

int size_class_of(Index bytes) {
  const auto exponent = std::bit_width<std::uint64_t>(std::max<Index>(bytes, 8) - 1);
  return std::min(static_cast<int>(exponent), kLargestClass);
}

void AlgorithmSelector::adopt(Tuning tuning) {
  const std::lock_guard lock(mutex_);
  tuning_ = std::move(tuning);
  costs_.clear();
  choices_.clear();
}

AlgorithmChoice AlgorithmSelector::measured(const Collective& call) const {
  if (call.algorithm != Algorithm::automatic || must_be_direct(call) || call.striped()) return {};
  const int size_class = size_class_of(call.bytes());
  auto found = tuning_.measured.upper_bound({call.pattern, size_class});
  if (found == tuning_.measured.begin()) return {};
  const auto [pattern, nearest] = (--found)->first;
  const bool applies = pattern == call.pattern && (nearest == size_class || nearest >= kBulkClass);
  return applies ? found->second : AlgorithmChoice{};
}

const ScheduleCost& AlgorithmSelector::cost(const ScheduleKey& method) {
  auto found = costs_.find(method);
  if (found == costs_.end()) {
    found = costs_.emplace(method, cost_of(method, topology_, tuning_.links)).first;
  }
  return found->second;
}

AlgorithmChoice AlgorithmSelector::modelled(ScheduleKey method, int size_class) {
  const Algorithm asked = method.algorithm;
  const Index bytes = Index{1} << size_class;
  const bool whole = moves_whole_buffers(method.pattern);
  const std::span<const Algorithm> known = algorithms_for(method.pattern, method.stripes() > 1);
  AlgorithmChoice best;
  double least = std::numeric_limits<double>::infinity();
  for (const Algorithm algorithm : known) {
    if (asked != Algorithm::automatic && asked != algorithm) continue;
    method.algorithm = algorithm;
    if (known.size() == 1) return {algorithm, largest_segment(method, 0, topology_)};
    const ScheduleCost& costs = cost(method);
    const Index largest = largest_segment(method, costs.slices, topology_);
    for (Index segment = largest; segment >= (whole ? kBriefBytes : largest); segment /= 2) {
      const double seconds = costs.seconds(bytes, segment);
      if (seconds >= kClearGain * least) continue;
      least = seconds;
      best = {algorithm, segment};
    }
  }
  return best;
}

Selection AlgorithmSelector::select(const Collective& call) {
  const std::lock_guard lock(mutex_);
  AlgorithmChoice choice = measured(call);
  if (choice.algorithm == Algorithm::automatic) choice.algorithm = call.algorithm;
  if (choice.algorithm == Algorithm::automatic && must_be_direct(call)) {
    choice.algorithm = Algorithm::direct;
  }
  // The choice is made for the first ranks as roots, so that one serves for all.
  ScheduleKey method{.pattern = call.pattern,
                     .algorithm = choice.algorithm,
                     .grid = call.grid,
                     .small = call.pattern == Pattern::allreduce && call.bytes() <= kBriefBytes,
                     .roots = RankSubset::everyone(0, static_cast<int>(call.roots.size())).ranks,
                     .paths = call.paths};
  const Index largest = call.counts.empty() ? call.count : std::ranges::max(call.counts);
  const std::pair key{method, size_class_of(largest * call.element_bytes())};
  auto found = choices_.find(key);
  if (found == choices_.end()) found = choices_.emplace(key, modelled(method, key.second)).first;

  method.algorithm = found->second.algorithm;
  method.root = call.root;
  method.roots = call.roots;
  method.in_place = call.pattern == Pattern::alltoall && call.input == call.output &&
                    call.input_parts.listed == call.output_parts.listed;
  if (call.segment_bytes != 0) choice.segment_bytes = call.segment_bytes;
  return {std::move(method),
          choice.segment_bytes != 0 ? choice.segment_bytes : found->second.segment_bytes};
}

Prediction AlgorithmSelector::predict(Collective call) {
  if (call.pattern == Pattern::barrier) {
    call = Collective{Pattern::allreduce}.on(nullptr, 1, DType::uint64);
  } else if (call.widens()) {
    call = call.on(nullptr, call.count, DType::float32);
  } else if (call.compression != Compression::none) {
    const DType real = real_type(call.reduction.dtype);
    call = call.on(nullptr,
                   ceil_div(call.bytes() / bytes_of(real), CompressionFormat::kBlockNumbers), real);
    call.packed = true;
  }
  Selection selection = select(call);
  selection.method.in_place = false;
  const std::lock_guard lock(mutex_);
  return {selection.method.algorithm, selection.segment_bytes,
          cost(selection.method).seconds(call.bytes(), selection.segment_bytes)};
}

double AlgorithmSelector::predict(int rank, const std::map<int, MessageTotals>& by_peer) const {
  const int sharers = topology_.neighbours(rank).size();
  double latency = 0;
  double near = 0;
  double far = 0;
  for (const auto& [peer, totals] : by_peer) {
    const int distance = topology_.distance(rank, peer);
    latency += static_cast<double>(totals.messages) * tuning_.links.seconds_a_message(distance);
    (distance == 0 ? near : far) +=
        static_cast<double>(totals.bytes) * tuning_.links.seconds_a_byte(distance);
  }
  return latency + std::max(near, sharers * far);
}

}  // namespace dfft::comm
