// bench-gpu: dfft beside plain cuFFT, plain NCCL and the PCIe link, and on more and more GPUs.
#include <nccl.h>

#include <algorithm>
#include <barrier>
#include <cstdio>
#include <future>
#include <map>
#include <stdexcept>

#include "gpu_support.hpp"

namespace dfft::bench {
namespace {

void print_heading(const char* title, const char* peer) {
  std::printf("\n## %s\n\n| Case | dfft | %s | Speed ratio | Target |\n|---|---|---|---|---|\n",
              title, peer);
}

// A target of 0 is none.
void print_row(const std::string& name, const std::vector<Rounds>& times, double target) {
  const Spread ratio = speedup(times[0], times[1]);
  std::printf("| %s | %s | %s | %s |", name.c_str(),
              duration_text(spread_of(times[0]).median).c_str(),
              duration_text(spread_of(times[1]).median).c_str(), ratio.text().c_str());
  target > 0 ? std::printf(" %.2f: %s |\n", target, ratio.median >= target ? "met" : "missed")
             : std::puts(" |");
  std::fflush(stdout);
}

std::int64_t cube_side(const Settings& settings) { return settings.bytes < kMiB ? 16 : 512; }

// ---- One GPU ----

// The first axis is the batch.
void compare_with_cufft(dfft_context context, cufftType type, const Shape& shape,
                        const Settings& settings, double target = 0.95) {
  const int rank = static_cast<int>(shape.size()) - 1;
  const bool real = type == CUFFT_R2C || type == CUFFT_C2R;
  const Plan plan = make_plan(context,
                              real                ? DFFT_FLOAT32
                              : type == CUFFT_C2C ? DFFT_COMPLEX64
                                                  : DFFT_COMPLEX128,
                              shape, rank);
  const Buffer signal = make_buffer(context, DFFT_MEMORY_DEVICE, bytes_of(plan, DFFT_SIGNAL));
  const Buffer spectrum = make_buffer(context, DFFT_MEMORY_DEVICE, bytes_of(plan, DFFT_SPECTRUM));
  void* const in = (type == CUFFT_C2R ? spectrum : signal).get();
  void* const out = (type == CUFFT_C2R ? signal : spectrum).get();
  const Stream stream;

  const Cufft peer(context, type, shape, stream);
  const Contender ours = stream.timed([&] {
    check(dfft_exec(plan.get(), type == CUFFT_C2R ? DFFT_INVERSE : DFFT_FORWARD, in, out,
                    stream.options.get(), nullptr));
  });
  const Contender theirs = stream.timed([&] { peer.run(in, out); });
  const std::map<cufftType, const char*> names = {
      {CUFFT_R2C, "float32 "},
      {CUFFT_C2C, "complex64 "},
      {CUFFT_Z2Z, "complex128 "},
      {CUFFT_C2R, "float32 inverse, which cuFFT lets destroy its input, "}};
  print_row(names.at(type) + text_of(shape), take_turns({ours, theirs}, settings.rounds), target);
}

void resident_transforms(const Settings& settings) {
  print_heading("Arrays on one GPU", "cuFFT");
  const Context context = make_context("cuda:0");
  for (const cufftType type : {CUFFT_C2C, CUFFT_Z2Z, CUFFT_R2C, CUFFT_C2R}) {
    for (Shape shape : {Shape{1024},
                        {1000},
                        {1009},
                        {1 << 20},
                        {32, 32},
                        {128, 128},
                        {512, 512},
                        {128, 128, 128}}) {
      std::int64_t batch = settings.bytes / 8;
      for (const std::int64_t side : shape) batch /= side;
      shape.insert(shape.begin(), batch);
      if (batch > 0) compare_with_cufft(context.get(), type, shape, settings);
    }
  }
  compare_with_cufft(context.get(), CUFFT_C2C, {1, 1024}, settings);
  const std::int64_t side = cube_side(settings);
  compare_with_cufft(context.get(), CUFFT_C2C, {1, side, side, side}, settings, 1);
}

// The link's rate is that of an upload and a download at once, of pinned memory.
void compare_with_copies(const std::string& name, const std::function<Plan(dfft_context)>& plan_on,
                         const Settings& settings) {
  const Context one = make_context("cuda:0");
  const std::int64_t in = bytes_of(plan_on(one.get()), DFFT_SIGNAL);
  const std::int64_t out = bytes_of(plan_on(one.get()), DFFT_SPECTRUM);
  const Buffer pinned = make_buffer(one.get(), DFFT_MEMORY_PINNED, in + out);
  const Buffer pageable = make_buffer(one.get(), DFFT_MEMORY_HOST, in + out);
  const Buffer device = make_buffer(one.get(), DFFT_MEMORY_DEVICE, in + out);
  const Stream up;
  const Stream down;
  const Contender link = timed([&] {
    vendor(cudaMemcpyAsync(device.get(), pinned.get(), in, cudaMemcpyDefault, up.handle));
    vendor(
        cudaMemcpyAsync(pinned.get() + in, device.get() + in, out, cudaMemcpyDefault, down.handle));
    for (const Stream* stream : {&up, &down}) vendor(cudaStreamSynchronize(stream->handle));
  });
  for (const bool all : {false, true}) {
    if (all && settings.gpus == 1) break;
    const Plan plan = plan_on((all ? make_context("cuda:all") : one).get());
    for (char* const memory : {pinned.get(), pageable.get()}) {
      const Contender ours = timed([&] {
        check(dfft_exec(plan.get(), DFFT_FORWARD, memory, memory + in, nullptr, nullptr));
      });
      print_row(
          name + (memory == pinned.get() ? ", pinned" : ", pageable") + (all ? ", all GPUs" : ""),
          take_turns({ours, link}, settings.rounds), all ? 0 : 0.9);
    }
  }
}

void host_arrays(const Settings& settings) {
  print_heading("Arrays on the host", "Copies alone, on one GPU");
  const Shape rows = {2 * settings.bytes / 8 / 1024, 1024};
  compare_with_copies(
      "complex64 " + text_of(rows),
      [&](dfft_context context) { return make_plan(context, DFFT_COMPLEX64, rows, 1); }, settings);
  const Shape clips = settings.bytes < kMiB ? Shape{2, 4000} : Shape{256, 480000};
  const auto whisper = [&](dfft_context context) {
    dfft_plan plan = nullptr;
    check(dfft_plan_stft(context, DFFT_FLOAT32, 2, clips.data(),
                         make_options({{"preset", "whisper"}}).get(), &plan));
    return Plan(plan, dfft_plan_destroy);
  };
  compare_with_copies("Whisper's features of " + text_of(clips), whisper, settings);
}

// ---- One rank on each GPU ----

// Ranks as threads.
class Team {
 public:
  explicit Team(int size) : streams_(size) {
    std::vector<dfft_context> made(size);
    check(dfft_init_threads(make_options({{"devices", "cuda"}, {"transport", "nccl"}}).get(), size,
                            made.data()));
    for (dfft_context context : made) contexts_.emplace_back(context, dfft_finalize);
    each([this](int rank) { streams_[rank] = std::make_unique<Stream>(); });
  }

