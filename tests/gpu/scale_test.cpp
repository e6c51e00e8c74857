// What the simulator counts of work on several GPUs: who does how much of a host array, and the
// launches, rounds and traffic of a distributed transform. [profile] needs SIMULATOR_PROFILES.
#include <numeric>

#include "gpu/pipelines.hpp"
#include "simulator/profile.hpp"

namespace dfft::test {
namespace {

std::vector<simulator::Usage> usages() {
  std::vector<simulator::Usage> all(gpu_count());
  for (int gpu = 0; gpu < gpu_count(); ++gpu) all[gpu] = simulator::usage_of(gpu);
  return all;
}

// ---- Host arrays ----

std::vector<float> run_on_host(const PlanHandle& plan, dfft_direction direction,
                               dfft_options options = nullptr) {
  const bool forward = direction == DFFT_FORWARD;
  const std::vector<float> in =
      noise_of<float>(side_of(plan.get(), forward ? DFFT_SIGNAL : DFFT_SPECTRUM).bytes, 1);
  std::vector<float> out(side_of(plan.get(), forward ? DFFT_SPECTRUM : DFFT_SIGNAL).bytes / 4);
  ok(dfft_exec(plan.get(), direction, in.data(), out.data(), options, nullptr));
  return out;
}

std::string lengths_of(int signals, int most) {
  Ints lengths(signals);
  for (int i = 0; i < signals; ++i) lengths[i] = most - 37 * i % 900;
  return list_text(lengths);
}

std::map<std::string, Pipeline> streamed_pipelines() {
  constexpr dfft_dtype kReal = DFFT_FLOAT32;
  const Settings frames = {{"length", "512"}, {"hop", "128"}};
  const auto with = [](Settings settings, Settings more) {
    settings.merge(more);
    return settings;
  };
  return {
      {"rows", {Call::fft, DFFT_COMPLEX64, {1501, 127}}},
      {"log-magnitude", {Call::fft, kReal, {67, 8192}, {{"output", "log"}}}},
      {"DCT", {Call::dct, kReal, {101, 4096}}},
      {"bins", {Call::bins, kReal, {90, 8192}, {}, DFFT_FORWARD, 1, 4}},
      {"clips", {Call::stft, kReal, {51, 8000}, {{"preset", "whisper"}}}},
      {"ragged clips",
       {Call::stft, kReal, {60, 2000}, with(frames, {{"signal_lengths", lengths_of(60, 2000)}})}},
      {"one STFT", {Call::stft, kReal, {1, 150001}, frames}},
      {"its inverse", {Call::stft, kReal, {1, 150001}, frames, DFFT_INVERSE}},
      {"some of its frames",
       {Call::stft,
        kReal,
        {1, 190001},
        with(frames, {{"spectrum_lower", "0,0,300"}, {"spectrum_extent", "1,257,1100"}})}},
      {"interleaved channels",
       {Call::stft, kReal, {2, 70000}, with(frames, {{"signal_strides", "1,2"}})}},
      {"long features", {Call::stft, kReal, {2, 300000}, {{"preset", "whisper"}}}},
      {"one filter", {Call::convolve, kReal, {1, 400000}, {}, DFFT_FORWARD, 1, 257}},
      {"Welch", {Call::welch, kReal, {2, 400000}, {{"window_length", "256"}}}},
      {"coherence",
       {Call::welch, kReal, {2, 200000}, {{"window_length", "256"}, {"pair", "coherence"}}}}};
}

TEST_CASE("all GPUs share a host array to within a tile, and keep to gpu_tile_memory") {
  constexpr std::int64_t kLimit = 400'000;
  const int gpus = GENERATE(4, 8);
  const ContextHandle context = gpu_context({{"devices", "cuda:all"},
                                             {"devices_per_host", std::to_string(gpus)},
                                             {"gpu_tile_memory", std::to_string(kLimit)}});
  for (const auto& [name, pipeline] : streamed_pipelines()) {
    INFO(name << " on " << gpus);
    const PlanHandle plan = pipeline.plan(context.get());
    const std::int64_t compiled = simulator::compilations();
    CHECK(agree(run_on_host(plan, pipeline.direction), expected_of(pipeline)));
    CHECK(simulator::compilations() == compiled);

    // By now the tiles have their tables. A request that no GPU can meet frees the idle scratch.
    for (int gpu = 0; gpu < gpus; ++gpu) {
      dfft_buffer buffer = nullptr;
      CHECK(dfft_buffer_create(context.get(), DFFT_MEMORY_DEVICE, std::int64_t{1} << 50,
                               make_options({{"gpu", std::to_string(gpu)}}).get(),
                               &buffer) == DFFT_ERROR_MEMORY);
    }
    const std::vector<simulator::Usage> before = usages();
    run_on_host(plan, pipeline.direction);
    const std::vector<simulator::Usage> after = usages();
    Ints uploaded(gpus);
    for (int gpu = 0; gpu < gpus; ++gpu) {
      uploaded[gpu] = after[gpu].uploaded_bytes - before[gpu].uploaded_bytes;
      CHECK(after[gpu].peak_bytes - before[gpu].bytes <= kLimit);
      CHECK(uploaded[gpu] > 0);
    }
    const std::int64_t total = std::reduce(uploaded.begin(), uploaded.end());
    CHECK(std::ranges::max(uploaded) <= total / gpus + kLimit / 3);
    CHECK(std::ranges::max(uploaded) < total / 2);
  }
}

TEST_CASE("each tile gets its part of an execution's kernels or lengths") {
  const ContextHandle cpu = make_context();
  const ContextHandle gpus = gpu_context({{"devices", "cuda:all"}, {"gpu_tile_memory", "300000"}});
  const std::vector<float> kernels = noise_of<float>(4 * 40 * 33, 3);
  const auto convolved = [&](dfft_context context, const Ints& shape) {
    constexpr std::int32_t kAxis = 2;
    constexpr std::int64_t kTaps = 33;
    dfft_plan made = nullptr;
    ok(dfft_plan_convolve(context, DFFT_FLOAT32, 3, shape.data(), 1, &kAxis, &kTaps, nullptr,
                          make_options({{"channel_axes", "1"}}).get(), &made));
    const OptionsHandle options = make_options({});
    ok(dfft_options_set_pointer(options.get(), "response", const_cast<float*>(kernels.data())));
    return run_on_host({made, dfft_plan_destroy}, DFFT_FORWARD, options.get());
  };
  for (const Ints& shape : {Ints{3, 40, 1000}, {2, 3, 50000}})
    CHECK(agree(convolved(gpus.get(), shape), convolved(cpu.get(), shape)));

  const Pipeline clips = streamed_pipelines().at("ragged clips");
  const OptionsHandle lengths = make_options({{"signal_lengths", lengths_of(60, 1500)}});
  for (const dfft_direction direction : {DFFT_FORWARD, DFFT_INVERSE}) {
    CHECK(agree(run_on_host(clips.plan(gpus.get()), direction, lengths.get()),
                run_on_host(clips.plan(cpu.get()), direction, lengths.get())));
  }
}

// ---- Distributed transforms ----

Settings over_nccl(Settings settings) {
  settings.merge(Settings{{"devices", "cuda"}, {"transport", "nccl"}, {"timeout", "120"}});
  return settings;
}

// One transposed transform of three axes, on a rank for each GPU.
class DistributedRun {
 public:
  DistributedRun(int size, SharedCase shared, Settings settings = {})
      : ranks_(size, over_nccl(std::move(settings))), shared_(std::move(shared)) {
    TransformCase& job = shared_.job;
    job.settings.emplace("spectrum_layout", "transposed");
    job.input_memory = job.output_memory = DFFT_MEMORY_DEVICE;
    shared_.own.resize(size);
    arrays_ = ranks_.each([&](dfft_context context, int rank) {
      Settings own = job.plan_settings();
      own.merge(Settings(shared_.own[rank]));
      return std::make_shared<DeviceArrays<>>(
          context, make_plan(context, job.dtype, job.shape, job.axes, own), job.direction);
    });
  }

