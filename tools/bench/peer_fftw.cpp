// FFTW at its best: FFTW_MEASURE, or FFTW_PATIENT for short rows in cache, and free to overwrite
// the input of an inverse real transform.
#include <fftw3.h>

#include <algorithm>
#include <stdexcept>

#include "peers.hpp"

namespace dfft::bench {
namespace {

// Threads must be set up before any other call.
void start_fftw() {
  for (const char* version : {fftw_version, fftwf_version}) require_real_fftw(version);
  static const bool started = fftw_init_threads() != 0 && fftwf_init_threads() != 0;
  if (!started) throw std::runtime_error("FFTW cannot start threads");
}

// FFTW has a set of functions for each precision.
template <class Real, auto kComplex, auto kForward, auto kInverse, auto kExecute, auto kDestroy>
Contender plan_guru(const Trial& trial) {
  const LocalCase& job = trial.job;
  const Sides& sides = trial.sides;
  void *in = trial.in, *out = trial.out;
  const auto dim_of = [&](std::size_t axis) {
    return fftw_iodim64{job.shape[axis], sides.in.strides[axis], sides.out.strides[axis]};
  };
  std::vector<fftw_iodim64> dims(job.axes.size());
  std::ranges::transform(job.axes, dims.begin(), dim_of);
  std::vector<fftw_iodim64> batch;
  for (std::size_t axis = 0; axis < job.shape.size(); ++axis) {
    if (std::ranges::count(job.axes, axis) == 0) batch.push_back(dim_of(axis));
  }
  const bool is_small = dims.size() == 1 && dims[0].n <= 1024 && sides.in.bytes <= 512 << 10;
  const auto plan_with = [&](auto planner, auto... rest) {
    return planner(static_cast<int>(dims.size()), dims.data(), static_cast<int>(batch.size()),
                   batch.data(), rest..., is_small ? FFTW_PATIENT : FFTW_MEASURE);
  };
  auto* complex_in = static_cast<Real(*)[2]>(in);
  auto* complex_out = static_cast<Real(*)[2]>(out);
  const int sign = job.inverse ? FFTW_BACKWARD : FFTW_FORWARD;
  auto* made = !job.is_real() ? plan_with(kComplex, complex_in, complex_out, sign)
               : job.inverse  ? plan_with(kInverse, complex_in, static_cast<Real*>(out))
                              : plan_with(kForward, static_cast<Real*>(in), complex_out);
  if (made == nullptr) throw std::runtime_error("FFTW cannot plan " + job.name);
  return timed([plan = std::shared_ptr<std::remove_pointer_t<decltype(made)>>(made, kDestroy)] {
    kExecute(plan.get());
  });
}

Contender plan_fftw(const Trial& trial) {
  fftw_plan_with_nthreads(trial.threads);
  fftwf_plan_with_nthreads(trial.threads);
  if (trial.job.is_single()) {
    return plan_guru<float, fftwf_plan_guru64_dft, fftwf_plan_guru64_dft_r2c,
                     fftwf_plan_guru64_dft_c2r, fftwf_execute, fftwf_destroy_plan>(trial);
  }
  return plan_guru<double, fftw_plan_guru64_dft, fftw_plan_guru64_dft_r2c, fftw_plan_guru64_dft_c2r,
                   fftw_execute, fftw_destroy_plan>(trial);
}

}  // namespace

Peer fftw_peer(const std::string& wisdom) {
  start_fftw();
  if (wisdom.empty()) return {"FFTW", plan_fftw};
  const std::string single = wisdom + ".single", twice = wisdom + ".double";
  fftwf_import_wisdom_from_filename(single.c_str());
  fftw_import_wisdom_from_filename(twice.c_str());
  return {"FFTW", [=](const Trial& trial) {
            Contender planned = plan_fftw(trial);
            if (fftwf_export_wisdom_to_filename(single.c_str()) == 0 ||
                fftw_export_wisdom_to_filename(twice.c_str()) == 0) {
              throw std::runtime_error("cannot write FFTW's wisdom to " + wisdom + ".*");
            }
            return planned;
          }};
}

}  // namespace dfft::bench
