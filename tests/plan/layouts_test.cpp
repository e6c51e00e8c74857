// What plans across ranks promise about layouts, exchanges and memory.
#include <malloc.h>

#include <cstring>

#include "support/failure.hpp"
#include "support/ranks.hpp"

using namespace dfft::test;

namespace {

// The plan of one rank among many, without the others.
PlanHandle dry_plan(int rank, int size, dfft_dtype dtype, const Ints& shape, const Ints& axes,
                    const Settings& settings = {}) {
  const ContextHandle context = make_context({{"rendezvous", "dry_run"},
                                              {"rank", std::to_string(rank)},
                                              {"size", std::to_string(size)},
                                              {"threads", "1"}});
  return make_plan(context.get(), dtype, shape, axes, settings);
}

std::string box(const PlanHandle& plan, dfft_side side) {
  const SideInfo info = side_of(plan.get(), side);
  return list_text(info.lower) + " " + list_text(info.extent);
}

std::int64_t workspace_of(const PlanHandle& plan) {
  std::int64_t bytes = 0;
  ok(dfft_plan_workspace_bytes(plan.get(), &bytes));
  return bytes;
}

std::int64_t allocated_bytes() {
  const auto heap = mallinfo2();
  return static_cast<std::int64_t>(heap.uordblks + heap.hblkhd);
}

const Ints kAll = {0, 1, 2};

}  // namespace

TEST_CASE("The split follows the documented rule") {
  CHECK(box(dry_plan(0, 4, DFFT_FLOAT32, {1001, 64}, {1}), DFFT_SIGNAL) == "0,0 251,64");
  CHECK(box(dry_plan(3, 4, DFFT_FLOAT32, {1001, 64}, {1}), DFFT_SPECTRUM) == "751,0 250,33");
  CHECK(box(dry_plan(2, 3, DFFT_FLOAT32, {2, 64}, {1}), DFFT_SIGNAL) == "2,0 0,64");
  CHECK(box(dry_plan(1, 2, DFFT_FLOAT32, {64, 1, 5}, {0}), DFFT_SIGNAL) == "0,0,3 64,1,2");
  CHECK(box(dry_plan(1, 3, DFFT_FLOAT64, {1, 1000}, {1}), DFFT_SPECTRUM) == "0,167 1,167");
  CHECK(box(dry_plan(1, 2, DFFT_FLOAT64, {4, 6, 8}, {1, 2}, {{"distribution", "slab"}}),
            DFFT_SPECTRUM) == "0,3,0 4,3,5");

  // A field's components stay together, though they would divide evenly.
  CHECK(box(dry_plan(2, 3, DFFT_FLOAT64, {3, 32, 32, 32}, {1, 2, 3},
                     {{"distribution", "slab"}, {"spectrum_layout", "transposed"}}),
            DFFT_SPECTRUM) == "0,0,22,0 3,32,10,17");

  Settings pencils = {{"distribution", "pencil"}, {"grid", "2,3"}};
  CHECK(box(dry_plan(4, 6, DFFT_COMPLEX64, {8, 6, 12}, kAll, pencils), DFFT_SPECTRUM) ==
        "4,2,0 4,2,12");
  pencils["spectrum_layout"] = "transposed";
  CHECK(box(dry_plan(4, 6, DFFT_COMPLEX64, {8, 6, 12}, kAll, pencils), DFFT_SPECTRUM) ==
        "0,3,4 8,3,4");
}

TEST_CASE("Plans take the fewest exchanges") {
  const auto exchanges = [](const Ints& shape, const Ints& axes, const Settings& settings) {
    return plan_query(dry_plan(1, 4, DFFT_FLOAT32, shape, axes, settings).get(), "exchanges");
  };
  const Ints cube = {32, 32, 32};
  CHECK(exchanges(cube, {1, 2}, {}) == 0);
  CHECK(exchanges(cube, kAll, {}) == 2);
  CHECK(exchanges(cube, kAll, {{"spectrum_layout", "transposed"}}) == 1);
  CHECK(exchanges(cube, kAll, {{"distribution", "pencil"}}) == 3);
  CHECK(exchanges(cube, kAll, {{"distribution", "pencil"}, {"spectrum_layout", "transposed"}}) ==
        2);
  CHECK(exchanges({4096}, {0}, {}) == 3);
  CHECK(exchanges({4099}, {0}, {}) == 4);
}

