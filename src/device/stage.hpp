// The stages of a RowPipeline that runs a tile at a time: what takes rows between an array and a
// tile, before and after a transform. Each Device turns them into StageKernels.
//
// A run takes any range of a job's rows, and row 0 of a tile is the first of that range. Strides
// are in bytes.
#pragma once

#include "device/pipeline.hpp"

namespace dfft {

// Scratch, of which kTileSlack bytes past any row or column may be read. Either pitch or step is
// the size of an element.
struct Tile {
  DType dtype;
  Address first;
  Index pitch = 0;
  Index step = 0;
};
constexpr Index kTileSlack = 128;

// Takes `bytes` from a buffer of which `used` are taken, with that slack, from a cache line's
// start.
Address take_scratch(int buffer, Index& used, Index bytes);

// Fills rows of `length` adjacent elements.
struct LoadStage : LoadFrames {
  Tile to;
  Index length = 0;
  // Runs take whole groups of rows, which share a mean and have a weight each.
  Index group = 1;
  std::optional<Address> group_weights = {};
};

// Lines as the rows of a job. Planes and so on take several rows each, along their last axis.
struct LineRows {
  explicit LineRows(const Lines& lines);

  // Of the lines as they are.
  LoadStage load_stage(const Tile& to) const {
    return {LoadFrames{signals, {.count = job.size.samples}}, to, job.size.samples, rows_per_unit};
  }

  Signals signals;
  RowJob job;
  Index rows_per_unit;
};

// Writes `count` elements for each row: the tile's, or its bands, finished.
struct StoreStage {
  Tile from;
  Signals to;
  Index count = 0;
  Epilogue epilogue = {};
  std::optional<Bands> bands = {};  // of a magnitude or power
  Index part_bytes = 0;             // if not 0, elements are PowerSums whose parts lie so far apart

  // Of the sums that lie at `first`. Its job is that of the store's LineRows.
  static StoreStage of_sums(const SumsLayout& sums, Address first, const StoreLines& store);
};

// Adds each row to its signal's sums, as SumFrames says, by Kahan's method.
struct SumStage {
  Tile from;  // elements are adjacent
  SumsLayout layout;
  Address sums;
  Address carries;  // laid out alike
  std::optional<Address> weights = {};
};

// Adds the rows of two tiles, whose dead frames are zeros, to their signal's sums.
struct CrossSumStage : SumCrossSpectra {
  Tile first;  // elements are adjacent
  Tile second;
};

// Each signal is one row, and gets its coherence if `to` is real. Otherwise it gets its cross
// spectrum times weights[bin] / (the signal's frames), whose table has double precision.
struct CrossSpectrumStage : SumCrossSpectra {
  Signals to;
  Address weights;
};

// The first `overlap` rows of a run only contribute.
struct OverlapAddStage : OverlapAdd {
  Tile from;  // elements are adjacent
};

struct ProjectStage : Project {
  Tile from;  // elements are adjacent, and zeros fill the last block
  Tile to;
  FrameLayout frames;
};

// Sets peaks[signal] to the greatest of `count` real elements in the live rows, or to -infinity.
struct PeakStage {
  Signals data;
  Index count = 0;
  Address peaks;
};

// Raises the same elements to peaks[signal] - range.
struct ClampStage {
  PeakStage peak;
  double range = 0;
};

struct BinGradientStage : BinGradient {
  Tile bins;
  Index count;
};

// Maps each row of a real array to `count` adjacent reals of the tile, or those to `count` of its.
struct GatherStage {
  Signals array;
  Tile tile;
  bool to_tile = true;
  Index count = 0;
  Address terms;
  Index reach;  // the reals of a line that they read from
};

using TileStage = std::variant<LoadStage, StoreStage, SumStage, CrossSumStage, CrossSpectrumStage,
                               OverlapAddStage, ProjectStage, PeakStage, ClampStage, GatherStage,
                               BinGradientStage>;

// Immutable, so several threads may run it at once.
class StageKernel {
 public:
  virtual ~StageKernel() = default;

  virtual void run(Buffers buffers, Range rows) const = 0;
  virtual Index launches() const { return 0; }
};

// How a device takes tiles through stages and transforms.
struct TileResources {
  int count = 1;    // tiles side by side
  Index bytes = 0;  // of one lane's tiles together; the same for any number of lanes
  // So many rows fill the vectors of a tile whose rows are adjacent; 1 if that has no use.
  Index adjacent_rows = 1;
  Index plane_bytes = 0;  // the largest spectrum of several axes that is best taken as one row
  bool launches_kernels = false;  // which dfft_plan_query counts
};

}  // namespace dfft
