// RowPipeline: a whole job on rows, from the load to the store, as one value that a Device
// compiles.
//
// The array of a load, of StoreLines without an epilogue, or of an OverlapAdd may hold float16 or
// bfloat16. Its rows are float32 in between.
//
// Tables hold reals of the data's precision unless they say otherwise, and start on a cache line.
#pragma once

#include <numeric>
#include <optional>
#include <string>
#include <variant>
#include <vector>

#include "device/kernel.hpp"
#include "device/stage_values.hpp"
#include "device/transform.hpp"

namespace dfft {

constexpr Index reals_in(DType dtype) { return is_complex(dtype) ? 2 : 1; }

// work(float) or work(double), by the precision of `dtype`.
template <class Work>
auto in_precision(DType dtype, const Work& work) {
  return real_type(dtype) == DType::float32 ? work(float{}) : work(double{});
}

// A job has `frames` rows for each of its signals, numbered through.
struct RowJob {
  DType precision;  // float32 or float64
  Index frames = 1;
  Index first_frame = 0;  // the number, within its signal, of each signal's first row
  SignalSize size = {};
  std::optional<Address> sizes = {};  // instead, a SignalSize for each signal
};

// Element i of frame f lies f * pitch + i * step bytes from its signal's origin, which need not be
// held.
struct Signals {
  DType dtype;
  Address origin;  // of signal 0
  Dims batch;      // signals are numbered row-major
  Dims strides;
  Index pitch = 0;
  Index step = 0;

  bool operator==(const Signals&) const = default;
};

// An array as a batch of lines along one axis, or of planes and so on along several. Each is one
// row of a job.
struct Lines {
  Lines(const ArrayView& array, const Dims& axes);

  Index length() const { return row.box.extent.back(); }

  ArrayView batch;  // the first element of each row
  ArrayView row;    // the first row

  bool operator==(const Lines&) const = default;
};

// Elements [begin, begin + length()) of every line of an array whose lines lie in several places.
struct LinePiece : Lines {
  Index begin;

  bool operator==(const LinePiece&) const = default;
};

// Drops axes of extent 1, and joins those that continue each other. Row-major numbers stay.
void join_axes(Dims& extent, Dims& strides);

// ---- Loads. Each gives (sample - mean) * window, with zeros up to the first step's length. ----

struct LoadLines {
  Lines from;
  std::optional<Address> window = {};        // a weight for each real number along the last axis
  std::optional<Address> line_weights = {};  // and one for each index of the others, row-major
  bool removes_mean = false;
  std::optional<Address> factors = {};  // instead, a complex one for each element; see StoreLines
  // If there are any, the lines lie there, and `from` only has their shape and usual strides.
  std::vector<LinePiece> pieces = {};
};

struct LoadFrames {
  Signals from;
  FrameLayout frames;
  SignalExtension extension = {};
  std::optional<Address> window = {};  // a weight for each real number of a frame
  bool window_follows = false;         // or of the signal
  bool removes_mean = false;
  std::optional<Index> samples = {};  // in each signal, whatever the job says
  Index partner = 0;  // for SumCrossSpectra, the bytes from each signal to the second of its pair
};

// ---- Steps ----

// Along all axes of a row, with the meaning of a TransformSpec. If the signal is complex, lines
// that are loaded may still be real, and lines that are stored may take the real part.
struct Fft {
  Direction direction;
  DType signal;
  Dims lengths;
  double scale = 1;
  // If not empty, the spectrum has only so many of the lowest frequencies along each axis: the
  // first of a halved one, and else in the order of fftfreq. The others count as zeros.
  Dims kept = {};
  // Bins 0 and n/2 of a halved axis are divided by it going forward, and multiplied going back.
  double end_weight = 1;

  Dims all_bins() const;
  Dims bins() const { return kept.empty() ? all_bins() : kept; }
  bool operator==(const Fft&) const = default;
};

// Between a step and its inverse, of which an Fft scales only the second, and a Trigonometric both
// alike. Each term has the pipeline's signals for its batch, and the
// spectrum's extent for its row, with a stride of 0 along any axis on which it does not depend.
struct Multiply {
  std::vector<Lines> terms;  // at most kMaxResponseTerms, of one type
  TermCombination combination = {};
  bool aligned = false;  // as their type, and not just as a real number

  // The same packed spectrum of `extent` for all signals.
  static Multiply by_table(DType dtype, Address table, const Dims& extent, const Dims& batch);
  bool operator==(const Multiply&) const = default;
};

struct Bands {
  Address bands;
  Address weights;

  bool operator==(const Bands&) const = default;
};

// Between an Fft of frames and its inverse. Each bin is multiplied by the gradient of its power, or
// by that of its magnitude and then divided by the magnitude.
struct BinGradient {
  Signals gradient;  // laid out as the results of a StoreFrames
  Quantity quantity;
  std::optional<Bands> bands = {};  // for each bin, the results that it adds to

  bool operator==(const BinGradient&) const = default;
};

// A real-to-real transform, such as SciPy's DCT or DST. Lines are zero-padded or truncated to
// `length`, as its results are to the store's or the Multiply's. Load and store add nothing to it.
struct Trigonometric {
  // Halfcomplex order is Re X[0] to Re X[n/2], and then the imaginary parts down to Im X[1]. Its
  // type 2 takes reals there, and type 3 back. Hartley's transform is Re X - Im X, and has type 2.
  enum class Basis { cosine, sine, halfcomplex, hartley };

