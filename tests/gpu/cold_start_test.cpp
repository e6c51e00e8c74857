// Every collective and algorithm, and transforms across ranks, as the first call of a new context.
// NCCL connects two ranks only then, and the simulator ends the process if that would deadlock.
// There are 40 GPUs, which the long form uses.
#include "gpu/support.hpp"
#include "support/effort.hpp"

namespace dfft::test {
namespace {

enum class Call {
  allreduce,
  minimum,
  reduce,
  reduce_scatter,
  broadcast,
  allgather,
  gather,
  scatter,
  alltoall,
  alltoall_partly_in_place,
  sparse_alltoall,
};

struct FirstCall {
  Call call;
  Settings settings = {};
};

std::vector<FirstCall> first_calls(int size) {
  using enum Call;
  std::vector<FirstCall> calls;
  const auto add = [&](Call call, const std::vector<std::string>& algorithms, Settings more = {}) {
    for (const std::string& algorithm : algorithms) {
      more["algorithm"] = algorithm;
      calls.push_back({call, more});
    }
  };
  add(allreduce, {"auto", "direct", "ring", "tree", "butterfly", "halving_doubling",
                  "double_binary_tree", "torus", "hierarchical"});
  add(broadcast, {"auto", "direct", "ring", "tree", "hierarchical"});
  add(broadcast, {"direct", "ring", "tree"}, {{"paths", "3"}, {"roots", list_text({0, size - 1})}});
  add(reduce, {"auto", "direct", "tree"});
  add(allgather, {"auto", "direct", "ring"});
  add(reduce_scatter, {"auto", "direct"});
  for (const Call call :
       {minimum, gather, scatter, alltoall, alltoall_partly_in_place, sparse_alltoall})
    add(call, {"auto"});
  return calls;
}

// One rank's buffers, of a part for each rank. The last rank is the root.
class Participant {
 public:
  Participant(dfft_context context, int rank, int size, std::int64_t count)
      : context_(context),
        rank_(rank),
        size_(size),
        count_(count),
        memory_(make_buffer(context, DFFT_MEMORY_MANAGED, 2 * all() * sizeof(float))),
        in_(reinterpret_cast<float*>(memory_.get())),
        out_(in_ + all()) {
    for (std::int64_t i = 0; i < all(); ++i) in_[i] = input(rank, i);
  }

  // Whether the result is right.
  bool make(Call call, dfft_options options) {
    constexpr dfft_dtype kType = DFFT_FLOAT32;
    const int root = size_ - 1;
    const std::int64_t own = rank_ * count_;
    const auto sum = [&](std::int64_t i) { return size_ * (input(0, i) + input(root, i)) / 2; };
    const auto gathered = [&](std::int64_t i) { return input(i / count_, i % count_); };
    switch (call) {
      case Call::allreduce:
        ok(dfft_allreduce(context_, in_, out_, all(), kType, DFFT_SUM, options, nullptr));
        return holds(all(), sum);
      case Call::minimum:
        ok(dfft_allreduce(context_, in_, out_, all(), kType, DFFT_MIN, options, nullptr));
        return holds(all(), [&](std::int64_t i) { return input(0, i); });
      case Call::reduce:
        ok(dfft_reduce(context_, in_, out_, all(), kType, DFFT_SUM, root, options, nullptr));
        return rank_ != root || holds(all(), sum);
      case Call::reduce_scatter:
        ok(dfft_reduce_scatter(context_, in_, out_, count_, kType, DFFT_SUM, options, nullptr));
        return holds(count_, [&](std::int64_t i) { return sum(own + i); });
      case Call::broadcast:
        for (std::int64_t i = 0; rank_ % root == 0 && i < all(); ++i) out_[i] = input(root, i);
        if (rank_ == 0 && !has_two_roots) std::fill_n(out_, all(), -1.0F);
        ok(dfft_broadcast(context_, out_, all(), kType, root, options, nullptr));
        return holds(all(), [&](std::int64_t i) { return input(root, i); });
      case Call::allgather:
        ok(dfft_allgather(context_, in_, out_, count_, kType, options, nullptr));
        return holds(all(), gathered);
      case Call::gather:
        ok(dfft_gather(context_, in_, out_, count_, kType, root, options, nullptr));
        return rank_ != root || holds(all(), gathered);
      case Call::scatter:
        ok(dfft_scatter(context_, in_, out_, count_, kType, root, options, nullptr));
        return holds(count_, [&](std::int64_t i) { return input(root, own + i); });
      case Call::alltoall_partly_in_place:
        if (rank_ % 3 == 1) out_ = in_;
        [[fallthrough]];
      case Call::alltoall:
        ok(dfft_alltoall(context_, in_, out_, count_, kType, options, nullptr));
        return holds(all(), [&](std::int64_t i) { return input(i / count_, own + i % count_); });
      case Call::sparse_alltoall:
        break;
    }
    return exchange_sparsely(options);
  }

