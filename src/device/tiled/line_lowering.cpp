#include "device/tiled/line_lowering.hpp"

#include <algorithm>
#include <utility>

#include "core/error.hpp"
#include "device/tiled/kept_modes.hpp"
#include "device/tiled/tile_loop.hpp"
#include "device/tiled/trigonometric_terms.hpp"

namespace dfft {
namespace {

// Every array that the pipeline reads or writes by rows.
std::vector<Lines*> arrays_of(RowPipeline& pipeline) {
  std::vector<Lines*> arrays = {&std::get<LoadLines>(pipeline.load).from,
                                &std::get<StoreLines>(pipeline.store).to};
  for (RowPipeline::Step& step : pipeline.steps) {
    if (auto* multiply = std::get_if<Multiply>(&step)) {
      for (Lines& term : multiply->terms) arrays.push_back(&term);
    }
  }
  return arrays;
}

// Puts the batch in the order of the input's strides, unless that leaves tiles only a few rows.
// Gives the number of consecutive rows that are equally spaced in all the arrays.
Index order_batch(RowPipeline& pipeline) {
  constexpr Index kFewRows = 8;
  const std::vector<Lines*> arrays = arrays_of(pipeline);
  const auto reorder = [&](const Dims& order) {
    Index run = pipeline.signals;
    for (Lines* array : arrays) {
      array->batch = array->batch.along(order);
      run = std::min(run, equally_spaced_rows(*array));
    }
    return run;
  };
  const ArrayView& batch = arrays.front()->batch;
  Dims order = all_axes(batch.strides.size());
  std::ranges::stable_sort(order, std::greater{},
                           [&](Index axis) { return std::abs(batch.strides[axis]); });
  // Rows of a page or more lose nothing by lying apart, so those that share a response go together.
  const ArrayView& row = arrays.front()->row;
  if (arrays.size() == 3 && row.strides.back() == bytes_of(row.dtype) && row.bytes() >= 4 * kKiB) {
    std::ranges::stable_partition(order,
                                  [&](Index axis) { return arrays[2]->batch.strides[axis] != 0; });
  }
  const Index run = reorder(order);
  if (run >= std::min(kFewRows, pipeline.signals)) return run;
  order = all_axes(order.size());
  std::ranges::stable_sort(order, {}, [&](Index axis) { return batch.box.extent[axis]; });
  return reorder(order);
}

bool lie_across(const Lines& lines) {
  const Index pitch = std::abs(units_of(lines).strides.front());
  return lines.row.strides.size() == 1 && pitch != 0 && pitch < std::abs(lines.row.strides[0]);
}

TileLoop::Shape line_shape(RowPipeline& pipeline) {
  const Index run = order_batch(pipeline);
  const Trigonometric* trigonometric = pipeline.first_step<Trigonometric>();
  const Fft fft = trigonometric != nullptr ? fft_within(*trigonometric, pipeline.job.precision)
                                           : *pipeline.first_step<Fft>();
  const Index spectrum = product_of(fft.all_bins()) * bytes_of(complex_type(fft.signal));
  TileLoop::Shape shape{pipeline.signals / run, run, (trigonometric != nullptr ? 2 : 1) * spectrum};
  if (trigonometric != nullptr) shape.wanted_tile = 8;
  if (lie_across(std::get<LoadLines>(pipeline.load).from))
    shape.wanted_tile = TileLoop::kAcrossUnits;
  // The stages of cosine transforms find each row by themselves.
  shape.within_signals = trigonometric == nullptr || pipeline.steps.size() > 1;
  return shape;
}

// Transforms read and write the arrays themselves where they can. Between them, the rows lie in one
// tile of whole spectra, in which the modes that are dropped are neither transformed nor copied.
class LineLowering {
 public:
  LineLowering(RowPipeline pipeline, Device& device)
      : pipeline_(std::move(pipeline)),
        loop_(std::make_unique<TileLoop>(device, line_shape(pipeline_))),
        load_(std::get<LoadLines>(pipeline_.load)),
        store_(std::get<StoreLines>(pipeline_.store)),
        rows_(units_of(load_.from)),
        output_(units_of(store_.to)) {}

  std::unique_ptr<PipelineKernel> compile(std::string_view remark) && {
    if (is_half(rows_.dtype)) add_widening();
    const bool narrows = is_half(output_.dtype);
    if (narrows) output_ = Units{loop_->rows(DType::float32, row_extent(output_))};
    for (const RowPipeline::Step& step : pipeline_.steps) {
      is_last_ = &step == &pipeline_.steps.back();
      std::visit([this](const auto& chosen) { this->add(chosen); }, step);
    }
    if (narrows) {
      const LineRows to(store_.to);
      loop_->add(StoreStage{tile_of(output_), to.signals, store_.to.length()}, to.job,
                 to.rows_per_unit);
    }
    loop_->seal(remark);
    return std::move(loop_);
  }