  Basis basis;
  int type;
  Index length;
  double end_weight;  // multiplies the inputs and divides the results that SciPy orthogonalizes
  double scale;

  bool is_sine() const { return basis == Basis::sine; }
  // Whether it is the DFT of a symmetric extension of the line, and not of the line itself.
  bool is_symmetric() const { return basis == Basis::cosine || is_sine(); }
  // Of the sequence whose DFT it is.
  Index period() const {
    if (!is_symmetric()) return length;
    return 2 * (type != 1 ? length : is_sine() ? length + 1 : length - 1);
  }
  bool operator==(const Trigonometric&) const = default;
};

// Result k is the sum of the frame's x[i] exp(-2 pi i cycles[k] (first_sample + i)), where i counts
// from the start of the signal. `phasors` has, for each k, the weights that give the real part of
// such a sum from the first kProjectionBlock reals, and then those for the imaginary part.
struct Project {
  Index first_sample;
  Index frequencies;
  Address cycles;  // in double precision
  Address phasors;

  bool operator==(const Project&) const = default;
};

// ---- Stores ----

struct StoreLines {
  Lines to;
  Epilogue epilogue = {};
  std::optional<Address> factors = {};  // instead, if the load has such too
  std::vector<LinePiece> pieces = {};   // as in LoadLines
};

// Writes `count` elements for each frame: the row's, or its bands, finished.
struct StoreFrames {
  Signals to;
  Index count = 0;
  Epilogue epilogue = {};
  std::optional<Bands> bands = {};  // of a magnitude or power
  // If not 0, results are raised to within this of the greatest in their signal's live frames.
  double dynamic_range = 0;
  // For a job that has only some frames: their peak goes here for each signal, and none is raised.
  std::optional<Address> peaks = {};
  // Whether the frames of a bin are adjacent. That selects the CPU's method, and so a frame's bits,
  // which must not change where a lone frame leaves the strides equal.
  bool adjacent_frames = false;
};

// Writes the `hop` samples from each frame's first on: the sum over the frames that cover them of
// element * weight, divided by the sum of their squared weights. Each signal's first `overlap` rows
// only contribute. Without a window, frames do not overlap and are copied.
struct OverlapAdd {
  Signals to;
  FrameLayout frames;
  Index overlap = 0;
  Range samples;  // no others are written; those beyond the signal's own are zero
  std::optional<Address> window = {};
  double least_weight = 0;  // samples whose squared weights do not exceed it are zero
  bool divides = true;      // or else the sums stay as they are
};

// How each signal's `count` sums lie in memory: complex, or in the three parts of a PowerSum, which
// follow one another. Sums of parts of a signal add up as arrays of reals.
struct SumsLayout {
  DType dtype;
  Index count;

  Index part_bytes() const { return round_up(count * bytes_of(dtype), kCacheLineBytes); }
  Index pitch() const { return (is_complex(dtype) ? 1 : kPowerParts) * part_bytes(); }
};

// A compensated sum over each signal's live frames.
struct SumFrames {
  SumsLayout sums;
  // For real sums, which are of power * weight / (the signal's frames). Padded like a part.
  std::optional<Address> weights;
  // The finished sums; or, for a job that has only some frames, where they go as they are.
  std::variant<StoreLines, Address> result;
};

// For each signal's `count` bins, the CrossSums over its live frames and its partner's.
struct SumCrossSpectra {
  Index count;
  Address sums;

  Index pitch() const { return count * kCrossSums * Index{sizeof(double)}; }
};

struct RowPipeline {
  using Step = std::variant<Fft, Multiply, BinGradient, Trigonometric, Project>;
  // Its addresses are in buffers below this.
  static constexpr int kBuffers = 6 + kMaxResponseTerms;

  std::string name;
  Index signals;  // at least 1; of lines, each is a signal of one frame
  RowJob job;
  std::variant<LoadLines, LoadFrames> load;
  std::vector<Step> steps;
  std::variant<StoreLines, StoreFrames, OverlapAdd, SumFrames, SumCrossSpectra> store;
  FusionSettings fusion = {};

  // Both sides have the same batch. A line may be stored where it was loaded from.
  static RowPipeline of_lines(std::string name, LoadLines load, std::vector<Step> steps,
                              StoreLines store);

  bool lies_in_pieces() const;
  // The first step, if it is of that kind.
  template <class Kind>
  const Kind* first_step() const {
    return steps.empty() ? nullptr : std::get_if<Kind>(&steps.front());
  }
  // Likewise the one between a transform and its inverse.
  template <class Kind>
  const Kind* middle_step() const {
    return steps.size() < 2 ? nullptr : std::get_if<Kind>(&steps[1]);
  }
};

// A compiled RowPipeline. Immutable, so several threads may run it at once.
class PipelineKernel {
 public:
  virtual ~PipelineKernel() = default;

  // `workspace` has workspace_bytes() bytes, from the start of a cache line.
  virtual void run(Buffers buffers, std::byte* workspace) const = 0;

  virtual Index workspace_bytes() const = 0;
  // The memory that it keeps alive.
  virtual Index table_bytes() const = 0;
  virtual Index launches() const = 0;
  // One line, without its end.
  virtual std::string describe() const = 0;
};

}  // namespace dfft
