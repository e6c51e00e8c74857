// What takes rows between an array and a tile, before and after a transform: a closed set of
// descriptors, which each Device turns into StageKernels.
//
// A job has `frames` rows for each of its signals, numbered through. A run takes any range of them,
// and row 0 of a tile is the first of that range. Strides are in bytes. Tables hold reals of the
// data's precision unless they say otherwise.
#pragma once

#include <optional>
#include <variant>

#include "device/kernel.hpp"
#include "device/stage_values.hpp"

namespace dfft {

constexpr Index reals_in(DType dtype) { return is_complex(dtype) ? 2 : 1; }

struct Job {
  DType precision;  // float32 or float64
  Index frames = 1;
  Index first_frame = 0;  // the number, within its signal, of each signal's first row
  SignalSize size;
  std::optional<Address> sizes = {};  // instead, a SignalSize for each signal
};

// Element i of frame f lies f * pitch + i * step from its signal's origin, which need not be held.
struct Signals {
  DType dtype;
  Address origin;  // of signal 0
  Dims batch;      // signals are numbered row-major
  Dims strides;
  Index pitch = 0;
  Index step = 0;
};

// Scratch, of which kTileSlack bytes past any row or column may be read. Either pitch or step is
// the size of an element.
struct Tile {
  DType dtype;
  Address first;
  Index pitch = 0;
  Index step = 0;
};
constexpr Index kTileSlack = 128;

// Fills rows of `length` adjacent elements with (sample - mean) * weights, and zeros around them.
struct Load {
  Signals from;
  Tile to;
  Frames frames;
  Index length = 0;
  Extension extension = {};
  std::optional<Address> window = {};  // a weight for each real number of a frame
  bool window_follows = false;         // or of the signal
  bool removes_mean = false;
  // Runs take whole groups of rows, which share a mean and have a weight each.
  Index group = 1;
  std::optional<Address> group_weights = {};
  std::optional<Index> samples = {};  // in each signal, whatever the job says
};

struct Bands {
  Address bands;
  Address weights;
};

// Writes `count` elements for each row: the tile's, or its bands, finished.
struct Deliver {
  Tile from;
  Signals to;
  Index count = 0;
  Finish finish = {};
  std::optional<Bands> bands = {};  // of a magnitude or power
};

// Adds `count` complex elements of each row to its signal's row of `sums`, by Kahan's method.
struct Accumulate {
  Tile from;  // elements are adjacent
  Index count = 0;
  Tile sums;        // rows are whole cache lines
  Address carries;  // laid out alike
  // If given, real sums of power * weight / (the signal's frames). Padded like a row of `sums`.
  std::optional<Address> weights = {};
};

// Writes the `hop` samples from each frame's first on: the sum over the frames that cover them of
// element * weight, divided by the sum of their squared weights. The first `overlap` rows of a run
// only contribute. Without a window, frames do not overlap and are copied.
struct OverlapAdd {
  Tile from;  // elements are adjacent
  Signals to;
  Frames frames;
  Index overlap = 0;
  Range samples;  // no others are written; those beyond the signal's own are zero
  std::optional<Address> window = {};
  double least_weight = 0;  // samples whose squared weights do not exceed it are zero
};

// to[k] = the sum over `count` elements of from[i] * exp(-2 pi i cycles[k] (start + f * hop + i)).
// `phasors` has, for each k, the weights that give the real part of that sum, without start and
// hop, from kProjectionBlock reals; and then those for the imaginary part.
struct Projection {
  Tile from;  // elements are adjacent, and zeros fill the last block
  Tile to;
  Frames frames;
  Index frequencies = 0;
  Address cycles;  // in double precision
  Address phasors;
};

// Sets peaks[signal] to the greatest of `count` real elements in the live rows, or to -infinity.
struct Peak {
  Signals data;
  Index count = 0;
  Address peaks;
};

// Raises the same elements to peaks[signal] - range.
struct Clamp {
  Peak peak;
  double range = 0;
};

// Maps each row of a real array to `count` adjacent reals of the tile, or those to `count` of its.
struct Mix {
  Signals array;
  Tile tile;
  bool to_tile = true;
  Index count = 0;
  Address terms;
};

using Stage = std::variant<Load, Deliver, Accumulate, OverlapAdd, Projection, Peak, Clamp, Mix>;

// Immutable, so several threads may run it at once.
class StageKernel {
 public:
  virtual ~StageKernel() = default;

  virtual void run(Buffers buffers, Range rows) const = 0;
};

// How a device takes tiles through stages and transforms.
struct Lanes {
  int count = 1;    // tiles side by side
  Index bytes = 0;  // of one lane's tiles together; the same for any number of lanes
  // So many rows fill the vectors of a tile whose rows are adjacent; 1 if that has no use.
  Index adjacent_rows = 1;
};

}  // namespace dfft
