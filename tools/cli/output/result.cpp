#include "output/result.hpp"

#include <csv.h>

#include <iostream>
#include <numbers>
#include <utility>

#include "input/npy.hpp"
#include "output/plot.hpp"
#include "support/failure.hpp"
#include "support/ranks.hpp"
#include "support/text.hpp"

namespace dfft::cli {
namespace {

constexpr Index kPieceBytes = 4 * kMiB;

// A spreadsheet would run a name that starts like a formula.
std::string csv_text(const std::string& name) {
  std::string text = name;
  std::ranges::replace_if(text, is_control, ' ');
  if (trimmed(text).find_first_of("=+-@") == 0) text.insert(0, 1, '\'');
  if (text.find_first_of(",;\"") == std::string::npos) return text;
  std::string quoted(2 * text.size() + 2, '\0');
  quoted.resize(csv_write(quoted.data(), quoted.size(), text.data(), text.size()));
  return quoted;
}

// A line for each index along the result. Signals are columns, but those of a spectrogram, whose
// columns are its frequencies, follow each other.
void write_csv(const ResultView& view, const std::function<void(const std::string&)>& write) {
  const ResultFormat& format = view.format;
  const bool stacked = format.across && view.signals() != 1;
  const Index columns = format.across ? view.width() : view.signals();
  std::string text = concat(stacked ? "signal," : "", format.along.label());
  const auto flush = [&] {
    if (std::ssize(text) >= kPieceBytes / 16) write(std::exchange(text, {}));
  };
  for (Index column = 0; column < columns; ++column) {
    const std::string name =
        format.across ? concat(rounded(format.across->at(column), 10), ' ', format.across->unit)
                      : view.name(column);
    for (Index part = 0; part < view.parts(); ++part) {
      const std::string what = view.parts() == 1 ? format.kind : part == 0 ? "real" : "imag";
      const bool bare = !name.empty() && view.parts() == 1;
      const std::string title = bare ? name : name.empty() ? what : concat(name, ' ', what);
      text.append(1, ',').append(format.across ? title : csv_text(title));
      flush();
    }
  }
  text += '\n';

  const bool single = real_type(format.dtype) == Dtype::float32;
  Range{0, view.signals()}.in_pieces(format.across ? 1 : view.signals(), [&](Range signals) {
    const std::string start = stacked ? csv_text(view.name(signals.begin)) + ',' : "";
    view.for_each_line(signals, [&](Index index, const double* values) {
      text.append(start).append(rounded(format.along.at(index), 15));
      for (Index i = 0; i < columns * view.parts(); ++i) {
        text += ',';
        text += single ? shortest(static_cast<float>(values[i])) : shortest(values[i]);
        flush();
      }
      text += '\n';
    });
  });
  write(text);
}

}  // namespace

ResultAxis time_axis(Index number, std::optional<double> sample_rate, double first, double step) {
  return {number, "time", sample_rate ? "s" : "samples", [=](Index index) {
            return (first + step * static_cast<double>(index)) / sample_rate.value_or(1);
          }};
}

ResultAxis frequency_axis(Index number, bool in_hertz, double center,
                          std::function<double(Index)> at) {
  return {number, "frequency", in_hertz ? "Hz" : "cycles/sample",
          [center, at = std::move(at)](Index bin) { return center + at(bin); }};
}

PlotScale scale_of(const std::string& kind) {
  if (kind == "value") return {.label = kind, .decibels = false};
  if (kind == "phase") return {.label = "phase (rad)", .decibels = false};
  const bool amplitude = is_one_of(kind, {"complex", "magnitude", "log"});
  PlotScale scale{.label = amplitude ? "magnitude (dB)" : "power (dB)",
                  .factor = amplitude ? 20. : 10.};
  if (kind == "db") {
    scale.factor = 1;
  } else if (kind.starts_with("log")) {
    scale.factor /= std::numbers::ln10;
  } else {
    scale.logarithm = true;
  }
  return scale;
}

ResultView::ResultView(const ResultFormat& result, FileArray& array, std::vector<std::string> names)
    : format(result),
      names_(std::move(names)),
      inner_(product(format.shape, format.along.number + 1, std::ssize(format.shape))),
      array_(array.file().duplicate(), array.offset(), format.dtype,
             {product(format.shape, 0, format.along.number), length(), inner_}) {
  signals_ = format.across ? product(format.shape, 0, std::ssize(format.shape) - 2)
                           : array_.format.shape[0] * inner_;
  if (std::ssize(names_) != signals_ || (!format.across && inner_ > 1)) names_.clear();
}

std::string ResultView::name(Index signal) const {
  if (!names_.empty() && !names_[signal].empty()) return names_[signal];
  return signals_ == 1 ? "" : concat("signal ", signal);
}

// The values of a line are numbered outer * inner_ + inner, whichever axis comes first.
void ResultView::for_each_line(Range signals,
                               const std::function<void(Index, const double*)>& visit) const {
  const Range cells{signals.begin * width(), signals.end * width()};
  if (cells.size() == 0) return;
  const Range outer{cells.begin / inner_, divide_up(cells.end, inner_)};
  const Index line_bytes = outer.size() * inner_ * bytes_of(format.dtype);
  std::vector<double> values(cells.size() * parts());
  AlignedBuffer buffer;
  Range{0, length()}.in_pieces(std::max<Index>(kPieceBytes / line_bytes, 1), [&](Range lines) {
    std::byte* const block = buffer.at_least(lines.size() * line_bytes);
    array_.read(Box{}.then(outer).then(lines).then({0, inner_}), block);
    for (Index line = 0; line < lines.size(); ++line) {
      with_real_type(format.dtype, [&]<class Real>(Real) {
        double* value = values.data();
        for (Index cell = cells.begin; cell < cells.end; ++cell) {
          const Index at =
              ((cell / inner_ - outer.begin) * lines.size() + line) * inner_ + cell % inner_;
          value = std::copy_n(reinterpret_cast<const Real*>(block) + at * parts(), parts(), value);
        }
      });
      visit(lines.begin + line, values.data());
    }
  });
}

ResultWriter::ResultWriter(const InputFile& job, ResultFormat format)
    : job_(job), format_(std::move(format)) {
  const auto& [data, plot] = job.destination;
  const bool as_csv = extension_of(data) == "csv";
  on_first_rank(job.context, [&] {
    const Index line =
        product(format_.shape) / std::max<Index>(format_.shape[format_.along.number], 1);
    if ((as_csv || data == "-") && !format_.across && line > 64 * kKiB) {
      job.check_fits("a line of CSV", 3 * static_cast<double>(line * bytes_of(format_.dtype)));
    }
    if (as_csv) csv_.emplace(job.destination.data);
    if (job.destination.plot.empty()) return;
    if (product(format_.shape) == 0) fail(job.name, " gives an empty result, with nothing to plot");
    plot_.emplace(job.destination.plot);
  });

  const Index bytes = product(format_.shape) * bytes_of(format_.dtype);
  const std::string header = npy_header_text(format_.dtype, format_.shape);
  if (!data.empty() && data != "-" && !as_csv) {
    npy_.emplace(job.context, data, std::ssize(header) + bytes);
  }
  on_every_rank(job.context, [&] {
    File file = npy_ ? npy_->file().duplicate() : File::scratch();
    if (!npy_) file.resize(bytes);
    if (npy_ && job.context.rank() == 0) file.write(0, header.data(), std::ssize(header));
    array_.emplace(std::move(file), npy_ ? std::ssize(header) : 0, format_.dtype, format_.shape);
  });
}

// Each byte is zero on all ranks but the one that wrote it.
void ResultWriter::gather() {
  const Context& context = job_.context;
  if (context.size() == 1) return;
  const File& file = array_->file();
  std::vector<std::uint8_t> piece(kPieceBytes);
  Range{0, product(format_.shape) * bytes_of(format_.dtype)}.in_pieces(
      kPieceBytes, [&](Range part) {
        on_every_rank(context, [&] { file.read(part.begin, piece.data(), part.size()); });
        const Span bytes(piece.data(), part.size());
        context.reduce(bytes, bytes, Op::sum, 0);
        on_first_rank(context, [&] { file.write(part.begin, piece.data(), part.size()); });
      });
}

void ResultWriter::finish() {
  if (npy_) {
    const Index offset = array_->offset();
    array_.reset();
    on_every_rank(job_.context, [&] { npy_->close(); });
    on_first_rank(job_.context, [&] {
      if (plot_) array_.emplace(npy_->reopen(), offset, format_.dtype, format_.shape);
      npy_->commit();
    });
  } else {
    gather();
  }
  // The rest may take longer than ranks wait for each other, so rank 0 goes on alone.
  if (job_.context.rank() != 0 || !array_) return;

  const ResultView view(format_, *array_, job_.format().names);
  if (csv_) write_csv(view, [&](const std::string& text) { csv_->file().append(text); });
  if (job_.destination.data == "-") {
    write_csv(view, [](const std::string& text) {
      if (!(std::cout << text)) fail("cannot write to standard output");
    });
  }
  if (plot_) {
    const Drawing drawing = plot(view, job_.name.substr(job_.name.rfind('/') + 1));
    plot_->file().append(extension_of(job_.destination.plot) == "svg" ? as_svg(drawing)
                                                                      : as_png(drawing));
    plot_->commit();
  }
  if (csv_) csv_->commit();
}

}  // namespace dfft::cli
