// dfft.hpp, as C++17.
#include <array>
#include <dfft/dfft.hpp>
#include <future>

#include "support/catch.hpp"

namespace {

using dfft::Context;
using dfft::Dtype;
using dfft::Op;
using dfft::Plan;
using dfft::Shape;
using dfft::test::mentions;
using Complex = std::complex<double>;
using Doubles = std::vector<double>;
using Ints = std::vector<int>;

static_assert(!std::is_copy_constructible_v<Plan> && std::is_nothrow_move_constructible_v<Plan>);
static_assert(!std::is_copy_constructible_v<Context> && std::is_move_assignable_v<Context>);
static_assert(std::is_convertible_v<const Doubles&, dfft::ConstSpan>);
static_assert(!std::is_convertible_v<const Doubles&, dfft::Span>);
static_assert(dfft::dtype_of<long long> == Dtype::int64 &&
              dfft::dtype_of<unsigned> == Dtype::uint32);

// What `work` returns on each of two ranks.
template <class Work>
auto on_two_ranks(const Work& work) {
  const std::vector<Context> ranks = Context::threads(2, {{"timeout", 20}});
  auto other = std::async(std::launch::async, [&] { return work(ranks[1], 1); });
  auto own = work(ranks[0], 0);
  return std::pair(own, other.get());
}

template <class Values>
double distance(const Values& found, const Values& expected) {
  double sum = found.size() == expected.size() ? 0 : 1;
  for (std::size_t i = 0; i < found.size() && i < expected.size(); ++i)
    sum += std::abs(found[i] - expected[i]);
  return sum;
}

std::pair<Ints, Ints> both(const Ints& values) { return {values, values}; }

}  // namespace

TEST_CASE("a context starts from an all-gather, whose exceptions pass") {
  const auto sums = on_two_ranks([](const Context& host, int rank) {
    const Context context =
        Context::from_allgather(rank, 2, [&](auto send, auto recv) { host.allgather(send, recv); });
    Ints sum = {rank + 1};
    context.allreduce(sum, dfft::Op::sum);
    return sum;
  });
  CHECK(sums == both({3}));
  const auto failing = [](auto /*send*/, auto /*recv*/) { throw std::domain_error("the host's"); };
  CHECK_THROWS_AS(Context::from_allgather(0, 1, failing), std::domain_error);
}

TEST_CASE("transforms take containers, and check them") {
  Plan plan = Plan::fft(Context(), Dtype::float64, {4}, {0}, {{"norm", "ortho"}});
  const std::array<double, 4> signal = {1, 2, 3, 4};
  std::vector<Complex> spectrum(plan.spectrum().count);
  dfft::Request request;
  plan.forward(signal, spectrum, {}, &request);
  request.wait();
  CHECK(request.done());
  CHECK(distance(spectrum, {5, {-1, 1}, -1}) < 1e-14);

  const Plan moved = std::move(plan);
  Doubles back(4);
  moved.inverse(spectrum, {back.data(), back.size()});
  CHECK(distance(back, {1, 2, 3, 4}) < 1e-14);
  CHECK_THAT(moved.describe(), mentions("float64"));
  CHECK_THROWS_WITH(moved.forward(Doubles(3), spectrum),
                    mentions("in has 3 elements of float64; pass 4 of float64"));
  CHECK_THROWS_WITH(moved.forward(signal, back), mentions("pass 3 of complex128"));
}

TEST_CASE("a span is the whole buffer, in place and with negative strides") {
  const Context context;
  Doubles buffer = {1, 2, 3, 4, 0, 0};
  Plan::fft(context, Dtype::float64, {4}, {0}, {{"in_place", true}}).forward(buffer, buffer);
  CHECK(distance(buffer, {10, 0, -2, 2, -2, 0}) < 1e-14);

  std::vector<Complex> spectrum(3);
  Plan::fft(context, Dtype::float64, {4}, {0}, {{"signal_strides", Shape{-1}}})
      .forward(Doubles{4, 3, 2, 1}, spectrum);
  CHECK(distance(spectrum, {10, {-2, 2}, -2}) < 1e-14);
}

