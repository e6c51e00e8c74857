// For a prime p with primitive root g, the indices from 1 on are the powers of g, and
//   X[g^-m] = x[0] + sum over q of x[g^q] * w^(g^(q - m)),
// a cyclic convolution of p - 1 points. The inverse transform reads x[-j] in place of x[j], and
// -1 = g^((p - 1) / 2).
//
// A real signal takes a real convolution, with Re w + Im w in place of w. That gives Re X + Im X,
// whose even and odd parts are the two. The same sum takes Re X + Im X back to the signal.
#include <algorithm>
#include <array>
#include <cstdint>
#include <cstring>

#include "core/roots.hpp"
#include "core/text.hpp"
#include "cpu/fft/algorithms/row_fft.hpp"

namespace dfft::cpu {
namespace {

Index power_mod(Index base, Index exponent, Index prime) {
  Index power = 1;
  for (; exponent > 0; exponent /= 2, base = base * base % prime) {
    if (exponent % 2 == 1) power = power * base % prime;
  }
  return power;
}

// The least number whose order is p - 1, and not that over one of its divisors.
Index primitive_root(Index prime) {
  for (Index root = 2;; ++root) {
    bool primitive = true;
    for (Index factor = 2; factor <= kMaxPrimeRadix && primitive; ++factor) {
      primitive = (prime - 1) % factor != 0 || power_mod(root, (prime - 1) / factor, prime) != 1;
    }
    if (primitive) return root;
  }
}

template <Index kWidth, class T>
void pick_numbers(const T* from, const std::uint32_t* places, T* to, Range range) {
  for (Index i = range.begin; i < range.end; ++i) {
    std::memcpy(to + kWidth * i, from + kWidth * places[i], kWidth * sizeof(T));
  }
}

template <class T, bool kReal>
class Rader final : public RowFft<T> {
 public:
  Rader(Index prime, std::unique_ptr<RowFft<T>> convolution, const KernelSet<T>& kernels)
      : points_(prime - 1),
        bins_(kReal ? points_ / 2 + 1 : points_),
        padded_(round_up(bins_, kernels.lanes())),
        kernels_(kernels),
        convolution_(std::move(convolution)),
        powers_(points_ + points_ / 2),
        places_(points_),
        response_(2 * padded_) {
    const Index root = primitive_root(prime);
    const RootsOfUnity<double> roots(prime);
    T* response = response_.data();
    std::fill(response + kWidth * points_, response + 2 * padded_, T{0});
    const auto enter = [&](Index q, Index power, double re, double im) {
      const Index minus_q = q == 0 ? 0 : points_ - q;
      powers_[q] = static_cast<std::uint32_t>(power);
      places_[power - 1] = static_cast<std::uint32_t>(minus_q);
      response[kWidth * minus_q] = static_cast<T>(kReal ? re + im : re);
      if (!kReal) response[2 * minus_q + 1] = static_cast<T>(im);
    };
    for (Index q = 0, power = 1; q < points_ / 2; ++q, power = power * root % prime) {
      const auto factor = roots(power);
      enter(q, power, factor.re, factor.im);
      enter(q + points_ / 2, prime - power, factor.re, -factor.im);
    }
    std::copy_n(powers_.begin(), points_ / 2, powers_.begin() + points_);
    AlignedTable<T> scratch(convolution_->scratch_reals(1));
    convolution_->run(response, response, {false, 1, scratch.data(), {}, nullptr});
    for (Index i = 0; i < 2 * bins_; ++i) response[i] /= static_cast<T>(points_);
    // The roots other than 1 sum to -1. A signal's mean passes through this entry alone.
    response[0] = -1 / static_cast<T>(points_);
    response[1] = 0;
  }

  void run(const T* in, T* out, const RunContext<T>& run) const override {
    T* row = run.scratch;
    const std::array first = {in[0], in[1]};
    if (kReal && run.inverse) {
      pick_sums(in, row, run.team);
    } else {
      pick(in, powers_.data() + (run.inverse ? points_ / 2 : 0), row, run.team);
    }
    const bool halves = kReal && !run.inverse;
    convolve(first, out, halves ? run.scale / 2 : run.scale, run);
    if (!halves) return pick(row, places_.data(), out + kWidth, run.team);
    out[1] = 0;
    run.team.for_each(points_ / 2, [&](Range range, int /*worker*/) {
      for (Index k = range.begin; k < range.end; ++k) {
        const T plus = row[places_[k]];
        const T minus = row[places_[points_ - 1 - k]];
        out[2 * k + 2] = plus + minus;
        out[2 * k + 3] = plus - minus;
      }
    });
  }

