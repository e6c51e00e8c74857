// Views of an input: a stretch of its time, and some of its rows or their mean.
#include "input/formats.hpp"

namespace dfft::cli {
namespace {

// Writes the mean of some `rows` of a matrix to every `step`-th place of `out`.
template <class Real>
void read_mean(const SignalArray& matrix, const Shape& rows, Range samples, Real* out, Index step) {
  samples.in_pieces(64 * kKiB, [&](Range piece) {
    std::vector<double> sums(piece.size() * reals_in(matrix.dtype));
    std::vector<Real> term(sums.size());
    for (const Index row : rows) {
      matrix.read(box_of({row, row + 1}, piece), term.data());
      std::ranges::transform(sums, term, sums.begin(), std::plus());
    }
    for (const double sum : sums) {
      *out = static_cast<Real>(sum / static_cast<double>(rows.size()));
      out += step;
    }
  });
}

}  // namespace

void select_time(SignalArray& signals, const InputSettings& settings) {
  if (!settings.start && !settings.duration && !settings.full_scale) return;
  const double rate = signals.sample_rate.value_or(1);
  const auto length = static_cast<double>(signals.length());
  const double first = std::round(settings.start.value_or(0) * rate);
  const double count = settings.duration ? std::round(*settings.duration * rate) : length - first;
  if ((settings.start || settings.duration) && (count < 1 || first + count > length)) {
    fail(signals.name, " has ", length / rate,
         signals.sample_rate ? " s" : " samples and no sample rate",
         "; --start and --duration must choose at least one sample, and none beyond the end");
  }
  signals.read = [source = signals, skipped = static_cast<Index>(first),
                  full_scale = settings.full_scale](const Box& box, void* out) {
    source.read(box.with_last({skipped + box.last().begin, skipped + box.last().end}), out);
    if (!full_scale) return;
    as_reals(source.dtype, out, [&]<class Real>(Real* values) {
      std::transform(values, values + box.size() * reals_in(source.dtype), values,
                     [&](Real value) { return static_cast<Real>(value / *full_scale); });
    });
  };
  signals.shape.back() = static_cast<Index>(count);
  signals.start = first / rate;
  if (settings.full_scale) signals.integers = false;
}

void select_channels(SignalArray& signals, const InputSettings& settings) {
  const bool is_sound = signals.kind == FileKind::sound;
  const bool iq = settings.iq == "channels" || (!settings.iq.empty() && is_sound);
  const bool mono = !iq && (settings.mono || (settings.mono_sound && is_sound));
  if (!iq && !mono && settings.channels.empty()) return;
  if (signals.ndim() > 2 || signals.rows() == 0) {
    fail(signals.name, " has shape ", tuple_text(signals.shape),
         "; --channels, --mono and --iq need (channels, samples)");
  }
  Shape rows(settings.channels.empty() ? signals.rows() : 0);
  std::iota(rows.begin(), rows.end(), 0);
  for (const Index channel : settings.channels) rows.push_back(channel - 1);
  if (const Index last = std::ranges::max(rows) + 1; last > signals.rows()) {
    fail(signals.name, " has no channel ", last, ", which --channels names; it has ",
         signals.rows());
  }
  if (iq && (rows.size() != 2 || is_complex(signals.dtype) || settings.mono)) {
    fail(signals.name, ": --iq takes I and Q from two real channels, without --mono; there are ",
         rows.size(), " of ", name_of(signals.dtype));
  }
  if (signals.ndim() == 1) return;

  const SignalArray source = signals;
  signals.read = [=](const Box& box, void* out) {
    const Range wanted = box.ndim() == 1 ? Range{0, std::ssize(rows)} : box.along(0);
    const Index pitch = iq ? 1 : box.last().size() * reals_in(source.dtype);
    as_reals(source.dtype, out, [&](auto* values) {
      if (mono) return read_mean(source, rows, box.last(), values, 1);
      for (Index i = 0; i < wanted.size(); ++i)
        read_mean(source, {rows[wanted.begin + i]}, box.last(), values + i * pitch, iq ? 2 : 1);
    });
  };
  signals.shape = {source.length()};
  signals.row_names.clear();
  if (iq) signals.dtype = complex_type(source.dtype);
  if (iq || (mono && rows.size() > 1)) return;
  if (rows.size() > 1) signals.shape = {std::ssize(rows), source.length()};
  for (const Index row : rows) {
    signals.row_names.push_back(source.row_names.empty() ? concat("channel ", row + 1)
                                                         : source.row_names[row]);
  }
}

}  // namespace dfft::cli