TEST_CASE("errors carry the status and the message") {
  try {
    dfft::Options().set("nrom", "ortho");
    FAIL("no exception");
  } catch (const dfft::Error& error) {
    CHECK(error.status() == dfft::Status::argument);
    CHECK_THAT(error.what(), mentions("norm"));
  }
  CHECK_THROWS_WITH(dfft::load_module("none"), mentions("none"));
  CHECK_THROWS_WITH(dfft::frequencies(Dtype::float32, -4), mentions("length is -4"));
  CHECK_THROWS_WITH(Plan::convolve(Context(), {8}, {0}, {3}, Doubles(2)), mentions("filter"));
}

TEST_CASE("filters, chirps and their streams") {
  const Context context;
  const Doubles signal = {1, 2, 3, 4};
  Doubles result(4);
  const Plan filter = Plan::filter(context, Dtype::float64, {4}, {0}, {{"real_response", 1}});
  CHECK(distance(filter.wavenumbers(-1, std::acos(0.0)), {0, 1, 2}) < 1e-14);
  filter.apply(signal, Doubles{1, 0, 0}, result);
  CHECK(distance(result, {2.5, 2.5, 2.5, 2.5}) < 1e-14);
  CHECK_THROWS_WITH(filter.apply(signal, signal, result), mentions("response has 4 elements"));
  Plan::convolve(context, Dtype::float64, {4}, {0}, {2}, {{"mode", "circular"}})
      .apply(signal, Doubles{1, -1}, result);
  CHECK(distance(result, {-3, 1, 1, 1}) < 1e-14);

  std::vector<std::complex<double>> points(4);
  Plan::analytic(context, Dtype::float64, {4}).forward(Doubles{1, 0, -1, 0}, points);
  CHECK(std::abs(points[1] - std::complex<double>(0, 1)) < 1e-14);
  Plan::czt(context, Dtype::float64, {4}, 4, 0.25, 0.01).forward(signal, points);
  CHECK(std::abs(points[0] - std::complex<double>(-2, 2)) < 1e-14);

  CHECK(dfft::Stream::filter(context, 1, Doubles{1, -1}).push(Doubles{1, 4, 9}, result, true) == 4);
  CHECK(distance(result, {1, 3, 5, -9}) < 1e-13);
}

TEST_CASE("spectral plans and streams") {
  const Context context;
  const auto run = [](const Plan& plan, const Doubles& signal) {
    Doubles result(plan.spectrum().count);
    plan.forward(signal, result);
    return result;
  };
  CHECK(distance(run(Plan::convolve(context, {3}, {0}, {2}, Doubles{1, -1}), {1, 4, 9}),
                 {1, 3, 5, -9}) < 1e-13);
  CHECK(distance(run(Plan::dct(context, Dtype::float64, {2}, {0}, {{"type", 1}}), {3, 1}), {4, 2}) <
        1e-14);
  CHECK(distance(run(Plan::dst(context, Dtype::float64, {1}, {0}), {3}), {6}) < 1e-14);

  const Plan bins = Plan::bins(context, Dtype::float64, {4}, {0.5}, {{"output", "magnitude"}});
  CHECK(distance(run(bins, {1, 2, 3, 4}), {2}) < 1e-14);
  CHECK(bins.frequencies() == Doubles{0.5});

  const dfft::Options framing = {{"length", 4},       {"hop", 4},
                                 {"center", false},   {"window_values", Doubles(4, 1.0)},
                                 {"output", "power"}, {"sample_rate", 8.0}};
  const Plan stft = Plan::stft(context, Dtype::float64, {8}, framing);
  CHECK(stft.frames(13) == 3);
  CHECK(stft.frequencies() == dfft::frequencies(Dtype::float64, 4, 8));
  CHECK(Plan::welch(context, Dtype::float32, {999}).frequencies().size() == 129);

  dfft::Stream stream(context, Dtype::float64, 1, framing);
  Doubles frame(3);
  CHECK(stream.push(Doubles{1, 2, 3}, {}) == 0);
  CHECK_THROWS_WITH(stream.push(Doubles{4}, {}), mentions("pass 3 of float64"));
  CHECK(stream.push(Doubles{4}, frame) == 1);
  CHECK(distance(frame, {100, 8, 4}) < 1e-12);
}