  void execute() const {
    for (const dfft_status status :
         ranks_.each([&](dfft_context /*context*/, int rank) { return arrays_[rank]->execute(); }))
      ok(status);
  }

  // Of the busiest rank: its kernels and calls of cuFFT, and its sends and receives.
  std::pair<std::int64_t, std::int64_t> launches_and_messages() const {
    const std::vector<simulator::Usage> before = usages();
    execute();
    std::pair<std::int64_t, std::int64_t> most;
    for (int gpu = 0; const simulator::Usage& after : usages()) {
      const simulator::Usage& earlier = before[gpu++];
      most.first = std::max(
          most.first, after.kernels + after.transforms - earlier.kernels - earlier.transforms);
      most.second = std::max(most.second, after.nccl_messages - earlier.nccl_messages);
    }
    return most;
  }

  bool is_right() const { return ranks_.error_of(shared_) <= shared_.job.tolerance(); }

 private:
  Ranks ranks_;
  SharedCase shared_;
  std::vector<std::shared_ptr<DeviceArrays<>>> arrays_;
};

SharedCase cube(const char* distribution, dfft_direction direction,
                dfft_dtype dtype = DFFT_COMPLEX64) {
  return {{dtype,
           {32, 32, 32},
           {0, 1, 2},
           direction,
           {},
           "backward",
           false,
           {{"distribution", distribution}}},
          {}};
}

// Slabs of 13, 0 and 19 planes.
SharedCase uneven_slabs(dfft_direction direction) {
  SharedCase shared = cube("slab", direction);
  for (const auto& [lower, extent] : {std::pair("0", "13"), {"13", "0"}, {"13", "19"}}) {
    shared.own.push_back({{"signal_lower", lower + std::string(",0,0")},
                          {"signal_extent", extent + std::string(",32,32")}});
  }
  return shared;
}

TEST_CASE("slabs and pencils take one round of three launches") {
  const dfft_direction direction = GENERATE(DFFT_FORWARD, DFFT_INVERSE);
  const dfft_dtype dtype = GENERATE(DFFT_COMPLEX64, DFFT_FLOAT32);
  const auto [size, distribution, peers] = GENERATE(table<int, const char*, int>(
      {{2, "slab", 1}, {3, "slab", 2}, {8, "slab", 7}, {4, "pencil", 2}, {6, "pencil", 3}}));
  INFO(distribution << " on " << size << ", type " << dtype << ", direction " << direction);
  const DistributedRun run(size, cube(distribution, direction, dtype));
  const auto [launches, messages] = run.launches_and_messages();
  CHECK(launches <= 3);
  CHECK(messages == 2 * peers);
  CHECK(run.is_right());
}

TEST_CASE("so do uneven and empty slabs, and each further round takes no more") {
  SharedCase shared = uneven_slabs(GENERATE(DFFT_FORWARD, DFFT_INVERSE));
  const int rounds = GENERATE(1, 4);
  if (rounds > 1) shared.job.settings["tile_bytes"] = std::to_string(19 * 32 * 32 * 8 / rounds);
  const DistributedRun run(3, shared);
  const auto [launches, messages] = run.launches_and_messages();
  CHECK(launches <= 3 * rounds);
  CHECK((messages > 4) == (rounds > 1));
  CHECK(run.is_right());
}

TEST_CASE("a GPU that is short of memory takes several rounds") {
  constexpr std::int64_t kShare = 32 * 32 * 32 * 8 / 2;
  simulator::set_memory(11 * kShare / 2);
  const DistributedRun run(2, cube("slab", GENERATE(DFFT_FORWARD, DFFT_INVERSE)));
  CHECK(run.launches_and_messages().second >= 2 * 8);
  simulator::set_memory(std::int64_t{1} << 30);
  CHECK(run.is_right());  // with that plan, from the cache
}

TEST_CASE("measure=1 keeps a distributed plan that is right, with no tile of the CPU's") {
  SharedCase shared = cube("pencil", DFFT_FORWARD);
  shared.job.settings["measure"] = "1";
  const DistributedRun run(4, shared, {{"fuse", "0"}});
  CHECK(run.launches_and_messages().second <= 2 * 3 * 8);
  CHECK(run.is_right());
}

TEST_CASE("their kernels read and write a share three times", "[profile]") {
  const dfft_direction direction = GENERATE(DFFT_FORWARD, DFFT_INVERSE);
  for (const auto& [size, shared] : {std::pair(2, cube("slab", direction)),
                                     {3, uneven_slabs(direction)},
                                     {8, cube("slab", direction)},
                                     {4, cube("pencil", direction)}}) {
    const DistributedRun run(size, shared, {{"fuse", "1"}, {"kernel_cache", "none"}});
    const simulator::Traffic traffic = simulator::profile_of([&] { run.execute(); }).traffic;
    const double passes = static_cast<double>(traffic.bytes) / (2 * 32 * 32 * 32 * 8);
    const double sector_use =
        static_cast<double>(traffic.requested_bytes) / static_cast<double>(traffic.sector_bytes);
    std::printf("| %s on %d, %s | %.3f | %.2f |\n", shared.job.settings.at("distribution").c_str(),
                size, direction == DFFT_FORWARD ? "forward" : "inverse", passes, sector_use);
    CHECK(passes >= 2);
    CHECK(passes <= 3.1);
    CHECK(sector_use >= 0.75);
  }
}

}  // namespace
}  // namespace dfft::test
