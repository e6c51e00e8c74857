#include "cuda/jit/step_tables.hpp"

#include "core/roots.hpp"
#include "dfft/device/chirp.cuh"

namespace dfft::cuda {

Address add_chirp(TableBuilder& tables, const FftSetting& fft) {
  return in_precision(fft.signal, [&]<class T>(T /*precision*/) {
    std::vector<device::Complex<T>> table(fft.length + fft.points);
    device::detail::fill_chirp_tables(fft.length, fft.points, table.data());
    return tables.add(table);
  });
}

Address add_turns(TableBuilder& tables, const Trigonometric& transform, DType precision) {
  const Index n = transform.length;
  const double scale = transform.scale;
  const RootsOfUnity<double> roots(8 * n);
  std::vector<double> turns;
  const auto add = [&](Index m, double factor) {
    const auto [re, im] = roots((m + 8 * n) % (8 * n));
    turns.insert(turns.end(), {factor * re, factor * im});
  };
  const auto weight = [&](Index k) { return k == 0 ? transform.end_weight : 1; };
  if (transform.type == 2) {
    for (Index k = 0; 2 * k <= n; ++k) add(2 * k, 2 * scale / weight(k));
  } else if (transform.type == 3) {
    for (Index k = 0; 2 * k <= n; ++k) add(-2 * k, scale * weight(k));
  } else if (transform.type == 4 && n % 2 == 0) {
    for (Index j = 0; 2 * j < n; ++j) add(4 * j + 1, 1);
    for (Index k = 0; 2 * k < n; ++k) add(4 * k, 2 * scale);
  } else if (transform.type == 4) {
    for (Index j = 0; j < n; ++j) add(4 * j, 2 * j < n ? 1 : -1);
    for (Index k = 0; k < n; ++k)
      add(2 * k + 1, (transform.is_sine() && k % 2 == 1 ? -2 : 2) * scale);
  }
  return tables.add_reals(turns, precision);
}

}  // namespace dfft::cuda
