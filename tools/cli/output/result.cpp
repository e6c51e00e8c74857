#include "output/result.hpp"

#include <csv.h>

#include <numbers>
#include <utility>

namespace dfft::cli {
namespace {

constexpr Index kPieceBytes = 4 * kMiB;

// A spreadsheet would run a name that starts like a formula.
std::string csv_text(const std::string& name) {
  std::string text = name;
  std::ranges::replace_if(
      text, [](char byte) { return g_ascii_iscntrl(byte); }, ' ');
  if (trimmed(text).find_first_of("=+-@") == 0) text.insert(0, 1, '\'');
  if (text.find_first_of(",;\"") == std::string::npos) return text;
  std::string quoted(2 * text.size() + 2, '\0');
  quoted.resize(csv_write(quoted.data(), quoted.size(), text.data(), text.size()));
  return quoted;
}

// A line for each index along the result. Signals are columns, but those of a spectrogram, whose
// columns are its frequencies, follow each other.
void write_csv(const ResultView& view, const std::function<void(const std::string&)>& write) {
  const bool stacked = view.across && view.signals() != 1;
  const Index columns = view.across ? view.width() : view.signals();
  std::string text = concat(stacked ? "signal," : "", view.along.label());
  const auto flush = [&] {
    if (std::ssize(text) >= kPieceBytes / 16) write(std::exchange(text, {}));
  };
  for (Index column = 0; column < columns; ++column) {
    const std::string name =
        view.across ? concat(rounded(view.across->at(column), 10), ' ', view.across->unit)
                    : view.name(column);
    for (Index part = 0; part < view.parts(); ++part) {
      const std::string what = view.parts() == 1 ? view.kind : part == 0 ? "real" : "imag";
      const bool bare = !name.empty() && view.parts() == 1;
      const std::string title = bare ? name : name.empty() ? what : concat(name, ' ', what);
      text.append(1, ',').append(view.across ? title : csv_text(title));
      flush();
    }
  }
  text += '\n';

  const bool single = is_single(view.dtype);
  Range{0, view.signals()}.in_pieces(view.across ? 1 : view.signals(), [&](Range signals) {
    const std::string start = stacked ? csv_text(view.name(signals.begin)) + ',' : "";
    view.for_each_line(signals, [&](Index index, const double* values) {
      text.append(start).append(rounded(view.along.at(index), 15));
      for (Index i = 0; i < columns * view.parts(); ++i) {
        text += ',';
        text += single ? to_text(static_cast<float>(values[i])) : to_text(values[i]);
        flush();
      }
      text += '\n';
    });
  });
  write(text);
}

// Collective. Brings the scratch files of all ranks together on rank 0. Each byte is zero on all
// ranks but the one that wrote it.
void gather(const Context& context, const File& file, Index bytes) {
  Range{0, bytes}.in_pieces(kPieceBytes, [&](Range part) {
    std::vector<std::uint8_t> piece(part.size());
    on_every_rank(context, [&] { file.read_some(part.begin, piece.data(), part.size()); });
    context.reduce(piece, piece, Op::sum, 0);
    on_first_rank(context, [&] { file.write(part.begin, piece.data(), part.size()); });
  });
}

}  // namespace

ResultAxis time_axis(Index number, std::optional<double> sample_rate, double first, double step) {
  return {number, "time", sample_rate ? "s" : "samples", [=](Index index) {
            return (first + step * static_cast<double>(index)) / sample_rate.value_or(1);
          }};
}

ResultAxis frequency_axis(const InputFile& input, Index axis, std::function<double(Index)> at) {
  const double center = axis + 1 == input.ndim() ? input.center_frequency : 0;
  return {axis, "frequency", input.sample_rate_along(axis) ? "Hz" : "cycles/sample",
          [center, at = std::move(at)](Index bin) { return center + at(bin); }};
}

ResultAxis frequency_axis(const InputFile& input, const Plan& plan) {
  const auto at = [all = plan.frequencies()](Index bin) { return all[bin]; };
  return frequency_axis(input, input.ndim() - 1, at);
}

PlotScale scale_of(const std::string& kind) {
  if (kind == "value" || kind == "frames") return {.label = "value", .decibels = false};
  if (kind == "coherence") return {.label = kind, .decibels = false};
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

Index ResultView::signals() const {
  if (across) return product(shape, 0, std::ssize(shape) - 2);
  return Box::whole(shape).with(along.number, {0, 1}).size();
}

std::string ResultView::name(Index signal) const {
  const bool are_rows = across || product(shape, along.number + 1, std::ssize(shape)) == 1;
  if (are_rows && std::ssize(names) == signals() && !names[signal].empty()) return names[signal];
  return signals() == 1 ? "" : concat("signal ", signal);
}

// The array is seen as (outer, along, inner), and read with `along` first.
void ResultView::for_each_line(Range signals,
                               const std::function<void(Index, const double*)>& visit) const {
  const Index inner = product(shape, along.number + 1, std::ssize(shape));
  std::vector<double> values(signals.size() * width() * parts());
  if (values.empty()) return;
  const Shape stored = {product(shape, 0, along.number), length(), inner};
  const SignalArray lines = transposed(file_array(file, offset, {dtype}, stored), {1, 0, 2});
  const Range outer{signals.begin * width() / inner, divide_up(signals.end * width(), inner)};
  const Index line = outer.size() * inner;
  AlignedBuffer buffer;
  Range{0, length()}.in_pieces(kPieceBytes / (line * bytes_of(dtype)), [&](Range piece) {
    void* const block = buffer.at_least(piece.size() * line * bytes_of(dtype));
    lines.read(Box::whole(lines.shape).with(0, piece).with(1, outer), block);
    for (Index i = 0; i < piece.size(); ++i) {
      as_reals(dtype, block, [&](const auto* reals) {
        std::copy_n(reals + i * line * parts(), values.size(), values.begin());
      });
      visit(piece.begin + i, values.data());
    }
  });
}

void write_result(const InputFile& input, const ResultDescriptor& descriptor,
                  const std::function<void(const SignalArray&)>& compute) {
  const Context& context = input.context;
  const OutputPaths& paths = input.output;
  const bool as_csv = extension_of(paths.data) == "csv" || paths.data == "-";
  const bool as_npy = !as_csv && !paths.data.empty();
  const std::string header = as_npy ? npy_header_text(descriptor.dtype, descriptor.shape) : "";
  const Index offset = std::ssize(header);
  const Index bytes = product(descriptor.shape) * bytes_of(descriptor.dtype);

  const std::string token = broadcast_text(context, 0, GlibText(g_uuid_string_random()).get());
  std::optional<OutputFile> data;
  std::optional<OutputFile> picture;
  on_every_rank(context, [&] {
    if (as_npy || (as_csv && paths.data != "-" && context.rank() == 0))
      data.emplace(paths.data, token);
  });
  on_first_rank(context, [&] {
    const Index line = Box::whole(descriptor.shape).with(descriptor.along.number, {0, 1}).size();
    if (as_csv && !descriptor.across && line > 64 * kKiB)
      input.check_fits("a line of CSV", 3 * static_cast<double>(line * bytes_of(descriptor.dtype)));
    if (data) data->create(as_npy ? offset + bytes : 0);
    if (as_npy) data->file().write(0, header.data(), offset);
    if (paths.plot.empty()) return;
    if (bytes == 0) fail(input.name, " gives an empty result, with nothing to plot");
    picture.emplace(paths.plot, token + "-plot").create();
  });
  File file = make_on_every_rank(context, [&] {
    if (as_npy && context.rank() != 0) data->join();
    return as_npy ? data->file() : File::scratch();
  });

  compute(file_array(file, offset, {descriptor.dtype}, descriptor.shape));
  if (as_npy) {
    on_every_rank(context, [&] { data->sync(); });
    on_first_rank(context, [&] { data->commit(); });
  } else if (context.size() > 1) {
    gather(context, file, bytes);
  }
  // The rest may take longer than ranks wait for each other, so rank 0 goes on alone.
  if (context.rank() != 0) return;

  // A network file system shows what other hosts wrote only to a file that is opened afterwards.
  if (as_npy && picture) file = File::open_to_read(paths.data);
  const ResultView view{descriptor, file, offset, input.row_names};
  if (as_csv) {
    write_csv(view, [&](const std::string& text) {
      if (data) return data->file().append(text);
      if (!(std::cout << text)) fail("cannot write to standard output");
    });
  }
  if (picture) {
    const Drawing drawing = plot(view, input.name.substr(input.name.rfind('/') + 1));
    picture->file().append(extension_of(paths.plot) == "svg" ? as_svg(drawing) : as_png(drawing));
    picture->commit();
  }
  if (as_csv && data) data->commit();
}

}  // namespace dfft::cli
