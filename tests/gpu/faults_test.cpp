// What only the simulator can show: that it catches mistakes, what dfft asks of a GPU, and how dfft
// bears failures. There are four GPUs.
#include <cufft.h>
#include <nccl.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>
#include <thread>

#include "gpu/support.hpp"
#include "simulator/device_code.hpp"

namespace dfft::test {
namespace {

// What a child that does `work` prints, and then the name of the signal that ends it.
std::string fate_of(const std::function<void()>& work) {
  std::array<int, 2> ends{};
  REQUIRE(pipe(ends.data()) == 0);
  const pid_t child = fork();
  if (child == 0) {
    const rlimit no_core{};
    setrlimit(RLIMIT_CORE, &no_core);
    dup2(ends[1], STDERR_FILENO);
    for (const int number : {SIGSEGV, SIGABRT}) std::signal(number, SIG_DFL);
    work();
    _exit(0);
  }
  close(ends[1]);
  std::string text;
  for (char letter = 0; read(ends[0], &letter, 1) == 1;) text += letter;
  close(ends[0]);
  int status = 0;
  waitpid(child, &status, 0);
  return text + (WIFSIGNALED(status) ? sigabbrev_np(WTERMSIG(status)) : "lives");
}

constexpr int kThreads = 64;

struct Reversal {
  int* data;
  bool with_barrier;
};

__global__ void reverse(Reversal arguments) {
  __shared__ int staged[kThreads];
  staged[threadIdx.x] = arguments.data[threadIdx.x];
  if (arguments.with_barrier) __syncthreads();
  arguments.data[threadIdx.x] = staged[kThreads - 1 - threadIdx.x];
}

void launch_reverse(Reversal arguments, cudaStream_t stream) {
  cudaLaunchConfig_t config{};
  config.gridDim = 1;
  config.blockDim = kThreads;
  config.stream = stream;
  cuda_ok(cudaLaunchKernelEx(&config, reverse, arguments));
}

int* allocate_ints(int gpu) {
  void* memory = nullptr;
  cuda_ok(cudaSetDevice(gpu));
  cuda_ok(cudaMalloc(&memory, kThreads * sizeof(int)));
  return static_cast<int*>(memory);
}

enum class Slip { none, barrier, event, synchronisation };

// Uploads in one stream, and reverses and downloads in another. How many of 20 tries go wrong.
int failures_with(Slip slip) {
  const Stream first;
  const Stream second;
  int* const data = allocate_ints(0);
  cudaEvent_t uploaded = nullptr;
  cuda_ok(cudaEventCreateWithFlags(&uploaded, cudaEventDisableTiming));
  int failures = 0;
  for (int attempt = 0; attempt < 20; ++attempt) {
    std::array<int, kThreads> in{};
    std::array<int, kThreads> out{};
    std::iota(in.begin(), in.end(), attempt * kThreads + 1);
    cuda_ok(cudaMemcpyAsync(data, in.data(), sizeof in, cudaMemcpyDefault, first.get()));
    cuda_ok(cudaEventRecord(uploaded, first.get()));
    if (slip != Slip::event) cuda_ok(cudaStreamWaitEvent(second.get(), uploaded));
    launch_reverse({data, slip != Slip::barrier}, second.get());
    cuda_ok(cudaMemcpyAsync(out.data(), data, sizeof out, cudaMemcpyDefault, second.get()));
    if (slip != Slip::synchronisation) second.finish();
    failures += std::equal(in.rbegin(), in.rend(), out.begin()) ? 0 : 1;
    cuda_ok(cudaDeviceSynchronize());
  }
  cuda_ok(cudaEventDestroy(uploaded));
  cuda_ok(cudaFree(data));
  return failures;
}

TEST_CASE("the simulator exposes a missing barrier, event or synchronisation") {
  CHECK(failures_with(Slip::none) == 0);
  CHECK(failures_with(Slip::barrier) == 20);
  CHECK(failures_with(Slip::synchronisation) == 20);
  CHECK(failures_with(Slip::event) >= 5);
}

TEST_CASE("the simulator catches the host in a GPU's memory, and a wrong GPU") {
  const auto reverse_on = [](int gpu, int* data) {
    launch_reverse({data, true}, Stream(gpu).get());
    cudaDeviceSynchronize();
  };
  CHECK(fate_of([&] { reverse_on(1, allocate_ints(1)); }) == "lives");
  CHECK(fate_of([&] { reverse_on(1, allocate_ints(0)); }) == "SEGV");
  CHECK(fate_of([&] { reverse_on(0, std::vector<int>(kThreads).data()); }) == "SEGV");
  CHECK(fate_of([] { *static_cast<volatile int*>(allocate_ints(0)) = 1; }) == "SEGV");
  CHECK_THAT(fate_of([] {
               const Stream stream(1);
               launch_reverse({allocate_ints(0), true}, stream.get());
             }),
             mentions("a stream of another GPU"));
  CHECK_THAT(fate_of([] {
               int* const data = allocate_ints(0);
               launch_reverse({data, true}, nullptr);
               cudaFree(data);
               cudaDeviceSynchronize();
             }),
             mentions("freed before"));
}

// Two ranks swap data, in one group each, or with the sends in groups of their own.
void swap_over_nccl(bool grouped) {
  ncclUniqueId id{};
  ncclGetUniqueId(&id);
  const auto act = [&](int rank) {
    int* const data = allocate_ints(rank);
    ncclConfig_t config = NCCL_CONFIG_INITIALIZER;
    config.blocking = 0;
    ncclComm_t comm = nullptr;
    const auto settle = [&](ncclResult_t state) {
      while (state == ncclInProgress) ncclCommGetAsyncError(comm, &state);
    };
    settle(ncclCommInitRankConfig(&comm, 2, id, rank, &config));
    if (grouped) ncclGroupStart();
    settle(ncclSend(data, 1, ncclInt32, 1 - rank, comm, nullptr));
    settle(ncclRecv(data + 1, 1, ncclInt32, 1 - rank, comm, nullptr));
    if (grouped) settle(ncclGroupEnd());
    cudaDeviceSynchronize();
  };
  const std::jthread other(act, 1);
  act(0);
}

TEST_CASE("the simulator reports what would deadlock in NCCL") {
  CHECK(fate_of([] { swap_over_nccl(true); }) == "lives");
  CHECK_THAT(fate_of([] { swap_over_nccl(false); }), mentions("would deadlock"));
}

TEST_CASE("no driver and no GPU are told apart") {
  dfft_context context = nullptr;
  for (const auto& [code, cause] : {std::pair(cudaErrorInsufficientDriver, "no NVIDIA driver"),
                                    {cudaErrorNoDevice, "sees no GPU"},
                                    {cudaErrorSystemNotReady, "fabricmanager"}}) {
    simulator::fail_call("cudaGetDeviceCount", code);
    check_failure(dfft_init(make_options({{"devices", "cuda"}}).get(), &context),
                  DFFT_ERROR_UNAVAILABLE, cause);
  }
}

TEST_CASE("a GPU for which there are no kernels is refused at once") {
  dfft_context context = nullptr;
  simulator::fail_call("cudaFuncGetAttributes", cudaErrorNoKernelImageForDevice);
  check_failure(dfft_init(make_options({{"devices", "cuda"}}).get(), &context),
                DFFT_ERROR_UNAVAILABLE, "no kernels");
}

// The request's own thread waits for the event, and destroys it.
void copy_by_request(dfft_context context, const GpuArray& data, dfft_options options) {
  dfft_request request = nullptr;
  ok(dfft_copy(context, data.get(), data.get() + 1, sizeof(Number), options, &request));
  ok(dfft_wait(request));
}

TEST_CASE("the caller's GPU stays current, and no other gets a context", "[alone]") {
  TransformCase job{DFFT_FLOAT32, {50, 30}, {1}};
  job.output_memory = DFFT_MEMORY_DEVICE;
  CHECK(Trial(job).run(gpu_context({{"devices", "cuda:2"}}).get()).relative() <= job.tolerance());
  {
    const ContextHandle context = gpu_context({{"devices", "cuda:2"}});
    copy_by_request(context.get(), GpuArray(context.get(), 2),
                    make_options({{"completion", "stream"}}).get());
  }
  for (const int gpu : {0, 1, 2, 3}) CHECK(simulator::usage_of(gpu).started == (gpu == 2));
  cuda_ok(cudaSetDevice(1));
  Trial(job).run(gpu_context({{"devices", "cuda:2"}}).get());
  int current = 0;
  cuda_ok(cudaGetDevice(&current));
  CHECK(current == 1);
  CHECK(simulator::usage_of(2).bytes == 0);
  CHECK(simulator::usage_of(2).fft_plans == 0);
}

TEST_CASE(
    "a batch larger than the GPUs is shared among them, in three streams each, within the limit") {
  constexpr std::int64_t kLimit = 300'000;
  const ContextHandle context = gpu_context(
      {{"devices", "cuda:all"}, {"gpu_tile_memory", std::to_string(kLimit)}, {"fuse", "0"}});
  const TransformCase job{DFFT_COMPLEX64, {2400, 64}, {1}};
  std::array<simulator::Usage, 4> before{};
  for (const int gpu : {0, 1, 2, 3}) before[gpu] = simulator::usage_of(gpu);
  simulator::set_memory(kLimit);
  CHECK(Trial(job).run(context.get()).relative() <= job.tolerance());
  simulator::set_memory(std::int64_t{1} << 30);
  for (const int gpu : {0, 1, 2, 3}) {
    const simulator::Usage used = simulator::usage_of(gpu);
    CHECK(used.transforms - before[gpu].transforms >= 6);
    CHECK(used.kernels == before[gpu].kernels);
    CHECK(used.busy_streams >= 3);
  }
}

TEST_CASE("plans share cuFFT's, and one stream's transforms share a work area") {
  const ContextHandle context = gpu_context({{"fuse", "0"}});
  const std::array plans = {
      make_plan(context.get(), DFFT_COMPLEX64, {4096}, {0}),
      make_plan(context.get(), DFFT_COMPLEX64, {4096}, {0}, {{"norm", "ortho"}}),
      make_plan(context.get(), DFFT_COMPLEX64, {2, 2048}, {1})};
  const GpuArray in(context.get(), 4096);
  const GpuArray out(context.get(), 4096);
  const Stream stream;
  const simulator::Usage before = simulator::usage_of(0);
  CHECK(before.fft_plans == 2);
  simulator::pause(true);
  for (const PlanHandle& plan : plans)
    ok(dfft_exec(plan.get(), DFFT_FORWARD, in.get(), out.get(), stream.options(), nullptr));
  simulator::pause(false);
  CHECK(simulator::usage_of(0).bytes - before.bytes == in.bytes());
}

TEST_CASE(
    "what a graph cannot hold is refused, and work in other streams leaves the capture alone") {
  const ContextHandle context = gpu_context();
  const PlanHandle plan = make_plan(context.get(), DFFT_COMPLEX64, {64}, {0}, {{"in_place", "1"}});
  const GpuArray data(context.get(), 64);
  const Stream captured;
  const Stream other;
  const auto transform_in = [&](const Stream& stream) {
    return dfft_exec(plan.get(), DFFT_FORWARD, data.get(), data.get(), stream.options(), nullptr);
  };
  cuda_ok(cudaStreamBeginCapture(captured.get(), cudaStreamCaptureModeGlobal));
  dfft_request request = nullptr;
  check_failure(
      dfft_exec(plan.get(), DFFT_FORWARD, data.get(), data.get(), captured.options(), &request),
      DFFT_ERROR_UNSUPPORTED, "pass NULL as request");
  check_failure(dfft_allreduce(context.get(), data.get(), data.get(), 1, DFFT_COMPLEX64, DFFT_SUM,
                               captured.options(), nullptr),
                DFFT_ERROR_UNSUPPORTED, "only dfft_exec of a local plan");
  ok(dfft_options_set(captured.options(), "completion", "host"));
  check_failure(transform_in(captured), DFFT_ERROR_UNSUPPORTED, "use completion=stream");
  ok(dfft_exec(plan.get(), DFFT_FORWARD, data.get(), data.get(), Stream(0, {}).options(), nullptr));
  ok(transform_in(other));
  copy_by_request(context.get(), data, other.options());
  CHECK_THAT(fate_of([&] { other.finish(); }), mentions("spoils a capture"));
  cudaGraph_t graph = nullptr;
  cuda_ok(cudaStreamEndCapture(captured.get(), &graph));
  cuda_ok(cudaGraphDestroy(graph));
}

TEST_CASE("if cuFFT cannot plan, it gets the idle scratch memory and another try") {
  const ContextHandle context = gpu_context({{"fuse", "0"}});
  const auto plan_with = [&](cufftResult code) {
    simulator::fail_call("cufftMakePlanMany64", code);
    make_plan(context.get(), DFFT_COMPLEX64, {48}, {0});
  };
  CHECK_THROWS_WITH(plan_with(CUFFT_INTERNAL_ERROR), mentions("cuFFT failed with error 5"));
#if CUFFT_VER_MAJOR >= 12
  CHECK_THROWS_WITH(plan_with(CUFFT_MISSING_DEPENDENCY), mentions("nvJitLink"));
#endif
  Trial({DFFT_COMPLEX64, {64}, {0}}).run(context.get());
  CHECK(simulator::usage_of(0).bytes > 0);
  CHECK_NOTHROW(plan_with(CUFFT_INTERNAL_ERROR));
  CHECK(simulator::usage_of(0).bytes == 0);
}

// Each call in turn fails, until a run needs no more calls than were spared.
TEST_CASE("a failure anywhere is a status, and leaves the context usable and no memory behind") {
  const auto [name, code, status] = GENERATE(table<const char*, int, dfft_status>(
      {{"cudaMalloc", cudaErrorMemoryAllocation, DFFT_ERROR_MEMORY},
       {"cudaHostAlloc", cudaErrorMemoryAllocation, DFFT_ERROR_MEMORY},
       {"cufftMakePlanMany64", CUFFT_ALLOC_FAILED, DFFT_ERROR_MEMORY},
       {"cufftExec", CUFFT_EXEC_FAILED, DFFT_ERROR_DEVICE},
       {"cudaLaunchKernelEx", cudaErrorLaunchOutOfResources, DFFT_ERROR_DEVICE},
       {"cudaMemcpyAsync", cudaErrorInvalidValue, DFFT_ERROR_DEVICE},
       {"cuModuleLoadData", cudaErrorMemoryAllocation, DFFT_ERROR_MEMORY},
       {"cuFuncSetAttribute", cudaErrorInvalidValue, DFFT_ERROR_DEVICE},
       {"cuLaunchKernel", cudaErrorLaunchOutOfResources, DFFT_ERROR_DEVICE}}));
  const bool of_driver = std::isupper(name[2]) != 0;  // which only generated kernels call
  const TransformCase job{DFFT_FLOAT64, {24, 40}, {1}, DFFT_INVERSE, {32}};
  const Trial trial(job);
  int spared = 0;
  for (bool unspent = false; !unspent; ++spared) {
    const ContextHandle context = gpu_context({{"devices", "cuda:0,cuda:1"},
                                               {"gpu_tile_memory", "16000"},
                                               {"fuse", of_driver ? "1" : "0"}});
    simulator::fail_call(name, code, spared);
    INFO(name << " after " << spared);
    try {
      const double error = trial.run(context.get()).relative();
      CHECK(error <= job.tolerance());
    } catch (const std::runtime_error& error) {
      CHECK_THAT(error.what(), mentions(dfft_status_name(status)));
    }
    unspent = simulator::cancel_failure();
    CHECK(trial.run(context.get()).relative() <= job.tolerance());
  }
  CHECK(spared > 2);
  for (const int gpu : {0, 1})
    CHECK(simulator::usage_of(gpu).bytes + simulator::usage_of(gpu).fft_plans +
              simulator::usage_of(gpu).modules ==
          0);
}

// One rank's arrays, stream and plan. All four are made together.
struct Job {
  explicit Job(dfft_context own)
      : context(own),
        stream(query(own, "gpu")),
        in(own, 4000),
        out(own, 4000),
        plan(make_plan(own, DFFT_COMPLEX64, {16, 1000}, {0, 1})) {}

