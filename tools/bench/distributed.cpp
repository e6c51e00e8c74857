// Transforms across ranks beside FFTW-MPI, in double precision:
//   mpirun -n 2 bench-distributed [--wisdom PATH] [OPTION=VALUE...] [CASE...]
// A CASE is complex128:SHAPE or float64:SHAPE, with :transposed if wanted. Options go to dfft.
//
// FFTW plans with FFTW_MEASURE and, like dfft, keeps its input. dfft runs twice, with its default
// transport and with transport=mpi. Each rank has one thread.
#include <dfft/dfft_mpi.h>
#include <fftw3-mpi.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <cstdio>
#include <cstring>
#include <map>
#include <numeric>
#include <stdexcept>

#include "local_case.hpp"
#include "measure_ranks.hpp"

namespace dfft::bench {
namespace {

using Ints = std::vector<std::int64_t>;
using Settings = std::map<std::string, std::string>;

constexpr int kRounds = 15;

// A rank's part of one side. The two libraries lay theirs out differently.
struct Part {
  Ints shape;
  Ints lower;
  Ints extent;
  Ints strides;
  int width;  // reals in an element

  // visit(place in memory, place in the global array) for every real.
  template <class Visit>
  void for_each(const Visit& visit, std::size_t axis = 0, std::int64_t offset = 0,
                std::int64_t index = 0) const {
    if (axis == shape.size()) {
      for (int part = 0; part < width; ++part) visit(offset * width + part, index * width + part);
      return;
    }
    for (std::int64_t i = 0; i < extent[axis]; ++i) {
      for_each(visit, axis + 1, offset + i * strides[axis], index * shape[axis] + lower[axis] + i);
    }
  }
};

struct Job {
  explicit Job(const std::string& word)
      : name(word),
        transposed(word.ends_with(":transposed")),
        array(LocalCase::parse(transposed ? word.substr(0, word.rfind(':')) : word)) {
    if (array.is_single() || (array.shape.size() == 1 && (array.is_real() || transposed))) {
      throw std::invalid_argument(word + " is not a case that both libraries run here");
    }
  }

  std::string name;
  bool transposed;
  LocalCase array;
};

// One library's transform of the same noise.
struct Entry {
  void fill() const {
    signal.for_each([&](auto at, auto index) { reals(in)[at] = noise(index); });
  }

  // The spectrum's product with noise, which any misplaced or wrong element changes.
  double fingerprint() const {
    fill();
    run();
    double sum = 0;
    spectrum.for_each([&](auto at, auto index) { sum += reals(out)[at] * noise(~index); });
    return over_ranks(sum, MPI_SUM);
  }

  static double* reals(const Memory& memory) { return reinterpret_cast<double*>(memory.get()); }

