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
        nest_(product_loops(product)),
        along_(nest_.take_nearest(0)),
        team_(team_for_bytes(team, nest_.turns() * along_.extent * kPairBytes)),
        terms_(1 + static_cast<int>(product.other_terms.size())),
        complex_terms_(is_complex(product.factors.dtype)),
        combines_(terms_ > 1 || product.combination.reciprocal || !complex_terms_ ||
                  along_.strides[2] != kPairBytes),
        contiguous_(is_complex(product.from.dtype) && is_complex(product.to.dtype) &&
                    along_.strides[0] == kPairBytes && along_.strides[1] == kPairBytes),
        scales_(contiguous_ && !complex_terms_ && product.scale == 1 &&
                std::all_of(along_.strides.begin() + 2, along_.strides.end(),
                            [](Index stride) { return stride == 0 || stride == kRealBytes<T>; })) {}

  void run(Buffers buffers) const override {
    Pointers first = {locate(buffers, product_.to.first), locate(buffers, product_.from.first),
                      locate(buffers, product_.factors.first)};
    for (int i = 1; i < terms_; ++i)
      first[2 + i] = locate(buffers, product_.other_terms[i - 1].first);
    nest_.for_each(team_, along_.extent, [&](const Nest::Offsets& offsets, Range line) {
      while (line.size() > 0) {
        Pointers at{};
        for (int k = 0; k < 2 + terms_; ++k)
          at[k] = first[k] + offsets[k] + line.begin * along_.strides[k];
        if (scales_ && line.size() >= kernels_.lanes) {
          line.begin += scale_vectors(at, line.size());
          continue;
        }
        const Index count = combines_ ? std::min(kPiece, line.size()) : line.size();
        T combined[2 * kPiece];
        if (combines_) combine(at, count, combined);
        multiply(at, combines_ ? combined : reals_at<T>(at[2], 0), count);
        line.begin += count;
      }
    });
  }

 private:
  using Nest = LoopNest<2 + kMaxResponseTerms>;
  using Pointers = std::array<std::byte*, 2 + kMaxResponseTerms>;
  static constexpr Index kPairBytes = 2 * kRealBytes<T>;
  static constexpr Index kPiece = 256;

  // Makes adjacent complex factors of the terms.
  void combine(const Pointers& at, Index count, T* factors) const {
    const TermCombination combination = product_.combination;
    const Nest::Offsets strides = along_.strides;
    for (Index i = 0; i < count; ++i) {
      const ComplexFactor<T> factor =
          combine_terms<T>(combination, terms_, complex_terms_,
                           [&](int k) { return reals_at<T>(at[2 + k], i * strides[2 + k]); });
      factors[2 * i] = factor.re;
      factors[2 * i + 1] = factor.im;
    }
  }

  // Gives how many elements it has done.
  Index scale_vectors(const Pointers& at, Index count) const {
    RealTerms<T> terms{{}, {}, terms_, product_.combination};
    for (int k = 0; k < terms_; ++k) {
      terms.first[k] = reals_at<T>(at[2 + k], 0);
      terms.varies[k] = along_.strides[2 + k] != 0;
    }
    count -= count & (kernels_.lanes - 1);
    kernels_.scale_by_terms(reals_at<T>(at[1], 0), terms, reals_at<T>(at[0], 0), count);
    return count;
  }

  void multiply(const Pointers& at, const T* factors, Index count) const {
    const auto scale = static_cast<T>(product_.scale);
    const Index vectored = contiguous_ ? count / kernels_.lanes * kernels_.lanes : 0;
    kernels_.multiply(reals_at<T>(at[1], 0), factors, reals_at<T>(at[0], 0), {0, vectored},
                      product_.conjugate, scale, nullptr);
    for (Index i = vectored; i < count; ++i) {
      const T* from = reals_at<T>(at[1], i * along_.strides[1]);
      T* to = reals_at<T>(at[0], i * along_.strides[0]);
      const T* factor = factors + 2 * i;
      const Number<T> value = times<T>({from[0], is_complex(product_.from.dtype) ? from[1] : 0},
                                       {factor[0], product_.conjugate ? -factor[1] : factor[1]});
      to[0] = value.re * scale;
      if (is_complex(product_.to.dtype)) to[1] = value.im * scale;
    }
  }

  Product product_;
  const DataKernels<T>& kernels_;
  Nest nest_;
  Nest::Loop along_;
  ThreadTeam team_;
  int terms_;
  bool complex_terms_;
  bool combines_;
  bool contiguous_;
  bool scales_;  // by real terms, in vectors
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
  if (real_type(product.factors.dtype) == DType::float32) {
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
