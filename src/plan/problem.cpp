#include "plan/problem.hpp"

#include <algorithm>
#include <cmath>
#include <span>

#include "core/error.hpp"

namespace dfft {
namespace {

enum class SplitComplex { none, signal, spectrum, both };

DType read_dtype(dfft_dtype code) {
  const DType dtype = computed_type(to_dtype(code));
  if (real_type(dtype) != DType::float32 && real_type(dtype) != DType::float64) {
    fail(DFFT_ERROR_UNSUPPORTED, "dtype is ", name_of(dtype),
         "; transforms take float16, bfloat16, float32, float64, complex64 or complex128");
  }
  return dtype;
}

void check_size(const Dims& shape, DType dtype, std::string_view what) {
  Index bytes = bytes_of(dtype);
  for (const Index extent : shape) {
    if (__builtin_mul_overflow(bytes, std::max<Index>(extent, 1), &bytes)) {
      fail(DFFT_ERROR_ARGUMENT, what, " ", shape, " overflows a 64-bit size in bytes");
    }
  }
}

Dims read_shape(std::int32_t ndim, const std::int64_t* shape) {
  if (ndim < 1 || ndim > DFFT_MAX_DIMS) {
    fail(DFFT_ERROR_ARGUMENT, "ndim is ", ndim, "; it must be from 1 to ", DFFT_MAX_DIMS);
  }
  if (shape == nullptr) fail(DFFT_ERROR_ARGUMENT, "shape is NULL; pass ", ndim, " extents");
  for (std::int32_t axis = 0; axis < ndim; ++axis) {
    if (shape[axis] < 0) {
      fail(DFFT_ERROR_ARGUMENT, "shape[", axis, "] is ", shape[axis], "; it cannot be negative");
    }
  }
  return {shape, shape + ndim};
}

Dims read_axes(std::int32_t naxes, const std::int32_t* axes, std::int32_t ndim) {
  if (naxes < 1 || naxes > ndim) {
    fail(DFFT_ERROR_ARGUMENT, "naxes is ", naxes, "; it must be from 1 to ndim, which is ", ndim);
  }
  if (axes == nullptr) fail(DFFT_ERROR_ARGUMENT, "axes is NULL; pass the axes to transform");
  Dims distinct;
  for (std::int32_t i = 0; i < naxes; ++i) {
    if (axes[i] < -ndim || axes[i] >= ndim) {
      fail(DFFT_ERROR_ARGUMENT, "axes[", i, "] is ", axes[i], "; it must be from ", -ndim, " to ",
           ndim - 1);
    }
    const Index axis = axes[i] < 0 ? axes[i] + ndim : axes[i];
    if (std::ranges::find(distinct, axis) != distinct.end()) {
      fail(DFFT_ERROR_ARGUMENT, "axes[", i, "] is ", axes[i], ", so axis ", axis,
           " is repeated; list each axis once");
    }
    distinct.push_back(axis);
  }
  return distinct;
}

std::optional<Dims> read_list(const Options& options, Key key, std::size_t count,
                              std::string_view count_name) {
  if (!options.has(key)) return std::nullopt;
  const Dims& values = options.integers(key);
  if (values.size() != count) {
    fail(DFFT_ERROR_ARGUMENT, "option ", spec_of(key).name, " has ", values.size(),
         " values; it needs ", count_name, ", which is ", count);
  }
  return values;
}

Dims read_lengths(const Options& options, const Dims& shape, const Dims& axes) {
  Dims lengths = read_list(options, Key::length, axes.size(), "naxes").value_or(Dims{});
  for (std::size_t i = 0; i < axes.size(); ++i) {
    if (lengths.size() == i) lengths.push_back(shape[axes[i]]);
    if (lengths[i] < 1 || lengths[i] > kMaxTransformLength) {
      fail(DFFT_ERROR_ARGUMENT, "the transform's length along axis ", axes[i], " is ", lengths[i],
           "; it must be from 1 to 2^40 (see shape and the option length)");
    }
  }
  return lengths;
}

// Keeps the corners and sizes of boxes within 64 bits.
constexpr Index kMaxCoordinate = Index{1} << 60;

RequestedBox read_side(const Options& options, Key lower, Key extent, Key strides, std::size_t ndim,
                       bool split) {
  const std::size_t given = options.has(lower) ? options.integers(lower).size() : 0;
  const std::size_t count = given > 0 && given % ndim == 0 ? given : ndim;
  const char* count_name = count == ndim ? "ndim" : "as many as the lower corners have";
  RequestedBox side{
      read_list(options, lower, count, count_name), read_list(options, extent, count, count_name),
      read_list(options, strides, ndim + (split ? 1 : 0), split ? "ndim + 1" : "ndim"), ndim};
  if (side.lower.has_value() != side.extent.has_value()) {
    fail(DFFT_ERROR_ARGUMENT, "only one of the options ", spec_of(lower).name, " and ",
         spec_of(extent).name, " is set; set both or neither");
  }
  for (std::size_t first = 0; side.lower && first < count; first += ndim) {
    const Box box = side.box_at(first / ndim);
    if (std::ranges::min(box.lower) < -kMaxCoordinate ||
        std::max(std::ranges::max(box.lower), std::ranges::max(box.extent)) > kMaxCoordinate) {
      fail(DFFT_ERROR_ARGUMENT, "options ", spec_of(lower).name, " and ", spec_of(extent).name,
           " are ", box.lower, " and ", box.extent, "; their values must be within 2^60");
    }
    check_size(box.extent, DType::uint8, spec_of(extent).name);
  }
  return side;
}

std::string_view origin_of(const RequestedBox& side) { return side.lower ? "given" : "chosen"; }

}  // namespace

Box RequestedBox::box_at(std::size_t number) const {
  const auto part_of = [&](const Dims& all) {
    const auto part = std::span(all).subspan(number * ndim, ndim);
    return Dims(part.begin(), part.end());
  };
  return {part_of(lower.value()), part_of(extent.value())};
}

ArrayProblem ArrayProblem::from_arguments(DType dtype, std::int32_t ndim, const std::int64_t* shape,
                                          const Options& options, std::int32_t added_axes) {
  ArrayProblem problem{};
  problem.dtype = dtype;
  problem.shape = read_shape(ndim, shape);
  check_size(problem.shape, dtype, "shape");
  problem.in_place = options.flag(Key::in_place);
  problem.distribution = options.choice<Distribution>(Key::distribution);
  problem.grid = read_list(options, Key::grid, 2, "one for each split axis").value_or(Dims{});
  const bool is_pencil = problem.distribution == Distribution::pencil;
  if (!is_pencil && !problem.grid.empty()) {
    fail(DFFT_ERROR_ARGUMENT, "option grid is set, but distribution is ",
         choice_name(Key::distribution, problem.distribution), "; set distribution=pencil");
  }
  if (is_pencil && ndim < 2) {
    fail(DFFT_ERROR_ARGUMENT, "option distribution is pencil, but ndim is 1; use auto");
  }
  const auto split = options.choice<SplitComplex>(Key::split_complex);
  problem.split_signal = split == SplitComplex::signal || split == SplitComplex::both;
  problem.split_spectrum = split == SplitComplex::spectrum || split == SplitComplex::both;
  if (split != SplitComplex::none && ndim == DFFT_MAX_DIMS) {
    fail(DFFT_ERROR_ARGUMENT, "ndim is ", ndim,
         ", which leaves split_complex no room for its axis");
  }
  problem.signal = read_side(options, Key::signal_lower, Key::signal_extent, Key::signal_strides,
                             ndim, problem.split_signal);
  problem.spectrum = read_side(options, Key::spectrum_lower, Key::spectrum_extent,
                               Key::spectrum_strides, ndim + added_axes, problem.split_spectrum);
  problem.exchange = options.choice<ExchangeMethod>(Key::exchange);
  problem.tile_bytes = options.has(Key::tile_bytes) ? options.integer(Key::tile_bytes) : 0;
  problem.measure = options.flag(Key::measure);
  if (options.has(Key::fuse)) problem.fuse = options.choice<Fuse>(Key::fuse);
  return problem;
}

std::string ArrayProblem::describe() const {
  return concat(
      "dtype=", name_of(dtype), " shape=", join(shape, "x"), " in_place=", in_place ? 1 : 0,
      " distribution=", choice_name(Key::distribution, distribution),
      " grid=", grid.empty() ? "auto" : join(grid, "x"), " signal_box=", origin_of(signal),
      " spectrum_box=", origin_of(spectrum), " exchange=", choice_name(Key::exchange, exchange),
      " tile_bytes=", tile_bytes == 0 ? "auto" : concat(tile_bytes), " measure=", measure ? 1 : 0,
      split_signal ? " split_signal=1" : "", split_spectrum ? " split_spectrum=1" : "");
}

FftProblem FftProblem::from_arguments(dfft_dtype dtype, std::int32_t ndim,
                                      const std::int64_t* shape, std::int32_t naxes,
                                      const std::int32_t* axes, const Options& options,
                                      std::int32_t added_axes) {
  FftProblem problem{
      ArrayProblem::from_arguments(read_dtype(dtype), ndim, shape, options, added_axes),
      read_axes(naxes, axes, ndim),
      {},
      options.choice<Norm>(Key::norm),
      options.choice<SpectrumLayout>(Key::spectrum_layout)};
  problem.lengths = read_lengths(options, problem.shape, problem.axes);
  if (options.has(Key::kinds)) problem.kinds = read_kinds(options.text(Key::kinds));
  if (options.has(Key::kinds) && problem.kinds.size() != problem.axes.size()) {
    fail(DFFT_ERROR_ARGUMENT, "option kinds has ", problem.kinds.size(),
         " words; it needs naxes, which is ", naxes);
  }
  if (std::ranges::count(problem.kinds, AxisKind::fft) == naxes) problem.kinds.clear();
  problem.modes = read_list(options, Key::modes, naxes, "naxes").value_or(Dims{});
  if (problem.modes == problem.lengths) problem.modes.clear();
  problem.full_spectrum =
      options.flag(Key::full_spectrum) && problem.is_real() && problem.last_fft_axis();
  problem.one_sided = options.flag(Key::one_sided);
  if (!problem.halved_axis())
    options.refuse_unused({Key::one_sided}, "a plan without a half spectrum");
  problem.orthogonal = options.has(Key::orthogonalize) ? options.flag(Key::orthogonalize)
                                                       : problem.norm == Norm::ortho;
  problem.adjoint = options.flag(Key::adjoint);
  if (is_half(to_dtype(dtype))) {
    problem.half = to_dtype(dtype);
    options.refuse_unused({Key::in_place, Key::split_complex},
                          concat("a plan of ", name_of(*problem.half)));
  }
  problem.check_axes();
  check_size(problem.spectrum_shape(), complex_type(problem.dtype), "the spectrum's shape");
  return problem;
}

bool FftProblem::transforms(Index axis) const {
  return std::ranges::find(axes, axis) != axes.end();
}

void FftProblem::check_axes() const {
  // So that the indices of a GatherTerm hold twice that.
  constexpr Index kLongestTrigonometric = Index{1} << 29;
  for (std::size_t i = 0; i < axes.size() && !is_plain(); ++i) {
    const AxisKind kind = kinds.empty() ? AxisKind::fft : kinds[i];
    const Index least = kind == AxisKind::dct1 ? 2 : 1;
    const bool too_long = kind != AxisKind::fft && lengths[i] > kLongestTrigonometric;
    if (lengths[i] < least || too_long || shape[axes[i]] == 0) {
      fail(DFFT_ERROR_ARGUMENT, "axis ", axes[i], " has ", shape[axes[i]] == 0 ? 0 : lengths[i],
           " samples; this ", name_of(kind), " takes from ", least,
           kind == AxisKind::fft ? " to 2^40" : " to 2^29");
    }
    if (!modes.empty() && modes[i] < lengths[i] && kind >= AxisKind::r2hc) {
      fail(DFFT_ERROR_UNSUPPORTED, "option modes is ", modes, ", but axis ", axes[i],
           " has the kind ", name_of(kind), ", which keeps all of its modes; use fft");
    }
    if (adjoint && kind >= AxisKind::r2hc) {
      fail(DFFT_ERROR_UNSUPPORTED, "option adjoint is 1, but axis ", axes[i], " has the kind ",
           name_of(kind), "; use fft");
    }
    if (!modes.empty() && modes[i] > lengths[i]) {
      fail(DFFT_ERROR_ARGUMENT, "option modes is ", modes, ", but the transform along axis ",
           axes[i], " has only ", lengths[i],
           "; keep fewer, or pad the signal with the option length");
    }
  }
}

std::vector<AxisSpec> FftProblem::axis_specs() const {
  std::vector<AxisSpec> specs(axes.size());
  for (std::size_t i = 0; i < axes.size(); ++i) {
    const bool halved = axes[i] == halved_axis();
    const Index kept = modes.empty() ? lengths[i] : modes[i];
    specs[i] = {axes[i], kinds.empty() ? AxisKind::fft : kinds[i], lengths[i],
                halved ? kept / 2 + 1 : kept, halved};
  }
  return specs;
}

std::optional<Index> FftProblem::last_fft_axis() const {
  for (std::size_t i = axes.size(); i-- > 0;) {
    if (kinds.empty() || kinds[i] == AxisKind::fft) return axes[i];
  }
  return std::nullopt;
}

DType FftProblem::dtype_after(const Dims& done) const {
  const std::optional<Index> first = last_fft_axis();
  return first && is_listed(done, *first) ? complex_type(dtype) : dtype;
}

Dims FftProblem::spectrum_shape() const {
  Dims extents = shape;
  for (const AxisSpec& spec : axis_specs()) extents[spec.axis] = spec.bins;
  return extents;
}

Index FftProblem::length_along(Index axis) const {
  return lengths[std::ranges::find(axes, axis) - axes.begin()];
}

Dims FftProblem::used_shape() const {
  Dims extents = shape;
  for (const Index axis : axes) extents[axis] = std::min(shape[axis], length_along(axis));
  return extents;
}

double norm_factor(Norm norm, Direction direction, long double points) {
  if (norm == Norm::ortho) return static_cast<double>(1 / std::sqrt(points));
  const Norm divides = direction == Direction::forward ? Norm::forward : Norm::backward;
  return norm == divides ? static_cast<double>(1 / points) : 1;
}

double FftProblem::scale(Direction direction) const {
  long double points = 1;
  for (std::size_t i = 0; i < axes.size(); ++i) {
    if (kinds.empty() || kinds[i] == AxisKind::fft) points *= static_cast<long double>(lengths[i]);
  }
  const double doubling = one_sided ? 2 : 1;
  if (direction == Direction::inverse && !adjoint)
    return norm_factor(norm, direction, points) / doubling;
  const double forward = norm_factor(norm, Direction::forward, points) * doubling;
  return direction == Direction::inverse && halved_axis() ? forward / 2 : forward;
}

// An inverse counts each bin between the ends twice, for its mirror image. An adjoint must not.
double FftProblem::end_weight(Direction direction) const {
  const double weight = one_sided ? 2 : 1;
  return direction == Direction::inverse && adjoint && halved_axis() ? 2 / weight : weight;
}

Index FftProblem::bytes() const {
  constexpr Index kLists = 12;  // each has at most an entry for each axis, and a heap header
  return static_cast<Index>(sizeof *this + details.size()) +
         kLists * (std::ssize(shape) + 3) * static_cast<Index>(sizeof(Index));
}

std::string FftProblem::describe() const {
  std::string text =
      concat(ArrayProblem::describe(), " axes=", join(axes, ","), " length=", join(lengths, ","),
             " norm=", choice_name(Key::norm, norm),
             " spectrum_layout=", choice_name(Key::spectrum_layout, spectrum_layout));
  for (const AxisKind& kind : kinds)
    text += concat(&kind == kinds.data() ? " kinds=" : ",", name_of(kind));
  if (!modes.empty()) text += concat(" modes=", join(modes, ","));
  return concat(text, full_spectrum ? " full_spectrum=1" : "", one_sided ? " one_sided=1" : "",
                orthogonal == (norm == Norm::ortho) ? ""
                : orthogonal                        ? " orthogonalize=1"
                                                    : " orthogonalize=0",
                adjoint ? " adjoint=1" : "", half ? concat(" stored=", name_of(*half)) : "");
}

RedistributionProblem RedistributionProblem::from_arguments(dfft_dtype dtype, std::int32_t ndim,
                                                            const std::int64_t* shape,
                                                            const Options& options) {
  RedistributionProblem problem{
      ArrayProblem::from_arguments(to_dtype(dtype), ndim, shape, options), {}, {}};
  if (problem.distribution == Distribution::local) {
    fail(DFFT_ERROR_ARGUMENT, "option distribution is local, but this plan is for all ranks; ",
         "use a context of one rank");
  }
  constexpr std::string_view kUser = "a redistribution or halo";
  options.refuse_unused(
      {Key::norm, Key::length, Key::spectrum_layout, Key::measure, Key::kinds, Key::modes,
       Key::full_spectrum, Key::one_sided, Key::orthogonalize, Key::adjoint, Key::split_complex},
      kUser);
  if (problem.exchange == ExchangeMethod::shared) options.refuse_unused({Key::exchange}, kUser);
  const bool for_all = options.has(Key::periodic) && options.integers(Key::periodic).size() == 1;
  problem.periodic = for_all
                         ? Dims(ndim, options.integers(Key::periodic).front())
                         : read_list(options, Key::periodic, ndim, "ndim").value_or(Dims(ndim, 0));
  problem.exchange = ExchangeMethod::messages;
  return problem;
}

RedistributionProblem RedistributionProblem::with_halo(const std::int64_t* widths) && {
  if (widths == nullptr) fail(DFFT_ERROR_ARGUMENT, "widths is NULL; pass one for each axis");
  if (spectrum.lower || spectrum.strides) {
    fail(DFFT_ERROR_ARGUMENT, "a spectrum_* option is set, but a halo has one side; use signal_*");
  }
  halo = Dims(widths, widths + shape.size());
  const auto [least, most] = std::ranges::minmax(*halo);
  if (least < 0 || most > kMaxTransformLength) {
    fail(DFFT_ERROR_ARGUMENT, "widths is ", *halo, "; each must be from 0 to 2^40");
  }
  in_place = true;
  return std::move(*this);
}

std::string RedistributionProblem::describe() const {
  return concat(halo ? concat("halo widths=", join(*halo, ","), " ") : "redistribute ",
                ArrayProblem::describe(), " periodic=", join(periodic, ","));
}

}  // namespace dfft