TEST_CASE("A batch travels in the same messages") {
  const auto ask = [](std::int64_t batch, const char* key) {
    const Settings slabs = {{"distribution", "slab"}, {"spectrum_layout", "transposed"}};
    return plan_query(dry_plan(0, 2, DFFT_COMPLEX64, {8, 8, batch}, {0, 1}, slabs).get(), key);
  };
  CHECK(ask(16, "messages") == 1);
  CHECK(ask(16, "sent_bytes") == 4 * 4 * 16 * 8);
}

TEST_CASE("Workspace is within a rank's share") {
  const std::string exchange = GENERATE("shared", "messages");
  const auto factor = [&](dfft_dtype dtype, const Ints& shape, const Settings& given = {}) {
    Settings settings = given;
    settings["exchange"] = exchange;
    const PlanHandle plan =
        dry_plan(0, 2, dtype, shape, shape.size() == 1 ? Ints{0} : kAll, settings);
    return (static_cast<double>(workspace_of(plan)) + plan_query(plan.get(), "shared_bytes")) /
           static_cast<double>(side_of(plan.get(), DFFT_SIGNAL).bytes);
  };
  for (const std::int64_t side : {128, 256}) {
    for (const dfft_dtype dtype : {DFFT_COMPLEX128, DFFT_FLOAT64}) {
      CHECK(factor(dtype, {side, side, side}) < 1);
      CHECK(factor(dtype, {side, side, side}, {{"in_place", "1"}}) < 1);
      CHECK(factor(dtype, {side, side, side}, {{"spectrum_layout", "transposed"}}) < 1);
    }
  }
  CHECK(factor(DFFT_COMPLEX128, {1 << 22}) < 1);
  CHECK(factor(DFFT_COMPLEX128, {4194301}) < 2.3);
}

TEST_CASE("Planning for thousands of ranks takes memory in proportion", "[no-sanitizer]") {
  const std::string distribution = GENERATE("slab", "pencil");
  const std::int64_t before = allocated_bytes();
  const PlanHandle plan = dry_plan(1234, 4096, DFFT_COMPLEX128, {4096, 4096, 4096}, kAll,
                                   {{"distribution", distribution}});
  // A word for each pair of ranks would be 32 KiB a rank.
  CHECK(allocated_bytes() - before < 4096 * 16 * 1024);
  CHECK(side_of(plan.get(), DFFT_SIGNAL).bytes == 4096L * 4096 * 16);
  // All but a rank's own part of each exchange.
  CHECK(plan_query(plan.get(), "sent_bytes") > 1.99 * 4096 * 4096 * 16);
}

TEST_CASE("A signal of 2^30 points needs no table of that size") {
  const PlanHandle plan = dry_plan(3, 64, DFFT_COMPLEX128, {1 << 30}, {0});
  CHECK(plan_query(plan.get(), "table_bytes") < 0.1 * (1 << 30) / 64 * 16);
}

TEST_CASE("A dry run only plans") {
  const ContextHandle context =
      make_context({{"rendezvous", "dry_run"}, {"rank", "5"}, {"size", "8"}});
  const PlanHandle plan = make_plan(context.get(), DFFT_COMPLEX64, {8, 8}, {0, 1});
  std::vector<float> in(16);
  std::vector<float> out(16);
  for (const dfft_status status :
       {dfft_exec(plan.get(), DFFT_FORWARD, in.data(), out.data(), nullptr, nullptr),
        dfft_send(context.get(), in.data(), 1, DFFT_FLOAT32, 7, nullptr, nullptr),
        dfft_barrier(context.get(), nullptr, nullptr)}) {
    check_failure(status, DFFT_ERROR_STATE, "dry run");
  }
}

