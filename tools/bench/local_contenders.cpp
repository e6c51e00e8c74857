#include "local_contenders.hpp"

#include <utility>

#include "measure.hpp"

namespace dfft::bench {
namespace {

Sides::Side side_of(dfft_plan plan, dfft_side which) {
  Sides::Side side;
  dfft_dtype dtype = 0;
  std::int32_t ndim = 0;
  check(dfft_plan_shape(plan, which, &dtype, &ndim, nullptr));
  side.complex = dtype == DFFT_COMPLEX64 || dtype == DFFT_COMPLEX128;
  side.extent.resize(ndim);
  side.strides.resize(ndim);
  check(dfft_plan_layout(plan, which, nullptr, nullptr, side.extent.data(), side.strides.data()));
  check(dfft_plan_bytes(plan, which, &side.bytes));
  return side;
}

}  // namespace

DfftTransform::DfftTransform(dfft_context context, const LocalCase& job)
    : direction_(job.inverse ? DFFT_INVERSE : DFFT_FORWARD) {
  dfft_options options = nullptr;
  check(dfft_options_create(&options));
  const std::shared_ptr<dfft_options_s> owner(options, dfft_options_destroy);
  check(dfft_options_set(options, "norm", "none"));
  check(dfft_options_set(options, "in_place", job.in_place ? "1" : "0"));
  for (const auto& [key, strides] : {std::pair{"signal_strides", job.signal_strides},
                                     {"spectrum_strides", job.spectrum_strides}}) {
    if (!strides.empty())
      check(dfft_options_set_ints(options, key, strides.data(), std::ssize(strides)));
  }
  dfft_plan plan = nullptr;
  const double start = now();
  check(dfft_plan_fft(context, job.dtype, static_cast<std::int32_t>(job.shape.size()),
                      job.shape.data(), static_cast<std::int32_t>(job.axes.size()), job.axes.data(),
                      options, &plan));
  planning_seconds_ = now() - start;
  plan_.reset(plan, dfft_plan_destroy);
}

void DfftTransform::run(const void* in, void* out) const {
  check(dfft_exec(plan_.get(), direction_, in, out, nullptr, nullptr));
}

std::int64_t DfftTransform::workspace_bytes() const {
  std::int64_t bytes = 0;
  check(dfft_plan_workspace_bytes(plan_.get(), &bytes));
  return bytes;
}

std::string DfftTransform::describe() const {
  const char* text = nullptr;
  check(dfft_plan_describe(plan_.get(), &text));
  return text;
}

Sides DfftTransform::sides() const {
  Sides sides{side_of(plan_.get(), DFFT_SIGNAL), side_of(plan_.get(), DFFT_SPECTRUM)};
  if (direction_ == DFFT_INVERSE) std::swap(sides.in, sides.out);
  return sides;
}

}  // namespace dfft::bench
