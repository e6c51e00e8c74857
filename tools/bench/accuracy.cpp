// bench-accuracy: the relative L2 error of dfft and of FFTW, against FFTW in long double.
#include <fftw3.h>

#include <cmath>
#include <cstdio>
#include <dfft/dfft.hpp>
#include <random>

#include "measure.hpp"

namespace dfft::bench {
namespace {

template <class Real>
using Row = std::vector<std::complex<Real>>;

template <auto kPlan, auto kExecute, auto kDestroy, class Real>
Row<Real> by_fftw(Row<Real> row) {
  auto* numbers = reinterpret_cast<Real(*)[2]>(row.data());
  auto* plan = kPlan(static_cast<int>(row.size()), numbers, numbers, FFTW_FORWARD, FFTW_ESTIMATE);
  kExecute(plan);
  kDestroy(plan);
  return row;
}

template <class Real>
Row<Real> by_dfft(const Row<Real>& row) {
  Row<Real> spectrum(row.size());
  Plan::fft(Context(), dtype_of<std::complex<Real>>, {std::ssize(row)}, {0}).forward(row, spectrum);
  return spectrum;
}

template <class Real>
double error_of(const Row<Real>& found, const Row<long double>& exact) {
  long double error = 0, norm = 0;
  for (std::size_t i = 0; i < exact.size(); ++i) {
    error += std::norm(std::complex<long double>(found[i]) - exact[i]);
    norm += std::norm(exact[i]);
  }
  return static_cast<double>(std::sqrt(error / norm));
}

void run() {
  for (const char* version : {fftw_version, fftwf_version}) require_real_fftw(version);
  std::minstd_rand random(1);
  std::uniform_real_distribution<float> uniform(-1, 1);
  std::puts("| Length | dfft, single | FFTW, single | dfft, double | FFTW, double |");
  std::puts("|---|---|---|---|---|");
  for (const int length : {256, 1000, 1009, 8192, 44100, 65521, 65537, 1 << 20}) {
    Row<float> single(length);
    for (auto& number : single) number = {uniform(random), uniform(random)};
    const Row<double> twice(single.begin(), single.end());
    const auto exact = by_fftw<fftwl_plan_dft_1d, fftwl_execute, fftwl_destroy_plan>(
        Row<long double>(single.begin(), single.end()));
    std::printf(
        "| %d | %.1e | %.1e | %.1e | %.1e |\n", length, error_of(by_dfft(single), exact),
        error_of(by_fftw<fftwf_plan_dft_1d, fftwf_execute, fftwf_destroy_plan>(single), exact),
        error_of(by_dfft(twice), exact),
        error_of(by_fftw<fftw_plan_dft_1d, fftw_execute, fftw_destroy_plan>(twice), exact));
  }
}

}  // namespace
}  // namespace dfft::bench

int main() { dfft::bench::run(); }
