// What a planning call was asked for, checked and in one form.
#pragma once

#include <compare>
#include <cstdint>
#include <optional>
#include <string>

#include "core/layout.hpp"
#include "core/options/options.hpp"
#include "device/transform.hpp"
#include "plan/axis_spec.hpp"

namespace dfft {

// Far above any memory, and low enough for index products to stay in 64 bits.
constexpr Index kMaxTransformLength = Index{1} << 40;

// What the caller says of this rank's part of one side. What is absent, the plan chooses.
struct RequestedBox {
  std::optional<Dims> lower;  // given with `extent`
  std::optional<Dims> extent;
  std::optional<Dims> strides;
  std::size_t ndim = 0;  // in a dry run, `lower` and `extent` have that many for each rank

  Box box_at(std::size_t number) const;
  auto operator<=>(const RequestedBox&) const = default;
};

// What every plan on a distributed array has.
struct ArrayProblem {
  DType dtype;
  Dims shape;
  bool in_place;
  Distribution distribution;
  Dims grid;  // of pencils; empty if left open
  RequestedBox signal;
  RequestedBox spectrum;
  ExchangeMethod exchange;
  Index tile_bytes;  // 0 if left open
  bool measure;
  std::optional<Fuse> fuse;  // if the plan has its own
  // Whether a side's real and imaginary parts lie apart. Its strides then end with theirs.
  bool split_signal;
  bool split_spectrum;

  // The spectrum has `added_axes` more than the signal.
  static ArrayProblem from_arguments(DType dtype, std::int32_t ndim, const std::int64_t* shape,
                                     const Options& options, std::int32_t added_axes = 0);

  FusionSettings fusion() const { return {fuse}; }
  bool gives_boxes() const { return signal.lower || spectrum.lower; }
  // Everything that must be the same on every rank, as "name=value" words.
  std::string describe() const;

  auto operator<=>(const ArrayProblem&) const = default;
};

// What the option norm multiplies a transform of so many points by.
double norm_factor(Norm norm, Direction direction, long double points);

// The key of the plan cache.
struct FftProblem : ArrayProblem {
  Dims axes;     // distinct, from 0
  Dims lengths;  // one for each of `axes`
  Norm norm;
  SpectrumLayout spectrum_layout;
  // These two have one for each of `axes`, or are empty for FFTs that keep all their modes.
  std::vector<AxisKind> kinds = {};
  Dims modes = {};
  bool full_spectrum = false;      // of a real signal
  bool one_sided = false;          // likewise
  bool orthogonal = false;         // cosine and sine axes weigh their ends
  bool adjoint = false;            // takes the place of the inverse
  std::optional<DType> half = {};  // how real samples are stored, if not as `dtype`
  bool round_trip = false;         // the plan goes to the spectrum and back
  std::uint64_t others = 0;        // a digest of what the other ranks asked for, once that is known
  std::string details = {};        // for a plan that does more than transform, all about it

  static FftProblem from_arguments(dfft_dtype dtype, std::int32_t ndim, const std::int64_t* shape,
                                   std::int32_t naxes, const std::int32_t* axes,
                                   const Options& options, std::int32_t added_axes = 0);

  bool is_real() const { return !is_complex(dtype); }
  bool transforms(Index axis) const;
  // Whether it is what a TransformSpec describes.
  bool is_plain() const {
    return kinds.empty() && modes.empty() && !full_spectrum && !round_trip && !half && !one_sided &&
           !(adjoint && is_real());
  }
  // Of an array of samples, or of cosine and sine coefficients, that is computed in `computed`.
  DType stored_type(DType computed) const {
    return is_complex(computed) ? computed : half.value_or(computed);
  }
  DType signal_type() const { return stored_type(dtype); }
  // Fails for a length or a count of modes that its kind of axis cannot have.
  void check_axes() const;
  std::vector<AxisSpec> axis_specs() const;
  // It goes first among the FFTs.
  std::optional<Index> last_fft_axis() const;
  std::optional<Index> halved_axis() const {
    return is_real() && !full_spectrum ? last_fft_axis() : std::nullopt;
  }
  // Of the array, once those axes have been transformed.
  DType dtype_after(const Dims& done) const;
  Index length_along(Index axis) const;
  // The part of the signal that lies within the transform's lengths.
  Dims used_shape() const;
  Dims spectrum_shape() const;
  // Of the FFTs together.
  double scale(Direction direction) const;
  // See Fft.
  double end_weight(Direction direction) const;
  // The memory that a copy takes.
  Index bytes() const;
  std::string describe() const;

  auto operator<=>(const FftProblem&) const = default;
};

// A redistribution, or with `halo` the filling of halos.
struct RedistributionProblem : ArrayProblem {
  Dims periodic;  // 0 or 1 for each axis
  std::optional<Dims> halo;

  static RedistributionProblem from_arguments(dfft_dtype dtype, std::int32_t ndim,
                                              const std::int64_t* shape, const Options& options);
  RedistributionProblem with_halo(const std::int64_t* widths) &&;

  std::string describe() const;
};

}  // namespace dfft
