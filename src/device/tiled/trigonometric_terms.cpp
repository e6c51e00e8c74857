#include "device/tiled/trigonometric_terms.hpp"

#include <functional>

#include "core/roots.hpp"

namespace dfft {
namespace {

using Terms = GatherTerm<double>;

// The unnormalised transform of x around an FFT, but for sine transforms after the first. Complex
// numbers count as two reals.
class TrigonometricMapping {
 public:
  explicit TrigonometricMapping(const Trigonometric& line)
      : line_(line), n_(line.length), roots_(8 * line.length) {}

  // Real number i of the FFT's input, from x.
  Terms before(Index i) const {
    const Index j = i / 2;
    if (!line_.is_symmetric()) {
      if (line_.type == 2) return one(i, 1);
      return i % 2 == 0 ? one(j, 1) : one(n_ - j, 2 * j == n_ ? 0 : 1);
    }
    switch (line_.type) {
      case 1:  // the rest of the period is zeros, for which the doubling makes up
        return line_.is_sine() ? one(i - 1, 2) : one(i, i == 0 || i == n_ - 1 ? 1 : 2);
      case 2:
        return one(unfolded(i), 2);
      case 3:  // (x[j] - i x[n - j]) exp(i pi j / 2n)
        return part(i, j, n_ - j, -1, 8 * n_ - 2 * j);
      default:
        if (n_ % 2 == 0) return part(i, 2 * j, n_ - 1 - 2 * j, 1, 4 * j + 1);
        return part(i, unfolded(j), -1, 1, 4 * j, 2 * j < n_ ? 1 : -1);
    }
  }

  // y[k], from the FFT's output.
  Terms after(Index k) const {
    if (!line_.is_symmetric()) return line_.type == 2 ? from_half_spectrum(k) : one(k, 1);
    switch (line_.type) {
      case 1:
        return line_.is_sine() ? one(2 * k + 3, -1) : one(2 * k, 1);
      case 2:
        return 2 * k <= n_ ? turned(0, k, 1, 2 * k) : turned(0, n_ - k, -1, 2 * k);
      case 3:
        // Each addend keeps to one end of the line, which vector code needs.
        return {{static_cast<std::int32_t>(k / 2), static_cast<std::int32_t>(n_ - 1 - k / 2)},
                {k % 2 == 0 ? 1.0 : 0.0, k % 2 == 0 ? 0.0 : 1.0}};
      default:
        if (n_ % 2 == 1) return turned(0, k, 1, 2 * k + 1, 2);
        const Index bin = k % 2 == 0 ? k / 2 : (n_ - 1 - k) / 2;
        return turned(k % 2, bin, 1, 4 * bin, k % 2 == 0 ? 2 : -2);
    }
  }

 private:
  static Terms one(Index index, double weight) {
    return {{static_cast<std::int32_t>(index), static_cast<std::int32_t>(index)}, {weight, 0}};
  }

  // X[k] is the conjugate of X[n - k].
  Terms from_half_spectrum(Index k) const {
    const bool mirrored = 2 * k > n_;
    const auto real = static_cast<std::int32_t>(2 * (mirrored ? n_ - k : k));
    if (line_.basis == Trigonometric::Basis::halfcomplex) return one(mirrored ? real + 1 : real, 1);
    return {{real, real + 1}, {1, mirrored ? 1.0 : -1.0}};
  }

  // Even samples upwards, and then odd ones downwards.
  Index unfolded(Index i) const { return 2 * i < n_ ? 2 * i : 2 * (n_ - i) - 1; }

  // The real (even `which`) or imaginary part of factor (a + i sign b) exp(-2 pi i root / 8n).
  Terms part(Index which, Index a, Index b, double sign, Index root, double factor = 1) const {
    const auto [re, im] = roots_(root % (8 * n_));
    const bool real = which % 2 == 0;
    return {{static_cast<std::int32_t>(a), static_cast<std::int32_t>(b)},
            {factor * (real ? re : im), factor * sign * (real ? -im : re)}};
  }
  Terms turned(Index which, Index bin, double sign, Index root, double factor = 1) const {
    return part(which, 2 * bin, 2 * bin + 1, sign, root, factor);
  }

  Trigonometric line_;
  Index n_;
  RootsOfUnity<double> roots_;
};

// A sine transform of type 2 is the cosine transform of x with alternating signs, reversed; one of
// type 3 or 4 is that of x reversed, with alternating signs.
Terms before(const Trigonometric& line, const TrigonometricMapping& method, Index inputs, Index i) {
  const Index n = line.length;
  Terms terms = method.before(i);
  for (const int side : {0, 1}) {
    const Index j = terms.index[side];
    const Index source = line.is_sine() && line.type >= 3 ? n - 1 - j : j;
    const bool is_end =
        line.type == 1 ? !line.is_sine() && (j == 0 || j == n - 1) : line.type == 3 && j == 0;
    const bool exists = j >= 0 && j < n && source < inputs;
    terms.index[side] = static_cast<std::int32_t>(exists ? source : 0);
    terms.weight[side] *= (exists ? 1 : 0) * (is_end ? line.end_weight : 1) *
                          (line.is_sine() && line.type == 2 && j % 2 == 1 ? -1 : 1);
  }
  return terms;
}

Terms after(const Trigonometric& line, const TrigonometricMapping& method, Index i) {
  const Index n = line.length;
  if (i >= n) return {};
  const Index k = line.is_sine() && line.type == 2 ? n - 1 - i : i;
  const bool is_end =
      line.type == 1 ? !line.is_sine() && (k == 0 || k == n - 1) : line.type == 2 && k == 0;
  Terms terms = method.after(k);
  for (double& weight : terms.weight) {
    weight *= line.scale / (is_end ? line.end_weight : 1) *
              (line.is_sine() && line.type >= 3 && i % 2 == 1 ? -1 : 1);
  }
  return terms;
}

template <class T>
std::vector<GatherTerm<T>> table_of(Index count, const std::function<Terms(Index)>& terms_at) {
  std::vector<GatherTerm<T>> table(count);
  for (Index i = 0; i < count; ++i) {
    const auto [index, weight] = terms_at(i);
    table[i] = {{index[0], index[1]}, {static_cast<T>(weight[0]), static_cast<T>(weight[1])}};
  }
  return table;
}

}  // namespace

Fft fft_within(const Trigonometric& transform, DType precision) {
  const Index n = transform.length;
  const Index points = transform.type == 1                 ? transform.period()
                       : transform.type == 4 && n % 2 == 0 ? n / 2
                                                           : n;
  return {transform.type == 3 ? Direction::inverse : Direction::forward,
          transform.type == 4 ? complex_type(precision) : precision,
          {points}};
}

template <class T>
TermTables<T> terms_of(const Trigonometric& transform, Index inputs, Index reals, Index outputs) {
  const TrigonometricMapping method(transform);
  return {table_of<T>(reals, [&](Index i) { return before(transform, method, inputs, i); }),
          table_of<T>(outputs, [&](Index i) { return after(transform, method, i); })};
}

template TermTables<float> terms_of(const Trigonometric&, Index, Index, Index);
template TermTables<double> terms_of(const Trigonometric&, Index, Index, Index);

std::array<Address, 2> add_terms(TableBuilder& tables, const Trigonometric& transform,
                                 DType precision, Index inputs, Index reals, Index outputs) {
  return in_precision(precision, [&]<class T>(T /*precision*/) {
    const TermTables<T> terms = terms_of<T>(transform, inputs, reals, outputs);
    return std::array{tables.add(terms[0]), tables.add(terms[1])};
  });
}

}  // namespace dfft
