// Curves and spectrograms, with labelled axes.
#include "output/result.hpp"

namespace dfft::cli {
namespace {

constexpr int kWidth = 1000;
constexpr double kLeft = 84;
constexpr double kTop = 44;
constexpr double kBelow = 56;
constexpr double kCurveDecibels = 140;  // shown below the peak, at most
constexpr double kImageDecibels = 80;
constexpr Index kMaxSpectrograms = 4;

constexpr Colour kInk = 0x333333;
constexpr Colour kGrid = 0xe4e4e4;
// Okabe and Ito's colours, which stay apart for the colour-blind.
constexpr std::array<Colour, 6> kCurveColours = {0x0072b2, 0xd55e00, 0x009e73,
                                                 0xcc79a7, 0xe69f00, 0x56b4e9};
// Ever lighter, from black through purple and orange.
constexpr std::array<Colour, 7> kHeat = {0x000004, 0x2c115f, 0x721f81, 0xb73779,
                                         0xf1605d, 0xfeb078, 0xfcfdbf};

struct ValueRange {
  double low = HUGE_VAL;
  double high = -HUGE_VAL;

  bool empty() const { return low > high; }
  double fraction(double value) const { return std::clamp((value - low) / (high - low), 0.0, 1.0); }

  void add(double value) {
    low = std::min(low, value);
    high = std::max(high, value);
  }

