// Lists of buffers, reducers, the broadcasts that send less, compression, and counters.
#include <algorithm>
#include <array>
#include <cmath>
#include <cstring>
#include <limits>

#include "transport/suite.hpp"

namespace dfft::test {
namespace {

using Floats = Data<float>;
using Reducer = std::shared_ptr<dfft_reducer_s>;
using Broadcaster = std::shared_ptr<dfft_broadcaster_s>;

// Buffers of three types by turns. Element i of buffer b is b + i % 50 + 2 * rank.
struct Model {
  Model(const Ints& sizes, int rank, int types = 3) : counts(sizes) {
    for (std::size_t b = 0; b < sizes.size(); ++b) {
      dtypes.push_back(std::array{DFFT_FLOAT32, DFFT_FLOAT64, DFFT_INT32}[b % types]);
      buffers.push_back(memory.emplace_back(sizes[b]).data());
      for (std::int64_t i = 0; i < sizes[b]; ++i)
        put(b, i, static_cast<int>(b + i % 50) + 2 * rank);
    }
  }

  void put(std::size_t b, std::int64_t i, int value) {
    if (dtypes[b] == DFFT_FLOAT32) static_cast<float*>(buffers[b])[i] = static_cast<float>(value);
    if (dtypes[b] == DFFT_FLOAT64) static_cast<double*>(buffers[b])[i] = value;
    if (dtypes[b] == DFFT_INT32) static_cast<std::int32_t*>(buffers[b])[i] = value;
  }

  // Whether each element is times * (b + i % 50) + plus.
  bool holds(int times, int plus) const {
    Model expected(counts, 0, std::ranges::count(dtypes, DFFT_INT32) > 0 ? 3 : 2);
    for (std::size_t b = 0; b < counts.size(); ++b) {
      for (std::int64_t i = 0; i < counts[b]; ++i) {
        expected.put(b, i, times * static_cast<int>(b + i % 50) + plus);
      }
    }
    return expected.memory == memory;
  }

  dfft_status allreduce(const Rank& rank, dfft_op op, const Settings& settings = {},
                        dfft_request* request = nullptr) {
    return dfft_allreduce_many(rank.context, buffers.data(), counts.data(), dtypes.data(),
                               std::ssize(counts), op, make_options(settings).get(), request);
  }
  dfft_status add(const Reducer& reducer, std::size_t b) {
    return dfft_reducer_add(reducer.get(), buffers[b], counts[b], dtypes[b], nullptr);
  }

