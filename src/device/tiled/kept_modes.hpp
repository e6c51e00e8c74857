// Where the modes that an Fft keeps lie in a tile of whole spectra. Pure functions.
#pragma once

#include <vector>

#include "device/pipeline.hpp"

namespace dfft {

// The frequencies that axis i of the transform drops. Those before and after them are kept.
inline Range dropped_modes(const Fft& fft, std::size_t i) {
  const Index all = fft.all_bins()[i];
  const Index kept = fft.bins()[i];
  const bool halved = !is_complex(fft.signal) && i + 1 == fft.lengths.size();
  const Index low = halved ? kept : (kept + 1) / 2;
  return kept == all ? Range{all, all} : Range{low, low + all - kept};
}

struct KeptBox {
  Box whole;    // in the whole spectra
  Box compact;  // in spectra that have only the kept modes
};

// Cuts `box`, whose axis 0 numbers the rows, into its kept parts along the transform's axes from
// `first` on.
inline std::vector<KeptBox> kept_boxes(const Fft& fft, const Box& box, std::size_t first = 0) {
  std::vector<KeptBox> parts = {{box, box}};
  for (std::size_t i = first; i < fft.lengths.size(); ++i) {
    const auto axis = static_cast<Index>(i + 1);
    const Range dropped = dropped_modes(fft, i);
    const Range high{dropped.end, fft.all_bins()[i]};
    std::vector<KeptBox> cut;
    for (const auto& [whole, compact] : parts) {
      cut.push_back({with_range(whole, axis, {0, dropped.begin}),
                     with_range(compact, axis, {0, dropped.begin})});
      if (high.size() == 0) continue;
      cut.push_back({with_range(whole, axis, high),
                     with_range(compact, axis, {dropped.begin, dropped.begin + high.size()})});
    }
    parts = std::move(cut);
  }
  return parts;
}

}  // namespace dfft