  // With some length, and then a margin on either side.
  ValueRange widened(double margin) const {
    if (empty()) return {0, 1};
    const double size = std::max(std::abs(low), std::abs(high));
    const double room = high - low > 1e-9 * size ? margin * (high - low) : size > 0 ? size / 10 : 1;
    return {low - room, high + room};
  }
};

struct Tick {
  double fraction;
  std::string text;
};

// On an axis that reaches `largest`, 2500000 is 2.5M.
std::string tick_text(double value, double largest) {
  if (value == 0) return "0";
  if (largest < 1e5 || largest >= 1e12) return rounded(value, 10);
  if (largest < 1e6) return rounded(value / 1e3, 10) + 'k';
  return largest < 1e9 ? rounded(value / 1e6, 10) + 'M' : rounded(value / 1e9, 10) + 'G';
}

// At multiples of 1, 2 or 5 times a power of ten.
std::vector<Tick> round_ticks(ValueRange range, double most) {
  const double rough = (range.high - range.low) / most;
  const double power = std::pow(10, std::floor(std::log10(rough)));
  const std::array<double, 4> steps = {power, 2 * power, 5 * power, 10 * power};
  const double step = *std::lower_bound(steps.begin(), steps.end() - 1, rough);
  std::vector<Tick> ticks;
  const double first = std::ceil(range.low / step - 1e-9);
  for (int i = 0; i <= most && (first + i) * step <= range.high + 1e-9 * step; ++i) {
    ticks.push_back({range.fraction((first + i) * step),
                     tick_text((first + i) * step, std::max(-range.low, range.high))});
  }
  return ticks;
}

// For rows of equal height at rising `frequencies`, which for mel bands are not evenly spaced.
std::vector<Tick> frequency_ticks(const std::vector<double>& frequencies, double most) {
  const auto rows = static_cast<double>(frequencies.size());
  if (rows == 1) return {{0.5, rounded(frequencies[0], 4)}};
  const double step = frequencies[1] - frequencies[0];
  if (step > 0 && frequencies.back() - frequencies[0] < 1.001 * step * (rows - 1)) {
    return round_ticks({frequencies[0] - step / 2, frequencies.back() + step / 2}, most);
  }
  std::vector<Tick> ticks;
  for (int exponent = static_cast<int>(std::log10(frequencies.back())); ticks.size() < 20;
       --exponent) {
    for (const double digit : {8, 6, 4, 3, 2, 1}) {
      const double value = digit * std::pow(10, exponent);
      const auto above = std::ranges::upper_bound(frequencies, value);
      if (above == frequencies.begin() || value < 1e-4 * frequencies.back()) return ticks;
      if (above == frequencies.end()) continue;
      const double row = static_cast<double>(above - frequencies.begin()) -
                         (*above - value) / (*above - above[-1]);
      const double fraction = (row + 0.5) / rows;
      if (ticks.empty() || ticks.back().fraction - fraction > 0.6 / most) {
        ticks.push_back({fraction, tick_text(value, frequencies.back())});
      }
    }
  }
  return ticks;
}

// The greater it is, the higher its level.
double size_of(const double* value, Index parts, const PlotScale& scale) {
  if (parts == 1 || !scale.logarithm) return value[0];
  const double square = value[0] * value[0] + value[1] * value[1];
  return std::isnormal(square) ? std::sqrt(square) : std::hypot(value[0], value[1]);
}

// NaN for what cannot be drawn; silence is minus infinity.
double level_of(double size, const PlotScale& scale) {
  const double level = scale.factor * (scale.logarithm ? std::log10(size) : size) + scale.offset;
  return level == HUGE_VAL ? NAN : level;
}

Colour heat_colour(double fraction) {
  const double place = fraction * (kHeat.size() - 1);
  const std::size_t lower = std::min(static_cast<std::size_t>(place), kHeat.size() - 2);
  Colour colour = 0;
  for (const int shift : {16, 8, 0}) {
    const double mixed = std::lerp(kHeat[lower] >> shift & 0xff, kHeat[lower + 1] >> shift & 0xff,
                                   place - static_cast<double>(lower));
    colour |= static_cast<Colour>(std::lround(mixed)) << shift;
  }
  return colour;
}

void draw_border(Drawing& drawing, const Rectangle& box) {
  const Point start{box.x, box.y};
  drawing.lines.push_back(
      {{start, {box.right(), box.y}, {box.right(), box.bottom()}, {box.x, box.bottom()}, start},
       kInk});
}

void draw_x_axis(Drawing& drawing, const Rectangle& box, ValueRange range, const std::string& label,
                 bool grid) {
  for (const Tick& tick : round_ticks(range, 10)) {
    const double x = box.x + tick.fraction * box.width;
    if (grid) drawing.lines.push_back({{{x, box.y}, {x, box.bottom()}}, kGrid});
    drawing.lines.push_back({{{x, box.bottom()}, {x, box.bottom() + 5}}, kInk});
    drawing.labels.push_back({{x, box.bottom() + 20}, tick.text, 0.5});
  }
  drawing.labels.push_back({{box.x + box.width / 2, box.bottom() + 42}, label, 0.5});
}

// On the left for `side` -1, on the right for 1.
void draw_y_axis(Drawing& drawing, const Rectangle& box, const std::vector<Tick>& ticks,
                 const std::string& label, int side, bool grid) {
  const double x = side < 0 ? box.x : box.right();
  for (const Tick& tick : ticks) {
    const double y = box.bottom() - tick.fraction * box.height;
    if (grid) drawing.lines.push_back({{{box.x, y}, {box.right(), y}}, kGrid});
    drawing.lines.push_back({{{x, y}, {x + 5 * side, y}}, kInk});
    drawing.labels.push_back({{x + 8 * side, y + 4.5}, tick.text, side < 0 ? 1.0 : 0.0});
  }
  drawing.labels.push_back({{side < 0 ? 18 : x + 62, box.y + box.height / 2}, label, 0.5, true});
}

Drawing titled(int height, const std::string& title, Index shown, Index signals) {
  Drawing drawing{kWidth, height};
  const std::string part =
      shown < signals ? concat(": the first ", shown, " of ", signals, " signals") : "";
  drawing.labels.push_back({.at = {kLeft, 26}, .text = printable(title, 60) + part, .size = 16});
  return drawing;
}

// The values that fall on one column of the picture.
struct PixelColumn {
  double x = 0;
  ValueRange levels;
};

struct PlotCurve {
  std::string name;
  std::vector<PixelColumn> columns;
};

// A complex signal in time has a curve for each part. The finite levels are added to `y_range`.
std::vector<PlotCurve> trace_curves(const ResultView& view, Index shown, ValueRange x_range,
                                    ValueRange& y_range) {
  constexpr Index kColumns = Index{2} * kWidth;
  const PlotScale& scale = view.scale;
  const Index each = scale.logarithm ? 1 : view.parts();
  std::vector<PlotCurve> curves(shown * each, {"", std::vector<PixelColumn>(kColumns + 1)});
  for (Index i = 0; i < std::ssize(curves); ++i) {
    curves[i].name = printable(view.name(i / each), 14);
    if (each == 2) curves[i].name += i % 2 == 0 ? " real" : " imag";
  }
  view.for_each_line({0, shown}, [&](Index index, const double* values) {
    const double x = view.along.at(index);
    const auto column = static_cast<Index>(x_range.fraction(x) * kColumns);
    for (PlotCurve& curve : curves) {
      const double level = level_of(size_of(values, view.parts(), scale), scale);
      values += view.parts() / each;
      if (std::isnan(level)) continue;
      curve.columns[column].x = x;
      curve.columns[column].levels.add(level);
      if (std::isfinite(level)) y_range.add(level);
    }
  });
  return curves;
}

Drawing plot_curves(const ResultView& view, const std::string& title) {
  const Index most = std::ssize(kCurveColours) / (view.scale.logarithm ? 1 : view.parts());
  const Index shown = std::min(view.signals(), most);
  Drawing drawing = titled(560, title, shown, view.signals());
  ValueRange x_range;
  for (Index i = 0; i < view.length(); ++i) x_range.add(view.along.at(i));
  x_range = x_range.widened(view.separate_points ? 0.05 : 0);
  ValueRange y_range;
  const std::vector<PlotCurve> curves = trace_curves(view, shown, x_range, y_range);
  if (view.scale.decibels && !y_range.empty())
    y_range.low = std::clamp(y_range.low, y_range.high - kCurveDecibels, y_range.high - 10);
  y_range = y_range.widened(0.04);

  const bool legend = !curves[0].name.empty();
  const Rectangle box{kLeft, kTop, kWidth - kLeft - (legend ? 170 : 36),
                      drawing.height - kTop - kBelow};
  draw_x_axis(drawing, box, x_range, view.along.label(), true);
  draw_y_axis(drawing, box, round_ticks(y_range, 10), view.scale.label, -1, true);
  for (std::size_t i = 0; i < curves.size(); ++i) {
    Drawing::Polyline line{{}, kCurveColours[i], 1.2};
    for (const auto& [x, levels] : curves[i].columns) {
      if (levels.empty()) continue;
      const auto point = [&, x = x](double level) {
        return Point{box.x + x_range.fraction(x) * box.width,
                     box.bottom() - y_range.fraction(level) * box.height};
      };
      const Point top = point(levels.high);
      if (view.separate_points || view.length() == 1) {
        drawing.lines.push_back({{point(y_range.low), top}, line.colour});
        drawing.lines.push_back({{top, top}, line.colour, 8});
        continue;
      }
      if (levels.low < levels.high) line.points.push_back(point(levels.low));
      line.points.push_back(top);
    }
    drawing.lines.push_back(line);
    if (!legend) continue;
    const double y = box.y + 12 + 20 * static_cast<double>(i);
    drawing.lines.push_back({{{box.right() + 12, y}, {box.right() + 28, y}}, line.colour, 3});
    drawing.labels.push_back({{box.right() + 35, y + 4.5}, curves[i].name});
  }
  draw_border(drawing, box);
  return drawing;
}

// The highest level in each cell, by rows from the top. `order` lists the bins from the lowest.
std::vector<double> pooled_levels(const ResultView& view, Index signal, const Shape& order,
                                  Index rows, Index columns) {
  const PlotScale& scale = view.scale;
  const Index parts = view.parts();
  const Index bins = view.width();
  Shape row_of(bins);
  for (Index i = 0; i < bins; ++i) row_of[order[i]] = rows - 1 - i * rows / bins;
  std::vector<double> cells(rows * columns, -HUGE_VAL);
  view.for_each_line({signal, signal + 1}, [&](Index frame, const double* values) {
    const Index column = frame * columns / view.length();
    for (Index bin = 0; bin < bins; ++bin) {
      double& cell = cells[row_of[bin] * columns + column];
      cell = std::max(cell, size_of(values + bin * parts, parts, scale));
    }
  });
  for (double& cell : cells) cell = std::max(-HUGE_VAL, level_of(cell, scale));  // drops NaN
  return cells;
}

void draw_colour_bar(Drawing& drawing, const Rectangle& place, ValueRange range,
                     const std::string& label) {
  Drawing::Raster bar{place, 256, 1, {}};
  for (int step = 255; step >= 0; --step) bar.cells.push_back(heat_colour(step / 255.0));
  drawing.rasters.push_back(bar);
  draw_border(drawing, place);
  draw_y_axis(drawing, place, round_ticks(range, place.height / 40), label, 1, false);
}

Drawing plot_spectrograms(const ResultView& view, const std::string& title) {
  const Index shown = std::min(view.signals(), kMaxSpectrograms);
  const double height = shown == 1 ? 460 : 250;
  const double heading = view.name(0).empty() ? 0 : 14;
  const double pitch = heading + height + kBelow;
  Drawing drawing = titled(static_cast<int>(kTop + pitch * shown), title, shown, view.signals());

  Shape order(view.width());
  std::iota(order.begin(), order.end(), 0);
  std::rotate(order.begin(), std::ranges::min_element(order, {}, view.across->at), order.end());
  std::vector<double> frequencies;
  for (const Index bin : order) frequencies.push_back(view.across->at(bin));
  const double half_hop = (view.along.at(1) - view.along.at(0)) / 2;
  const ValueRange times{view.along.at(0) - half_hop, view.along.at(view.length() - 1) + half_hop};

  for (Index signal = 0; signal < shown; ++signal) {
    const Rectangle box{kLeft, kTop + pitch * signal + heading, kWidth - kLeft - 112, height};
    const Index columns = std::min(view.length(), static_cast<Index>(box.width));
    const Index rows = std::min(view.width(), static_cast<Index>(box.height));
    const std::vector<double> levels = pooled_levels(view, signal, order, rows, columns);
    ValueRange range;
    for (const double level : levels) {
      if (std::isfinite(level)) range.add(level);
    }
    if (view.scale.decibels && !range.empty()) range.low = range.high - kImageDecibels;
    range = range.widened(0);

    Drawing::Raster raster{box, static_cast<int>(rows), static_cast<int>(columns), {}};
    for (const double level : levels) raster.cells.push_back(heat_colour(range.fraction(level)));
    drawing.rasters.push_back(std::move(raster));
    if (heading > 0) drawing.labels.push_back({{box.x, box.y - 7}, printable(view.name(signal))});
    draw_border(drawing, box);
    draw_x_axis(drawing, box, times, view.along.label(), false);
    draw_y_axis(drawing, box, frequency_ticks(frequencies, height / 40), view.across->label(), -1,
                false);
    draw_colour_bar(drawing, {box.right() + 16, box.y, 16, height}, range, view.scale.label);
  }
  return drawing;
}

}  // namespace

Drawing plot(const ResultView& view, const std::string& title) {
  return view.across ? plot_spectrograms(view, title) : plot_curves(view, title);
}

}  // namespace dfft::cli
