// Spectral methods on a cube across ranks, in double precision and with one thread on each:
//   mpirun -n 2 bench-methods [POINTS]
// A Poisson solve beside FFTW-MPI's, and the 3/2 rule beside dfft's own plan of all modes.
#include <dfft/dfft_mpi.h>
#include <fftw3-mpi.h>

#include <array>
#include <cmath>
#include <cstdio>
#include <dfft/dfft.hpp>
#include <numbers>
#include <stdexcept>

#include "measure_ranks.hpp"

namespace dfft::bench {
namespace {

constexpr int kRounds = 15;

Span span_for(const Layout& layout, Memory& memory) {
  memory = allocate(layout.bytes());
  return {memory.get(), layout.count, layout.dtype};
}

double* reals(const Memory& memory) { return reinterpret_cast<double*>(memory.get()); }

void print(const Context& context, const std::string& name, const std::vector<Rounds>& rounds,
           const std::string& remark) {
  if (context.rank() != 0) return;
  std::printf("| %s | %s | %s | %s | %s |\n", name.c_str(),
              duration_text(spread_of(rounds[0]).median).c_str(),
              duration_text(spread_of(rounds[1]).median).c_str(),
              speedup(rounds[0], rounds[1]).text().c_str(), remark.c_str());
}

// A local DCT along z, and a real FFT over x and y whose spectrum stays transposed.
class FftwPoisson {
 public:
  FftwPoisson(std::ptrdiff_t n, double* f, double* u) : n_(n) {
    const std::array shape = {n, n};
    const std::array halved = {n, n / 2 + 1};
    std::ptrdiff_t planes = 0, first_plane = 0;
    const std::ptrdiff_t count = fftw_mpi_local_size_many_transposed(
        2, halved.data(), n, 0, 0, MPI_COMM_WORLD, &planes, &first_plane, &rows_, &first_row_);
    grid_ = allocate(16 * count);
    modes_ = allocate(16 * count);
    auto* modes = reinterpret_cast<fftw_complex*>(modes_.get());
    const auto cosines = [&](fftw_r2r_kind kind, double* in, std::ptrdiff_t in_rows, double* out,
                             std::ptrdiff_t out_rows) {
      const fftw_iodim64 line{n, 1, 1};
      const std::array<fftw_iodim64, 2> batch = {{{planes, in_rows * n, out_rows * n}, {n, n, n}}};
      return fftw_plan_guru64_r2r(1, &line, 2, batch.data(), in, out, &kind, FFTW_MEASURE);
    };
    plans_ = {
        cosines(FFTW_REDFT10, f, n, reals(grid_), 2 * halved[1]),
        fftw_mpi_plan_many_dft_r2c(2, shape.data(), n, 0, 0, reals(grid_), modes, MPI_COMM_WORLD,
                                   FFTW_MEASURE | FFTW_DESTROY_INPUT | FFTW_MPI_TRANSPOSED_OUT),
        fftw_mpi_plan_many_dft_c2r(2, shape.data(), n, 0, 0, modes, reals(grid_), MPI_COMM_WORLD,
                                   FFTW_MEASURE | FFTW_MPI_TRANSPOSED_IN),
        cosines(FFTW_REDFT01, reals(grid_), 2 * halved[1], u, n)};
    const auto points = static_cast<double>(n);
    for (std::ptrdiff_t i = 0; i < n; ++i) {
      periodic_.push_back(
          -std::pow(2 * std::numbers::pi * static_cast<double>(std::min(i, n - i)) / points, 2));
      walled_.push_back(-std::pow(std::numbers::pi * static_cast<double>(i) / points, 2));
    }
  }
  FftwPoisson(const FftwPoisson&) = delete;
  ~FftwPoisson() { std::ranges::for_each(plans_, fftw_destroy_plan); }

  void solve() const {
    fftw_execute(plans_[0]);
    fftw_execute(plans_[1]);
    const double scale = 0.5 / std::pow(static_cast<double>(n_), 3);
    for (std::ptrdiff_t line = 0; line < rows_ * n_; ++line) {
      double* mode = reals(modes_) + 2 * n_ * line;
      const double across = periodic_[first_row_ + line / n_] + periodic_[line % n_];
      const bool has_mean = across == 0;
      if (has_mean) mode[0] = mode[1] = 0;
      for (std::ptrdiff_t z = has_mean ? 1 : 0; z < n_; ++z) {
        const double factor = scale / (across + walled_[z]);
        mode[2 * z] *= factor;
        mode[2 * z + 1] *= factor;
      }
    }
    fftw_execute(plans_[2]);
    fftw_execute(plans_[3]);
  }