  bool is_shared() const override { return convolution_->is_shared(); }
  Index scratch_reals(int workers) const override {
    return row_reals() + convolution_->scratch_reals(workers);
  }
  Index work() const override { return 2 * convolution_->work() + padded_ / kernels_.lanes(); }

  Index table_bytes() const override {
    return convolution_->table_bytes() + response_.bytes() +
           static_cast<Index>((powers_.size() + places_.size()) * sizeof(std::uint32_t));
  }

  std::string describe() const override {
    return concat("Rader through ", points_, " points, ", convolution_->describe());
  }

 private:
  static constexpr Index kWidth = kReal ? 1 : 2;

  Index row_reals() const { return whole_lines<T>(2 * padded_); }

  void pick(const T* from, const std::uint32_t* places, T* to, const ThreadTeam& team) const {
    team.for_each(points_, [&](Range range, int /*worker*/) {
      pick_numbers<kWidth>(from, places, to, range);
    });
  }

  // Re X + Im X at k = g^q, which is where places_ has -q.
  void pick_sums(const T* spectrum, T* row, const ThreadTeam& team) const {
    const auto at = [&](Index k) -> T& { return row[places_[k] == 0 ? 0 : points_ - places_[k]]; };
    team.for_each(points_ / 2, [&](Range range, int /*worker*/) {
      for (Index k = range.begin; k < range.end; ++k) {
        at(k) = spectrum[2 * k + 2] + spectrum[2 * k + 3];
        at(points_ - 1 - k) = spectrum[2 * k + 2] - spectrum[2 * k + 3];
      }
    });
  }

  // In the scratch, with `first` added to each result and all times `scale`. Writes entry 0 of
  // `out`.
  void convolve(const std::array<T, 2>& first, T* out, T scale, const RunContext<T>& run) const {
    T* row = run.scratch;
    const auto transform = [&](bool inverse) {
      convolution_->run(row, row, {inverse, 1, row + row_reals(), run.team, run.traffic});
    };
    std::fill(row + 2 * bins_, row + 2 * padded_, T{0});
    transform(false);
    for (int part = 0; part < kWidth; ++part) out[part] = (first[part] + row[part]) * run.scale;
    for_each_vectors(run.team, padded_, kernels_.lanes(), [&](Range range) {
      kernels_.data->multiply(row, response_.data(), row, range, false, scale, run.traffic);
    });
    for (int part = 0; part < kWidth; ++part) row[part] += first[part] * scale;
    transform(true);
  }

  Index points_;
  Index bins_;
  Index padded_;  // those, to whole vectors
  KernelSet<T> kernels_;
  std::unique_ptr<RowFft<T>> convolution_;
  std::vector<std::uint32_t> powers_;  // g^q, for a cycle and a half
  std::vector<std::uint32_t> places_;  // for each k from 1 on, the m with g^-m = k
  AlignedTable<T> response_;           // the transform of w^(g^-q), over p - 1
};

}  // namespace

template <class T>
std::unique_ptr<RowFft<T>> make_rader(Index prime, bool real,
                                      std::unique_ptr<RowFft<T>> convolution,
                                      const KernelSet<T>& kernels) {
  if (real) return std::make_unique<Rader<T, true>>(prime, std::move(convolution), kernels);
  return std::make_unique<Rader<T, false>>(prime, std::move(convolution), kernels);
}

template std::unique_ptr<RowFft<float>> make_rader(Index, bool, std::unique_ptr<RowFft<float>>,
                                                   const KernelSet<float>&);
template std::unique_ptr<RowFft<double>> make_rader(Index, bool, std::unique_ptr<RowFft<double>>,
                                                    const KernelSet<double>&);

}  // namespace dfft::cpu
