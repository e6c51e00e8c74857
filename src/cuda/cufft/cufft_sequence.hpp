// The calls of cuFFT, and the kernels around them, that make any transform. A pure function of the
// layouts.
//
// cuFFT takes up to three axes whose strides are positive and nest, and one loop over a batch. It
// neither pads nor scales, and a real inverse destroys its input and must find it Hermitian. Data
// that does not fit goes through packed scratch memory.
#pragma once

#include <compare>
#include <variant>

#include "cuda/pointwise.hpp"

namespace dfft::cuda {

// The buffers of a sequence. In place, the first two are the same.
enum CufftBuffer { kIn, kOut, kScratch, kOtherScratch, kPlaces };

// The arguments of cufftMakePlanMany64.
struct FftShape {
  struct Side {
    DType dtype;
    Dims embed;
    Index stride;
    Index distance;

    auto operator<=>(const Side&) const = default;
  };

  Dims lengths;
  Side from;
  Side to;
  Index batch;

  auto operator<=>(const FftShape&) const = default;
};

// One call for each turn of a loop, whose strides are the bytes by which `to` and `from` advance.
struct FftCalls {
  FftShape shape;
  Address from;
  Address to;
  Loop<2> repeats;
};

struct ScaledCopies {
  Copies copies;
  double scale = 1;
};

using CufftStep = std::variant<ScaledCopies, HermitianProjection, FftCalls>;

struct CufftSequence {
  std::vector<CufftStep> steps;
  std::array<Index, 2> scratch_bytes = {};

  Index launches() const;
};

// Beyond 2^31 elements in a call, cuFFT takes only some lengths.
constexpr Index kMaxCallElements = Index{1} << 30;

// Whether, in one buffer, every line of `to` lies where that of `from` does. Along `halved_axis`,
// if that is not -1, one of them is real.
bool lines_coincide(const ArrayView& from, const ArrayView& to, Index halved_axis);

CufftSequence plan_cufft_calls(const TransformSpec& spec, Direction direction);

}  // namespace dfft::cuda
