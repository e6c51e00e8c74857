// The sample rate that a table's times give, if they are even.
#pragma once

#include "input/table/table.hpp"

namespace dfft::cli {

// Doubles that are appended to a scratch file, so that their number need not be known.
class ScratchVector {
 public:
  Index size() const { return size_; }

  void push(double value) {
    pending_.push_back(value);
    if (++size_ % kPiece == 0) flushed();
  }

  // Calls visit(index, value) for each.
  void for_each(const auto& visit) {
    std::vector<double> values(std::min(size_, kPiece));
    Range{0, size_}.in_pieces(kPiece, [&](Range piece) {
      flushed().read(piece.begin * kBytes, values.data(), piece.size() * kBytes);
      for (Index i = piece.begin; i < piece.end; ++i) visit(i, values[i - piece.begin]);
    });
  }

  const File& flushed() {
    file_.append(pending_.data(), std::ssize(pending_) * kBytes);
    pending_.clear();
    return file_;
  }

 private:
  static constexpr Index kPiece = 32 * kKiB;
  static constexpr Index kBytes = sizeof(double);

  File file_ = File::scratch();
  std::vector<double> pending_;
  Index size_ = 0;
};

// One reading of a time column.
class TimeColumn {
 public:
  void add(const Cell& time, Index line) {
    if (times_.size() == 0) first = time.value;
    const TimeStep step{time.value - last, line};
    if (step.size < shortest_.size) shortest_ = step;
    if (step.size > longest_.size) longest_ = step;
    last = time.value;
    sum_ += last - first;
    moment_ += static_cast<long double>(times_.size()) * (last - first);
    times_.push(last - first);
    finest_place_ = std::min(finest_place_, time.last_place);
    most_digits_ = std::max(most_digits_, time.digits);
  }

  // `what` names the column, and `unit` is in seconds. Fails if the times are less even than
  // their rounding explains. Nothing for a single time, or where --sample-rate overrules them.
  std::optional<double> sample_rate(const std::string& file, const std::string& what, double unit,
                                    const InputSettings& settings) {
    if (times_.size() < 2 || (settings.even && settings.sample_rate && !settings.resample))
      return {};
    const auto count = static_cast<long double>(times_.size());
    const long double middle = (count - 1) / 2;
    const double mean_step = (last - first) / static_cast<double>(count - 1);
    // The line through the times, by least squares.
    const long double slope = (moment_ - middle * sum_) * 12 / (count * (count * count - 1));
    double stray = 0;
    times_.for_each([&](Index row, double time) {
      stray = std::max(stray,
                       static_cast<double>(std::abs(time - sum_ / count - slope * (row - middle))));
    });

    const TimeStep& worst =
        longest_.size - mean_step > mean_step - shortest_.size ? longest_ : shortest_;
    const bool coarse = rounding() > 1.5 * mean_step;
    const bool explained =
        mean_step > 0 && stray <= rounding() + kHarmlessJitter * mean_step &&
        (coarse ? rounding() <= kMaxRounding * (last - first) || shortest_.size == longest_.size
                : std::abs(worst.size - mean_step) <= kMaxOddStep * mean_step);
    if (!explained && !(settings.even && mean_step > 0)) {
      fail(file, ", line ", worst.line, ": the time in ", what, " is uneven: it steps by ",
           worst.size * unit, " here, and by ", mean_step * unit,
           " on average; give --even to take the rows as evenly spaced, or --time none if it is "
           "a signal");
    }
    const double step = (explained ? static_cast<double>(slope) : mean_step) * unit;
    if (!is_sample_rate(1 / step)) {
      fail(file, ": the time in ", what, " steps by ", step, " s, and a step must be from ",
           1 / kMaxSampleRate, " to ", kMaxSampleRate, " s; choose another --time, or none");
    }
    return roundest(1 / step, std::min(6 * stray / (last - first), 1e-3));
  }

  double first = 0;
  double last = NAN;  // so that the first time makes no step

 private:
  // In steps. This much jitter puts an error of π/1000, or -50 dB, on a tone at half the rate.
  static constexpr double kHarmlessJitter = 1e-3;
  // Times that are printed to about a step could hide a lost or doubled row as rounding. Then no
  // step may differ from the mean by more than this part of it.
  static constexpr double kMaxOddStep = 0.45;
  // The part of the whole time that the rounding may be, for the rate to be known.
  static constexpr double kMaxRounding = 0.01;

  struct TimeStep {
    double size = 0;
    Index line = 0;
  };

  // Of the print, which has fixed decimals or fixed digits and may drop zeros at the end; of a
  // double; and of a float, in which the times may have been computed.
  double rounding() const {
    const double largest = std::max(std::abs(first), std::abs(last));
    const double by_digits =
        most_digits_ > 0 ? std::floor(std::log10(largest)) + 1 - most_digits_ : -INFINITY;
    return std::pow(10, std::max(finest_place_, by_digits)) + 0x1p-51 * largest +
           0x1p-23 * (last - first);
  }

  ScratchVector times_;  // less the first
  long double sum_ = 0;
  long double moment_ = 0;  // the sum of index times time
  TimeStep shortest_{INFINITY};
  TimeStep longest_{-INFINITY};
  double finest_place_ = INFINITY;
  int most_digits_ = 0;
};

}  // namespace dfft::cli
