// Products, twiddles, and the symmetry of a real signal's spectrum.
#include "cuda/kernels/kernels.hpp"
#include "cuda/kernels/tiling.cuh"

namespace dfft::cuda {
namespace {

template <class T>
__global__ void multiply(const __grid_constant__ ProductArguments arguments) {
  const auto scale = static_cast<T>(arguments.scale);
  for_each_element(arguments.tiling, [&](const Index* at) {
    const std::byte* from = arguments.from + at[1];
    const T* terms[kMaxResponseTerms];
    for (int k = 0; k < kMaxResponseTerms; ++k)
      terms[k] = reinterpret_cast<const T*>(arguments.terms[k] + at[2 + k]);
    const ComplexFactor<T> combined =
        combine_terms<T>(arguments.combination, arguments.term_count, arguments.complex_terms,
                         [&](int k) { return terms[k]; });
    const Complex<T> factor{combined.re, arguments.conjugate ? -combined.im : combined.im};
    Complex<T> product;
    if (arguments.real_from) {
      const T value = *reinterpret_cast<const T*>(from);
      product = {value * factor.re, value * factor.im};
    } else {
      product = load_complex<T>(from) * factor;
    }
    if (arguments.real_to) {
      *reinterpret_cast<T*>(arguments.to + at[0]) = product.re * scale;
    } else {
      store_complex<T>(arguments.to + at[0], {product.re * scale, product.im * scale});
    }
  });
}

__device__ void sine_and_cosine(float half_turns, float& sine, float& cosine) {
  sincospif(half_turns, &sine, &cosine);
}

__device__ void sine_and_cosine(double half_turns, double& sine, double& cosine) {
  sincospi(half_turns, &sine, &cosine);
}

// exp(-2 pi i k / n). The nearest whole number of quarter turns is taken out in integers, so the
// angle that is rounded is at most an eighth of a turn.
template <class T>
__device__ Complex<T> root_of_unity(Index k, Index n) {
  const int quarters = static_cast<int>(4 * static_cast<float>(k) / static_cast<float>(n) + 0.5F);
  T sine;
  T cosine;
  sine_and_cosine(static_cast<T>(4 * k - quarters * n) / static_cast<T>(2 * n), sine, cosine);
  const Complex<T> root =
      quarters % 2 == 1 ? Complex<T>{-sine, -cosine} : Complex<T>{cosine, -sine};
  return quarters % 4 >= 2 ? Complex<T>{-root.re, -root.im} : root;
}

template <class T>
__global__ void twiddle(const __grid_constant__ TwiddleArguments arguments) {
  for_each_element(arguments.tiling, [&](const Index* at) {
    const Index k = (arguments.lower[0] + at[1]) * (arguments.lower[1] + at[2]);
    Complex<T> root = root_of_unity<T>(k, arguments.length);
    if (arguments.conjugate) root.im = -root.im;
    std::byte* element = arguments.data + at[0];
    store_complex(element, load_complex<T>(element) * root);
  });
}

// Of an element and its mirror image, the one with the lower address does both.
template <class T>
__global__ void symmetrise(const __grid_constant__ HermitianArguments arguments) {
  for_each_element(arguments.tiling, [&](const Index* at) {
    Index distance = 0;
    for (int axis = 0; axis < 2; ++axis) {
      const Index index = at[1 + axis];
      if (index != 0) distance += (arguments.lengths[axis] - 2 * index) * arguments.strides[axis];
    }
    if (distance < 0) return;
    std::byte* element = arguments.data + at[0];
    const Complex<T> own = load_complex<T>(element);
    if (distance == 0) return store_complex<T>(element, {own.re, 0});
    const Complex<T> image = load_complex<T>(element + distance);
    const Complex<T> mean = {own.re / 2 + image.re / 2, own.im / 2 - image.im / 2};
    store_complex(element, mean);
    store_complex<T>(element + distance, {mean.re, -mean.im});
  });
}

}  // namespace

cudaError_t load_pointwise() {
  return load_kernels(multiply<float>, multiply<double>, twiddle<float>, twiddle<double>,
                      symmetrise<float>, symmetrise<double>);
}

cudaError_t launch(const ProductArguments& arguments, cudaStream_t stream) {
  return launch_tiles(arguments.single ? multiply<float> : multiply<double>, arguments.tiling.tiles,
                      arguments, stream);
}

cudaError_t launch(const TwiddleArguments& arguments, cudaStream_t stream) {
  return launch_tiles(arguments.single ? twiddle<float> : twiddle<double>, arguments.tiling.tiles,
                      arguments, stream);
}

cudaError_t launch(const HermitianArguments& arguments, cudaStream_t stream) {
  return launch_tiles(arguments.single ? symmetrise<float> : symmetrise<double>,
                      arguments.tiling.tiles, arguments, stream);
}

}  // namespace dfft::cuda
