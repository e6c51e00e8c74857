#include "plan/spectral/weights.hpp"

#include <algorithm>
#include <charconv>
#include <cmath>
#include <map>
#include <numbers>

#include "core/error.hpp"

namespace dfft::spectral {
namespace {

constexpr double kPi = std::numbers::pi;

// A window's weight at x in [-1, 1], if its ends are `span` samples apart.
using WindowFunction = std::function<double(double x, double span)>;

WindowFunction cosine_sum(std::vector<double> terms) {
  return [terms = std::move(terms)](double x, double /*span*/) {
    double sum = terms[0];
    for (std::size_t k = 1; k < terms.size(); ++k) {
      sum += terms[k] * std::cos(kPi * static_cast<double>(k) * x);
    }
    return sum;
  };
}

double parameter_of(std::string_view window, double least, double most) {
  const std::string_view text = window.substr(window.find(':') + 1);
  double value = 0;
  const auto [stop, error] = std::from_chars(text.data(), text.data() + text.size(), value);
  if (error != std::errc{} || stop != text.data() + text.size() || !(value >= least) ||
      value > most) {
    fail(DFFT_ERROR_ARGUMENT, "option window is '", window,
         "'; after the colon comes a number from ", least, " to ", most);
  }
  return value;
}

WindowFunction curve_of(std::string_view window) {
  if (window.starts_with("kaiser")) {
    const double beta = parameter_of(window, 0, 700);
    return [beta, peak = std::cyl_bessel_i(0, beta)](double x, double /*span*/) {
      return std::cyl_bessel_i(0, beta * std::sqrt(1 - x * x)) / peak;
    };
  }
  if (window.starts_with("tukey")) {
    return [alpha = parameter_of(window, 0, 1)](double x, double /*span*/) {
      const double inside = 1 - std::abs(x);
      return inside >= alpha ? 1 : 0.5 - 0.5 * std::cos(kPi * inside / alpha);
    };
  }
  if (window.starts_with("gaussian")) {
    return [sigma = parameter_of(window, 1e-9, 1e18)](double x, double span) {
      return std::exp(-0.5 * std::pow(x * span / 2 / sigma, 2));
    };
  }
  const std::map<std::string_view, WindowFunction> curves = {
      {"hann", cosine_sum({0.5, 0.5})},
      {"hamming", cosine_sum({0.54, 0.46})},
      {"blackman", cosine_sum({0.42, 0.5, 0.08})},
      {"blackmanharris", cosine_sum({0.35875, 0.48829, 0.14128, 0.01168})},
      {"nuttall", cosine_sum({0.3635819, 0.4891775, 0.1365995, 0.0106411})},
      {"flattop", cosine_sum({0.21557895, 0.41663158, 0.277263158, 0.083578947, 0.006947368})},
      {"bartlett", [](double x, double /*span*/) { return 1 - std::abs(x); }},
      {"cosine", [](double x, double span) { return std::cos(kPi / 2 * x * span / (span + 1)); }}};
  return curves.at(window);
}

// Slaney's scale has 15 mels up to 1 kHz, and 27 for each factor of 6.4 above.
double to_mel(double hertz, MelScale scale) {
  if (scale == MelScale::htk) return 2595 * std::log10(1 + hertz / 700);
  return hertz < 1000 ? hertz * 15 / 1000 : 15 + 27 * std::log(hertz / 1000) / std::log(6.4);
}

double to_hertz(double mel, MelScale scale) {
  if (scale == MelScale::htk) return 700 * (std::pow(10, mel / 2595) - 1);
  return mel < 15 ? mel * 1000 / 15 : 1000 * std::pow(6.4, (mel - 15) / 27);
}

}  // namespace

Window::Window(const Options& options, Index length) : length_(length) {
  if (options.has(Key::window_values)) {
    const std::vector<double>& values = options.numbers(Key::window_values);
    if (std::ssize(values) != length) {
      fail(DFFT_ERROR_ARGUMENT, "option window_values has ", values.size(),
           " values; it needs one for each of ", length, " samples");
    }
    weight_ = [&values](Index i) { return values[i]; };
    return;
  }
  if (!options.has(Key::window) || options.text(Key::window) == "rectangular") return;
  if (options.text(Key::window) == "response")
    fail(DFFT_ERROR_ARGUMENT,
         "option window is response, which only dfft_plan_stft takes; name one");
  const WindowFunction curve = curve_of(options.text(Key::window));
  if (length == 1) return;
  // A periodic window is a symmetric one of one more sample, without the last.
  const bool symmetric = options.has(Key::window_symmetric) && options.flag(Key::window_symmetric);
  weight_ = [curve, span = static_cast<double>(symmetric ? length - 1 : length)](Index i) {
    return curve((2 * static_cast<double>(i) - span) / span, span);
  };
}

std::vector<double> Window::values(Range part) const {
  std::vector<double> values(part.size(), 1);
  for (Index i = part.begin; weight_ && i < part.end; ++i) values[i - part.begin] = weight_(i);
  return values;
}

double Window::factor(Scaling scaling, double sample_rate) const {
  if (scaling == Scaling::none) return 1;
  long double sum = weight_ ? 0 : static_cast<long double>(length_);
  for (Index i = 0; weight_ && i < length_; ++i) {
    const double weight = weight_(i);
    sum += scaling == Scaling::density ? weight * weight : weight;
  }
  if (sum == 0) {
    fail(DFFT_ERROR_ARGUMENT, "option scaling is ", choice_name(Key::scaling, scaling),
         ", but the window of ", length_, " samples sums to 0; choose another");
  }
  return static_cast<double>(1 /
                             (scaling == Scaling::density ? std::sqrt(sample_rate * sum) : sum));
}

double bin_frequency(Index bin, Index length, bool real, double sample_rate) {
  const Index cycles = real || 2 * bin < length ? bin : bin - length;
  return static_cast<double>(cycles) * sample_rate / static_cast<double>(length);
}

MelBank MelBank::make(const Options& options, Index mels, Index length, double sample_rate) {
  const auto scale = options.choice<MelScale>(Key::mel_scale);
  const auto grid = options.choice<MelGrid>(Key::mel_grid);
  const double nyquist =
      grid == MelGrid::whole_nyquist ? std::floor(sample_rate / 2) : sample_rate / 2;
  const double low = options.number(Key::mel_min);
  const double high = options.has(Key::mel_max) ? options.number(Key::mel_max) : nyquist;
  if (low >= high) {
    fail(DFFT_ERROR_ARGUMENT, "mel bands would run from ", low, " to ", high,
         " Hz; set mel_min below mel_max");
  }

  // The corners of the triangles and the bins, on the scale where the sides are straight.
  const bool in_mel = options.choice<MelTriangles>(Key::mel_triangles) == MelTriangles::mel;
  std::vector<double> hertz;
  std::vector<double> corners;
  for (Index i = 0; i < mels + 2; ++i) {
    const double mel = std::lerp(to_mel(low, scale), to_mel(high, scale),
                                 static_cast<double>(i) / static_cast<double>(mels + 1));
    hertz.push_back(to_hertz(mel, scale));
    corners.push_back(in_mel ? mel : hertz.back());
  }
  std::vector<double> bins;
  for (Index bin = 0, last = length / 2; bin <= last; ++bin) {
    const double frequency = grid == MelGrid::bins
                                 ? bin_frequency(bin, length, true, sample_rate)
                                 : bin_frequency(bin, std::max<Index>(last, 1), true, nyquist);
    bins.push_back(in_mel ? to_mel(frequency, scale) : frequency);
  }

  MelBank bank{{hertz.begin() + 1, hertz.end() - 1}, {}, {}};
  const bool equal_area = options.choice<MelNorm>(Key::mel_norm) == MelNorm::slaney;
  for (Index i = 0; i < mels; ++i) {
    const auto first = std::ranges::upper_bound(bins, corners[i]);
    const auto end = std::lower_bound(first, bins.end(), corners[i + 2]);
    const double height = equal_area ? 2 / (hertz[i + 2] - hertz[i]) : 1;
    bank.bands.push_back(
        {first != end ? first - bins.begin() : 0, end - first, std::ssize(bank.weights)});
    for (auto bin = first; bin != end; ++bin) {
      bank.weights.push_back(height *
                             std::min((*bin - corners[i]) / (corners[i + 1] - corners[i]),
                                      (corners[i + 2] - *bin) / (corners[i + 2] - corners[i + 1])));
    }
  }
  return bank;
}

}  // namespace dfft::spectral
