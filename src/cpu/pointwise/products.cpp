// Products with a table, and with twiddles. Vectors take contiguous lines, and scalars the rest.
#include <bit>

#include "core/roots.hpp"
#include "cpu/fft/algorithms/table.hpp"
#include "cpu/fft/kernel_set.hpp"
#include "cpu/pointwise/loop_nest.hpp"
#include "cpu/pointwise/pointwise.hpp"

namespace dfft::cpu {
namespace {

template <class T>
using Number = typename RootsOfUnity<T>::Value;

template <class T>
T* reals_at(std::byte* first, Index offset) {
  return reinterpret_cast<T*>(first + offset);
}

template <class T>
Number<T> times(Number<T> a, Number<T> b) {
  return {a.re * b.re - a.im * b.im, a.re * b.im + a.im * b.re};
}

template <class T>
class ProductKernel final : public Kernel {
 public:
  ProductKernel(const Product& product, Isa isa, ThreadTeam team)
      : product_(product),
        kernels_(*kernel_sets<T>(isa).front().data),
        nest_(product.extent,
              {&product.to.strides, &product.from.strides, &product.factors.strides}),
        along_(nest_.take_nearest(0)),
        team_(team_for_bytes(team, nest_.turns() * along_.extent * kPairBytes)),
        contiguous_(is_complex(product.from.dtype) && is_complex(product.to.dtype) &&
                    along_.strides == Nest::Offsets{kPairBytes, kPairBytes, kPairBytes}) {}

  void run(Buffers buffers) const override {
    const std::array first = {locate(buffers, product_.to.first),
                              locate(buffers, product_.from.first),
                              locate(buffers, product_.factors.first)};
    const auto scale = static_cast<T>(product_.scale);
    nest_.for_each(team_, along_.extent, [&](Nest::Offsets offsets, Range line) {
      const auto at = [&](std::size_t operand, Index i) {
        return reals_at<T>(first[operand], offsets[operand] + i * along_.strides[operand]);
      };
      const Index vectored = contiguous_ ? line.size() / kernels_.lanes * kernels_.lanes : 0;
      kernels_.multiply(at(1, line.begin), at(2, line.begin), at(0, line.begin), {0, vectored},
                        product_.conjugate, scale, nullptr);
      for (Index i = line.begin + vectored; i < line.end; ++i) {
        multiply_one(at(1, i), at(2, i), at(0, i), scale);
      }
    });
  }

 private:
  using Nest = LoopNest<3>;
  static constexpr Index kPairBytes = 2 * kRealBytes<T>;

  void multiply_one(const T* from, const T* factor, T* to, T scale) const {
    const Number<T> value = times<T>({from[0], is_complex(product_.from.dtype) ? from[1] : 0},
                                     {factor[0], product_.conjugate ? -factor[1] : factor[1]});
    to[0] = value.re * scale;
    if (is_complex(product_.to.dtype)) to[1] = value.im * scale;
  }

  Product product_;
  const DataKernels<T>& kernels_;
  Nest nest_;
  Nest::Loop along_;
  ThreadTeam team_;
  bool contiguous_;
};

// Along a line, w^(a b) = w^(a b0) * w^(a (b - b0)) with b0 the start of b's block. Blocks of about
// the square root of the line's length need the fewest roots.
template <class T>
class TwiddleKernel final : public Kernel {
 public:
  TwiddleKernel(const Twiddle& twiddle, std::shared_ptr<const RootsOfUnity<T>> roots, Isa isa,
                ThreadTeam team)
      : roots_(std::move(roots)),
        kernels_(*kernel_sets<T>(isa).front().data),
        first_(twiddle.data.first),
        line_(range_of(twiddle.data.box, twiddle.line_axis)),
        other_(range_of(twiddle.data.box, twiddle.other_axis)),
        step_(twiddle.data.strides[twiddle.line_axis]),
        pitch_(twiddle.data.strides[twiddle.other_axis]),
        conjugate_(twiddle.conjugate),
        block_(std::clamp<Index>(
            Index{1} << std::bit_width(static_cast<std::uint64_t>(line_.size())) / 2,
            kernels_.lanes, kLargestBlock)),
        batch_(batch_of(twiddle)),
        team_(team_for_bytes(team, batch_.turns() * line_.size() * other_.size() * kPairBytes)) {}