TEST_CASE("collectives take their counts from spans") {
  const auto result = [](int length, auto call) {
    return on_two_ranks([&](const Context& context, int rank) {
      Ints recv(length, -1);
      call(context, Ints{10 * rank + 1, 10 * rank + 2}, recv);
      return recv;
    });
  };
  using Pair = std::pair<Ints, Ints>;
  const dfft::Parts parts{{2, 1}, {1, 0}};
  CHECK(result(2, [](auto& c, const Ints& in, Ints& out) { c.allreduce(in, out, Op::sum); }) ==
        both({12, 14}));
  CHECK(result(2, [](auto& c, const Ints& in, Ints& out) { c.reduce(in, out, Op::max, 1); }) ==
        Pair{{-1, -1}, {11, 12}});
  CHECK(result(1, [](auto& c, const Ints& in, Ints& out) {
          c.reduce_scatter(in, out, Op::prod);
        }) == Pair{{11}, {24}});
  CHECK(result(2, [](auto& c, const Ints& in, Ints& out) { c.broadcast(out = in, 1); }) ==
        both({11, 12}));
  CHECK(result(4, [](auto& c, const Ints& in, Ints& out) { c.allgather(in, out); }) ==
        both({1, 2, 11, 12}));
  CHECK(result(2, [](auto& c, const Ints& in, Ints& out) { out = in, c.allgather(out, out); }) ==
        both({1, 12}));
  CHECK(result(3, [&](auto& c, const Ints& in, Ints& out) { c.allgather(in, out, parts); }) ==
        both({11, 1, 2}));
  CHECK(result(4, [](auto& c, const Ints& in, Ints& out) { c.gather(in, out, 0); }).first ==
        Ints{1, 2, 11, 12});
  CHECK(result(3, [&](auto& c, const Ints& in, Ints& out) {
          c.gather(in, out, parts, 1);
        }).second == Ints{11, 1, 2});
  CHECK(result(1, [](auto& c, const Ints& in, Ints& out) { c.scatter(in, out, 1); }) ==
        Pair{{11}, {12}});
  CHECK(result(2, [&](auto& c, const Ints&, Ints& out) {
          c.scatter(Ints{7, 8, 9}, out, parts, 0);
        }) == Pair{{8, 9}, {7, -1}});
  CHECK(result(2, [](auto& c, const Ints& in, Ints& out) { c.alltoall(in, out); }) ==
        Pair{{1, 11}, {2, 12}});
  CHECK(result(2, [](auto& c, const Ints& in, Ints& out) {
          c.alltoall(in, {{1, 1}}, out, {{1, 1}, {1, 0}});
        }) == Pair{{11, 1}, {12, 2}});
  CHECK(result(2, [](auto& c, const Ints& in, Ints& out) {
          std::vector<dfft::Request> requests(2);
          c.send(in, 1 - c.rank(), {}, &requests[0]);
          c.recv(out, 1 - c.rank(), {}, &requests[1]);
          dfft::wait_all(requests);
        }) == Pair{{11, 12}, {1, 2}});
  CHECK(result(2, [](auto& c, const Ints& in, Ints& out) {
          out = in;
          c.allreduce_many({{&out[0], 1}, {&out[1], 1}}, Op::min);
          dfft::Reducer reducer(c, Op::sum);
          reducer.add(out);
          reducer.finish();
        }) == both({2, 4}));
  CHECK(result(2, [](auto& c, const Ints& in, Ints& out) {
          dfft::Broadcaster broadcaster(c, out = in, 1);
          broadcaster.update();
          out[0] = static_cast<int>(broadcaster.version());
        }) == both({1, 12}));
  CHECK(result(4, [](auto& c, const Ints& in, Ints& out) {
          out = {0, in[0], in[1], 0};
          Plan::halo(c, Dtype::int32, {4}, {1}, {{"periodic", 1}}).forward(out, out);
        }) == Pair{{12, 1, 2, 11}, {2, 11, 12, 1}});
}