TEST_CASE("A row's bits do not depend on the number of ranks") {
  const auto spectra_on = [](int size) {
    std::vector<float> all;
    for (const auto& part : Ranks(size).each([](dfft_context context, int /*rank*/) {
           const PlanHandle plan = make_plan(context, DFFT_FLOAT32, {1001, 200}, {1});
           const SideInfo side = side_of(plan.get(), DFFT_SIGNAL);
           std::vector<float> in(side.extent[0] * 200);
           for (std::size_t i = 0; i < in.size(); ++i) {
             in[i] = std::sin(static_cast<float>(side.lower[0] * 200 + i));
           }
           std::vector<float> out(side.extent[0] * 202);
           ok(dfft_exec(plan.get(), DFFT_FORWARD, in.data(), out.data(), nullptr, nullptr));
           return out;
         })) {
      all.insert(all.end(), part.begin(), part.end());
    }
    return all;
  };
  const std::vector<float> alone = spectra_on(1);
  const std::vector<float> shared = spectra_on(4);
  REQUIRE(shared.size() == alone.size());
  CHECK(std::memcmp(alone.data(), shared.data(), alone.size() * sizeof(float)) == 0);
}

TEST_CASE("Bad options for ranks are refused by name") {
  const ContextHandle context = make_context();
  const auto planning = [&](const Settings& settings) {
    dfft_plan plan = nullptr;
    return try_plan(context.get(), DFFT_FLOAT32, {4, 6}, {0, 1}, settings, &plan);
  };
  check_refused(planning({{"grid", "1,1"}}), "set distribution=pencil");
  check_refused(planning({{"distribution", "pencil"}, {"grid", "2,2"}}), "there are 1 ranks");
  check_refused(planning({{"signal_lower", "0,0"}}), "set both or neither");
  check_refused(planning(box_settings("signal", {{0, 0}, {3, 6}})),
                "no rank holds [3, 4) x [0, 6)");
  check_refused(planning(box_settings("spectrum", {{0, 0}, {4, 6}})), "outside the spectrum");
  check_refused(planning(box_settings("signal", {{INT64_MAX, 0}, {4, 6}})), "within 2^60");
}

TEST_CASE("a dry run takes the boxes of all ranks, and counts what they send") {
  const Ints shape = {10, 6};
  Settings boxes = {{"signal_lower", "0,0,7,0,7,0"},
                    {"signal_extent", "7,6,0,6,3,6"},
                    {"spectrum_lower", "0,0,0,2,0,4"},
                    {"spectrum_extent", "10,2,10,2,10,2"}};
  const PlanHandle plan = dry_plan(2, 3, DFFT_COMPLEX64, shape, {0, 1}, boxes);
  CHECK(box(plan, DFFT_SIGNAL) == "7,0 3,6");
  CHECK(plan_query(plan.get(), "sent_bytes") == 3 * 4 * 8);
  boxes["signal_extent"] = "8,6,0,6,3,6";
  CHECK_THROWS_WITH(dry_plan(1, 3, DFFT_COMPLEX64, shape, {0, 1}, boxes),
                    mentions("ranks 0 and 2 overlap in [7, 8) x [0, 6)"));
  CHECK_THROWS_WITH(dry_plan(0, 3, DFFT_COMPLEX64, shape, {0, 1},
                             {{"signal_lower", "0,0"}, {"signal_extent", "7,6"}}),
                    mentions("ndim for each rank of a dry run"));
}

// Each of the two exchanges keeps the part of one rank in 512 or 256, and sends the rest.
TEST_CASE("a dry run of 131,072 ranks has a time for its messages") {
  const PlanHandle plan = dry_plan(0, 131072, DFFT_COMPLEX128, {4096, 4096, 4096}, {0, 1, 2},
                                   {{"distribution", "pencil"}, {"spectrum_layout", "transposed"}});
  constexpr double kShare = 8 << 20;
  CHECK(plan_query(plan.get(), "sent_bytes") == kShare * (511.0 / 512 + 255.0 / 256));
  CHECK(plan_query(plan.get(), "message_seconds") > (511 + 255) * 1e-5);
}
