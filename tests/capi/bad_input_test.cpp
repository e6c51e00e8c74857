// Each mistake gets a status and a message that names the cause, and nothing is written.
#include <algorithm>
#include <limits>

#include "support/failure.hpp"

namespace dfft::test {
namespace {

constexpr std::int64_t kLargest = std::numeric_limits<std::int64_t>::max();

dfft_status planning(dfft_dtype dtype, const Ints& shape, const Ints& axes,
                     const Settings& settings = {}) {
  const ContextHandle context = make_context();
  auto* plan = reinterpret_cast<dfft_plan>(context.get());
  const dfft_status status = try_plan(context.get(), dtype, shape, axes, settings, &plan);
  CHECK((plan == nullptr) == (status != DFFT_OK));
  dfft_plan_destroy(plan);
  return status;
}

bool all_ones(const std::vector<float>& values) {
  return std::all_of(values.begin(), values.end(), [](float value) { return value == 1; });
}

TEST_CASE("NULL handles and handles of the wrong kind are refused") {
  const ContextHandle context = make_context();
  const PlanHandle plan = make_plan(context.get(), DFFT_FLOAT32, {4}, {0});
  auto* not_a_plan = reinterpret_cast<dfft_plan>(context.get());
  std::int32_t number = 0;
  std::int64_t bytes = 0;
  float data[16] = {};
  check_refused(dfft_init(nullptr, nullptr), "context is NULL");
  check_refused(dfft_rank(nullptr, &number), "context is NULL");
  check_refused(dfft_size(context.get(), nullptr), "size is NULL");
  check_refused(dfft_rank(reinterpret_cast<dfft_context>(plan.get()), &number),
                "a dfft_plan handle");
  check_refused(dfft_finalize(reinterpret_cast<dfft_context>(plan.get())), "a dfft_plan handle");
  check_refused(dfft_exec(nullptr, DFFT_FORWARD, data, data + 8, nullptr, nullptr), "plan is NULL");
  check_refused(dfft_exec(not_a_plan, DFFT_FORWARD, data, data + 8, nullptr, nullptr),
                "a dfft_context handle");
  check_refused(dfft_exec(plan.get(), DFFT_FORWARD, data, data + 8,
                          reinterpret_cast<dfft_options>(data), nullptr),
                "options is not a live handle");
  check_refused(dfft_wait(nullptr), "request is NULL");
  check_refused(dfft_plan_bytes(plan.get(), 3, &bytes), "side is 3");
  check_refused(dfft_plan_bytes(plan.get(), DFFT_RESPONSE, &bytes), "takes no response");

  dfft_plan_destroy(not_a_plan);
  dfft_plan_destroy(nullptr);
  dfft_options_destroy(nullptr);
  dfft_request_destroy(nullptr);
  CHECK(dfft_finalize(nullptr) == DFFT_OK);
  CHECK(dfft_size(context.get(), &number) == DFFT_OK);
}

TEST_CASE("impossible shapes, axes and types are refused") {
  check_refused(planning(DFFT_FLOAT32, {4, -2}, {0}), "shape[1] is -2");
  check_refused(planning(DFFT_FLOAT32, {kLargest / 2, 4}, {1}), "overflows");
  check_refused(planning(DFFT_FLOAT32, {0, kLargest / 2, 4}, {2}), "overflows");
  check_refused(planning(DFFT_FLOAT32, {1 << 30, 1}, {1}, {{"length", "1099511627776"}}),
                "overflows");
  check_refused(planning(DFFT_FLOAT32, {std::int64_t{1} << 41}, {0}), "2^40");
  check_refused(planning(DFFT_FLOAT32, {4, 0}, {1}), "length along axis 1 is 0");
  check_refused(planning(DFFT_FLOAT32, {}, {0}), "ndim is 0");
  check_refused(planning(DFFT_FLOAT32, Ints(33, 1), {0}), "ndim is 33");
  check_refused(planning(DFFT_FLOAT32, {4}, {}), "naxes is 0");
  check_refused(planning(DFFT_FLOAT32, {4, 4}, {2}), "axes[0] is 2");
  check_refused(planning(DFFT_FLOAT32, {4, 4}, {1, -1}), "axis 1 is repeated");
  check_refused(planning(99, {4}, {0}), "dtype is 99");
  check_failure(planning(DFFT_INT32, {4}, {0}), DFFT_ERROR_UNSUPPORTED, "int32");
  check_refused(planning(DFFT_FLOAT32, {4, 4}, {1}, {{"length", "4,4"}}), "length has 2 values");
  check_refused(planning(DFFT_FLOAT32, {4, 4}, {1}, {{"signal_strides", "1"}}),
                "signal_strides has 1");
  for (const std::int64_t stride : {kLargest / 4, -kLargest - 1}) {
    check_refused(planning(DFFT_FLOAT32, {4}, {0}, {{"signal_strides", std::to_string(stride)}}),
                  "overflows");
  }
}

TEST_CASE("buffers that overlap, are missing or are misaligned are refused") {
  const ContextHandle context = make_context();
  const PlanHandle plan = make_plan(context.get(), DFFT_COMPLEX64, {2, 8}, {1});
  const PlanHandle in_place =
      make_plan(context.get(), DFFT_COMPLEX64, {2, 8}, {1}, {{"in_place", "1"}});
  std::vector<float> data(80, 1);
  float* first = data.data();
  const auto forward = [](const PlanHandle& which, const void* in, void* out) {
    return dfft_exec(which.get(), DFFT_FORWARD, in, out, nullptr, nullptr);
  };
  check_refused(forward(plan, first, first + 31), "partly overlap");
  check_refused(forward(plan, first + 31, first), "partly overlap");
  check_refused(forward(plan, first, first), "in_place=1");
  check_refused(forward(in_place, first, first + 32), "in and out differ");
  check_refused(forward(plan, nullptr, first), "in is NULL");
  check_refused(forward(plan, first, nullptr), "out is NULL");
  check_refused(forward(plan, first, reinterpret_cast<char*>(first + 32) + 1), "out is misaligned");
  check_refused(dfft_exec(plan.get(), 0, first, first + 32, nullptr, nullptr), "direction is 0");

  const OptionsHandle options = make_options({});
  ok(dfft_options_set_pointer(options.get(), "workspace", first + 40));
  const PlanHandle with_scratch = make_plan(context.get(), DFFT_COMPLEX64, {2, 7}, {1});
  check_refused(
      dfft_exec(with_scratch.get(), DFFT_FORWARD, first, first + 32, options.get(), nullptr),
      "workspace overlaps");
  auto* request = reinterpret_cast<dfft_request>(first);
  check_failure(dfft_exec(plan.get(), DFFT_FORWARD, first, first + 32,
                          make_options({{"completion", "stream"}}).get(), &request),
                DFFT_ERROR_UNSUPPORTED, "completion");
  CHECK(request == nullptr);
  CHECK(all_ones(data));
  CHECK(forward(plan, first, first + 32) == DFFT_OK);
}

TEST_CASE("strides that alias are an input only") {
  const Settings frames = {{"signal_strides", "2,1"}};
  const PlanHandle plan = make_plan(make_context().get(), DFFT_FLOAT32, {3, 4}, {1}, frames);
  std::vector<float> signal = {1, 2, 3, 4, 5, 6, 7, 8};
  std::vector<float> spectrum(18);
  ok(dfft_exec(plan.get(), DFFT_FORWARD, signal.data(), spectrum.data(), nullptr, nullptr));
  CHECK(std::vector{spectrum[0], spectrum[6], spectrum[12]} == std::vector<float>{10, 18, 26});

  signal.assign(8, 1);
  check_refused(
      dfft_exec(plan.get(), DFFT_INVERSE, spectrum.data(), signal.data(), nullptr, nullptr),
      "signal_strides is (2, 1)");
  CHECK(all_ones(signal));
  check_refused(
      planning(DFFT_COMPLEX64, {3, 4}, {1}, {{"spectrum_strides", "0,1"}, {"in_place", "1"}}),
      "alias");
}

}  // namespace
}  // namespace dfft::test
