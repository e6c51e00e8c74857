#include "input/npy.hpp"

#include <bit>
#include <charconv>
#include <optional>

#include "input/byte_order.hpp"
#include "support/failure.hpp"
#include "support/library.hpp"

namespace dfft::cli {
namespace {

constexpr Index kMaxHeaderBytes = kMiB;  // NumPy itself refuses more than 10,000 by default
constexpr std::size_t kMaxAxes = max_dims;
constexpr std::size_t kMaxWordBytes = 32;
constexpr std::size_t kDataAlignment = 64;
constexpr Index kVersionEnd = kNpyMagic.size() + 2;

// Reads the few Python literals that a header holds.
class DictionaryParser {
 public:
  DictionaryParser(std::string_view text, const std::string& name) : rest_(text), name_(name) {}

  NpyHeader parse() {
    std::optional<std::string> type;
    std::optional<bool> fortran_order;
    std::optional<Shape> shape;
    list("{", "}", [&] {
      const std::string key = word();
      expect(":");
      if (key == "descr") {
        if (take("[")) fail(name_, " holds a structured array; save one of its fields");
        type = word();
      } else if (key == "fortran_order") {
        fortran_order = truth();
      } else if (key == "shape") {
        shape = extents();
      } else {
        damaged(concat("it has the unknown key '", key, "'"));
      }
    });
    skip_space();
    if (!rest_.empty()) damaged("text follows the dictionary");
    if (!type || !fortran_order || !shape) damaged("it needs descr, fortran_order and shape");
    return {.type = *type, .fortran_order = *fortran_order, .shape = *shape};
  }

 private:
  [[noreturn]] void damaged(const std::string& cause) const {
    fail(name_, " has a damaged .npy header: ", cause);
  }

  void skip_space() {
    rest_.remove_prefix(std::min(rest_.find_first_not_of(" \t\r\n"), rest_.size()));
  }

  bool take(std::string_view token) {
    skip_space();
    if (!rest_.starts_with(token)) return false;
    rest_.remove_prefix(token.size());
    return true;
  }

  void expect(std::string_view token) {
    if (!take(token)) damaged(concat("a '", token, "' is missing"));
  }

  // Items between brackets, with or without a last comma.
  void list(std::string_view open, std::string_view close, const auto& item) {
    expect(open);
    while (!take(close)) {
      item();
      if (!take(",")) return expect(close);
    }
  }

  // Short and printable, so that a message may quote it.
  std::string word() {
    const char quote = take("'") ? '\'' : take("\"") ? '"' : '\0';
    const std::size_t size = rest_.find(quote);
    if (quote == '\0' || size > kMaxWordBytes) damaged("a name in quotes is missing");
    std::string text(rest_.substr(0, size));
    std::ranges::replace_if(
        text, [](char letter) { return letter < ' ' || letter > '~'; }, '?');
    rest_.remove_prefix(size + 1);
    return text;
  }

  bool truth() {
    if (take("True")) return true;
    if (!take("False")) damaged("fortran_order is neither True nor False");
    return false;
  }

  Shape extents() {
    Shape shape;
    list("(", ")", [&] {
      if (shape.size() == kMaxAxes) fail(name_, " has more than ", kMaxAxes, " axes");
      skip_space();
      Index extent = 0;
      const auto [end, error] = std::from_chars(rest_.data(), rest_.data() + rest_.size(), extent);
      if (error != std::errc() || extent < 0) damaged("an extent is not from 0 to 2^63 - 1");
      rest_.remove_prefix(end - rest_.data());
      take("L");  // Python 2 wrote long integers so
      shape.push_back(extent);
    });
    return shape;
  }

  std::string_view rest_;
  const std::string& name_;
};

std::string header_part(const File& file, Index offset, Index bytes) {
  std::string text = file.read_text(offset, bytes);
  if (std::ssize(text) < bytes) fail(file.name(), " is truncated: it ends inside its .npy header");
  return text;
}

}  // namespace

NpyHeader read_npy_header(const File& file) {
  const std::string version = header_part(file, kNpyMagic.size(), 2);
  const int major = static_cast<unsigned char>(version[0]);
  const int minor = static_cast<unsigned char>(version[1]);
  if (major < 1 || major > 3 || minor != 0) {
    fail(file.name(), " is a .npy file of version ", major, '.', minor,
         "; dfft reads 1.0, 2.0 and 3.0");
  }

  const Index length_bytes = major == 1 ? 2 : 4;
  const auto length =
      static_cast<Index>(decode_unsigned(header_part(file, kVersionEnd, length_bytes)));
  if (length > kMaxHeaderBytes) {
    fail(file.name(), " has a .npy header of ", length, " bytes; the limit is ", kMaxHeaderBytes);
  }
  const std::string text = header_part(file, kVersionEnd + length_bytes, length);
  NpyHeader header = DictionaryParser(text, file.name()).parse();
  header.data_offset = kVersionEnd + length_bytes + length;
  return header;
}

std::string npy_header_text(Dtype dtype, const Shape& shape) {
  std::string text = concat("{'descr': '", std::endian::native == std::endian::little ? '<' : '>',
                            is_complex(dtype) ? 'c' : 'f', bytes_of(dtype),
                            "', 'fortran_order': False, 'shape': ", tuple_text(shape), ", }");
  const std::size_t unpadded = kVersionEnd + 2 + text.size() + 1;
  text.append(-unpadded % kDataAlignment, ' ').push_back('\n');
  return concat(kNpyMagic, '\1', '\0', encode_unsigned(text.size(), 2), text);
}

std::string tuple_text(const Shape& shape) {
  std::string text;
  for (const Index extent : shape) text += concat(text.empty() ? "" : ", ", extent);
  return concat('(', text, shape.size() == 1 ? ",)" : ")");
}

}  // namespace dfft::cli
