// What the simulator counts of generated kernels: launches, calls, compilations and traffic. Cases
// tagged [profile] need SIMULATOR_PROFILES.
#include <cstdlib>
#include <new>

#include "gpu/pipelines.hpp"
#include "simulator/profile.hpp"

namespace {
thread_local std::int64_t allocations = 0;  // but for the simulator's own
}

[[gnu::noinline]] void* operator new(std::size_t bytes) {
  if (!simulator::is_in_call()) ++allocations;
  void* memory = std::malloc(bytes);
  if (memory == nullptr) throw std::bad_alloc();
  return memory;
}
[[gnu::noinline]] void operator delete(void* memory) noexcept { std::free(memory); }
[[gnu::noinline]] void operator delete(void* memory, std::size_t /*bytes*/) noexcept {
  std::free(memory);
}

namespace dfft::test {
namespace {

std::int64_t launches_so_far() {
  const simulator::Usage usage = simulator::usage_of(0);
  return usage.kernels + usage.transforms;
}

TEST_CASE("the query launches is what the simulator counts") {
  const char* fuse = GENERATE("0", "1");
  const ContextHandle context = gpu_context({{"fuse", fuse}});
  for (const auto& [name, pipeline] : main_pipelines()) {
    INFO(name << " with fuse=" << fuse);
    const PlanHandle plan = pipeline.plan(context.get());
    const DeviceArrays arrays(context.get(), plan, DFFT_FORWARD);
    const std::int64_t before = launches_so_far();
    ok(arrays.execute());
    CHECK(plan_query(plan.get(), "launches") == static_cast<double>(launches_so_far() - before));
  }
  const ContextHandle cpu = make_context();
  CHECK(plan_query(main_pipelines().at("Whisper").plan(cpu.get()).get(), "launches") == 0);
}

TEST_CASE("it is so across ranks too") {
  const Ranks ranks = gpu_ranks({{"fuse", "0"}});
  const Pipeline welch{Call::welch, DFFT_FLOAT32, {1, 9000}};
  const auto differences = ranks.each([&](dfft_context context, int rank) {
    double difference = 0;
    for (const PlanHandle& plan :
         {make_plan(context, DFFT_FLOAT32, {16, 20, 12}, {0, 1, 2}), welch.plan(context)}) {
      const DeviceArrays arrays(context, plan, DFFT_FORWARD);
      const simulator::Usage before = simulator::usage_of(rank);
      ok(arrays.execute());
      const simulator::Usage after = simulator::usage_of(rank);
      const std::int64_t counted =
          after.kernels + after.transforms - before.kernels - before.transforms;
      difference += std::abs(plan_query(plan.get(), "launches") - static_cast<double>(counted));
    }
    return difference;
  });
  CHECK(differences == std::vector<double>(ranks.size(), 0));
}

TEST_CASE("by default cuFFT keeps the plain transforms where it is as fast") {
  const ContextHandle context = gpu_context({{"fuse", "auto"}});
  const auto steps_of = [&](dfft_dtype dtype, const Ints& shape, const Ints& axes) {
    return description_of(make_plan(context.get(), dtype, shape, axes).get());
  };
  CHECK_THAT(
      steps_of(DFFT_COMPLEX64, {1000, 8192}, {1}),
      mentions("forward: not fused, because one call") && mentions("inverse: axis 1, a generated"));
  CHECK_THAT(steps_of(DFFT_COMPLEX64, {1000, 127}, {1}), !mentions("cuFFT"));
  CHECK_THAT(steps_of(DFFT_FLOAT32, {1000, 400}, {1}), !mentions("cuFFT"));
  CHECK_THAT(steps_of(DFFT_FLOAT32, {64, 1024, 512}, {1}), !mentions("cuFFT"));
  CHECK_THAT(steps_of(DFFT_COMPLEX64, {9, 32768}, {1}),
             mentions("a row of 32768 does not fit a block"));
}

TEST_CASE("a call of one kernel allocates nothing, and makes at most eight calls of CUDA") {
  const ContextHandle context = gpu_context({{"fuse", "1"}});
  const Stream stream;
  for (const char* name : {"real rows of 400", "STFT", "bins"}) {
    const DeviceArrays arrays(context.get(), main_pipelines().at(name).plan(context.get()),
                              DFFT_FORWARD);
    for (dfft_options options : {dfft_options{}, stream.options()}) {
      INFO(name << (options != nullptr ? " in a stream" : ""));
      ok(arrays.execute(options));
      const std::int64_t calls_before = simulator::calls();
      const std::int64_t allocations_before = allocations;
      const dfft_status status = arrays.execute(options);
      const std::int64_t allocated = allocations - allocations_before;
      CHECK(simulator::calls() - calls_before == (options != nullptr ? 7 : 8));
      CHECK(allocated == 0);
      ok(status);
    }
    stream.finish();
  }
}

TEST_CASE("one kernel serves any batch, signal length and alignment, and execution compiles none") {
  const ContextHandle context = gpu_context({{"fuse", "1"},
                                             {"kernel_cache", "none"},
                                             {"devices", "cuda:all"},
                                             {"gpu_tile_memory", "9000"}});
  const Settings settings = {{"length", "36"}, {"output", "power"}};
  const std::int64_t before = simulator::compilations();
  for (const Ints& shape : {Ints{1, 1}, {3, 1000}, {40, 37}}) {
    const Pipeline pipeline{Call::stft, DFFT_FLOAT32, shape, settings};
    const DeviceArrays arrays(context.get(), pipeline.plan(context.get()), DFFT_FORWARD,
                              shape[0] % 2);
    CHECK(agree(arrays.result(), expected_of(pipeline)));
  }
  CHECK(simulator::compilations() == before + 1);

  // Tiles of a host array are packed, and so would need a kernel that these strides did not.
  const TransformCase job{.dtype = DFFT_COMPLEX64,
                          .shape = {200, 11},
                          .axes = {1},
                          .settings = {{"signal_strides", "40,3"}, {"spectrum_strides", "40,3"}}};
  const PlanHandle plan =
      make_plan(context.get(), job.dtype, job.shape, job.axes, job.plan_settings());
  dfft_stream stream = nullptr;
  ok(dfft_stream_create(context.get(), DFFT_FLOAT32, 1, make_options(settings).get(), &stream));
  const std::int64_t planned = simulator::compilations();
  CHECK(Trial(job).run(context.get()).relative() <= job.tolerance());
  std::vector<float> samples(100, 1);
  std::vector<float> frames(1000);
  const std::int64_t transforms = simulator::usage_of(0).transforms;
  for (const int last : {0, 1})
    ok(dfft_stream_push(stream, samples.data(), 100, last, frames.data(), nullptr, nullptr));
  CHECK(simulator::usage_of(0).transforms == transforms);
  CHECK(simulator::compilations() == planned);
  dfft_stream_destroy(stream);
}

TEST_CASE("without a working NVRTC plans take cuFFT and say so, unless fuse is 1") {
  const char* failing = GENERATE("nvrtcVersion", "nvrtcCompileProgram");
  const Pipeline pipeline{Call::fft, DFFT_FLOAT32, {3, 54}, {{"output", "magnitude"}}};
  const auto planned = [&](const char* fuse) {
    simulator::fail_call(failing, 1);
    const ContextHandle context = gpu_context({{"fuse", fuse}, {"kernel_cache", "none"}});
    const PlanHandle plan = pipeline.plan(context.get());
    CHECK(agree(DeviceArrays(context.get(), plan, DFFT_FORWARD).result(), expected_of(pipeline)));
    return description_of(plan.get());
  };
  CHECK_THAT(planned("auto"), mentions("not fused, because NVRTC failed"));
  CHECK_THROWS_WITH(planned("1"),
                    mentions("DFFT_ERROR_UNAVAILABLE") && mentions("option fuse is 1, but NVRTC"));
}

TEST_CASE("measure=1 runs both ways, and a plan that it drops leaves no module") {
  const simulator::Usage before = simulator::usage_of(0);
  {
    const ContextHandle context = gpu_context({{"fuse", "auto"}});
    main_pipelines().at("prime").plan(context.get(), {{"measure", "1"}});
  }
  const simulator::Usage after = simulator::usage_of(0);
  CHECK(after.transforms > before.transforms);
  CHECK(after.kernels - before.kernels > after.transforms - before.transforms);
  CHECK(after.modules == 0);
}

// Each has a length of its own, so that no cache holds its kernel.
TEST_CASE("a generated kernel without one of its barriers gives a wrong result") {
  const auto [length, after] =
      GENERATE(table<const char*, const char*>({{"200", "Tile::template put<Layout>(measures"},
                                                {"240", "static DFFT_DEVICE void synchronise"}}));
  const Pipeline pipeline{
      Call::stft, DFFT_FLOAT32, {1, 4000}, {{"length", length}, {"output", "mel"}, {"mels", "10"}}};
  const ContextHandle context = gpu_context({{"fuse", "1"}, {"kernel_cache", "none"}});
  simulator::edit_kernels([place = std::string(after)](std::string source) {
    constexpr std::string_view kBarrier = "__syncthreads()";
    return source.erase(source.find(kBarrier, source.find(place)), kBarrier.size());
  });
  const PlanHandle plan = pipeline.plan(context.get());
  simulator::edit_kernels(nullptr);
  CHECK_FALSE(
      agree(DeviceArrays(context.get(), plan, DFFT_FORWARD).result(), expected_of(pipeline)));
}

// The least is to read the input and write the output. Rows of bins, whose number is odd, start
// anywhere in a sector, so the ten threads of a real row of 400 may touch four sectors for 80
// bytes.
TEST_CASE("kernels move little more than their arrays, in whole sectors", "[profile]") {
  const ContextHandle context = gpu_context({{"fuse", "1"}, {"kernel_cache", "none"}});
  for (const auto& [name, pipeline] : main_pipelines()) {
    const DeviceArrays arrays(context.get(), pipeline.plan(context.get()), pipeline.direction);
    const auto [banks, traffic] = simulator::profile_of([&] { ok(arrays.execute()); }, arrays.in());
    const auto ratio = [](std::int64_t a, std::int64_t b) {
      return static_cast<double>(a) / static_cast<double>(b);
    };
    const double over_least = ratio(traffic.bytes, arrays.bytes());
    const double sector_use = ratio(traffic.requested_bytes, traffic.sector_bytes);
    const double conflicts = ratio(banks.conflicts, std::max<std::int64_t>(banks.requests, 1));
    std::printf("| %s | %.2f | %.2f | %.2f |\n", name.c_str(), over_least, sector_use, conflicts);
    INFO(name);
    CHECK(over_least >= 1);
    CHECK(over_least <= 1.2);
    CHECK(sector_use >= 0.75);
    CHECK(conflicts <= 0.5);
  }
}

}  // namespace
}  // namespace dfft::test
