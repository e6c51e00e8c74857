#include "cpu/pipeline/stages.hpp"

#include <complex>
#include <cstring>
#include <limits>
#include <numbers>
#include <utility>

#include "cpu/isa.hpp"
#include "cpu/pipeline/rows.hpp"

namespace dfft::cpu {
namespace {

// A frame's samples: where they lie if they are adjacent and all there, or else copied to `spare`.
template <class T>
const T* samples_of(const LoadStage& load, const StageRun<T>& stage_run, const SignalRows& segment,
                    Index origin, Index frame, T* spare) {
  const Index width = reals_in(load.from.dtype);
  const Index count = load.frames.count;
  const Index first = load.frames.start + frame * load.frames.hop;
  const auto offset = [&](Index index) {
    return origin + frame * load.from.pitch + index * load.from.step;
  };
  const Index samples = load.samples.value_or(segment.size.samples);
  const Index begin = std::clamp<Index>(-first, 0, count);
  const Index end = std::clamp(samples - first, begin, count);
  if (end - begin == count && load.from.step == width * Index{sizeof(T)} &&
      !is_half(load.from.dtype))
    return stage_run.at(load.from.origin, offset(first));

  if (end > begin)
    stage_run.read(load.from, offset(first + begin), spare + begin * width, end - begin);
  const bool within_pad = first >= 0 && first + count <= load.extension.pad_to;
  for (const Range outside : {Range{0, begin}, Range{end, count}}) {
    std::fill(spare + outside.begin * width, spare + outside.end * width, T{0});
    if (load.extension.padding == Padding::zeros || within_pad) continue;
    for (Index i = outside.begin; i < outside.end; ++i) {
      const Index index = load.extension.sample_at(first + i, samples);
      if (index >= 0) stage_run.read(load.from, offset(index), spare + i * width, 1);
    }
  }
  return spare;
}

template <class T>
EvenAndOdd<T> mean_of(EvenAndOdd<double> sums, Index elements, DType dtype) {
  if (!is_complex(dtype)) sums.even = sums.odd = sums.even + sums.odd;
  const auto count = static_cast<double>(elements);
  return {static_cast<T>(sums.even / count), static_cast<T>(sums.odd / count)};
}

template <class T>
EvenAndOdd<T> group_mean(const LoadStage& load, const StageRun<T>& stage_run, Range group) {
  const Index reals = load.frames.count * reals_in(load.from.dtype);
  EvenAndOdd<double> sums;
  stage_run.segments(group, [&](const SignalRows& segment) {
    const Index origin = offset_of(load.from, segment.signal);
    for (Index frame = segment.frames.begin; frame < segment.frames.end; ++frame) {
      T* spare = stage_run.row(load.to, segment.row_of(frame));
      const EvenAndOdd<double> row =
          stage_run.kernels.sum(samples_of(load, stage_run, segment, origin, frame, spare), reals);
      sums = {sums.even + row.even, sums.odd + row.odd};
    }
  });
  return mean_of<T>(sums, load.frames.count * group.size(), load.from.dtype);
}

// Frames that lie side by side are read across, so that each cache line is fetched once.
template <Index kWidth, class T>
void load_across(const LoadStage& load, const StageRun<T>& stage_run, const SignalRows& segment,
                 Index origin) {
  constexpr Index kAhead = 16;
  const Range live = segment.live();
  if (live.size() == 0) return;
  const T* from = stage_run.at(load.from.origin, origin + live.begin * load.from.pitch);
  T* to = stage_run.row(load.to, segment.row_of(live.begin)) + load.frames.lead * kWidth;
  const Index step = stage_run.reals(load.from.step);
  const Index pitch = stage_run.reals(load.from.pitch);
  const Index tile_pitch = stage_run.reals(load.to.pitch);
  for (Index i = 0; i < load.frames.count; ++i) {
    const T* ahead = from + std::min(i + kAhead, load.frames.count - 1) * step;
    for (Index frame = 0; frame < live.size(); frame += 8)
      __builtin_prefetch(ahead + frame * pitch);
    __builtin_prefetch(ahead + (live.size() - 1) * pitch);
    for (Index frame = 0; frame < live.size(); ++frame) {
      std::memcpy(to + frame * tile_pitch + i * kWidth, from + i * step + frame * pitch,
                  kWidth * sizeof(T));
    }
  }
}

template <class T>
void load_segment(const LoadStage& load, const StageRun<T>& stage_run, const SignalRows& segment,
                  EvenAndOdd<T> mean) {
  const Index width = reals_in(load.from.dtype);
  const Index origin = offset_of(load.from, segment.signal);
  const Index reals = load.frames.count * width;
  const Range live = segment.live();
  const bool across = load.frames.hop == 0 && !is_half(load.from.dtype) &&
                      std::abs(load.from.pitch) < std::abs(load.from.step) && live.size() > 1;
  if (across)
    (width == 1 ? load_across<1, T> : load_across<2, T>)(load, stage_run, segment, origin);
  for (Index frame = segment.frames.begin; frame < segment.frames.end; ++frame) {
    T* row = stage_run.row(load.to, segment.row_of(frame));
    T* end = row + load.length * width;
    if (frame < live.begin || frame >= live.end) {
      std::fill(row, end, T{0});
      continue;
    }
    T* target = std::fill_n(row, load.frames.lead * width, T{0});
    std::fill(target + reals, end, T{0});
    const T* samples =
        across ? target : samples_of(load, stage_run, segment, origin, frame, target);
    if (load.removes_mean && load.group == 1) {
      mean = mean_of<T>(stage_run.kernels.sum(samples, reals), load.frames.count, load.from.dtype);
    }
    const T* window = stage_run.table(load.window);
    if (load.window_follows) window += frame * load.frames.hop * width;
    const T factor = load.group_weights
                         ? stage_run.at(*load.group_weights)[segment.row_of(frame) % load.group]
                         : 1;
    if (samples == target && window == nullptr && !load.removes_mean && factor == 1) continue;
    stage_run.kernels.weigh(samples, mean, window, factor, target, reals);
  }
}

template <class T>
void run_stage(const LoadStage& load, const StageRun<T>& stage_run) {
  const bool shares_mean = load.removes_mean && load.group > 1;
  const Index batch = shares_mean ? load.group : stage_run.rows.size();
  for (Index first = stage_run.rows.begin; first < stage_run.rows.end; first += batch) {
    const Range rows{first, first + batch};
    const EvenAndOdd<T> mean = shares_mean ? group_mean(load, stage_run, rows) : EvenAndOdd<T>{};
    stage_run.shared_segments(rows, load.to.pitch, [&](const SignalRows& segment) {
      load_segment(load, stage_run, segment, mean);
    });
  }
}

template <class T>
void store_frames(const StoreStage& store_stage, const StageRun<T>& stage_run, const T* tile,
                  T* out, Index frames) {
  TileLines<T> from{tile, stage_run.reals(store_stage.from.pitch), frames, store_stage.count};
  TargetLines<T> to{out, stage_run.reals(store_stage.to.pitch),
                    stage_run.reals(store_stage.to.step)};
  // Vectors run along whatever is adjacent in the tile.
  const bool adjacent_rows = store_stage.from.pitch == bytes_of(store_stage.from.dtype);
  if (store_stage.bands && !adjacent_rows && frames > 1) {
    for (Index frame = 0; frame < frames; ++frame) {
      store_frames(store_stage, stage_run, tile + frame * from.pitch, out + frame * to.pitch, 1);
    }
    return;
  }
  if (adjacent_rows || store_stage.bands) {
    from = {tile, stage_run.reals(store_stage.from.step), store_stage.count, frames};
    std::swap(to.pitch, to.step);
  }
  if (is_complex(store_stage.to.dtype)) {
    for (Index line = 0; line < from.lines; ++line) {
      copy_line(tile + line * from.pitch, 2, out + line * to.pitch, to.step, from.count, 2);
    }
    return;
  }
  MelBandTables<T> bands;
  if (store_stage.bands) {
    bands = {stage_run.template at<const Band>(store_stage.bands->bands),
             stage_run.at(store_stage.bands->weights)};
  }
  stage_run.kernels.apply_epilogue(from, store_stage.epilogue, bands, to);
}

// Redoes the sums that their medium part does not give.
template <class T>
void store_extreme_sums(const StoreStage& store_stage, const StageRun<T>& stage_run,
                        const T* medium, T* out) {
  const T* small = medium + stage_run.reals(store_stage.part_bytes);
  const T* large = small + stage_run.reals(store_stage.part_bytes);
  for (Index i = 0; i < store_stage.count; ++i) {
    if (small[i] == 0 && large[i] == 0) continue;
    const PowerSum<T> sum{{medium[i], small[i], large[i]}};
    out[i * stage_run.reals(store_stage.to.step)] =
        finished_power(sum.total(), store_stage.epilogue);
  }
}

template <class T>
void run_stage(const StoreStage& store_stage, const StageRun<T>& stage_run) {
  const Signals& to = store_stage.to;
  stage_run.shared_segments(stage_run.rows, store_stage.from.pitch, [&](const SignalRows& segment) {
    const Index origin = offset_of(to, segment.signal);
    const auto out = [&](Index frame) {
      return stage_run.at(to.origin, origin + frame * to.pitch);
    };
    const Range live = segment.live();
    if (is_half(to.dtype)) {
      for (Index frame = live.begin; frame < live.end; ++frame) {
        stage_run.write(stage_run.row(store_stage.from, segment.row_of(frame)), to,
                        origin + frame * to.pitch, store_stage.count);
      }
    } else if (live.size() > 0) {
      store_frames(store_stage, stage_run, stage_run.row(store_stage.from, segment.row),
                   out(live.begin), live.size());
    }
    for (Index frame = live.begin; store_stage.part_bytes > 0 && frame < live.end; ++frame) {
      store_extreme_sums(store_stage, stage_run,
                         stage_run.row(store_stage.from, segment.row_of(frame)), out(frame));
    }
    for (Index frame = live.end; frame < segment.frames.end; ++frame) {
      clear_line(out(frame), stage_run.reals(to.step), store_stage.count, reals_in(to.dtype));
    }
  });
}

template <class T>
void run_stage(const SumStage& accumulate, const StageRun<T>& stage_run) {
  stage_run.segments(stage_run.rows, [&](const SignalRows& segment) {
    // The rows of one call are summed plainly, so they are few.
    constexpr Index kRows = 32;
    const SumsLayout& layout = accumulate.layout;
    const Index offset = segment.signal * layout.pitch();
    for (Index row = 0, rows = segment.live().size(); row < rows; row += kRows) {
      stage_run.kernels.accumulate(
          {stage_run.row(accumulate.from, segment.row + row),
           stage_run.reals(accumulate.from.pitch), std::min(kRows, rows - row), layout.count},
          stage_run.table(accumulate.weights), T{1} / static_cast<T>(segment.size.frames),
          {stage_run.at(accumulate.sums, offset), stage_run.at(accumulate.carries, offset),
           stage_run.reals(layout.part_bytes())});
    }
  });
}

template <class T>
void run_stage(const CrossSumStage& cross, const StageRun<T>& stage_run) {
  stage_run.segments(stage_run.rows, [&](const SignalRows& segment) {
    // A bin's sums stay in registers for a few rows, which stay in the L1 cache.
    constexpr Index kRows = 8;
    auto* all = stage_run.template at<double>(cross.sums, segment.signal * cross.pitch());
    const Index first_pitch = stage_run.reals(cross.first.pitch);
    const Index second_pitch = stage_run.reals(cross.second.pitch);
    for (Index row = 0, live = segment.live().size(); row < live; row += kRows) {
      const Index rows = std::min(kRows, live - row);
      const T* x = stage_run.row(cross.first, segment.row + row);
      const T* y = stage_run.row(cross.second, segment.row + row);
      for (Index bin = 0; bin < cross.count; ++bin, x += 2, y += 2) {
        double sums[kCrossSums] = {};
        for (Index i = 0; i < rows; ++i) {
          add_cross_terms(sums, x[i * first_pitch], x[i * first_pitch + 1], y[i * second_pitch],
                          y[i * second_pitch + 1]);
        }
        for (int part = 0; part < kCrossSums; ++part) all[bin * kCrossSums + part] += sums[part];
      }
    }
  });
}

template <class T>
void run_stage(const CrossSpectrumStage& cross, const StageRun<T>& stage_run) {
  const auto* weights = stage_run.template at<const double>(cross.weights);
  stage_run.segments(stage_run.rows, [&](const SignalRows& segment) {
    const auto* sums =
        stage_run.template at<const double>(cross.sums, segment.signal * cross.pitch());
    const Index origin = offset_of(cross.to, segment.signal);
    for (Index bin = 0; bin < cross.count; ++bin) {
      finish_cross_sums(sums + bin * kCrossSums, !is_complex(cross.to.dtype),
                        weights[bin] / static_cast<double>(segment.size.frames),
                        stage_run.at(cross.to.origin, origin + bin * cross.to.step));
    }
  });
}

// Elements `part` of the samples that a frame's row writes, the first of all so many bytes past the
// array's origin. Those from `own` on are beyond the signal.
template <class T>
void add_frames(const OverlapAddStage& add, const StageRun<T>& stage_run, const SignalRows& segment,
                Index frame, Range part, Index own, Index offset) {
  constexpr Index kPiece = 256;
  const Index width = reals_in(add.to.dtype);
  const FrameLayout& frames = add.frames;
  for (Index first = part.begin; first < part.end; first += kPiece) {
    const Index count = std::min(kPiece, part.end - first);
    T sums[2 * kPiece];
    T squares[2 * kPiece];
    std::fill_n(sums, count * width, T{0});
    if (add.divides) std::fill_n(squares, count * width, T{0});
    for (Index source = std::max<Index>(0, frame - add.overlap); source <= frame; ++source) {
      const Index element = first + (frame - source) * frames.hop;
      const Index covered = std::min({count, frames.count - element, own - first});
      if (source >= segment.size.frames || covered <= 0) continue;
      stage_run.kernels.overlap(
          stage_run.row(add.from, segment.row_of(source)) + (frames.lead + element) * width,
          stage_run.at(*add.window) + element * width, sums, add.divides ? squares : nullptr,
          covered * width);
    }
    if (add.divides)
      stage_run.kernels.normalise(sums, squares, static_cast<T>(add.least_weight), count * width);
    stage_run.write(sums, add.to, offset + first * add.to.step, count);
  }
}

template <class T>
void run_stage(const OverlapAddStage& add, const StageRun<T>& stage_run) {
  const Range rows{stage_run.rows.begin + add.overlap, stage_run.rows.end};
  stage_run.segments(rows, [&](const SignalRows& segment) {
    const Index origin = offset_of(add.to, segment.signal);
    for (Index frame = segment.frames.begin; frame < segment.frames.end; ++frame) {
      const Index first = add.frames.start + frame * add.frames.hop;
      const Index offset = origin + first * add.to.step;
      const Index begin = std::clamp<Index>(add.samples.begin - first, 0, add.frames.hop);
      const Index end = std::clamp(add.samples.end - first, begin, add.frames.hop);
      if (add.window) {
        add_frames(add, stage_run, segment, frame, {begin, end}, segment.size.samples - first,
                   offset);
      } else if (begin < end) {
        const T* row = stage_run.row(add.from, segment.row_of(frame));
        stage_run.write(row + (add.frames.lead + begin) * reals_in(add.to.dtype), add.to,
                        offset + begin * add.to.step, end - begin);
      }
    }
  });
}

// Vectors run along whatever is adjacent in the tile.
template <class T>
void run_stage(const BinGradientStage& stage, const StageRun<T>& stage_run) {
  static constexpr T kOne = 1;
  const Index pitch = stage_run.reals(stage.gradient.pitch);
  const Index step = stage_run.reals(stage.gradient.step);
  const bool adjacent_rows = stage.bins.pitch == bytes_of(stage.bins.dtype);
  stage_run.segments(stage_run.rows, [&](const SignalRows& segment) {
    const Range live = segment.live();
    const Index together = adjacent_rows ? live.size() : 1;
    for (Index frame = live.begin; frame < live.end; frame += together) {
      T* bins = stage_run.row(stage.bins, segment.row_of(frame));
      const T* gradient =
          stage_run.at(stage.gradient.origin, offset_of(stage.gradient, segment.signal)) +
          frame * pitch;
      if (!adjacent_rows && !stage.bands) {
        stage_run.kernels.scale_bins(bins, stage.count, {gradient, 0, step, &kOne, 1},
                                     stage.quantity);
        continue;
      }
      for (Index bin = 0; bin < stage.count; ++bin) {
        const Band band = stage.bands ? stage_run.template at<const Band>(stage.bands->bands)[bin]
                                      : Band{bin, 1, 0};
        const T* weights = stage.bands ? stage_run.at(stage.bands->weights) + band.weights : &kOne;
        stage_run.kernels.scale_bins(
            bins + bin * stage_run.reals(stage.bins.step), together,
            {gradient + band.first * step, step, pitch, weights, band.count}, stage.quantity);
      }
    }
  });
}

// The phase of every block comes from double precision, and so does the sum of each run of blocks.
template <class T>
std::complex<double> project_row(const ProjectStage& projection, const StageRun<T>& stage_run,
                                 const T* row, Index start, Index frequency) {
  constexpr Index kRun = 32;
  const Index samples = kProjectionBlock / reals_in(projection.from.dtype);
  const Index blocks = ceil_div(projection.frames.count, samples);
  const double cycles = stage_run.template at<const double>(projection.cycles)[frequency];
  const auto phasor = [&](Index sample) {
    return std::polar(1.0, -2 * std::numbers::pi * turns_at(cycles, sample));
  };
  const std::complex<double> advance = blocks > 1 ? phasor(samples) : 1;
  std::complex<double> sum;
  for (Index first = 0; first < blocks; first += kRun) {
    const Index count = std::min(kRun, blocks - first);
    EvenAndOdd<T> turns[kRun];
    std::complex<double> turn = phasor(start + first * samples);
    for (Index block = 0; block < count; ++block, turn *= advance) {
      turns[block] = {static_cast<T>(turn.real()), static_cast<T>(turn.imag())};
    }
    const EvenAndOdd<T> part = stage_run.kernels.project(
        row + first * kProjectionBlock, count,
        stage_run.at(projection.phasors) + frequency * 2 * kProjectionBlock, turns);
    sum += std::complex<double>(part.even, part.odd);
  }
  return sum;
}

template <class T>
void run_stage(const ProjectStage& projection, const StageRun<T>& stage_run) {
  stage_run.segments(stage_run.rows, [&](const SignalRows& segment) {
    for (Index frame = segment.frames.begin; frame < segment.frames.end; ++frame) {
      const T* row = stage_run.row(projection.from, segment.row_of(frame));
      T* out = stage_run.row(projection.to, segment.row_of(frame));
      const Index start = projection.first_sample + frame * projection.frames.hop;
      for (Index k = 0; k < projection.frequencies; ++k) {
        const std::complex<double> sum = project_row(projection, stage_run, row, start, k);
        out[2 * k] = static_cast<T>(sum.real());
        out[2 * k + 1] = static_cast<T>(sum.imag());
      }
    }
  });
}

// visit(T*, count) for runs of adjacent reals that cover a segment's live rows.
template <class T, class Visit>
void for_each_run(const PeakStage& peak, const StageRun<T>& stage_run, const SignalRows& segment,
                  const Visit& visit) {
  struct StridedAxis {
    Index extent;
    Index stride;
  };
  if (segment.live().size() == 0) return;
  StridedAxis inner{peak.count, stage_run.reals(peak.data.step)};
  StridedAxis outer{segment.live().size(), stage_run.reals(peak.data.pitch)};
  if (outer.stride == 1) std::swap(inner, outer);
  if (outer.stride == inner.extent * inner.stride) inner.extent *= std::exchange(outer.extent, 1);
  T* first = stage_run.at(peak.data.origin, offset_of(peak.data, segment.signal) +
                                                segment.live().begin * peak.data.pitch);
  const Index run = inner.stride == 1 ? inner.extent : 1;
  for (Index line = 0; line < outer.extent; ++line) {
    for (Index i = 0; i < inner.extent; i += run) {
      visit(first + line * outer.stride + i * inner.stride, run);
    }
  }
}

template <class T>
void run_stage(const PeakStage& peak, const StageRun<T>& stage_run) {
  stage_run.segments(stage_run.rows, [&](const SignalRows& segment) {
    T so_far = -std::numeric_limits<T>::infinity();
    for_each_run(peak, stage_run, segment,
                 [&](T* run, Index count) { so_far = stage_run.kernels.peak(run, count, so_far); });
    stage_run.at(peak.peaks)[segment.signal] = so_far;
  });
}

template <class T>
void run_stage(const ClampStage& clamp, const StageRun<T>& stage_run) {
  stage_run.shared_segments(
      stage_run.rows, clamp.peak.count * Index{sizeof(T)}, [&](const SignalRows& segment) {
        const T floor =
            stage_run.at(clamp.peak.peaks)[segment.signal] - static_cast<T>(clamp.range);
        for_each_run(clamp.peak, stage_run, segment,
                     [&](T* run, Index count) { stage_run.kernels.raise(run, count, floor); });
      });
}

template <class T>
void run_stage(const GatherStage& gather, const StageRun<T>& stage_run) {
  const auto* terms = stage_run.template at<const GatherTerm<T>>(gather.terms);
  stage_run.segments(stage_run.rows, [&](const SignalRows& segment) {
    const Index frame = segment.frames.begin;
    TargetLines<T> from{stage_run.at(gather.array.origin, offset_of(gather.array, segment.signal) +
                                                              frame * gather.array.pitch),
                        stage_run.reals(gather.array.pitch), stage_run.reals(gather.array.step)};
    TargetLines<T> to{stage_run.row(gather.tile, segment.row_of(frame)),
                      stage_run.reals(gather.tile.pitch), 1};
    if (!gather.to_tile) std::swap(from, to);
    stage_run.kernels.gather(terms, gather.count, gather.reach, from, to, segment.frames.size());
  });
}

template <class T>
class CpuTileStage final : public StageKernel {
 public:
  CpuTileStage(TileStage stage, const RowJob& job, Isa isa, ThreadTeam team)
      : stage_(std::move(stage)),
        job_(job),
        kernels_(*with_isa(isa, []<Isa kIsa> { return &LineKernelsOf<kIsa>::get(T{}); })),
        team_(team) {}

  void run(Buffers buffers, Range rows) const override {
    const StageRun<T> stage_run{job_, kernels_, team_, buffers, rows};
    std::visit([&](const auto& stage) { run_stage(stage, stage_run); }, stage_);
  }

 private:
  TileStage stage_;
  RowJob job_;
  const LineKernels<T>& kernels_;
  ThreadTeam team_;
};

}  // namespace

std::unique_ptr<StageKernel> make_stage(const TileStage& stage, const RowJob& job, Isa isa,
                                        ThreadTeam team) {
  if (job.precision == DType::float32)
    return std::make_unique<CpuTileStage<float>>(stage, job, isa, team);
  return std::make_unique<CpuTileStage<double>>(stage, job, isa, team);
}

}  // namespace dfft::cpu