  Ints counts;
  std::vector<dfft_dtype> dtypes;
  std::vector<Data<std::uint64_t>> memory;
  std::vector<void*> buffers;
};

const Ints kSizes = {5, 700, 3, 0, 64, 2'000, 9, 250, 256, 1};
const std::vector<Settings> kBucketings = {{}, {{"bucket_bytes", "2048"}}, {{"coalesce", "0"}}};

void lists(const Rank& rank) {
  for (const Settings& settings : kBucketings) {
    Model sum(kSizes, rank.me);
    dfft_request request = nullptr;
    ok(sum.allreduce(rank, DFFT_SUM, settings, &request));
    ok(dfft_wait(request));
    expect(sum.holds(rank.size, rank.size * rank.last), "the sums of a list");
    Model copy(kSizes, rank.me);
    ok(dfft_broadcast_many(rank.context, copy.buffers.data(), kSizes.data(), copy.dtypes.data(),
                           std::ssize(kSizes), rank.last, make_options(settings).get(), nullptr));
    expect(copy.holds(1, 2 * rank.last), "the broadcast of a list");
  }
  Model mean(kSizes, rank.me, 2);
  ok(mean.allreduce(rank, DFFT_MEAN));
  expect(mean.holds(1, rank.last), "averaged parameters");
  ok(Model({}, 0).allreduce(rank, DFFT_SUM));
  // Whole numbers below 2048 are exact in fp16, and the integers are not compressed.
  Model packed(kSizes, rank.me);
  ok(packed.allreduce(rank, DFFT_SUM, {{"compression", "fp16"}, {"bucket_bytes", "3000"}}));
  expect(packed.holds(rank.size, rank.size * rank.last), "a compressed list");
}

void bad_lists(const Rank& rank) {
  Model model({4, 4, 4}, rank.me);
  expect_failure(model.allreduce(rank, DFFT_MEAN), DFFT_ERROR_ARGUMENT, {"entry 2", "int32"});
  model.buffers[2] = static_cast<float*>(model.buffers[0]) + 3;
  expect_failure(model.allreduce(rank, DFFT_SUM), DFFT_ERROR_ARGUMENT, {"entry 2", "overlaps"});
  if (rank.size == 1) return;
  Model odd({4, rank.me == rank.last ? 5 : 4, 4}, rank.me);
  expect_failure(odd.allreduce(rank, DFFT_SUM), DFFT_ERROR_MISMATCH,
                 {"rank " + text(rank.last) + " passed buffer[1]=float64[5]"});
  expect(odd.holds(1, 2 * rank.me), "a failed list was written to");
}

Reducer make_reducer(const Rank& rank, const Settings& settings) {
  dfft_reducer reducer = nullptr;
  ok(dfft_reducer_create(rank.context, DFFT_SUM, make_options(settings).get(), &reducer));
  return {reducer, dfft_reducer_destroy};
}

void reducers(const Rank& rank) {
  for (Settings settings : kBucketings) {
    settings["scale"] = "2";
    const Reducer reducer = make_reducer(rank, settings);
    for (int step = 0; step < 2; ++step) {
      Model model(kSizes, rank.me, 2);
      for (std::size_t b = 0; b < kSizes.size(); ++b) ok(model.add(reducer, b));
      // Only an inline reducer is through before the finish.
      expect_usable(rank);
      const bool through = model.holds(2 * rank.size, 2 * rank.size * rank.last);
      expect(through == settings.contains("coalesce"), "the buffers before the finish");
      dfft_request request = nullptr;
      ok(dfft_reducer_finish(reducer.get(), nullptr, step == 0 ? nullptr : &request));
      ok(dfft_wait_all(&request, 1));
      expect(model.holds(2 * rank.size, 2 * rank.size * rank.last), "a reducer's sums");
    }
  }
}

// The last rank adds a full bucket only after the others' add has returned.
void reducing_in_the_background(const Rank& rank) {
  const Rank side = rank.twin();
  const Reducer reducer = make_reducer(rank, {{"bucket_bytes", "48"}});
  Model model({4, 4}, rank.me, 2);
  if (rank.me == rank.last) ok(dfft_barrier(side.context, nullptr, nullptr));
  for (const int b : {0, 1}) ok(model.add(reducer, b));
  if (rank.me != rank.last) ok(dfft_barrier(side.context, nullptr, nullptr));
  expect_usable(rank);
  expect(model.holds(rank.size, rank.size * rank.last), "a full bucket before the finish");
  ok(dfft_reducer_finish(reducer.get(), nullptr, nullptr));
}

void reducers_at_odds(const Rank& rank) {
  const bool odd = rank.me == rank.last;
  for (const Settings& settings : kBucketings) {
    const Reducer reducer = make_reducer(rank, settings);
    Model model(kSizes, rank.me);
    for (std::size_t b = 0; b < (odd ? 1 : kSizes.size()); ++b) model.add(reducer, b);
    const dfft_status status = dfft_reducer_finish(reducer.get(), nullptr, nullptr);
    if (rank.size > 1) expect_failure(status, DFFT_ERROR_MISMATCH, {"rank " + text(rank.last)});

    if (odd) {
      expect_failure(dfft_reducer_add(reducer.get(), nullptr, 1, DFFT_INT8, nullptr),
                     DFFT_ERROR_ARGUMENT, {"buffer is NULL"});
    }
    for (std::size_t b = 0; b < kSizes.size(); ++b) model.add(reducer, b);
    expect_failure(dfft_reducer_finish(reducer.get(), nullptr, nullptr),
                   odd ? DFFT_ERROR_ARGUMENT : DFFT_ERROR_PEER, {"buffer is NULL"});

    Model fresh({7, 7}, rank.me, 2);
    for (const int b : {0, 1}) ok(fresh.add(reducer, b));
    ok(dfft_reducer_finish(reducer.get(), nullptr, nullptr));
    expect(fresh.holds(rank.size, rank.size * rank.last), "a reducer after a failed round");
  }
}

void reducers_without_finish(const Rank& rank) {
  Model model({700, 4}, rank.me, 2);
  Reducer reducer = make_reducer(rank, {{"bucket_bytes", "2048"}});
  for (const int b : {0, 1}) ok(model.add(reducer, b));
  reducer.reset();
  expect_failure(dfft_barrier(rank.context, nullptr, nullptr), DFFT_ERROR_STATE,
                 {"the last 1 of its buffers were not reduced", "dfft_reducer_finish"});
  expect_usable(rank);

  // An option of the creation may be given again, but not changed.
  reducer = make_reducer(rank, {{"scale", "2"}});
  ok(dfft_reducer_finish(reducer.get(), make_options({{"scale", "2"}}).get(), nullptr));
  expect_failure(dfft_reducer_finish(reducer.get(), make_options({{"scale", "3"}}).get(), nullptr),
                 DFFT_ERROR_ARGUMENT, {"option scale", "cannot change"});
}

// Options with `sent`, and with `mask` if one is given.
struct Asking {
  explicit Asking(const Settings& settings, Data<std::uint8_t>* mask = nullptr)
      : options(make_options(settings)) {
    ok(dfft_options_set_pointer(options.get(), "sent", &sent));
    if (mask != nullptr) ok(dfft_options_set_pointer(options.get(), "mask", mask->data()));
  }

  dfft_status broadcast(const Rank& rank, Words& data) const {
    return dfft_broadcast(rank.context, data.data(), std::ssize(data), DFFT_INT32, rank.last,
                          options.get(), nullptr);
  }

  OptionsHandle options;
  std::int32_t sent = -1;
};

void conditions_and_masks(const Rank& rank) {
  const bool root = rank.me == rank.last;
  for (const bool wanted : {false, true}) {
    Words data = words(rank.me, 0, 100);
    Asking asking(Settings{{"condition", wanted == root ? "1" : "0"}});
    ok(asking.broadcast(rank, data));
    expect(asking.sent == int{wanted} && data == words(wanted ? rank.last : rank.me, 0, 100),
           "a conditional broadcast");
  }
  for (const int every : {1, 7, 20'001, 50'000}) {
    Words changed = words(0, 0, 40'003);
    Words data = changed;
    Data<std::uint8_t> mask(root ? data.size() : 0);
    for (std::size_t i = every - 1; i < data.size(); i += every) {
      changed[i] = -changed[i];
      if (root) data[i] = changed[i], mask[i] = 2;
    }
    ok(Asking({}, &mask).broadcast(rank, data));
    expect(data == changed, "a mask with every " + text(every));
  }
  if (rank.size == 1) return;
  Words data(4);
  expect_failure(Asking(root ? Settings{{"condition", "1"}} : Settings{}).broadcast(rank, data),
                 DFFT_ERROR_MISMATCH, {"passed condition=set"});
}

void shapes(const Rank& rank) {
  const bool root = rank.me == rank.last;
  const auto expand = [&](const Ints& from, const Ints& to, Words& data) {
    std::int64_t count = 1;
    for (const std::int64_t extent : root ? from : to) count *= extent;
    data = root ? words(0, 1, count) : Words(count, -1);
    return Asking({{"broadcast_shape", list_text(root ? from : to)}}).broadcast(rank, data);
  };
  Words data;
  const std::int64_t before = query(rank.context, "bytes_received");
  ok(expand({3, 1, 5}, {rank.me + 1, 3, 4'000, 5}, data));
  expect(query(rank.context, "bytes_received") - before < 10'000, "only the small array travels");
  for (std::int64_t i = 0; i < std::ssize(data); ++i) {
    expect(data[i] == word(0, 1, root ? i : i / 20'000 % 3 * 5 + i % 5), "an expanded array");
  }
  ok(expand({}, {2, 3}, data));
  expect(data == Words(root ? 1 : 6, 1), "an expanded scalar");
  ok(expand({2, 1}, {2, rank.me % 2}, data));
  expect(data == words(0, 1, root || rank.me % 2 == 1 ? 2 : 0), "an array that needs no expanding");
  for (const Ints& from : {Ints{3}, Ints{1, 3, 4}}) {
    if (rank.size == 1) break;
    expect_failure(expand(from, {3, 4}, data), root ? DFFT_ERROR_PEER : DFFT_ERROR_ARGUMENT,
                   {"(3, 4), to which the root's"});
    expect(root || data == Words(12, -1), "a shape that does not fit was written");
  }
  data.resize(5);
  expect_failure(Asking(Settings{{"broadcast_shape", "2,3"}}).broadcast(rank, data),
                 DFFT_ERROR_ARGUMENT, {"product is the count, 5"});
}

void roots_and_paths(const Rank& rank) {
  int turn = 0;
  for (const int roots : {1, std::min(2, rank.size), rank.size}) {
    Ints listed;
    for (int i = 0; i < roots; ++i) listed.push_back(rank.last - i);
    const bool root = rank.me > rank.last - roots;
    for (const char* algorithm : {"auto", "ring", "tree", "direct"}) {
      Words data = words(root ? 9 : rank.me, 0, 5'003);
      ok(Asking({{"roots", list_text(listed)},
                 {"paths", text(1 + turn++ % 3)},
                 {"algorithm", algorithm},
                 {"segment_bytes", "4096"}})
             .broadcast(rank, data));
      expect(data == words(9, 0, 5'003), text(roots) + " roots with " + algorithm);
    }
  }
  Words data(1);
  expect_failure(Asking({{"roots", text(rank.size)}}).broadcast(rank, data), DFFT_ERROR_ARGUMENT,
                 {"option roots"});
}

Floats wave(int rank, std::int64_t count) {
  Floats values(count);
  for (std::int64_t i = 0; i < count; ++i) values[i] = std::sin(static_cast<float>(i * (rank + 1)));
  return values;
}

void expect_same_everywhere(const Rank& rank, const Floats& own) {
  Floats first = own;
  ok(dfft_broadcast(rank.context, first.data(), std::ssize(first), DFFT_FLOAT32, 0, nullptr,
                    nullptr));
  expect(std::memcmp(first.data(), own.data(), 4 * own.size()) == 0, "ranks hold different bits");
}

void broadcasters(const Rank& rank) {
  constexpr std::int64_t kCount = 100'000;
  const bool root = rank.me == 0;
  Floats truth = wave(0, kCount);
  Floats data = root ? truth : Floats(kCount);
  const auto create = [&](const Settings& settings) {
    dfft_broadcaster made = nullptr;
    ok(dfft_broadcaster_create(rank.context, data.data(), kCount, DFFT_FLOAT32, 0,
                               make_options(settings).get(), &made));
    return Broadcaster(made, dfft_broadcaster_destroy);
  };
  Broadcaster broadcaster = create({});
  const auto change = [&](int every, float by) {
    for (std::int64_t i = every / 2; i < kCount; i += every) truth[i] += by;
    if (root) data = truth;
  };
  // Gives the share of the buffer's bytes that this rank received.
  const auto update = [&](bool sent, std::int64_t version, Asking&& asking = Asking({})) {
    const std::int64_t before = query(rank.context, "bytes_received");
    ok(dfft_broadcaster_update(broadcaster.get(), asking.options.get(), nullptr));
    std::int64_t held = 0;
    ok(dfft_broadcaster_version(broadcaster.get(), &held));
    expect(asking.sent == int{sent} && held == version, "version " + text(version));
    return static_cast<double>(query(rank.context, "bytes_received") - before) / (4 * kCount);
  };
  const auto expect_whole = [&](double share) {
    expect(data == truth && (root || (share >= 1 && share < 1.01)), "a whole buffer");
  };

  expect_whole(update(true, 1));
  update(false, 1);
  change(100, 1);
  expect(update(true, 2) < 0.03 && data == truth, "a change of 1%");
  change(1, 1);
  expect_whole(update(true, 3));
  // The second mask does not show what the first update held back.
  Data<std::uint8_t> mask(kCount);
  change(1'000, 1);
  update(false, 3, Asking({{"condition", "0"}}, &mask));
  expect(update(true, 4, Asking({}, &mask)) < 0.01 && data == truth, "a change held back");
  change(kCount, 1);
  mask[kCount / 2] = 1;
  expect(update(true, 5, Asking({}, &mask)) < 0.01 && data == truth, "a masked change");
  if (rank.me == rank.last) ok(dfft_broadcaster_reset(broadcaster.get()));
  if (rank.me == rank.last && !root) std::ranges::fill(data, 0);
  expect_whole(update(true, 6));
  if (rank.me == 1) broadcaster = create({});
  update(rank.size > 1, rank.size > 1 ? 7 : 6);

  // Neither a change that the mask leaves out, nor a receiver's own, parts the ranks.
  broadcaster = create({});
  update(true, 1);
  change(1'001, 1);
  expect(update(true, 2, Asking({}, &mask)) < 0.01 && data == truth, "a change outside the mask");
  for (const bool root_changes : {true, false}) {
    if (root_changes) change(kCount, 1);
    if (rank.me == 1) data[3] = 9;
    const bool sent = root_changes || rank.size > 1;
    update(sent, sent && !root_changes ? 4 : 3);
    expect(data == truth, "a receiver's own change");
  }
  expect_failure(
      dfft_broadcaster_update(broadcaster.get(), make_options({{"threshold", "1"}}).get(), nullptr),
      DFFT_ERROR_ARGUMENT, {"option threshold", "cannot change"});

  broadcaster = create({{"threshold", "0.5"}});
  update(true, 1);
  change(10, 0.3F);
  update(false, 1);
  expect(root || data != truth, "a change below the threshold was sent");
  change(10, 0.3F);
  update(true, 2);
  expect(data == truth, "changes that add up to the threshold");

  broadcaster = create({{"compression", "int8"}});
  expect(update(true, 1) < 0.27, "the bytes of int8");
  truth = data;
  change(100, 0.123F);
  update(true, 2);
  expect_same_everywhere(rank, data);
  for (std::int64_t i = 0; i < kCount; ++i) expect(std::abs(data[i] - truth[i]) < 0.04, "int8");
  update(false, 2);
}

// Values are within 1, but for those in a block of their own that no format holds as they are.
void compression(const Rank& rank) {
  constexpr std::int64_t kCount = 3'001;
  constexpr float kInfinity = std::numeric_limits<float>::infinity();
  const auto values = [](int owner) {
    Floats own = wave(owner, kCount);
    std::ranges::copy(Floats{kInfinity, -kInfinity, NAN, 1e30F}, own.begin());
    return own;
  };
  const auto expect_near = [&](const Floats& got, const Floats& exact, double bound) {
    expect(got[0] == kInfinity && got[1] == -kInfinity && std::isnan(got[2]) &&
               std::abs(got[3] / exact[3] - 1) <= bound,
           "special values");
    for (int i = 256; i < kCount; ++i) expect(std::abs(got[i] - exact[i]) <= bound, "the bound");
    expect_same_everywhere(rank, got);
  };
  Floats mean(kCount);
  for (int owner = 0; owner < rank.size; ++owner) {
    const Floats theirs = values(owner);
    for (int i = 0; i < kCount; ++i) mean[i] += theirs[i] / static_cast<float>(rank.size);
  }
  const Floats own = values(rank.me);
  for (const auto& [format, error] : {std::pair{"fp16", 4.9e-4}, {"bf16", 4e-3}, {"int8", 4e-3}}) {
    Floats data = own;
    ok(dfft_broadcast(rank.context, data.data(), kCount, DFFT_FLOAT32, rank.last,
                      make_options({{"compression", format}}).get(), nullptr));
    expect_near(data, values(rank.last), error);
    for (const auto& [algorithm, roundings] : {std::pair{"auto", 2}, {"ring", rank.size + 1}}) {
      const Settings settings = {{"compression", format}, {"algorithm", algorithm}};
      ok(dfft_allreduce(rank.context, own.data(), data.data(), kCount, DFFT_FLOAT32, DFFT_MEAN,
                        make_options(settings).get(), nullptr));
      expect_near(data, mean, roundings * error);
    }
  }
  expect_failure(dfft_allreduce(rank.context, nullptr, nullptr, 0, DFFT_INT32, DFFT_SUM,
                                make_options({{"compression", "int8"}}).get(), nullptr),
                 DFFT_ERROR_ARGUMENT, {"not for int32"});
}

// Ranks that are neighbours by number lie apart.
void described_topology(const Rank& rank) {
  std::string places;
  for (int r = 0; r < rank.size; ++r)
    places += (r > 0 ? "," : "") + text(r % 2) + "/" + text(r % 3 / 2);
  const Rank described = rank.twin({{"topology", places}, {"timers", "1"}, {"check", "0"}});
  expect(query(described.twin().context, "racks") == std::min(rank.size, 2), "a sub-group's racks");
  for (const char* algorithm : {"auto", "ring", "torus", "hierarchical"}) {
    Model model({5'000}, rank.me, 2);
    ok(model.allreduce(described, DFFT_SUM, {{"algorithm", algorithm}}));
    expect(model.holds(rank.size, rank.size * rank.last), algorithm);
  }
  const auto count = [&](const char* key) { return query(described.context, key); };
  const Ints before = {count("bytes_sent"), count("bytes_received"), count("schedule_cache_hits")};
  ok(Model({840}, 0).allreduce(described, DFFT_SUM, {{"algorithm", "halving_doubling"}}));
  std::int64_t balance = count("bytes_sent") - before[0] - count("bytes_received") + before[1];
  expect(count("bytes_sent") - before[0] >= (rank.size > 1 ? 4 * 840 : 0), "the bytes sent");
  ok(dfft_allreduce(rank.context, &balance, &balance, 1, DFFT_INT64, DFFT_SUM, nullptr, nullptr));
  ok(Model({841}, 0).allreduce(described, DFFT_SUM, {{"algorithm", "halving_doubling"}}));
  expect(balance == 0 && count("collective_calls") == 6 && count("communicating_ns") > 0 &&
             count("schedule_cache_hits") > before[2],
         "the counters");
  std::int64_t none = 0;
  expect_failure(dfft_query(rank.context, "waiting_ns", &none), DFFT_ERROR_STATE, {"timers=1"});
}

}  // namespace

std::vector<Case> training_cases() {
  return {{"lists", lists},
          {"bad_lists", bad_lists},
          {"reducers", reducers},
          {"background", reducing_in_the_background},
          {"reducers_at_odds", reducers_at_odds},
          {"reducers_without_finish", reducers_without_finish},
          {"conditions", conditions_and_masks},
          {"shapes", shapes},
          {"roots", roots_and_paths},
          {"broadcasters", broadcasters},
          {"compression", compression},
          {"topology", described_topology}};
}

}  // namespace dfft::test