 private:
  using Views = std::vector<ArrayView>;

  bool in_tile() const { return rows_.first.buffer == TileLoop::kLane; }

  static Dims row_extent(const ArrayView& units) {
    return {units.box.extent.begin() + 1, units.box.extent.end()};
  }

  // Its rows lie as the input's do, so that columns are never transposed.
  Units make_tile(DType dtype, const Dims& extent) {
    return {lie_across(load_.from) ? loop_->columns(dtype, extent[0]) : loop_->rows(dtype, extent)};
  }

  static ArrayView parts_of(ArrayView view, Index part) {
    view.dtype = real_type(view.dtype);
    view.first.offset += part * bytes_of(view.dtype);
    return view;
  }

  void add_widening() {
    rows_ = Units{loop_->rows(DType::float32, row_extent(rows_))};
    const LineRows from(load_.from);
    loop_->add(from.load_stage(tile_of(rows_)), from.job, from.rows_per_unit);
  }

  // By a table with a factor for each element of a row.
  void add_weighing(const Units& from, Address table, const Units& to) {
    const DType dtype = complex_type(from.dtype);
    const Units factors{{Operand{dtype, table, {0, bytes_of(dtype)}}, to.box}};
    loop_->add({from, factors, to}, [](const Views& v) {
      return Product{v[2].box.extent, v[0], v[1], v[2]};
    });
  }

  void add(const Fft& fft) {
    if (fft.direction == Direction::forward) {
      add_forward(fft);
    } else {
      add_inverse(fft);
    }
  }

  void add_forward(const Fft& fft) {
    const Units spectra = make_tile(complex_type(fft.signal), fft.all_bins());
    if (load_.factors || rows_.dtype != fft.signal) {
      const Units widened = spectra.rows(row_extent(rows_));
      if (load_.factors) {
        add_weighing(rows_, *load_.factors, widened);
      } else {
        loop_->add({rows_, widened}, [](const Views& v) {
          return Copies{{v[0].box.extent, v[0], parts_of(v[1], 0)},
                        {v[0].box.extent, std::nullopt, parts_of(v[1], 1)}};
        });
      }
      rows_ = widened;
    }
    kept_ = fft;
    if (fft.bins() == fft.all_bins()) {
      loop_->add(fft, rows_, spectra);
    } else {
      for (std::size_t i = fft.lengths.size(); i-- > 0;) {
        Dims extent = row_extent(rows_);
        extent[i] = fft.all_bins()[i];
        add_axis(fft, i, spectra.rows(extent));
      }
    }
    rows_ = spectra;
    if (is_last_) add_kept_copies(false, output_);
  }

  void add_inverse(const Fft& fft) {
    kept_ = fft;
    if (!in_tile()) {
      const Units input = std::exchange(rows_, make_tile(complex_type(fft.signal), fft.all_bins()));
      add_kept_copies(true, input);
    }
    const Units spectra = rows_;
    const bool converts = store_.factors || output_.dtype != fft.signal;
    const Units signals = converts ? spectra.rows(row_extent(output_)) : output_;
    if (fft.bins() == fft.all_bins()) {
      loop_->add(fft, spectra, signals);
    } else {
      for (std::size_t i = 0; i < fft.lengths.size(); ++i) {
        add_zeros(fft, i);
        Dims extent = row_extent(rows_);
        extent[i] = signals.box.extent[i + 1];
        add_axis(fft, i, i + 1 == fft.lengths.size() ? signals : spectra.rows(extent));
      }
    }
    if (store_.factors) {
      add_weighing(signals, *store_.factors, output_);
    } else if (converts) {
      loop_->add({signals, output_},
                 [](const Views& v) { return copy_of(parts_of(v[0], 0), v[1]); });
    }
  }

  // Along axis i, the lines whose modes along the later axes are kept.
  void add_axis(const Fft& fft, std::size_t i, const Units& to) {
    const bool last = i + 1 == fft.lengths.size();
    const auto axis = static_cast<Index>(i + 1);
    const Fft along{fft.direction,
                    last ? fft.signal : complex_type(fft.signal),
                    {fft.lengths[i]},
                    last ? fft.scale : 1,
                    {},
                    last ? fft.end_weight : 1};
    for (const KeptBox& kept : kept_boxes(fft, Box::whole(rows_.box.extent), i + 1)) {
      loop_->add(along, rows_.part(kept.whole),
                 to.part(with_range(kept.whole, axis, range_of(to.box, axis))), {axis});
    }
    rows_ = to;
  }