 private:
  std::ptrdiff_t n_, rows_ = 0, first_row_ = 0;
  Memory grid_, modes_;
  std::array<fftw_plan, 4> plans_{};
  std::vector<double> periodic_, walled_;
};

void compare_poisson(const Context& context, std::int64_t n) {
  if (n % context.size() != 0)
    throw std::invalid_argument("POINTS must be a multiple of the ranks");
  const Plan plan = Plan::filter(context, Dtype::float64, {n, n, n}, {0, 1, 2},
                                 {{"kinds", "fft,fft,dct2"},
                                  {"response_form", "reciprocal_sum"},
                                  {"real_response", 1},
                                  {"distribution", "slab"}});
  std::vector<double> eigenvalues;
  for (const int axis : {0, 1, 2}) {
    for (const double k : plan.wavenumbers(axis)) eigenvalues.push_back(-k * k);
  }
  Memory f, u, peers_u = allocate(plan.signal().bytes());
  const Span in = span_for(plan.signal(), f), out = span_for(plan.signal(), u);
  const FftwPoisson fftw(n, reals(f), reals(peers_u));
  for (std::int64_t i = 0; i < in.count(); ++i)
    reals(f)[i] = noise(context.rank() * in.count() + i);
  const std::vector<Rounds> rounds =
      take_turns({on_all_ranks([&] { plan.apply(in, eigenvalues, out); }),
                  on_all_ranks([&] { fftw.solve(); })},
                 kRounds);
  for (std::int64_t i = 0; i < in.count(); ++i) {
    if (!(std::abs(reals(u)[i] - reals(peers_u)[i]) < 1e-11))
      throw std::runtime_error("dfft and FFTW give different solutions");
  }
  print(context, "Poisson, " + std::to_string(n) + "^3", rounds, "beside FFTW-MPI");
}

void compare_modes(const Context& context, std::int64_t modes) {
  const std::int64_t n = 3 * modes / 2;
  std::vector<Plan> plans;
  std::array<Memory, 4> memory;
  std::vector<Contender> contenders;
  for (const std::int64_t kept : {modes, n}) {
    plans.push_back(Plan::fft(context, Dtype::float64, {n, n, n}, {0, 1, 2},
                              {{"modes", Shape(3, kept)}, {"spectrum_layout", "transposed"}}));
  }
  for (std::size_t i = 0; i < plans.size(); ++i) {
    const Span grid = span_for(plans[i].signal(), memory.at(2 * i));
    const Span spectrum = span_for(plans[i].spectrum(), memory.at(2 * i + 1));
    for (std::int64_t j = 0; j < grid.count(); ++j) reals(memory.at(2 * i))[j] = noise(j);
    contenders.push_back(on_all_ranks([=, &plan = plans[i]] {
      plan.forward(grid, spectrum);
      plan.inverse(spectrum, grid);
    }));
  }
  const double sent = over_ranks(plans[0].query("sent_bytes"), MPI_SUM) /
                      over_ranks(plans[1].query("sent_bytes"), MPI_SUM);
  print(context, std::to_string(modes) + "^3 modes on " + std::to_string(n) + "^3",
        take_turns(contenders, kRounds),
        "beside all modes; sends " + std::to_string(sent) + " of their bytes");
}

}  // namespace
}  // namespace dfft::bench

int main(int argc, char** argv) {
  MPI_Init(&argc, &argv);
  try {
    fftw_mpi_init();
    dfft::Options options{{"threads", 1}};
    dfft::check(dfft_options_set_mpi_comm(options.get(), MPI_COMM_WORLD));
    const dfft::Context context(options);
    const std::int64_t points = argc > 1 ? std::stoll(argv[1]) : 256;
    if (context.rank() == 0)
      std::puts("| Case | dfft | Peer | Speed-up | |\n|---|---|---|---|---|");
    dfft::bench::compare_poisson(context, points);
    dfft::bench::compare_modes(context, points);
  } catch (const std::exception& error) {
    std::fprintf(stderr, "bench-methods: %s\n", error.what());
    MPI_Abort(MPI_COMM_WORLD, 1);
  }
  return MPI_Finalize();
}