TEST_CASE("types know their names, their counterparts and a buffer's size") {
  CHECK(dfft::name_of(Dtype::complex64) == std::string("complex64"));
  static_assert(is_complex(Dtype::complex64) && !is_complex(Dtype::float64));
  static_assert(real_type(Dtype::complex64) == Dtype::float32);
  static_assert(complex_type(Dtype::float64) == Dtype::complex128);
  static_assert(real_type(Dtype::int32) == Dtype::int32);
  CHECK(Plan::fft(Context(), Dtype::float32, {8}, {0}).spectrum().bytes() == 5 * 8);
}

TEST_CASE("a span that is too short on one rank fails the call on all") {
  const auto [bystander, culprit] = on_two_ranks([](const Context& context, int rank) {
    std::string messages;
    const auto attempt = [&](auto call) {
      try {
        call();
      } catch (const dfft::Error& error) {
        messages += std::string(dfft::name_of(error.status())) + " " + error.what() + "\n";
      }
    };
    std::vector<Complex> in(32), out(32 - rank);
    attempt([&] { context.allreduce(in, out, Op::sum); });
    attempt([&] { Plan::fft(context, Dtype::complex128, {8, 8}, {0, 1}).forward(in, out); });
    context.barrier();
    return messages;
  });
  for (const char* reason : {"recv has 31 elements", "out has 31 elements"}) {
    CHECK_THAT(culprit, mentions(reason));
    CHECK_THAT(bystander, mentions(reason));
  }
  CHECK_THAT(culprit, !mentions("DFFT_ERROR_PEER"));
  CHECK_THAT(bystander, !mentions("DFFT_ERROR_ARGUMENT"));
}

TEST_CASE("a plan refuses more than this rank holds, but for the padding after the last row") {
  const auto [first, second] = on_two_ranks([](const Context& context, int /*rank*/) {
    const Plan plan = Plan::fft(context, Dtype::complex128, {4, 8}, {1});
    std::vector<Complex> global(32), own(16);
    try {
      plan.forward(global, own);
    } catch (const dfft::Error& error) {
      return std::string(error.what());
    }
    return std::string();
  });
  CHECK_THAT(first, mentions("in has 32 elements, but this rank holds 16"));
  CHECK_THAT(second, mentions("in has 32 elements, but this rank holds 16"));

  const Context context;
  const Plan padded =
      Plan::dct(context, Dtype::float64, {2, 1}, {1}, {{"signal_strides", Shape{3, 1}}});
  Doubles result(2);
  padded.forward(Doubles{1, 0, 0, 2, 0, 0}, result);
  CHECK(distance(result, {2, 4}) < 1e-14);
  CHECK_THROWS_WITH(padded.forward(Doubles(7), result), mentions("in has 7 elements"));
  CHECK_THROWS_WITH(Plan::convolve(context, {8}, {0}, {2}, Doubles(3)), mentions("filter"));
}

TEST_CASE("a request that is reused, dropped or detached hides no failure") {
  const auto failures = on_two_ranks([](const Context& shared, int rank) {
    Context context = shared.split(0);
    Ints uneven(1 + rank), even(1);
    Ints heard;
    const auto attempt = [&](auto call) {
      try {
        call();
        heard.push_back(DFFT_OK);
      } catch (const dfft::Error& error) {
        heard.push_back(static_cast<int>(error.status()));
      }
    };
    const auto disagree = [&] {
      dfft::Request request;
      context.allreduce(uneven, Op::sum, {}, &request);
      return request;
    };
    dfft::Request request = disagree();
    attempt([&] { context.allreduce(even, Op::sum, {}, &request); });
    disagree().detach();
    attempt([&] { context.barrier(); });
    context.recv(even, rank, {}, &request);
    request.cancel();
    attempt([&] { request.wait(); });
    attempt([&] { context.barrier(); });
    disagree();
    shared.barrier();
    attempt([&] { context.close(); });
    return heard;
  });
  CHECK(failures == both({DFFT_ERROR_MISMATCH, DFFT_ERROR_MISMATCH, DFFT_ERROR_STATE, DFFT_OK,
                          DFFT_ERROR_MISMATCH}));
}

TEST_CASE("buffers are spans") {
  const Context context;
  dfft::Buffer<double> buffer(context, dfft::Memory::device, 2);
  Doubles back(2);
  context.copy(Doubles{1, 2}, buffer);
  context.copy(buffer, back);
  CHECK(back == Doubles{1, 2});
  CHECK(!context.split(-1));
}