  void add_zeros(const Fft& fft, std::size_t i) {
    const Range dropped = dropped_modes(fft, i);
    if (dropped.size() == 0) return;
    loop_->add({rows_}, [&](const Views& v) {
      Copies zeros;
      for (const KeptBox& kept : kept_boxes(fft, v[0].box, i + 1)) {
        const ArrayView gap = v[0].part(with_range(kept.whole, static_cast<Index>(i + 1), dropped));
        zeros.push_back({gap.box.extent, std::nullopt, gap});
      }
      return zeros;
    });
  }

  // Between the tile and an array of the kept modes.
  void add_kept_copies(bool to_tile, const Units& array) {
    loop_->add({rows_, array}, [&](const Views& v) {
      Copies copies;
      for (const auto& [whole, compact] : kept_boxes(kept_.value(), v[0].box)) {
        const ArrayView tile = v[0].part(whole);
        const ArrayView kept = v[1].part(compact);
        const bool streams = !to_tile && loop_->whole_bytes(array) >= kStreamedBytes;
        copies.push_back({whole.extent, to_tile ? kept : tile, to_tile ? tile : kept,
                          ImaginaryPart::kept, streams ? StoreMode::streaming : StoreMode::cached});
      }
      return copies;
    });
  }

  void add(const Multiply& multiply) {
    if (!kept_) return loop_->add(multiply, rows_);
    for (const auto& [whole, compact] : kept_boxes(*kept_, rows_.box)) {
      loop_->add(multiply, rows_.part(whole), {compact.lower.begin() + 1, compact.lower.end()});
    }
  }

  // A GatherStage, one FFT and another GatherStage.
  void add(const Trigonometric& step) {
    const DType real = pipeline_.job.precision;
    const Fft fft = fft_within(step, real);
    Units first{loop_->rows(fft.signal, fft.lengths)};
    Units second{loop_->rows(complex_type(fft.signal), fft.bins())};
    if (fft.direction == Direction::inverse) std::swap(first, second);
    const Units to =
        is_last_
            ? output_
            : Units{loop_->rows(real, {std::get<Multiply>(pipeline_.steps[1]).terms[0].length()})};
    const Index count = first.box.extent[1] * reals_in(first.dtype);
    const auto [before, after] =
        add_terms(loop_->tables(), step, real, rows_.box.extent[1], count, to.box.extent[1]);
    add_gather(rows_, load_.from, {{}, tile_of(first), true, count, before, rows_.box.extent[1]});
    loop_->add(fft, first, second);
    add_gather(to, store_.to,
               {{},
                tile_of(second),
                false,
                to.box.extent[1],
                after,
                second.box.extent[1] * reals_in(second.dtype)});
    rows_ = to;
  }

  // With `units` as its array, which is a tile or else `lines`.
  void add_gather(const Units& units, const Lines& lines, GatherStage stage) {
    if (units.first.buffer == TileLoop::kLane) {
      stage.array = {units.dtype, units.first, {}, {}, units.strides[0], units.strides[1]};
      return loop_->add_within_tile(stage, units.dtype);
    }
    const LineRows rows(lines);
    stage.array = rows.signals;
    loop_->add(stage, rows.job);
  }

  template <class OnFrames>
  [[noreturn]] static void add(const OnFrames& /*step*/) {
    fail(DFFT_ERROR_INTERNAL, "projections and gradients take frames");
  }

  RowPipeline pipeline_;
  std::unique_ptr<TileLoop> loop_;
  const LoadLines& load_;
  const StoreLines& store_;
  Units rows_;  // where the steps so far have left them
  Units output_;
  std::optional<Fft> kept_;  // the transform whose spectra those are
  bool is_last_ = false;
};

}  // namespace

bool only_transforms_lines(const RowPipeline& pipeline) {
  const auto* load = std::get_if<LoadLines>(&pipeline.load);
  if (load == nullptr) return false;
  const Fft* fft = pipeline.first_step<Fft>();
  return fft == nullptr || pipeline.steps.size() > 1 || !fft->kept.empty();
}

std::unique_ptr<PipelineKernel> compile_lines(RowPipeline pipeline, Device& device,
                                              std::string_view remark) {
  return LineLowering(std::move(pipeline), device).compile(remark);
}

}  // namespace dfft
