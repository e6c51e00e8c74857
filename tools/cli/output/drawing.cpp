#include "output/drawing.hpp"

#include <cairo.h>

#include <numbers>
#include <pugixml.hpp>

#include "support/failure.hpp"

namespace dfft::cli {
namespace {

using Surface = UniqueHandle<cairo_surface_t*, cairo_surface_destroy>;

constexpr double kPixelsPerPoint = 1.5;

void check_cairo(cairo_status_t status) {
  if (status != CAIRO_STATUS_SUCCESS) fail("cannot draw: ", cairo_status_to_string(status));
}

// It borrows the cells, which cairo only reads.
Surface surface_of(const Drawing::Raster& raster) {
  auto* cells = reinterpret_cast<unsigned char*>(const_cast<Colour*>(raster.cells.data()));
  return Surface(cairo_image_surface_create_for_data(cells, CAIRO_FORMAT_RGB24, raster.columns,
                                                     raster.rows, raster.columns * 4));
}

std::string png_of(const Surface& surface) {
  std::string bytes;
  const auto append = [](void* to, const unsigned char* data, unsigned size) noexcept {
    try {
      static_cast<std::string*>(to)->append(reinterpret_cast<const char*>(data), size);
      return CAIRO_STATUS_SUCCESS;
    } catch (const std::bad_alloc&) {
      return CAIRO_STATUS_NO_MEMORY;
    }
  };
  check_cairo(cairo_surface_write_to_png_stream(surface.get(), append, &bytes));
  return bytes;
}

pugi::xml_node add_element(pugi::xml_node parent, const char* name,
                           std::initializer_list<std::pair<const char*, std::string>> attributes) {
  pugi::xml_node element = parent.append_child(name);
  for (const auto& [key, value] : attributes) element.append_attribute(key) = value.c_str();
  return element;
}

void paint(cairo_t* pen, const Drawing::Raster& raster) {
  const Surface cells = surface_of(raster);
  const auto& [x, y, width, height] = raster.place;
  cairo_rectangle(pen, x, y, width, height);
  cairo_translate(pen, x, y);
  cairo_scale(pen, width / raster.columns, height / raster.rows);
  cairo_set_source_surface(pen, cells.get(), 0, 0);
  cairo_pattern_set_filter(cairo_get_source(pen), CAIRO_FILTER_NEAREST);
  cairo_pattern_set_extend(cairo_get_source(pen), CAIRO_EXTEND_PAD);
  cairo_fill(pen);
}

void paint(cairo_t* pen, const Drawing::Polyline& line) {
  const auto channel = [&](int shift) { return (line.colour >> shift & 0xff) / 255.0; };
  cairo_set_source_rgb(pen, channel(16), channel(8), channel(0));
  cairo_set_line_width(pen, line.width);
  cairo_set_line_cap(pen, CAIRO_LINE_CAP_ROUND);
  cairo_set_line_join(pen, CAIRO_LINE_JOIN_BEVEL);
  for (const Point& point : line.points) cairo_line_to(pen, point.x, point.y);
  cairo_stroke(pen);
}

void paint(cairo_t* pen, const Drawing::Label& label) {
  cairo_select_font_face(pen, "sans-serif", CAIRO_FONT_SLANT_NORMAL, CAIRO_FONT_WEIGHT_NORMAL);
  cairo_set_font_size(pen, label.size);
  cairo_set_source_rgb(pen, 0, 0, 0);
  cairo_text_extents_t extents{};
  cairo_text_extents(pen, label.text.c_str(), &extents);
  cairo_translate(pen, label.at.x, label.at.y);
  if (label.upwards) cairo_rotate(pen, -std::numbers::pi / 2);
  cairo_move_to(pen, -label.anchor * extents.x_advance, 0);
  cairo_show_text(pen, label.text.c_str());
}

}  // namespace

// cairo's own SVG would turn the labels into outlines, and blur the rasters.
std::string as_svg(const Drawing& drawing) {
  const auto number = [](double value) { return rounded(value, 5); };
  pugi::xml_document document;
  const pugi::xml_node svg =
      add_element(document, "svg",
                  {{"xmlns", "http://www.w3.org/2000/svg"},
                   {"xmlns:xlink", "http://www.w3.org/1999/xlink"},
                   {"width", number(drawing.width)},
                   {"height", number(drawing.height)},
                   {"viewBox", concat("0 0 ", drawing.width, ' ', drawing.height)},
                   {"style", "font-family:sans-serif;stroke-linecap:round;stroke-linejoin:bevel"}});
  add_element(svg, "rect", {{"width", "100%"}, {"height", "100%"}, {"fill", "white"}});
  for (const Drawing::Raster& raster : drawing.rasters) {
    const std::string png = png_of(surface_of(raster));
    const GlibText data(g_base64_encode(reinterpret_cast<const guchar*>(png.data()), png.size()));
    const auto& [x, y, width, height] = raster.place;
    add_element(svg, "image",
                {{"x", number(x)},
                 {"y", number(y)},
                 {"width", number(width)},
                 {"height", number(height)},
                 {"preserveAspectRatio", "none"},
                 {"image-rendering", "optimizeSpeed"},
                 {"style", "image-rendering:pixelated"},
                 {"xlink:href", concat("data:image/png;base64,", data.get())}});
  }
  for (const Drawing::Polyline& line : drawing.lines) {
    std::string points;
    for (const Point& point : line.points) points += number(point.x) + ',' + number(point.y) + ' ';
    const std::string colour = concat(std::hex, line.colour | 0x1000000).replace(0, 1, "#");
    add_element(svg, "polyline",
                {{"fill", "none"},
                 {"stroke", colour},
                 {"stroke-width", number(line.width)},
                 {"points", points}});
  }
  for (const auto& [at, text, anchor, upwards, size] : drawing.labels) {
    const char* const side = anchor == 0 ? "start" : anchor == 1 ? "end" : "middle";
    const std::string turn = concat("rotate(", upwards ? -90 : 0, ' ', at.x, ' ', at.y, ')');
    add_element(svg, "text",
                {{"x", number(at.x)},
                 {"y", number(at.y)},
                 {"font-size", number(size)},
                 {"text-anchor", side},
                 {"transform", turn}})
        .text() = text.c_str();
  }
  std::ostringstream text;
  document.save(text);
  return text.str();
}

std::string as_png(const Drawing& drawing) {
  const auto pixels = [](int points) { return static_cast<int>(points * kPixelsPerPoint); };
  const Surface surface(cairo_image_surface_create(CAIRO_FORMAT_RGB24, pixels(drawing.width),
                                                   pixels(drawing.height)));
  const UniqueHandle<cairo_t*, cairo_destroy> pen(cairo_create(surface.get()));
  cairo_set_source_rgb(pen.get(), 1, 1, 1);
  cairo_paint(pen.get());
  cairo_scale(pen.get(), kPixelsPerPoint, kPixelsPerPoint);
  const auto paint_all = [&](const auto& items) {
    for (const auto& item : items) {
      cairo_save(pen.get());
      cairo_new_path(pen.get());
      paint(pen.get(), item);
      cairo_restore(pen.get());
    }
  };
  paint_all(drawing.rasters);
  paint_all(drawing.lines);
  paint_all(drawing.labels);
  check_cairo(cairo_status(pen.get()));
  return png_of(surface);
}

}  // namespace dfft::cli
