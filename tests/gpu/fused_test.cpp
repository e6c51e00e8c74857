// Generated kernels and CUDA graphs, on GPUs that are real or simulated.
#include "gpu/pipelines.hpp"

namespace dfft::test {
namespace {

template <class Real>
void check_fused(dfft_context context, const Pipeline& pipeline) {
  const PlanHandle plan = pipeline.plan(context);
  const std::string description = description_of(plan.get());
  INFO(description);
  CHECK_THAT(description, mentions("a generated kernel") && !mentions("not fused"));
  CHECK(plan_query(plan.get(), "launches") == pipeline.launches);
  const std::vector<Real> expected = expected_of<Real>(pipeline);
  for (const int shift : {0, 1})
    CHECK(agree(DeviceArrays<Real>(context, plan, pipeline.direction, shift).result(), expected));
}

void check_fused(dfft_context context, const Pipeline& pipeline) {
  is_single(pipeline.dtype) ? check_fused<float>(context, pipeline)
                            : check_fused<double>(context, pipeline);
}

void check_both_directions(dfft_context context, TransformCase job) {
  for (const dfft_direction direction : {DFFT_FORWARD, DFFT_INVERSE}) {
    job.direction = direction;
    CHECK(Trial(job).run(context).relative() <= job.tolerance());
  }
}

TEST_CASE("the main pipelines are fused, and give the CPU's results at any alignment", "[fused]") {
  const ContextHandle context = gpu_context({{"fuse", "1"}});
  for (const auto& [name, pipeline] : main_pipelines()) check_fused(context.get(), pipeline);
}

TEST_CASE("so are the other loads, steps and stores", "[fused]") {
  const ContextHandle context = gpu_context({{"fuse", "1"}});
  const Settings short_hop = {
      {"length", "48"}, {"window_length", "41"}, {"hop", "2"}, {"order", "time_frequency"}};
  const std::vector<Pipeline> pipelines = {
      {Call::fft,
       DFFT_COMPLEX128,
       {3, 210},
       {{"window", "hann"}, {"detrend", "mean"}, {"length", "300"}, {"output", "power"}}},
      {Call::stft, DFFT_FLOAT64, {3, 500}, short_hop, DFFT_INVERSE},
      {Call::stft,
       DFFT_COMPLEX64,
       {3, 30},
       {{"length", "100"}, {"padding", "reflect"}, {"output", "frames"}}},
      {Call::stft,
       DFFT_FLOAT32,
       {4, 900},
       {{"length", "64"},
        {"output", "db"},
        {"dynamic_range", "9"},
        {"signal_lengths", "900,0,77,400"}},
       DFFT_FORWARD,
       2},
      {Call::welch, DFFT_COMPLEX128, {3, 3000}, {{"window_length", "77"}}, DFFT_FORWARD, 2},
      {Call::bins, DFFT_COMPLEX64, {1, 40000}, {{"window", "hann"}}, DFFT_FORWARD, 2, 5},
      {Call::convolve, DFFT_COMPLEX64, {2, 150, 9}, {{"mode", "circular"}}, DFFT_FORWARD, 1, 20},
      {Call::convolve, DFFT_FLOAT32, {2, 151, 9}, {{"mode", "circular"}}, DFFT_FORWARD, 1, 20}};
  for (const Pipeline& pipeline : pipelines) check_fused(context.get(), pipeline);
}

TEST_CASE("cosine and sine transforms of each type", "[fused]") {
  const ContextHandle context = gpu_context({{"fuse", "1"}});
  for (const Call call : {Call::dct, Call::dst}) {
    const bool sine = call == Call::dst;
    for (const auto& [type, length] :
         {std::pair("1", 33), {"2", sine ? 45 : 38}, {"4", 40}, {"4", 21}}) {
      Pipeline pipeline{call,
                        DFFT_FLOAT32,
                        sine ? Ints{3, length, 5} : Ints{5, length},
                        {{"type", type}, {"norm", "ortho"}}};
      check_fused(context.get(), pipeline);
      pipeline.direction = DFFT_INVERSE;
      check_fused(context.get(), pipeline);
    }
  }
}

TEST_CASE("plain transforms keep their accuracy, padded, in place and along several axes",
          "[fused]") {
  const ContextHandle context = gpu_context({{"fuse", "1"}});
  const std::vector<TransformCase> jobs = {
      {DFFT_COMPLEX64, {2, 4099}, {1}},
      {DFFT_COMPLEX128, {2, 1009}, {1}},
      {DFFT_FLOAT64, {5, 46}, {1}},
      {DFFT_FLOAT32, {25, 377}, {1}, DFFT_FORWARD, {400}},
      {DFFT_FLOAT32, {25, 1501}, {1}, DFFT_FORWARD, {400}},
      {DFFT_FLOAT32, {25, 400}, {1}, DFFT_FORWARD, {}, "backward", true},
      {DFFT_FLOAT32, {2, 9, 12, 15}, {1, 2, 3}, DFFT_FORWARD, {12, 12, 15}},
      {DFFT_FLOAT32, {2, 12, 12, 15}, {1, 2, 3}, DFFT_FORWARD, {}, "backward", true}};
  for (TransformCase job : jobs) {
    job.input_memory = job.output_memory = DFFT_MEMORY_DEVICE;
    INFO(job.describe());
    const PlanHandle plan =
        make_plan(context.get(), job.dtype, job.shape, job.axes, job.plan_settings());
    CHECK_THAT(description_of(plan.get()), !mentions("not fused"));
    // The last two of three axes are a plane.
    CHECK(plan_query(plan.get(), "launches") == (job.axes.size() == 1 ? 1 : 2));
    check_both_directions(context.get(), job);
  }
}

TEST_CASE("two short axes take one kernel by default", "[fused]") {
  const ContextHandle context = gpu_context({{"fuse", "auto"}});
  const std::vector<TransformCase> jobs = {
      {DFFT_COMPLEX64, {3, 64, 64}, {1, 2}},
      {DFFT_COMPLEX64, {37, 8, 8}, {1, 2}, DFFT_FORWARD, {}, "ortho", true},
      {DFFT_FLOAT32, {2, 128, 128}, {1, 2}},
      {DFFT_FLOAT64, {20, 3, 28}, {0, 2}}};
  for (TransformCase job : jobs) {
    job.input_memory = job.output_memory = DFFT_MEMORY_DEVICE;
    INFO(job.describe());
    const PlanHandle plan =
        make_plan(context.get(), job.dtype, job.shape, job.axes, job.plan_settings());
    CHECK_THAT(description_of(plan.get()), mentions(" plane") && !mentions("not fused"));
    CHECK(plan_query(plan.get(), "launches") == 1);
    check_both_directions(context.get(), job);
  }
}

TEST_CASE("a local plan runs from a CUDA graph, on new input each time", "[fused]") {
  const ContextHandle context = gpu_context({{"fuse", GENERATE("0", "1")}});
  const Stream stream;
  for (const char* name : {"real inverse", "Whisper", "Welch"}) {
    INFO(name);
    const Pipeline pipeline = main_pipelines().at(name);
    const DeviceArrays arrays(context.get(), pipeline.plan(context.get()), pipeline.direction, 1);
    cudaGraph_t graph = nullptr;
    cudaGraphExec_t executable = nullptr;
    cuda_ok(cudaStreamBeginCapture(stream.get(), cudaStreamCaptureModeGlobal));
    ok(arrays.execute(stream.options()));
    cuda_ok(cudaStreamEndCapture(stream.get(), &graph));
    cuda_ok(cudaGraphInstantiate(&executable, graph, 0));
    for (const unsigned seed : {5, 6}) {
      // A request that no GPU can meet makes the context free all its idle scratch.
      dfft_buffer buffer = nullptr;
      CHECK(dfft_buffer_create(context.get(), DFFT_MEMORY_DEVICE, std::int64_t{1} << 50, nullptr,
                               &buffer) == DFFT_ERROR_MEMORY);
      arrays.fill(seed);
      cuda_ok(cudaGraphLaunch(executable, stream.get()));
      stream.finish();
      CHECK(agree(arrays.output(), expected_of(pipeline, seed)));
    }
    cuda_ok(cudaGraphExecDestroy(executable));
    cuda_ok(cudaGraphDestroy(graph));
  }
}

TEST_CASE("measure=1 keeps a plan that is right, and obeys fuse", "[fused]") {
  const ContextHandle context = gpu_context({{"fuse", "auto"}});
  for (const char* name : {"real rows of 400", "Whisper"}) {
    const Pipeline pipeline = main_pipelines().at(name);
    const PlanHandle plan = pipeline.plan(context.get(), {{"measure", "1"}});
    CHECK(agree(DeviceArrays(context.get(), plan, DFFT_FORWARD).result(), expected_of(pipeline)));
    CHECK_THAT(
        description_of(pipeline.plan(context.get(), {{"measure", "1"}, {"fuse", "1"}}).get()),
        !mentions("not fused"));
  }
}

}  // namespace
}  // namespace dfft::test