  void run(Buffers buffers) const override {
    std::byte* first = locate(buffers, first_);
    batch_.for_each(team_, other_.size(), [&](LoopNest<1>::Offsets offset, Range lines) {
      for (Index line = lines.begin; line < lines.end; ++line) {
        twiddle_line(first + offset[0] + line * pitch_, other_.begin + line);
      }
    });
  }

 private:
  static constexpr Index kLargestBlock = 256;
  static constexpr Index kPairBytes = 2 * kRealBytes<T>;

  static LoopNest<1> batch_of(const Twiddle& twiddle) {
    Dims extent = twiddle.data.box.extent;
    extent[twiddle.line_axis] = extent[twiddle.other_axis] = 1;
    return {extent, {&twiddle.data.strides}};
  }

  Number<T> root(Index k) const {
    const Number<T> value = (*roots_)(k);
    return {value.re, conjugate_ ? -value.im : value.im};
  }

  void twiddle_line(std::byte* line, Index a) const {
    alignas(kCacheLineBytes) T fine[2 * kLargestBlock];
    for (Index i = 0; i < std::min(block_, line_.size()); ++i) {
      const Number<T> factor = root(a * i);
      fine[2 * i] = factor.re;
      fine[2 * i + 1] = factor.im;
    }
    for (Index start = 0; start < line_.size(); start += block_) {
      const Number<T> coarse = root(a * (line_.begin + start));
      const Index count = std::min(block_, line_.size() - start);
      const Index vectored = step_ == kPairBytes ? count / kernels_.lanes * kernels_.lanes : 0;
      kernels_.twiddle(reals_at<T>(line, start * step_), fine, coarse.re, coarse.im, vectored);
      for (Index i = vectored; i < count; ++i) {
        T* element = reals_at<T>(line, (start + i) * step_);
        const Number<T> value =
            times<T>({element[0], element[1]}, times<T>({fine[2 * i], fine[2 * i + 1]}, coarse));
        element[0] = value.re;
        element[1] = value.im;
      }
    }
  }

  std::shared_ptr<const RootsOfUnity<T>> roots_;
  const DataKernels<T>& kernels_;
  Address first_;
  Range line_;
  Range other_;
  Index step_;
  Index pitch_;
  bool conjugate_;
  Index block_;
  LoopNest<1> batch_;
  ThreadTeam team_;
};

}  // namespace

std::unique_ptr<Kernel> make_kernel(const Product& product, Isa isa, ThreadTeam team) {
  if (product.factors.dtype == DType::complex64) {
    return std::make_unique<ProductKernel<float>>(product, isa, team);
  }
  return std::make_unique<ProductKernel<double>>(product, isa, team);
}

template <class T>
std::unique_ptr<Kernel> TwiddlePlanner::make_typed(const Twiddle& twiddle, Isa isa,
                                                   ThreadTeam team) {
  const std::lock_guard lock(mutex_);
  const std::pair key{twiddle.data.dtype, twiddle.length};
  auto roots =
      std::static_pointer_cast<const RootsOfUnity<T>>(key == key_ ? roots_.lock() : nullptr);
  if (!roots) roots = std::make_shared<const RootsOfUnity<T>>(twiddle.length);
  key_ = key;
  roots_ = roots;
  return std::make_unique<TwiddleKernel<T>>(twiddle, std::move(roots), isa, team);
}

std::unique_ptr<Kernel> TwiddlePlanner::make_kernel(const Twiddle& twiddle, Isa isa,
                                                    ThreadTeam team) {
  return twiddle.data.dtype == DType::complex64 ? make_typed<float>(twiddle, isa, team)
                                                : make_typed<double>(twiddle, isa, team);
}

}  // namespace dfft::cpu
