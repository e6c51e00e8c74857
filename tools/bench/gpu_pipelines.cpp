// Whole plans in single precision, with their arrays on one GPU.
#include <algorithm>
#include <cstdio>
#include <cstdlib>
#include <filesystem>
#include <random>

#include "gpu_support.hpp"

namespace dfft::bench {
namespace {

enum class Call { fft, stft, welch, bins, convolve, dct };
enum class Against { cufft, copy };

// The peer is cuFFT's bare transforms of as many rows of the same length, without anything around
// them.
struct Work {
  const char* name;
  Call call;
  dfft_dtype dtype;
  Shape shape;
  std::map<const char*, std::string> options;
  Against against;
  double target;  // cuFFT's time over ours at least, or ours over the copy's at most
  dfft_direction direction = DFFT_FORWARD;
  std::int64_t taps = 0;
};

// Where a target is a ratio to PyTorch or CuPy, it is here the ratio to a copy that that came to on
// an H200.
std::vector<Work> all_work() {
  using enum Call;
  using enum Against;
  constexpr dfft_dtype kReal = DFFT_FLOAT32;
  constexpr dfft_dtype kComplex = DFFT_COMPLEX64;
  const Shape clips = {64, 480000};
  const Shape signal = {1, 1 << 26};
  const std::map<const char*, std::string> frames = {{"length", "512"}, {"hop", "128"}};
  const auto rows = [](std::int64_t length, int reals) {
    return Shape{(1 << 26) / reals / length, length};
  };
  return {{"Whisper's features", stft, kReal, clips, {{"preset", "whisper"}}, copy, 4.66},
          {"Complex prime", fft, kComplex, rows(127, 2), {}, cufft, 2.2},
          {"Filter of 257 taps", convolve, kReal, signal, {}, copy, 1.4, DFFT_FORWARD, 257},
          {"Complex", fft, kComplex, {1000, 8192}, {}, cufft, 0.98},
          {"Complex", fft, kComplex, rows(16384, 2), {}, cufft, 0.98},
          {"Complex", fft, kComplex, rows(3000, 2), {}, cufft, 0.98},
          {"Complex prime", fft, kComplex, rows(1009, 2), {}, cufft, 2.2},
          {"Complex prime", fft, kComplex, rows(4099, 2), {}, cufft, 2.2},
          {"Real", fft, kReal, rows(400, 1), {}, cufft, 2.2},
          {"Scaled inverse", fft, kComplex, {4096, 8192}, {}, copy, 1.2, DFFT_INVERSE},
          {"Real inverse", fft, kReal, rows(1024, 1), {}, copy, 1.2, DFFT_INVERSE},
          {"Real inverse", fft, kReal, rows(8192, 1), {}, copy, 1.2, DFFT_INVERSE},
          {"Log-magnitude", fft, kReal, {4000, 8192}, {{"output", "log"}}, copy, 1.4},
          {"DCT", dct, kReal, {16384, 4096}, {}, copy, 1.4},
          {"Circular convolution",
           convolve,
           kReal,
           {16384, 4096},
           {{"mode", "circular"}},
           copy,
           1.4,
           DFFT_FORWARD,
           4096},
          {"STFT 512/128", stft, kReal, clips, frames, copy, 1.6},
          {"Inverse STFT 512/128", stft, kReal, clips, frames, copy, 2.56, DFFT_INVERSE},
          {"Welch, segments of 4096", welch, kReal, signal, {{"window_length", "4096"}}, copy, 3.7},
          {"Four chosen bins", bins, kReal, {4000, 8192}, {}, copy, 1.5},
          {"Real middle axis", fft, kReal, {64, 1024, 512}, {}, copy, 1.5}};
}

std::vector<Work> work_for(const Settings& settings) {
  std::vector<Work> all = all_work();
  if (settings.bytes >= kMiB) return all;
  all.resize(3);
  for (Work& work : all) work.shape = {2, std::min<std::int64_t>(work.shape[1], 4000)};
  return all;
}

std::vector<float> noise(std::int64_t count) {
  std::minstd_rand random(
      1);  // NOLINT(bugprone-random-generator-seed, cert-msc32-c, cert-msc51-cpp)
  std::uniform_real_distribution<float> uniform(-1, 1);
  std::vector<float> values(count);
  for (float& value : values) value = uniform(random);
  return values;
}

// Along axis 1.
Plan plan_for(dfft_context context, const Work& work, const char* fuse) {
  const Options options = make_options(work.options);
  check(dfft_options_set(options.get(), "fuse", fuse));
  const auto ndim = static_cast<std::int32_t>(work.shape.size());
  const std::int64_t* shape = work.shape.data();
  constexpr std::int32_t kAxis = 1;
  constexpr double kFrequencies[] = {50.0 / 8192, 100.0 / 8192, 200.0 / 8192, 400.0 / 8192};
  dfft_options given = options.get();
  dfft_plan plan = nullptr;
  switch (work.call) {
    case Call::fft:
      check(dfft_plan_fft(context, work.dtype, ndim, shape, 1, &kAxis, given, &plan));
      break;
    case Call::stft:
      check(dfft_plan_stft(context, work.dtype, ndim, shape, given, &plan));
      break;
    case Call::welch:
      check(dfft_plan_welch(context, work.dtype, ndim, shape, given, &plan));
      break;
    case Call::bins:
      check(dfft_plan_bins(context, work.dtype, ndim, shape, 4, kFrequencies, given, &plan));
      break;
    case Call::convolve:
      check(dfft_plan_convolve(context, work.dtype, ndim, shape, 1, &kAxis, &work.taps,
                               noise(work.taps).data(), given, &plan));
      break;
    case Call::dct:
      check(dfft_plan_dct(context, work.dtype, ndim, shape, 1, &kAxis, given, &plan));
  }
  return {plan, dfft_plan_destroy};
}

std::int64_t fact_of(const Plan& plan, const char* key) {
  double value = 0;
  check(dfft_plan_query(plan.get(), key, &value));
  return static_cast<std::int64_t>(value);
}

// The number and length of the transforms within some work.
Shape bare_rows(const Work& work, const Plan& plan) {
  if (work.call == Call::stft || work.call == Call::welch)
    return {work.shape[0] * fact_of(plan, "frames"), fact_of(plan, "length")};
  std::int64_t elements = 1;
  for (const std::int64_t side : work.shape) elements *= side;
  const std::int64_t length =
      work.taps > 0 ? std::min<std::int64_t>(work.shape[1], 4096) : work.shape[1];
  return {elements / length, length};
}

void compare_plans(dfft_context context, const Work& work, const Settings& settings) {
  const Plan plan = plan_for(context, work, "auto");
  const Plan unfused = plan_for(context, work, "0");
  const Shape rows = bare_rows(work, plan);
  const std::int64_t signal = bytes_of(plan, DFFT_SIGNAL);
  const std::int64_t spectrum = bytes_of(plan, DFFT_SPECTRUM);
  const std::int64_t bytes =
      std::max({signal, spectrum, rows[0] * (rows[1] + 2) * (work.dtype == DFFT_FLOAT32 ? 4 : 8)});
  // A real inverse of cuFFT destroys its input, so the peer has one of its own.
  const std::array<Buffer, 3> buffers = {make_buffer(context, DFFT_MEMORY_DEVICE, bytes),
                                         make_buffer(context, DFFT_MEMORY_DEVICE, bytes),
                                         make_buffer(context, DFFT_MEMORY_DEVICE, bytes)};
  char* const in = buffers[0].get();
  char* const out = buffers[1].get();
  check(dfft_copy(context, noise(bytes / 4).data(), in, bytes, nullptr, nullptr));
  const Stream stream;
  const cufftType type = work.dtype == DFFT_COMPLEX64     ? CUFFT_C2C
                         : work.direction == DFFT_FORWARD ? CUFFT_R2C
                                                          : CUFFT_C2R;
  const Cufft peer(context, type, rows, stream);
  const auto execution = [&](const Plan& which) {
    return stream.timed([&, own = which.get()] {
      check(dfft_exec(own, work.direction, in, out, stream.options.get(), nullptr));
    });
  };
  // It reads and writes as many bytes as the plan must.
  const Contender copy = stream.timed([&] {
    vendor(cudaMemcpyAsync(out, in, (signal + spectrum) / 2, cudaMemcpyDefault, stream.handle));
  });
  const Contender cufft =
      stream.timed([&] { peer.run(type == CUFFT_C2R ? buffers[2].get() : in, out); });
  const std::vector<Rounds> times =
      take_turns({execution(plan), cufft, copy, execution(unfused)}, settings.rounds);

  const Spread over_cufft = speedup(times[0], times[1]);
  const Spread copies = speedup(times[2], times[0]);
  const bool by_copy = work.against == Against::copy;
  const bool met = by_copy ? copies.median <= work.target : over_cufft.median >= work.target;
  std::printf("| %s, %s | %s | %lld | %s | %s | %s | %.2f %s: %s |\n", work.name,
              text_of(work.shape).c_str(), duration_text(spread_of(times[0]).median).c_str(),
              static_cast<long long>(fact_of(plan, "launches")), over_cufft.text().c_str(),
              copies.text().c_str(), speedup(times[0], times[3]).text().c_str(), work.target,
              by_copy ? "copies" : "over cuFFT", met ? "met" : "missed");
  std::fflush(stdout);
}

// The kernel is so short that the stream never fills.
void print_call_time(dfft_context context, const Settings& settings) {
  const Plan plan = plan_for(context, {"", Call::fft, DFFT_COMPLEX64, {1, 127}, {}, {}, 0}, "auto");
  const Buffer in = make_buffer(context, DFFT_MEMORY_DEVICE, bytes_of(plan, DFFT_SIGNAL));
  const Buffer out = make_buffer(context, DFFT_MEMORY_DEVICE, bytes_of(plan, DFFT_SPECTRUM));
  const Stream stream;
  constexpr int kCalls = 100;
  Rounds microseconds;
  for (int round = 0; round < settings.rounds; ++round) {
    const Contender calls = timed([&] {
      check(
          dfft_exec(plan.get(), DFFT_FORWARD, in.get(), out.get(), stream.options.get(), nullptr));
    });
    microseconds.push_back(calls(kCalls) / kCalls * 1e6);
    vendor(cudaStreamSynchronize(stream.handle));
  }
  std::printf("\nThe host's time in one call: %s us. The target is 5.\n",
              spread_of(microseconds).text().c_str());
}

// This process has its kernels in memory, so two others plan, with a new folder for their cache.
void print_slowest_planning(const Settings& settings) {
  std::string folder = std::filesystem::temp_directory_path() / "dfft-bench-XXXXXX";
  if (mkdtemp(folder.data()) == nullptr) throw std::runtime_error("cannot make " + folder);
  const std::string command = "CUDA_CACHE_DISABLE=1 DFFT_KERNEL_CACHE='" + folder + "' '" +
                              std::filesystem::read_symlink("/proc/self/exe").string() +
                              "' --planning" + (settings.bytes < kMiB ? " --brief" : "");
  for (const auto& [name, target] : {std::pair("cold", 2.0), {"from the disk cache", 0.01}}) {
    FILE* child = popen(command.c_str(), "r");  // NOLINT(cert-env33-c, bugprone-command-processor)
    std::vector<double> seconds;
    for (std::array<char, 64> line{};
         child != nullptr && std::fgets(line.data(), line.size(), child) != nullptr;)
      seconds.push_back(std::stod(line.data()));
    if (child == nullptr || pclose(child) != 0) throw std::runtime_error(command + " failed");
    std::printf("Planning, %s: %s in the median, and %s at most. The target is %s.\n", name,
                duration_text(spread_of(seconds).median).c_str(),
                duration_text(std::ranges::max(seconds)).c_str(), duration_text(target).c_str());
  }
  std::filesystem::remove_all(folder);
}

}  // namespace

void pipelines(const Settings& settings) {
  std::puts(
      "\n## Whole plans\n\n| Case | dfft | Launches, forward | Speed over cuFFT's bare transforms "
      "| "
      "Time in copies | Speed over fuse=0 | Target |\n|---|---|---|---|---|---|---|");
  const Context context = make_context("cuda:0");
  for (const Work& work : work_for(settings)) compare_plans(context.get(), work, settings);
  print_call_time(context.get(), settings);
  print_slowest_planning(settings);
}

void print_planning_times(const Settings& settings) {
  const Context context = make_context("cuda:0");
  for (const Work& work : work_for(settings)) {
    const double start = now();
    const Plan plan = plan_for(context.get(), work, "auto");
    std::printf("%g\n", now() - start);
  }
}

}  // namespace dfft::bench
