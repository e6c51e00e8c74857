// A picture as a value, in points from its top left corner, and its two file formats.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

namespace dfft::cli {

using Colour = std::uint32_t;  // 0xRRGGBB

struct Point {
  double x = 0;
  double y = 0;
};

struct Rectangle {
  double x = 0;
  double y = 0;
  double width = 0;
  double height = 0;

  double right() const { return x + width; }
  double bottom() const { return y + height; }
};

// Drawn on white: the rasters first, then the lines, then the labels.
struct Drawing {
  struct Raster {
    Rectangle place;
    int rows;
    int columns;
    std::vector<Colour> cells;  // by rows, from the top
  };
  struct Polyline {
    std::vector<Point> points;  // its ends are round, so one point twice is a dot
    Colour colour;
    double width = 1;
  };
  struct Label {
    Point at;  // on the baseline
    std::string text;
    double anchor = 0;     // the part of the text that lies before `at`: 0, 0.5 or 1
    bool upwards = false;  // turned to the left
    double size = 13;
  };

  int width = 0;
  int height = 0;
  std::vector<Raster> rasters{};
  std::vector<Polyline> lines{};
  std::vector<Label> labels{};
};

// Labels stay text, and must be printable UTF-8.
std::string as_svg(const Drawing& drawing);
std::string as_png(const Drawing& drawing);

}  // namespace dfft::cli