  Part signal;
  Part spectrum;
  Memory in;
  Memory out;
  std::function<void()> run;
  double planning_seconds = 0;
  double extra_share = 0;  // workspace and shared tiles, over the bytes of this rank's signal
};

std::shared_ptr<dfft_options_s> make_options(const Settings& settings) {
  dfft_options options = nullptr;
  check(dfft_options_create(&options));
  std::shared_ptr<dfft_options_s> owner(options, dfft_options_destroy);
  for (const auto& [key, value] : settings)
    check(dfft_options_set(options, key.c_str(), value.c_str()));
  return owner;
}

Entry enter_dfft(const Job& job, const char* transport, Settings settings) {
  settings.insert({{"transport", transport},
                   {"threads", "1"},
                   {"spectrum_layout", job.transposed ? "transposed" : "natural"}});
  const auto options = make_options(settings);
  check(dfft_options_set_mpi_comm(options.get(), MPI_COMM_WORLD));
  dfft_context context = nullptr;
  check(dfft_init(options.get(), &context));
  const auto ndim = static_cast<std::int32_t>(job.array.shape.size());
  std::vector<std::int32_t> axes(ndim);
  std::iota(axes.begin(), axes.end(), 0);

  Entry entry;
  dfft_plan plan = nullptr;
  entry.planning_seconds = on_all_ranks([&] {
    check(dfft_plan_fft(context, job.array.dtype, ndim, job.array.shape.data(), ndim, axes.data(),
                        options.get(), &plan));
  })(1);
  std::array<std::int64_t, 2> bytes{};
  for (const dfft_side side : {DFFT_SIGNAL, DFFT_SPECTRUM}) {
    Part& part = side == DFFT_SIGNAL ? entry.signal : entry.spectrum;
    part = {Ints(ndim), Ints(ndim), Ints(ndim), Ints(ndim),
            side == DFFT_SIGNAL && job.array.is_real() ? 1 : 2};
    check(dfft_plan_shape(plan, side, nullptr, nullptr, part.shape.data()));
    check(dfft_plan_layout(plan, side, nullptr, part.lower.data(), part.extent.data(),
                           part.strides.data()));
    check(dfft_plan_bytes(plan, side, &bytes.at(side)));
  }
  entry.in = allocate(bytes[DFFT_SIGNAL]);
  entry.out = allocate(bytes[DFFT_SPECTRUM]);
  std::int64_t workspace = 0;
  double shared = 0;
  check(dfft_plan_workspace_bytes(plan, &workspace));
  check(dfft_plan_query(plan, "shared_bytes", &shared));
  entry.extra_share = over_ranks(
      (static_cast<double>(workspace) + shared) / static_cast<double>(bytes[DFFT_SIGNAL]), MPI_MAX);
  entry.run = [owner = std::shared_ptr<dfft_context_s>(context, dfft_finalize),
               held = std::shared_ptr<dfft_plan_s>(plan, dfft_plan_destroy), in = entry.in.get(),
               out = entry.out.get()] {
    check(dfft_exec(held.get(), DFFT_FORWARD, in, out, nullptr, nullptr));
  };
  return entry;
}

// FFTW's slabs: row-major with `split` outermost, and rows of `row` elements.
Part slab_of(const Ints& shape, std::size_t split, std::ptrdiff_t first, std::ptrdiff_t count,
             std::int64_t row, int width) {
  Part part{shape, Ints(shape.size(), 0), shape, Ints(shape.size()), width};
  part.lower[split] = first;
  part.extent[split] = count;
  part.strides[split] = 1;
  for (std::size_t axis = shape.size(); axis-- > 0;) {
    if (axis == split) continue;
    part.strides[axis] = part.strides[split];
    part.strides[split] *= axis + 1 == shape.size() ? row : shape[axis];
  }
  return part;
}

Entry enter_fftw(const Job& job) {
  const std::vector<std::ptrdiff_t> shape(job.array.shape.begin(), job.array.shape.end());
  const auto ndim = static_cast<int>(shape.size());
  const bool real = job.array.is_real();
  std::vector<std::ptrdiff_t> halved = shape;
  if (real) halved.back() = shape.back() / 2 + 1;
  const unsigned flags = FFTW_MEASURE | (job.transposed ? FFTW_MPI_TRANSPOSED_OUT : 0);
  std::array<std::ptrdiff_t, 2> count{};
  std::array<std::ptrdiff_t, 2> first{};
  const std::ptrdiff_t elements =
      ndim == 1 ? fftw_mpi_local_size_1d(shape[0], MPI_COMM_WORLD, FFTW_FORWARD, flags, &count[0],
                                         &first[0], &count[1], &first[1])
                : fftw_mpi_local_size_transposed(ndim, halved.data(), MPI_COMM_WORLD, &count[0],
                                                 &first[0], &count[1], &first[1]);
  const std::size_t way = job.transposed || ndim == 1 ? 1 : 0;
  Entry entry;
  entry.signal =
      slab_of(job.array.shape, 0, first[0], count[0], halved.back() * (real ? 2 : 1), real ? 1 : 2);
  entry.spectrum = slab_of({halved.begin(), halved.end()}, job.transposed ? 1 : 0, first.at(way),
                           count.at(way), halved.back(), 2);
  entry.in = allocate(elements * 16);
  entry.out = allocate(elements * 16);
  auto* out = reinterpret_cast<fftw_complex*>(entry.out.get());
  const std::shared_ptr<fftw_plan_s> plan(
      real ? fftw_mpi_plan_dft_r2c(ndim, shape.data(), Entry::reals(entry.in), out, MPI_COMM_WORLD,
                                   flags)
           : fftw_mpi_plan_dft(ndim, shape.data(), reinterpret_cast<fftw_complex*>(entry.in.get()),
                               out, MPI_COMM_WORLD, FFTW_FORWARD, flags),
      fftw_destroy_plan);
  if (!plan) throw std::runtime_error("FFTW has no plan for " + job.name);
  entry.run = [plan] { fftw_execute(plan.get()); };
  return entry;
}

void compare(const Job& job, const Settings& settings, bool prints) {
  const std::array entries = {enter_fftw(job), enter_dfft(job, "auto", settings),
                              enter_dfft(job, "mpi", settings)};
  const auto& [fftw, own, held] = entries;
  const double expected = fftw.fingerprint();
  const auto points = static_cast<double>(
      std::accumulate(job.array.shape.begin(), job.array.shape.end(), 1L, std::multiplies{}));
  for (const Entry* entry : {&own, &held}) {
    if (!(std::abs(entry->fingerprint() - expected) < 1e-14 * points)) {
      throw std::runtime_error(job.name + ": dfft and FFTW give different results");
    }
  }
  const std::int64_t bytes = own.signal.extent[0] * own.signal.strides[0] * own.signal.width * 8;
  const std::vector<Rounds> rounds = take_turns(
      {on_all_ranks(fftw.run), on_all_ranks(own.run), on_all_ranks(held.run),
       on_all_ranks([&, &ours = own] { std::memcpy(ours.out.get(), ours.in.get(), bytes); })},
      kRounds);
  const auto time = [&](int index) { return duration_text(spread_of(rounds[index]).median); };
  if (!prints) return;
  std::printf("| %-36s | %8s | %8s | %8s | %s | %s | %8s | %.2f, %.2f |\n", job.name.c_str(),
              time(3).c_str(), time(0).c_str(), time(1).c_str(),
              speedup(rounds[1], rounds[0]).text().c_str(),
              speedup(rounds[2], rounds[0]).text().c_str(),
              duration_text(std::max(own.planning_seconds, held.planning_seconds)).c_str(),
              own.extra_share, held.extra_share);
  std::fflush(stdout);
}

void run(const std::vector<std::string>& words) {
  Settings settings;
  std::string wisdom;
  std::vector<std::string> names;
  for (auto word = words.begin(); word != words.end(); ++word) {
    if (const std::size_t sign = word->find('='); sign != std::string::npos) {
      settings[word->substr(0, sign)] = word->substr(sign + 1);
    } else if (*word == "--wisdom" && word + 1 != words.end()) {
      wisdom = *++word;
    } else {
      names.push_back(*word);
    }
  }
  if (names.empty()) {
    names = {"complex128:128x128x128", "complex128:128x128x128:transposed",
             "complex128:256x256x256", "complex128:256x256x256:transposed",
             "float64:256x256x256",    "complex128:4194304"};
  }
  int rank = 0;
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  require_real_fftw(fftw_version);
  fftw_mpi_init();
  if (!wisdom.empty()) fftw_import_wisdom_from_filename(wisdom.c_str());
  if (rank == 0) {
    std::puts("| Case | memcpy | FFTW-MPI | dfft | Speed-up | Over MPI | Planning | Workspace |");
    std::puts("|---|---|---|---|---|---|---|---|");
  }
  for (const std::string& name : names) {
    compare(Job(name), settings, rank == 0);
    fftw_mpi_gather_wisdom(MPI_COMM_WORLD);
    if (!wisdom.empty() && rank == 0) fftw_export_wisdom_to_filename(wisdom.c_str());
  }
}

}  // namespace
}  // namespace dfft::bench

int main(int argc, char** argv) {
  MPI_Init(&argc, &argv);
  try {
    dfft::bench::run({argv + 1, argv + argc});
  } catch (const std::exception& error) {
    std::fprintf(stderr, "bench-distributed: %s\n", error.what());
    MPI_Abort(MPI_COMM_WORLD, 1);
  }
  return MPI_Finalize();
}