  int size() const { return static_cast<int>(contexts_.size()); }
  dfft_context context(int rank) const { return contexts_[rank].get(); }
  const Stream& stream(int rank) const { return *streams_[rank]; }

  // work(rank), with that rank's GPU current.
  void each(const std::function<void(int)>& work) const {
    std::vector<std::future<void>> running(size());
    for (int rank = 0; rank < size(); ++rank) {
      running[rank] = std::async(std::launch::async, [&work, rank] {
        vendor(cudaSetDevice(rank));
        work(rank);
      });
    }
    for (std::future<void>& one : running) one.get();
  }

  Contender timed(const std::function<void(int)>& work) const {
    return [this, work](std::int64_t calls) {
      std::barrier start(size());
      std::vector<double> seconds(size());
      each([&](int rank) {
        start.arrive_and_wait();
        seconds[rank] = stream(rank).timed([&] { work(rank); })(calls);
      });
      return std::ranges::max(seconds);
    };
  }

 private:
  std::vector<Context> contexts_;
  std::vector<std::unique_ptr<Stream>> streams_;
};

// It holds the plans and arrays.
Contender shared_transform(const Team& team, const Shape& shape, int rank_of_transform,
                           const char* distribution) {
  struct Share {
    Plan plan;
    Buffer in;
    Buffer out;
  };
  std::vector<Share> shares(team.size());
  team.each([&](int rank) {
    const Plan plan =
        make_plan(team.context(rank), DFFT_COMPLEX64, shape, rank_of_transform, distribution);
    shares[rank] = {
        plan, make_buffer(team.context(rank), DFFT_MEMORY_DEVICE, bytes_of(plan, DFFT_SIGNAL)),
        make_buffer(team.context(rank), DFFT_MEMORY_DEVICE, bytes_of(plan, DFFT_SPECTRUM))};
  });
  return team.timed([&team, shares](int rank) {
    const Share& own = shares[rank];
    check(dfft_exec(own.plan.get(), DFFT_FORWARD, own.in.get(), own.out.get(),
                    team.stream(rank).options.get(), nullptr));
  });
}

void scaling(const Settings& settings) {
  print_heading("One array on several GPUs", "dfft on one GPU");
  const Team alone(1);
  const Shape batch = {8 * settings.bytes / 8 / 1024, 1024};
  const Shape cube(3, cube_side(settings));
  const std::map<int, double> targets = {{4, 3.8}, {8, 7.2}};
  for (int size = 2; size < 2 * settings.gpus; size *= 2) {
    const Team team(std::min(size, settings.gpus));
    const auto compare = [&](const char* distribution, const Shape& shape, int rank, double goal) {
      print_row("complex64 " + text_of(shape) + ", " + distribution + " on " +
                    std::to_string(team.size()),
                take_turns({shared_transform(team, shape, rank, distribution),
                            shared_transform(alone, shape, rank, distribution)},
                           settings.rounds),
                goal);
    };
    compare("batch", batch, 1, targets.contains(team.size()) ? targets.at(team.size()) : 0);
    compare("slab", cube, 3, 0);
    compare("pencil", cube, 3, 0);
  }
}

void collectives(const Settings& settings) {
  print_heading("Collectives of float32 on all GPUs", "NCCL");
  const Team team(settings.gpus);
  ncclUniqueId id{};
  vendor(ncclGetUniqueId(&id));
  std::vector<ncclComm_t> peers(team.size());
  std::vector<Buffer> buffers(team.size());
  team.each([&](int rank) {
    vendor(ncclCommInitRank(&peers[rank], team.size(), id, rank));
    buffers[rank] = make_buffer(team.context(rank), DFFT_MEMORY_DEVICE, 2 * settings.bytes);
  });
  for (std::int64_t bytes = 1024; bytes <= settings.bytes; bytes *= 64) {
    const std::int64_t count = bytes / 4 / team.size();
    const auto in = [&](int rank, int part = 0) { return buffers[rank].get() + 4 * count * part; };
    const auto out = [&](int rank, int part = 0) { return in(rank, part) + settings.bytes; };
    const auto compare = [&](const char* name, const auto& ours, const auto& theirs) {
      const Contender dfft =
          team.timed([&](int rank) { check(ours(rank, team.stream(rank).options.get())); });
      const Contender nccl =
          team.timed([&](int rank) { vendor(theirs(rank, team.stream(rank).handle)); });
      print_row(name + std::to_string(bytes / 1024) + " KiB",
                take_turns({dfft, nccl}, settings.rounds), 0.95);
    };
    compare(
        "allreduce ",
        [&](int rank, dfft_options options) {
          return dfft_allreduce(team.context(rank), in(rank), out(rank), bytes / 4, DFFT_FLOAT32,
                                DFFT_SUM, options, nullptr);
        },
        [&](int rank, cudaStream_t stream) {
          return ncclAllReduce(in(rank), out(rank), bytes / 4, ncclFloat32, ncclSum, peers[rank],
                               stream);
        });
    compare(
        "all-to-all ",
        [&](int rank, dfft_options options) {
          return dfft_alltoall(team.context(rank), in(rank), out(rank), count, DFFT_FLOAT32,
                               options, nullptr);
        },
        [&](int rank, cudaStream_t stream) {
          vendor(ncclGroupStart());
          for (int peer = 0; peer < team.size(); ++peer) {
            vendor(ncclSend(in(rank, peer), count, ncclFloat32, peer, peers[rank], stream));
            vendor(ncclRecv(out(rank, peer), count, ncclFloat32, peer, peers[rank], stream));
          }
          return ncclGroupEnd();
        });
  }
  team.each([&](int rank) { vendor(ncclCommAbort(peers[rank])); });
}

void run(bool brief, bool only_planning) {
  const Context context = make_context("cuda:all");
  const char* devices = nullptr;
  std::int64_t gpus = 0;
  check(dfft_query_text(context.get(), "devices", &devices));
  check(dfft_query(context.get(), "gpus", &gpus));
  const Settings settings{static_cast<int>(gpus), brief ? 1 : 15, brief ? 16 * 1024 : 256 * kMiB};
  if (only_planning) return print_planning_times(settings);
  std::printf(
      "%s\n\nMedians of %d rounds. A ratio is the peer's time over dfft's, with its quartiles.\n",
      devices, settings.rounds);
  pipelines(settings);
  resident_transforms(settings);
  host_arrays(settings);
  if (gpus == 1) return;
  scaling(settings);
  collectives(settings);
}

}  // namespace
}  // namespace dfft::bench

int main(int argc, char** argv) try {
  const std::vector<std::string> flags(argv + 1, argv + argc);
  const bool brief = std::ranges::count(flags, "--brief") == 1;
  const bool only_planning = std::ranges::count(flags, "--planning") == 1;
  if (std::ssize(flags) != (brief ? 1 : 0) + (only_planning ? 1 : 0)) {
    std::fputs(
        "usage: bench-gpu [--brief] [--planning]\n--brief runs a few comparisons once, on tiny "
        "arrays, to see "
        "that they work.\n--planning prints only the seconds that each plan takes to make.\n",
        stderr);
    return 2;
  }
  if (dfft_module_load("cuda") != DFFT_OK) {
    std::fprintf(stderr, "skipped: %s\n", dfft_last_error());
    return 77;
  }
  dfft::bench::run(brief, only_planning);
  return 0;
} catch (const std::exception& error) {
  std::fprintf(stderr, "bench-gpu: %s\n", error.what());
  return 1;
}
