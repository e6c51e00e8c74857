// Views of an input: a stretch of its time, and sums of its rows.
#include <cmath>

#include "input/npy.hpp"
#include "input/signal_array.hpp"
#include "support/failure.hpp"

namespace dfft::cli {
namespace {

constexpr Index kMixedSamples = 64 * kKiB;

class Excerpt final : public SignalArray {
 public:
  Excerpt(std::unique_ptr<SignalArray> source, Range samples, double full_scale)
      : source_(std::move(source)), first_(samples.begin), full_scale_(full_scale) {
    format = source_->format;
    format.shape.back() = samples.size();
    format.start = static_cast<double>(first_) / format.sample_rate.value_or(1);
  }

  void read(const Box& box, std::byte* out) override {
    source_->read(box.with_last({first_ + box.last().begin, first_ + box.last().end}), out);
    if (full_scale_ == 1) return;
    with_real_type(format.dtype, [&]<class Real>(Real) {
      auto* const values = reinterpret_cast<Real*>(out);
      const Index count = box.size() * (is_complex(format.dtype) ? 2 : 1);
      for (Index i = 0; i < count; ++i) values[i] = static_cast<Real>(values[i] / full_scale_);
    });
  }

 private:
  std::unique_ptr<SignalArray> source_;
  Index first_;
  double full_scale_;
};

// Each row is the mean of some rows of the source. For IQ, two of those are the parts of one.
class Mixture final : public SignalArray {
 public:
  Mixture(std::unique_ptr<SignalArray> source, std::vector<Shape> terms, bool iq)
      : source_(std::move(source)), terms_(std::move(terms)), iq_(iq) {
    format = source_->format;
    format.shape = shape_of_channels(iq ? 1 : std::ssize(terms_), format.length());
    format.interleaved = format.interleaved && format.rows() > 1;
    if (iq) format.dtype = complex_type(format.dtype);
    format.names.clear();
    if (iq || terms_[0].size() > 1) return;
    const std::vector<std::string>& names = source_->format.names;
    for (const Shape& rows : terms_) {
      format.names.push_back(names.empty() ? concat("channel ", rows[0] + 1) : names[rows[0]]);
    }
  }

  void read(const Box& box, std::byte* out) override {
    const Range rows = box.ndim() == 1 ? Range{0, std::ssize(terms_)} : box.along(0);
    const Index parts = is_complex(source_->format.dtype) ? 2 : 1;
    with_real_type(format.dtype, [&]<class Real>(Real) {
      for (Index row = rows.begin; row < rows.end; ++row) {
        auto* to = reinterpret_cast<Real*>(out) +
                   (iq_ ? row : (row - rows.begin) * box.last().size() * parts);
        box.last().in_pieces(kMixedSamples, [&](Range piece) {
          std::vector<double> sums(piece.size() * parts);
          std::vector<Real> term(sums.size());
          for (const Index from : terms_[row]) {
            source_->read(Box{}.then({from, from + 1}).then(piece),
                          reinterpret_cast<std::byte*>(term.data()));
            std::ranges::transform(sums, term, sums.begin(), std::plus());
          }
          for (const double sum : sums) {
            *to = static_cast<Real>(sum / static_cast<double>(terms_[row].size()));
            to += iq_ ? 2 : 1;
          }
        });
      }
    });
  }

 private:
  std::unique_ptr<SignalArray> source_;
  std::vector<Shape> terms_;
  bool iq_;
};

}  // namespace

std::unique_ptr<SignalArray> excerpt(std::unique_ptr<SignalArray> signals, const std::string& name,
                                     const InputSettings& settings) {
  SignalFormat& format = signals->format;
  if (settings.full_scale) format.integers = false;
  if (!settings.start && !settings.duration && !settings.full_scale) return signals;
  const double rate = format.sample_rate.value_or(1);
  const auto length = static_cast<double>(format.length());
  const double first = std::round(settings.start.value_or(0) * rate);
  const double count = settings.duration ? std::round(*settings.duration * rate) : length - first;
  if ((settings.start || settings.duration) && (count < 1 || first + count > length)) {
    fail(name, " has ", length / rate, format.sample_rate ? " s" : " samples and no sample rate",
         "; --start and --duration must choose at least one sample, and none beyond the end");
  }
  const Range samples{static_cast<Index>(first), static_cast<Index>(first + count)};
  return std::make_unique<Excerpt>(std::move(signals), samples, settings.full_scale.value_or(1));
}

std::unique_ptr<SignalArray> mixed(std::unique_ptr<SignalArray> signals, const std::string& name,
                                   const InputSettings& settings) {
  const SignalFormat& format = signals->format;
  const bool iq =
      settings.iq == "channels" || (!settings.iq.empty() && format.kind == FileKind::sound);
  const bool mono = settings.mono || (settings.mono_sound && format.kind == FileKind::sound);
  if (!iq && !mono && settings.channels.empty()) return signals;
  if (format.shape.size() > 2 || format.rows() == 0) {
    fail(name, " has shape ", tuple_text(format.shape),
         "; --channels, --mono and --iq need (channels, samples)");
  }
  Shape rows = settings.channels;
  for (Index row = 0; settings.channels.empty() && row < format.rows(); ++row) rows.push_back(row);
  if (const Index last = std::ranges::max(rows); last >= format.rows()) {
    fail(name, " has no channel ", last + 1, ", which --channels names; it has ", format.rows());
  }
  if (iq && (rows.size() != 2 || is_complex(format.dtype) || settings.mono)) {
    fail(name, ": --iq takes I and Q from two real channels, without --mono; there are ",
         rows.size(), " of ", type_name(format.dtype));
  }
  if (format.shape.size() == 1) return signals;
  std::vector<Shape> terms;
  for (const Index row : rows) terms.push_back({row});
  if (mono && !iq) terms = {rows};
  return std::make_unique<Mixture>(std::move(signals), std::move(terms), iq);
}

}  // namespace dfft::cli
