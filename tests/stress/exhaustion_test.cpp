// Every allocation and thread start of a lone rank's call fails in turn. That must give a status,
// free what the call took exactly once, and leave a context that works.
#include <algorithm>
#include <functional>

#include "stress/scarcity.hpp"
#include "support/abi.hpp"
#include "support/catch.hpp"

namespace dfft::test {
namespace {

using Planning = std::function<dfft_status(dfft_context, dfft_options, dfft_plan*)>;

// `call` runs on a new context, and destroys whatever it makes.
void fail_each_allocation(const Settings& settings,
                          const std::function<dfft_status(dfft_context, dfft_options)>& call) {
  const OptionsHandle options = make_options(settings);
  const auto attempt = [&](std::int64_t spared, dfft_status& retried) {
    dfft_context context = nullptr;
    fail_after(spared);
    dfft_status status = (Needy(), dfft_init(options.get(), &context));
    if (status == DFFT_OK) status = (Needy(), call(context, options.get()));
    const bool reached = end_scarcity() < 0;
    retried = context != nullptr ? call(context, options.get()) : DFFT_OK;
    dfft_finalize(context);
    return std::pair(status, reached);
  };
  dfft_status retried = DFFT_OK;
  ok(attempt(-1, retried).first);  // makes the tables that are never freed
  for (std::int64_t spared = 0;; ++spared) {
    const std::int64_t before = blocks_in_use();
    const auto [status, reached] = attempt(spared, retried);
    const std::int64_t leaked = blocks_in_use() - before;
    if (leaked != 0 || retried != DFFT_OK || (status != DFFT_OK && status != DFFT_ERROR_MEMORY)) {
      FAIL("allocation " << spared << ": " << outcome(status) << "; then " << outcome(retried)
                         << "; " << leaked << " blocks left");
    }
    if (reached) continue;
    REQUIRE(spared > 10);
    return;
  }
}

void fail_in_plan(Settings settings, const Planning& planning, bool takes_response = false) {
  std::string described;
  for (const auto& [key, text] : settings)
    described.append(key).append("=").append(text).append(" ");
  INFO(described);
  const bool runs = !settings.contains("rendezvous");
  settings["threads"] = "1";
  static double in[4096], out[4096];
  const auto with_response = make_options({});
  ok(dfft_options_set_pointer(with_response.get(), "response", in));
  fail_each_allocation(settings, [&](dfft_context context, dfft_options options) {
    dfft_plan plan = nullptr;
    dfft_status status = planning(context, options, &plan);
    if (status == DFFT_OK && runs) {
      status = dfft_exec(plan, DFFT_FORWARD, in, out,
                         takes_response ? with_response.get() : nullptr, nullptr);
    }
    dfft_plan_destroy(plan);
    return status;
  });
}

constexpr std::int64_t kShape[] = {6, 131}, kTwos[] = {2, 2};
constexpr std::int32_t kAxes[] = {0, 1};
constexpr double kValues[] = {0.1, 0.2, 0.3, 0.4};

template <auto kPlan>
dfft_status on_axes(dfft_context context, dfft_options options, dfft_plan* plan) {
  return kPlan(context, DFFT_FLOAT64, 2, kShape, 2, kAxes, options, plan);
}

template <auto kPlan, auto... kRest>
dfft_status on_shape(dfft_context context, dfft_options options, dfft_plan* plan) {
  return kPlan(context, DFFT_FLOAT64, 2, kShape, kRest..., options, plan);
}

TEST_CASE("plans survive the failure of any allocation", "[scarcity]") {
  const Settings dry_run = {
      {"rendezvous", "dry_run"}, {"rank", "1"}, {"size", "3"}, {"distribution", "slab"}};
  for (const Settings& group : {Settings{}, dry_run}) {
    const auto with = [&](Settings settings) {
      settings.insert(group.begin(), group.end());
      return settings;
    };
    fail_in_plan(with({{"length", "5,100"}}), on_axes<dfft_plan_fft>);
    fail_in_plan(with({{"window", "hann"}, {"output", "db"}}), on_axes<dfft_plan_fft>);
    fail_in_plan(with({{"type", "4"}}), on_axes<dfft_plan_dct>);
    fail_in_plan(with({{"length", "32"}, {"output", "log_mel"}, {"mels", "4"}}),
                 on_shape<dfft_plan_stft>);
    fail_in_plan(with({{"length", "32"}}), on_shape<dfft_plan_stft>);
    fail_in_plan(with({{"window_length", "32"}}), on_shape<dfft_plan_welch>);
    fail_in_plan(with({{"output", "power"}}), on_shape<dfft_plan_bins, 4, +kValues>);
    fail_in_plan(with({{"mode", "same"}}),
                 on_shape<dfft_plan_convolve, 2, +kAxes, +kTwos, +kValues>);
    fail_in_plan(with({{"mode", "same"}}), on_shape<dfft_plan_convolve, 2, +kAxes, +kTwos, nullptr>,
                 true);
    fail_in_plan(with({{"kinds", "dct2,fft"}, {"modes", "4,20"}}), on_axes<dfft_plan_fft>);
    fail_in_plan(with({{"modes", "4,20"}, {"full_spectrum", "1"}}), on_axes<dfft_plan_fft>);
    fail_in_plan(with({{"split_complex", "spectrum"}}), on_axes<dfft_plan_fft>);
    fail_in_plan(with({{"kinds", "fft,dst2"}, {"response_form", "product"}}),
                 on_axes<dfft_plan_filter>, true);
    fail_in_plan(with({{"modes", "4,20"}}), on_axes<dfft_plan_filter>, true);
    fail_in_plan(with({}), on_shape<dfft_plan_analytic>);
    fail_in_plan(with({{"periodic", "1"}}), on_shape<dfft_plan_redistribute>);
  }
}

TEST_CASE("a transform on several threads survives the failure of any of them", "[scarcity]") {
  static constexpr std::int64_t kBatch[] = {64, 4096};
  const std::vector<double> ones(kBatch[0] * kBatch[1], 1);
  std::vector<double> spectra(kBatch[0] * (kBatch[1] + 2));
  fail_each_allocation({{"threads", "3"}}, [&](dfft_context context, dfft_options options) {
    dfft_plan plan = nullptr;
    dfft_request request = nullptr;
    std::ranges::fill(spectra, 0);
    dfft_status status =
        dfft_plan_fft(context, DFFT_FLOAT64, 2, kBatch, 1, &kAxes[1], options, &plan);
    if (status == DFFT_OK)
      status = dfft_exec(plan, DFFT_FORWARD, ones.data(), spectra.data(), nullptr, &request);
    if (status == DFFT_OK) status = dfft_wait(request);
    dfft_plan_destroy(plan);
    const bool wrong = status == DFFT_OK && std::ranges::count(spectra, kBatch[1]) != kBatch[0];
    return wrong ? DFFT_ERROR_INTERNAL : status;
  });
}

TEST_CASE("a collective survives the failure of any allocation", "[scarcity]") {
  fail_each_allocation({{"algorithm", "ring"}}, [](dfft_context context, dfft_options options) {
    double values[4];
    dfft_request request = nullptr;
    const dfft_status status =
        dfft_allreduce(context, kValues, values, 4, DFFT_FLOAT64, DFFT_SUM, options, &request);
    return status == DFFT_OK ? dfft_wait(request) : status;
  });
}

TEST_CASE("a rendezvous that fails frees what it took once", "[scarcity]") {
  const OptionsHandle options =
      make_options({{"rendezvous", "file:/no/such/folder/x"}, {"rank", "0"}, {"size", "2"}});
  dfft_context context = nullptr;
  dfft_init(options.get(), &context);
  const std::int64_t before = blocks_in_use();
  const dfft_status status = dfft_init(options.get(), &context);
  const std::int64_t leaked = blocks_in_use() - before;
  CHECK(status != DFFT_OK);
  CHECK(leaked == 0);
}

}  // namespace
}  // namespace dfft::test
