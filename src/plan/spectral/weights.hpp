// Windows, mel bands and the frequencies of bins, in double precision. Pure functions.
#pragma once

#include <functional>
#include <vector>

#include "core/options/options.hpp"
#include "device/stage.hpp"

namespace dfft::spectral {

// As SciPy's get_window.
class Window {
 public:
  // From the options window, window_symmetric and window_values, which outlive it.
  Window(const Options& options, Index length);

  bool is_rectangular() const { return !weight_; }
  std::vector<double> values(Range part) const;
  // The factor that the option scaling puts on a transform. Over several axes it is the product of
  // theirs, with the sample rate in each.
  double factor(Scaling scaling, double sample_rate) const;

 private:
  Index length_;
  std::function<double(Index)> weight_;
};

// NumPy's rfftfreq or fftfreq.
double bin_frequency(Index bin, Index length, bool real, double sample_rate);

// Triangles that overlap by half and are equally spaced in mel.
struct MelBank {
  std::vector<double> peaks;  // hertz
  std::vector<Band> bands;
  std::vector<double> weights;

  // From the options mel_*, for a real transform of `length` points.
  static MelBank make(const Options& options, Index mels, Index length, double sample_rate);
};

}  // namespace dfft::spectral
