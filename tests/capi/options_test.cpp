#include <array>
#include <limits>

#include "support/environment.hpp"
#include "support/failure.hpp"

namespace dfft::test {
namespace {

std::string field_of(std::int32_t index, const char* field) {
  const char* text = nullptr;
  ok(dfft_option_info(index, field, &text));
  return text;
}

TEST_CASE("an unknown key or value is refused, with the nearest one suggested") {
  const OptionsHandle options = make_options({});
  const auto set = [&](const char* key, const char* text) {
    return dfft_options_set(options.get(), key, text);
  };
  check_refused(set("thread", "2"), "did you mean 'threads'");
  check_refused(set("NORM", "ortho"), "did you mean 'norm'");
  check_refused(set("norm", "orhto"), "did you mean 'ortho'");
  check_refused(set("rendezvous", "mpii"), "did you mean 'mpi'");
  check_refused(set("rendezvous", "file:"), "file:PATH");
  check_refused(set("threads", "0"), "from 1 to 4096, not 0");
  check_refused(set("threads", "2.5"), "'2.5'");
  check_refused(set("threads", "99999999999999999999"), "'99999999999999999999'");
  check_refused(set("timeout", "nan"), "timeout");
  check_refused(set("in_place", "2"), "in_place");
  check_refused(set("length", "4,,4"), "length");
  check_refused(set(nullptr, "1"), "key is NULL");
  check_refused(set("threads", nullptr), "text is NULL");
}

TEST_CASE("typed setters check type and count, and a failure keeps the old value") {
  const OptionsHandle options = make_options({{"threads", " +3 "}});
  const std::int64_t two[] = {2, 2};
  const double infinity = std::numeric_limits<double>::infinity();
  check_refused(dfft_options_set_ints(options.get(), "threads", two, 2), "not 2 values");
  check_refused(dfft_options_set_ints(options.get(), "threads", two, -1), "count is -1");
  check_refused(dfft_options_set_ints(options.get(), "threads", nullptr, 1), "values is NULL");
  check_refused(dfft_options_set_ints(options.get(), "norm", two, 1), "backward, ortho");
  check_refused(dfft_options_set_doubles(options.get(), "scale", &infinity, 1), "not inf");
  check_refused(dfft_options_set_pointer(options.get(), "threads", nullptr), "not a pointer");
  ok(dfft_options_set_ints(options.get(), "timeout", two, 1));

  dfft_context context = nullptr;
  ok(dfft_init(options.get(), &context));
  CHECK(query(context, "threads") == 3);
  ok(dfft_finalize(context));
}

TEST_CASE("the environment sets tuning keys only, and yields to an explicit option") {
  const EnvironmentVariable threads("DFFT_THREADS", "5");
  const EnvironmentVariable norm("DFFT_NORM", "ortho");
  const EnvironmentVariable root("DFFT_ROOT", "/opt/dfft");
  const ContextHandle context = make_context();
  CHECK(query(context.get(), "threads") == 5);
  CHECK(query(make_context({{"threads", "2"}}).get(), "threads") == 2);
  CHECK_THAT(description_of(make_plan(context.get(), DFFT_FLOAT32, {8}, {0}).get()),
             mentions("norm=backward"));

  const EnvironmentVariable bad("DFFT_LOG", "loud");
  dfft_context failed = context.get();
  check_refused(dfft_init(nullptr, &failed), "DFFT_LOG");
  CHECK(failed == nullptr);
}

TEST_CASE("the table describes every option, and every default is a valid value") {
  const OptionsHandle options = make_options({});
  for (std::int32_t i = 0; i < dfft_option_count(); ++i) {
    const std::string key = field_of(i, "key");
    const std::string fallback = field_of(i, "default");
    CAPTURE(key);
    CHECK_FALSE(field_of(i, "help").empty());
    if (!fallback.empty()) ok(dfft_options_set(options.get(), key.c_str(), fallback.c_str()));
    // Of a plan's options, only fuse changes neither a layout nor what is computed.
    if (field_of(i, "scope") == "plan" && key != "fuse") CHECK(field_of(i, "environment").empty());
  }
  const char* text = "";
  check_refused(dfft_option_info(dfft_option_count(), "key", &text), "index is");
  check_refused(dfft_option_info(0, "colour", &text), "field is 'colour'");
  CHECK(text == nullptr);
}

TEST_CASE("a program can read each option's type, choices and axes") {
  std::map<std::string, std::string> facts;
  std::vector<std::string> per_axis;
  for (std::int32_t i = 0; i < dfft_option_count(); ++i) {
    facts[field_of(i, "key")] =
        field_of(i, "scope") + " " + field_of(i, "type") + " " + field_of(i, "choices");
    if (field_of(i, "per_axis") == "1") per_axis.push_back(field_of(i, "key"));
  }
  CHECK(facts["norm"] == "plan choice backward,ortho,forward,none");
  CHECK(facts["check"] == "context flag ");
  CHECK(facts["hop"] == "framing integer ");
  CHECK(facts["length"] == "plan integers ");
  CHECK(facts["scale"] == "collective number ");
  CHECK(facts["window_values"] == "stage numbers ");
  CHECK(facts["rack"] == "context text ");
  CHECK(facts["workspace"] == "exec pointer ");
  CHECK(per_axis == std::vector<std::string>{"length", "signal_strides", "spectrum_strides",
                                             "signal_lower", "signal_extent", "spectrum_lower",
                                             "spectrum_extent", "grid", "periodic", "type", "kinds",
                                             "modes", "broadcast_shape"});
}

TEST_CASE("an option of a call's own scope is obeyed or refused") {
  const ContextHandle context = make_context();
  const std::int64_t shape[] = {4096};
  const std::int32_t axis = 0;
  const auto run = [&](const std::string& call, const Settings& settings) {
    const OptionsHandle options = make_options(settings);
    dfft_context c = context.get();
    dfft_plan plan = nullptr;
    dfft_stream stream = nullptr;
    const dfft_status status =
        call == "fft"     ? dfft_plan_fft(c, DFFT_FLOAT32, 1, shape, 1, &axis, options.get(), &plan)
        : call == "dct"   ? dfft_plan_dct(c, DFFT_FLOAT32, 1, shape, 1, &axis, options.get(), &plan)
        : call == "stft"  ? dfft_plan_stft(c, DFFT_FLOAT32, 1, shape, options.get(), &plan)
        : call == "welch" ? dfft_plan_welch(c, DFFT_FLOAT32, 1, shape, options.get(), &plan)
        : call == "move"  ? dfft_plan_redistribute(c, DFFT_FLOAT32, 1, shape, options.get(), &plan)
        : call == "halo"  ? dfft_plan_halo(c, DFFT_FLOAT32, 1, shape, shape, options.get(), &plan)
        : call == "stream" ? dfft_stream_create(c, DFFT_FLOAT32, 1, options.get(), &stream)
                           : dfft_barrier(c, options.get(), nullptr);
    dfft_plan_destroy(plan);
    dfft_stream_destroy(stream);
    return status;
  };
  const std::array<std::string, 3> unusable[] = {{"fft", "periodic", "1"},
                                                 {"fft", "pad_to", "9"},
                                                 {"stft", "spectrum_layout", "transposed"},
                                                 {"dct", "periodic", "1"},
                                                 {"stft", "exchange", "shared"},
                                                 {"welch", "pad_to", "9"},
                                                 {"move", "norm", "ortho"},
                                                 {"move", "length", "8"},
                                                 {"move", "measure", "1"},
                                                 {"halo", "in_place", "0"},
                                                 {"stream", "signal_strides", "2"},
                                                 {"stream", "pad_to", "9"},
                                                 {"stream", "distribution", "slab"},
                                                 {"barrier", "algorithm", "ring"},
                                                 {"barrier", "scale", "2"}};
  for (const auto& [call, key, value] : unusable) {
    CAPTURE(call, key);
    check_refused(run(call, {{key, value}}), "option " + key);
    // A default is obeyed, and so is tuning. Other scopes are for the handle's other calls.
    ok(run(call, {{"spectrum_layout", "natural"}, {"fuse", "1"}, {"timeout", "5"}, {"gpu", "0"}}));
  }
}

TEST_CASE("under a launcher, a context that has not asked to be alone has no collectives") {
  const auto [variable, value] =
      GENERATE(table<const char*, const char*>({{"DFFT_RUN_SIZE", "2"},
                                                {"OMPI_COMM_WORLD_SIZE", "2"},
                                                {"PMI_SIZE", "3"},
                                                {"SLURM_STEP_NUM_TASKS", "2"},
                                                {"PMIX_RANK", "0"}}));
  CAPTURE(variable);
  const EnvironmentVariable launcher(variable, value);
  const ContextHandle context = make_context();
  float data[6] = {1, 2, 3, 4};
  const std::int64_t length = 4;
  dfft_request request = nullptr;
  dfft_context part = nullptr;
  dfft_plan halo = nullptr;
  const auto check_names_remedy = [](dfft_status status) {
    check_failure(status, DFFT_ERROR_STATE, "rendezvous=auto");
  };
  check_names_remedy(
      dfft_allreduce(context.get(), data, data, 1, DFFT_FLOAT32, DFFT_SUM, nullptr, nullptr));
  check_names_remedy(dfft_barrier(context.get(), nullptr, &request));
  check_names_remedy(dfft_send(context.get(), data, 1, DFFT_FLOAT32, 0, nullptr, &request));
  check_names_remedy(dfft_split(context.get(), 0, 0, nullptr, &part));
  check_names_remedy(
      dfft_plan_halo(context.get(), DFFT_FLOAT32, 1, &length, &length, nullptr, &halo));
  check_refused(dfft_refuse(context.get(), "a binding's reason"), "a binding's reason");

  const PlanHandle plan = make_plan(context.get(), DFFT_FLOAT32, {4}, {0}, {{"in_place", "1"}});
  ok(dfft_exec(plan.get(), DFFT_FORWARD, data, data, nullptr, &request));
  ok(dfft_wait(request));
  CHECK(data[0] == 10);
  ok(dfft_barrier(make_context({{"rendezvous", "none"}}).get(), nullptr, nullptr));
}

TEST_CASE("a launcher of one rank leaves a context whole, and torchrun's several do not") {
  const EnvironmentVariable one("OMPI_COMM_WORLD_SIZE", "1");
  ok(dfft_barrier(make_context().get(), nullptr, nullptr));
  const EnvironmentVariable torchrun("TORCHELASTIC_RUN_ID", "none");
  const EnvironmentVariable size("WORLD_SIZE", "2");
  check_failure(dfft_barrier(make_context().get(), nullptr, nullptr), DFFT_ERROR_STATE,
                "torchrun started");
}

TEST_CASE("an instruction set can be forced, unless the CPU lacks it") {
  for (const std::string& isa : instruction_sets()) {
    const PlanHandle plan =
        make_plan(make_context({{"isa", isa}}).get(), DFFT_COMPLEX64, {1 << 16}, {0});
    CHECK_THAT(description_of(plan.get()), mentions("on " + isa));
  }
  const std::string foreign = instruction_sets().back() == "neon" ? "avx2" : "neon";
  dfft_context context = nullptr;
  check_failure(dfft_init(make_options({{"isa", foreign}}).get(), &context), DFFT_ERROR_UNAVAILABLE,
                foreign);
}

TEST_CASE("a message that is cut short stays UTF-8") {
  std::string key;
  for (int i = 0; i < 2000; ++i) key += "\u20ac";
  for (const char* lead : {"", "a", "ab"}) {
    check_refused(dfft_options_set(make_options({}).get(), (lead + key).c_str(), "1"), "no option");
    CHECK(std::string(dfft_last_error()).ends_with("\u20ac"));
  }
}

}  // namespace
}  // namespace dfft::test