  bool has_two_roots = false;

 private:
  static float input(std::int64_t rank, std::int64_t index) {
    return static_cast<float>(index % 1009 + 2 * rank);
  }
  std::int64_t all() const { return size_ * count_; }

  template <class Expected>
  bool holds(std::int64_t count, const Expected& expected) const {
    for (std::int64_t i = 0; i < count; ++i) {
      if (out_[i] != expected(i)) return false;
    }
    return true;
  }

  // A third of the pairs send nothing, and a third half of their part.
  bool exchange_sparsely(dfft_options options) {
    const auto count = [&](std::int64_t from, std::int64_t to) {
      return (from + 2 * to) % 3 * count_ / 2;
    };
    Ints sent(size_);
    Ints received(size_);
    Ints offsets(size_);
    for (int peer = 0; peer < size_; ++peer) {
      sent[peer] = count(rank_, peer);
      received[peer] = count(peer, rank_);
      offsets[peer] = peer * count_;
    }
    std::fill_n(out_, all(), -1.0F);
    ok(dfft_alltoallv(context_, in_, sent.data(), offsets.data(), out_, received.data(),
                      offsets.data(), DFFT_FLOAT32, options, nullptr));
    return holds(all(), [&](std::int64_t i) {
      const std::int64_t index = i % count_;
      return index < received[i / count_] ? input(i / count_, rank_ * count_ + index) : -1.0F;
    });
  }

  dfft_context context_;
  int rank_;
  int size_;
  std::int64_t count_;
  BufferHandle memory_;
  float* in_;
  float* out_;
};

// Hosts of unequal size give the hierarchical algorithms their levels.
Ranks cold_ranks(int size) {
  std::string topology;
  for (int rank = 0; rank < size; ++rank)
    topology += (rank == 0 ? "0/" : ",0/") + std::to_string(rank * 2 / 5) + "/0";
  return Ranks(size, {{"devices", "cuda"},
                      {"transport", "nccl"},
                      {"timeout", "120"},
                      {"threads", "1"},
                      {"topology", topology}});
}

std::vector<int> group_sizes() {
  return is_long_run() ? std::vector{2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 40} : std::vector{3, 6};
}

TEST_CASE("any collective can be the first call of a context", "[cold]") {
  const int size = GENERATE(from_range(group_sizes()));
  // The longer parts take several segments.
  const std::int64_t count = GENERATE(1, 600);
  for (FirstCall first : first_calls(size)) {
    INFO("call " << static_cast<int>(first.call) << " by " << first.settings["algorithm"] << " on "
                 << size << " ranks, with parts of " << count);
    const bool deals_parts = first.call >= Call::allgather || first.call == Call::reduce_scatter;
    first.settings["segment_bytes"] = std::to_string(deals_parts ? 1024 : 1024 * size);
    const OptionsHandle options = make_options(first.settings);
    const std::vector<int> right = cold_ranks(size).each([&](dfft_context context, int rank) {
      Participant participant(context, rank, size, count);
      participant.has_two_roots = first.settings.contains("roots");
      return participant.make(first.call, options.get()) ? 1 : 0;
    });
    CHECK(right == std::vector<int>(size, 1));
  }
}

TEST_CASE("any transform across ranks can be the first call of a context", "[cold]") {
  const int size = GENERATE(from_range(group_sizes()));
  std::vector<SharedCase> cases = {{{DFFT_COMPLEX64, {size + 1, 2 * size}, {0, 1}}, {}},
                                   {{DFFT_FLOAT32, {8, 9, 10}, {0, 1, 2}}, {}},
                                   {{DFFT_COMPLEX64, {4 * size * size}, {0}}, {}}};
  CaseGenerator generator(size);
  for (int i = 0; i < effort(4, size > 12 ? 10 : 40); ++i)
    cases.push_back(generator.shared_transform(2000, size));
  for (SharedCase& shared : cases) {
    INFO(shared.describe() << " on " << size << " ranks");
    shared.job.input_memory = shared.job.output_memory = DFFT_MEMORY_DEVICE;
    CHECK(cold_ranks(size).error_of(shared) <= shared.job.tolerance());
  }
}

}  // namespace
}  // namespace dfft::test
