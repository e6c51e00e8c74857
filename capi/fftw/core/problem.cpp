#include "problem.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <numeric>
#include <stdexcept>

namespace dfft::fftw {
namespace {

// By the value of fftw_r2r_kind. On one point, the first three do nothing.
constexpr std::array kKinds = {"r2hc", "hc2r", "dht",  "dct1", "dct3", "dct2",
                               "dct4", "dst1", "dst3", "dst2", "dst4"};

template <class List>
std::string joined(const List& values, char separator) {
  std::string text;
  for (const auto value : values) (text += separator) += std::to_string(value);
  return text.substr(1);
}

std::string kinds_of(const Call& call, std::size_t rank) {
  std::string text;
  for (std::size_t i = 0; i < rank; ++i) {
    const int kind = static_cast<const int*>(call.kinds)[call.column_major ? rank - 1 - i : i];
    if (kind < 0 || kind >= std::ssize(kKinds)) {
      throw std::invalid_argument("kind is " + std::to_string(kind) +
                                  "; pass one from FFTW_R2HC to FFTW_RODFT11");
    }
    text.append(i > 0 ? "," : "").append(kKinds[kind]);
  }
  return text;
}

void require_at_least(std::span<const Axis> axes, std::ptrdiff_t least, const char* what) {
  for (const Axis& axis : axes) {
    if (axis.n >= least) continue;
    throw std::invalid_argument(what + std::to_string(axis.n) + "; it must be at least " +
                                std::to_string(least));
  }
}

// Whether an array is row-major, with `padded` elements along the last axis.
bool is_packed(const Shape& extent, const Shape& strides, std::int64_t padded) {
  std::int64_t expected = 1;
  for (std::size_t axis = extent.size(); axis-- > 0;) {
    if (extent[axis] > 1 && strides[axis] != expected) return false;
    expected *= axis + 1 == extent.size() ? padded : extent[axis];
  }
  return true;
}

}  // namespace

Problem::Problem(const Call& call, std::span<const Axis> axes, std::span<const Axis> batch,
                 const Distribution* distribution)
    : family_(call.family),
      single_(call.precision == kSingle),
      forward_(family_ == kComplexToComplex ? call.sign < 0 : family_ != kComplexToReal),
      in_{{}, call.split && family_ != kRealToComplex},
      out_{{}, call.split && family_ != kComplexToReal} {
  require_at_least(axes, 1, "a transform's length is ");
  require_at_least(batch, 0, "a number of transforms is ");
  if (family_ == kRealToReal) kinds_ = kinds_of(call, axes.size());

  // An axis of one element changes nothing, unless it is halved or has a real-to-real kind. Ranks
  // keep all axes in the order given, since their strides differ.
  struct Entry {
    Axis axis;
    std::size_t number;  // among the transformed axes, which the batch follows
  };
  const bool halves = family_ == kRealToComplex || family_ == kComplexToReal;
  std::vector<Entry> kept;
  for (std::size_t i = 0; i < axes.size() + batch.size(); ++i) {
    const Axis& axis = i < axes.size() ? axes[i] : batch[i - axes.size()];
    const bool matters = i < axes.size() && (!kinds_.empty() || (halves && i + 1 == axes.size()));
    if (axis.n != 1 || matters || distribution != nullptr) kept.push_back({axis, i});
  }
  if (distribution == nullptr) {
    std::ranges::stable_sort(kept, std::greater{}, [&](const Entry& entry) {
      return std::abs(static_cast<double>(forward_ ? entry.axis.is : entry.axis.os));
    });
  } else {
    in_.slab = distribution->in;
    out_.slab = distribution->out;
  }
  for (std::size_t i = 0; i < axes.size(); ++i) {
    const auto found = std::ranges::find(kept, i, &Entry::number);
    if (found != kept.end()) axes_.push_back(static_cast<std::int32_t>(found - kept.begin()));
  }
  // What transforms no axis is a transform of one point: between arrays of one type, a copy.
  if (axes_.empty()) {
    copies_ = !halves && !call.split;
    if (copies_) kinds_ = kKinds[0];
    forward_ = forward_ || copies_;
    axes_.push_back(static_cast<std::int32_t>(kept.size()));
    if (distribution == nullptr) kept.push_back({{1, 1, 1}, 0});
  }
  for (const auto& [axis, number] : kept) {
    shape_.push_back(axis.n);
    in_.strides.push_back(axis.is);
    out_.strides.push_back(axis.os);
  }
}

Dtype Problem::signal_type() const {
  if (family_ != kComplexToComplex) return real_type();
  return single_ ? Dtype::complex64 : Dtype::complex128;
}

Shape Problem::extent_of(const Side& side) const {
  Shape extent = shape_;
  if (family_ == (&side == &in_ ? kComplexToReal : kRealToComplex)) {
    extent[axes_.back()] = extent[axes_.back()] / 2 + 1;
  }
  if (side.slab) extent[side.slab->axis] = side.slab->count;
  return extent;
}

void Problem::describe_side(Options& options, const Side& side, std::ptrdiff_t separation) const {
  const std::string name = (&side == &in_) == forward_ ? "signal" : "spectrum";
  Shape strides = side.strides;
  // Arrays that were NULL at planning are as if far apart.
  constexpr std::int64_t kFarApart = std::int64_t{1} << 56;
  if (side.split)
    strides.push_back(separation == 0 ? kFarApart : separation / bytes_of(real_type()));
  options.set(name + "_strides", std::move(strides));
  if (!side.slab) return;
  Shape lower(shape_.size(), 0);
  lower[side.slab->axis] = side.slab->first;
  options.set(name + "_lower", std::move(lower)).set(name + "_extent", extent_of(side));
}

Plan Problem::plan(dfft_context context, const Placement& placement) const {
  Options options{{"in_place", placement.in_place}};
  describe_side(options, in_, placement.in_separation);
  describe_side(options, out_, placement.out_separation);
  const auto dtype = static_cast<dfft_dtype>(signal_type());
  const auto ndim = static_cast<std::int32_t>(shape_.size());
  dfft_plan made = nullptr;
  if (copies_ && in_.slab) {
    check(dfft_plan_redistribute(context, dtype, ndim, shape_.data(), options.get(), &made));
    return Plan(made);
  }
  options.set("norm", "none");
  if (!kinds_.empty()) options.set("kinds", kinds_);
  if (in_.split || out_.split)
    options.set("split_complex", in_.split && out_.split ? "both" : "spectrum");
  check(dfft_plan_fft(context, dtype, ndim, shape_.data(), static_cast<std::int32_t>(axes_.size()),
                      axes_.data(), options.get(), &made));
  return Plan(made);
}

// In the usual case, each axis steps over all that those of smaller strides reach. For the others,
// dfft refuses to plan a copy in place if its elements share addresses.
void Problem::refuse_aliased_output(dfft_context context) const {
  const Shape extent = extent_of(out_);
  std::vector<std::pair<double, double>> steps;
  for (std::size_t axis = 0; axis < extent.size(); ++axis) {
    if (extent[axis] > 1)
      steps.emplace_back(std::abs(static_cast<double>(out_.strides[axis])), extent[axis] - 1);
  }
  std::ranges::sort(steps);
  double reach = 0;
  const auto is_nested = [&](const auto& step) {
    return std::exchange(reach, reach + step.first * step.second) < step.first;
  };
  if (std::ranges::all_of(steps, is_nested)) return;
  std::vector<Axis> batch;
  for (std::size_t axis = 0; axis < extent.size(); ++axis) {
    batch.push_back({extent[axis], out_.strides[axis], out_.strides[axis]});
  }
  Call copy{};
  copy.family = kRealToReal;
  Problem(copy, {}, batch, nullptr).plan(context, {.in_place = true});
}

double Problem::flops() const {
  if (copies_) return 0;
  const auto times = [](double product, std::int64_t n) {
    return product * static_cast<double>(n);
  };
  double stages = 0;
  for (const std::int32_t axis : axes_) stages += std::log2(static_cast<double>(shape_[axis]));
  return std::accumulate(shape_.begin(), shape_.end(), family_ == kComplexToComplex ? 5 : 2.5,
                         times) *
         stages;
}

std::string Problem::name(bool in_place) const {
  constexpr std::array kTypes = {"float64", "float32", "complex128", "complex64"};
  std::string text = kTypes[(family_ == kComplexToComplex ? 2 : 0) + (single_ ? 1 : 0)];
  text += ":" + joined(shape_, 'x');
  if (copies_) {
    text += ":copy";
  } else if (axes_ != Axes{static_cast<std::int32_t>(shape_.size()) - 1}) {
    text += ":axes=" + joined(axes_, ',');
  }
  if (!copies_ && !kinds_.empty()) text += ":kinds=" + kinds_;
  for (const Side* side : {&in_, &out_}) {
    const Shape extent = extent_of(*side);
    const bool is_padded = in_place && family_ == (side == &in_ ? kRealToComplex : kComplexToReal);
    if (is_packed(extent, side->strides, is_padded ? extent.back() / 2 * 2 + 2 : extent.back()))
      continue;
    text += (side == &in_ ? ":in_strides=" : ":out_strides=") + joined(side->strides, ',');
  }
  for (const auto& [holds, word] : {std::pair{!forward_, ":inverse"},
                                    {in_place, ":in_place"},
                                    {in_.split || out_.split, ":split"},
                                    {in_.slab.has_value(), ":mpi"}}) {
    if (holds) text += word;
  }
  return text;
}

}  // namespace dfft::fftw