  dfft_status sum(dfft_options options) const {
    return dfft_allreduce(context, in.get(), out.get(), 4000, DFFT_COMPLEX64, DFFT_SUM, options,
                          nullptr);
  }
  dfft_status transform(dfft_options options) const {
    return dfft_exec(plan.get(), DFFT_FORWARD, in.get(), out.get(), options, nullptr);
  }

  dfft_context context;
  Stream stream;
  GpuArray in;
  GpuArray out;
  PlanHandle plan;
};

struct Jobs {
  explicit Jobs(const Settings& settings = {})
      : ranks(gpu_ranks(settings)),
        jobs(ranks.each([](dfft_context context, int /*rank*/) { return Job(context); })) {}

  // The outcomes of call(Job), one a line.
  template <class Call>
  std::string outcomes(const Call& call) const {
    std::string text;
    for (const std::string& one :
         ranks.each([&](dfft_context /*context*/, int rank) { return outcome(call(jobs[rank])); }))
      text += one + "\n";
    return text;
  }

  Ranks ranks;
  std::vector<Job> jobs;
};

constexpr const char* kAllWell = "DFFT_OK\nDFFT_OK\nDFFT_OK\nDFFT_OK\n";

TEST_CASE("with completion=stream no call waits for a GPU") {
  const Jobs team;
  const simulator::Usage before = simulator::usage_of(1);
  simulator::pause(true);
  CHECK(team.outcomes([](const Job& job) { return job.sum(job.stream.options()); }) == kAllWell);
  CHECK(team.outcomes([](const Job& job) { return job.transform(job.stream.options()); }) ==
        kAllWell);
  CHECK(team.outcomes([](const Job& job) {
    return dfft_alltoall(job.context, job.out.get(), job.out.get(), 1000, DFFT_COMPLEX64,
                         job.stream.options(), nullptr);
  }) == kAllWell);
  simulator::pause(false);
  const simulator::Usage after = simulator::usage_of(1);
  CHECK(after.nccl_collectives - before.nccl_collectives == 1);
  // Each round, and the all-to-all, has a send and a receive for each of three peers; and a round
  // has at most one kernel to pack for them all, and one to unpack.
  const auto rounds =
      static_cast<std::int64_t>(plan_query(team.jobs[1].plan.get(), "messages")) / 3;
  CHECK(after.nccl_messages - before.nccl_messages == 6 * (rounds + 1));
  CHECK(after.kernels + after.transforms - before.kernels - before.transforms ==
        static_cast<std::int64_t>(plan_query(team.jobs[1].plan.get(), "launches")));
  if (after.transforms > before.transforms) CHECK(after.kernels - before.kernels <= 2 * rounds);
}

TEST_CASE("one rank's lack of memory fails the call on all, and they go on") {
  const Jobs team;
  simulator::set_memory(2 * team.jobs[0].in.bytes() + 40'000);
  const std::string text = team.outcomes([](const Job& job) { return job.transform(nullptr); });
  simulator::set_memory(std::int64_t{1} << 30);
  CHECK_THAT(text, mentions("DFFT_ERROR_MEMORY") && !mentions("DFFT_OK"));
  CHECK(team.outcomes([](const Job& job) { return job.transform(nullptr); }) == kAllWell);
}

TEST_CASE("a GPU that hangs ends in a timeout, even for work that was left in a stream") {
  const bool in_stream = GENERATE(false, true);
  const Jobs team(Settings{{"timeout", "1"}});
  simulator::stall_nccl(2);
  const std::string text = team.outcomes([&](const Job& job) {
    if (!in_stream) return job.transform(nullptr);
    ok(job.sum(job.stream.options()));
    job.stream.finish();
    return job.sum(job.stream.options());
  });
  simulator::stall_nccl(-1);
  CHECK_THAT(text, mentions("DFFT_ERROR_TIMEOUT") && !mentions("DFFT_OK"));
  CHECK_THAT(team.outcomes([](const Job& job) { return job.sum(nullptr); }),
             mentions("DFFT_ERROR_STATE") && !mentions("DFFT_OK"));
}

TEST_CASE("an error of NCCL on one rank ends the call on all") {
  const Jobs team(Settings{{"timeout", "0"}});
  const bool at_once = GENERATE(false, true);
  at_once ? simulator::fail_call("ncclSend", ncclSystemError, 2) : simulator::break_nccl(3);
  CHECK_THAT(team.outcomes([](const Job& job) { return job.transform(nullptr); }),
             mentions("NCCL failed") && mentions("aborted") && !mentions("DFFT_OK"));
}

TEST_CASE("a failed call returns only when NCCL has let go of its buffers") {
  const Jobs team;
  simulator::stall_nccl(0);
  simulator::break_nccl(3);
  const auto left = team.ranks.each([&](dfft_context /*context*/, int rank) {
    return team.jobs[rank].sum(nullptr) == DFFT_OK ? -1 : simulator::usage_of(rank).nccl_kernels;
  });
  simulator::stall_nccl(-1);
  CHECK(left == std::vector<std::int64_t>(4, 0));
}

TEST_CASE("an abort that waits for another rank holds up neither the call nor dfft_finalize") {
  {
    const Jobs team(Settings{{"timeout", "1"}});
    simulator::hold_nccl_aborts(true);
    simulator::stall_nccl(0);
    simulator::break_nccl(3);
    CHECK_THAT(team.outcomes([](const Job& job) { return job.sum(nullptr); }),
               mentions("NCCL failed") && !mentions("DFFT_OK"));
  }
  simulator::stall_nccl(-1);
  simulator::hold_nccl_aborts(false);
}

TEST_CASE("if NCCL cannot start on one rank, all do without it, unless it was asked for") {
  simulator::fail_call("ncclCommInitRankConfig", ncclSystemError, 1);
  const Jobs team(Settings{{"transport", "auto"}});
  const char* transport = nullptr;
  ok(dfft_query_text(team.jobs[0].context, "transport", &transport));
  CHECK(std::string(transport) == "staged+shm");
  CHECK(team.outcomes([](const Job& job) { return job.sum(nullptr); }) == kAllWell);
  CHECK_THAT(team.outcomes([](const Job& job) { return job.sum(job.stream.options()); }),
             mentions("without NCCL") && !mentions("DFFT_OK"));
  simulator::fail_call("ncclCommInitRankConfig", ncclSystemError, 1);
  CHECK_THROWS_WITH(gpu_ranks(), mentions("NCCL failed while starting"));
}

TEST_CASE("GPUs that are peers make a domain, unless the ranks are described") {
  const auto topologies = [](const Settings& settings) {
    return gpu_ranks(settings).each([](dfft_context context, int rank) {
      dfft_context shuffled = nullptr;
      ok(dfft_split(context, 0, rank % 2, nullptr, &shuffled));
      const ContextHandle owner(shuffled, dfft_finalize);
      const char* text = nullptr;
      ok(dfft_query_text(shuffled, "topology", &text));
      return std::string(text);
    });
  };
  CHECK(topologies({})[0] == "0/0/0,0/0/1,0/0/0,0/0/1");
  CHECK(topologies({{"topology", "1x4"}})[0] == "0/0/0,0/0/0,0/0/0,0/0/0");
}

TEST_CASE("a profiler sees a range for each call, and for each bucket of a reducer") {
  const ContextHandle context = gpu_context();
  const PlanHandle plan = make_plan(context.get(), DFFT_COMPLEX64, {16}, {0}, {{"in_place", "1"}});
  const GpuArray data(context.get(), 16);
  data.fill(impulse(16, 1), Stream());
  cuda_ok(cudaDeviceSynchronize());
  dfft_reducer reducer = nullptr;
  dfft_request request = nullptr;
  simulator::take_ranges();
  ok(dfft_exec(plan.get(), DFFT_FORWARD, data.get(), data.get(), nullptr, nullptr));
  ok(dfft_broadcast(context.get(), data.get(), 16, DFFT_COMPLEX64, 0, nullptr, &request));
  ok(dfft_reducer_create(context.get(), DFFT_SUM, nullptr, &reducer));
  ok(dfft_reducer_add(reducer, data.get(), 16, DFFT_COMPLEX64, nullptr));
  ok(dfft_reducer_finish(reducer, nullptr, nullptr));
  dfft_reducer_destroy(reducer);
  ok(dfft_wait(request));
  CHECK(simulator::take_ranges() == "[dfft_exec][dfft_broadcast][dfft_reducer_finish bucket=0]");
}

}  // namespace
}  // namespace dfft::test
