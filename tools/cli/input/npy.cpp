// NumPy's .npy format: a magic string, a version, a length, a Python dictionary and the elements.
#include "input/formats.hpp"

namespace dfft::cli {
namespace {

constexpr Index kMaxHeaderBytes = kMiB;  // NumPy itself refuses more than 10,000 by default
constexpr Index kVersionEnd = kNpyMagic.size() + 2;

// A dictionary of strings, words and tuples, with or without a last comma.
NpyHeader read_dictionary(const std::string& text, const std::string& name) {
  static const Regex structured(R"(descr['"]\s*+:\s*+\[)");
  static const Regex entry(R"(^\s*+(['"])(\w{1,32})\1\s*+:\s*+)"
                           R"(('[^']*+'|"[^"]*+"|\([^)]*+\)|\w++)\s*+(?:,|(?=\})))");
  const auto require = [&](bool holds, const auto&... cause) {
    if (!holds) fail(name, " has a damaged .npy header: ", cause...);
  };
  if (structured.matches(text)) fail(name, " holds a structured array; save one of its fields");
  std::string_view rest = trimmed(text);
  require(rest.starts_with('{'), "a '{' is missing");
  rest.remove_prefix(1);
  NamedValues values;
  while (trimmed(rest) != "}") {
    const Strings found = entry.search(rest);
    require(!found.empty(), "a name in quotes, its value or a comma is missing");
    require(is_one_of(found[2], {"descr", "fortran_order", "shape"}), "it has the unknown key '",
            printable(found[2]), "'");
    values[found[2]] = found[3];
    rest.remove_prefix(found[0].size());
  }
  const std::string order = values.text("fortran_order", "False");
  require(order == "True" || order == "False", "fortran_order is neither True nor False");
  require(values.size() == 3, "it needs descr, fortran_order and shape");
  require(values["descr"].find_first_of("'\"") == 0 && values["shape"].starts_with('('),
          "descr must be a string, and shape a tuple");

  const auto inside = [&](const char* key) {
    return values[key].substr(1, values[key].size() - 2);
  };
  NpyHeader header{printable(inside("descr")), order == "True", {}};
  Strings extents = split(inside("shape"), ',');
  if (trimmed(extents.back()).empty()) extents.pop_back();
  if (std::ssize(extents) > max_dims) fail(name, " has more than ", max_dims, " axes");
  for (std::string_view extent : extents) {
    extent = trimmed(extent);
    if (extent.ends_with('L')) extent.remove_suffix(1);  // Python 2 wrote long integers so
    header.shape.push_back(to_number<Index>(extent).value_or(-1));
    require(header.shape.back() >= 0, "an extent is not from 0 to 2^63 - 1");
  }
  return header;
}

}  // namespace

NpyHeader read_npy_header(const File& file) {
  const auto check_reaches = [&](Index end) {
    if (file.size() < end) fail(file.name, " is truncated: it ends inside its .npy header");
  };
  check_reaches(kVersionEnd);
  const std::uint64_t major = file.read_unsigned(kVersionEnd - 2, 1);
  const std::uint64_t minor = file.read_unsigned(kVersionEnd - 1, 1);
  if (major < 1 || major > 3 || minor != 0) {
    fail(file.name, " is a .npy file of version ", major, '.', minor,
         "; dfft reads 1.0, 2.0 and 3.0");
  }
  const Index start = kVersionEnd + (major == 1 ? 2 : 4);
  const auto length = static_cast<Index>(file.read_unsigned(kVersionEnd, start - kVersionEnd));
  if (length > kMaxHeaderBytes) {
    fail(file.name, " has a .npy header of ", length, " bytes; the limit is ", kMaxHeaderBytes);
  }
  check_reaches(start + length);
  NpyHeader header = read_dictionary(file.read_text(start, length), file.name);
  header.data_offset = start + length;
  return header;
}

SignalArray open_npy(const File& file) {
  auto [type, fortran_order, shape, offset] = read_npy_header(file);
  const std::optional<SampleEncoding> encoding = npy_encoding(type);
  if (!encoding) {
    fail(file.name, " holds elements of type '", type,
         "'; dfft reads bool, integers, float16, float32, float64, complex64 and complex128");
  }
  if (shape.empty()) fail(file.name, " holds a single number, with no axis to transform");
  check_size(file.name, shape);
  if (const Index needed = product(shape) * encoding->bytes; file.size() - offset < needed) {
    fail(file.name, " is truncated: shape ", tuple_text(shape), " needs ", needed,
         " bytes of data, but it has ", file.size() - offset);
  }
  if (fortran_order) std::ranges::reverse(shape);
  SignalArray array = file_array(file, offset, *encoding, shape);
  if (fortran_order) array = transposed(array, fastest_first(array.ndim()));
  array.description = concat(".npy of ", type, fortran_order ? ", in Fortran order" : "");
  array.integers = type.find_first_of("iu") != std::string::npos;
  return array;
}

// The elements start at a multiple of 64 bytes.
std::string npy_header_text(Dtype dtype, const Shape& shape) {
  std::string text = concat("{'descr': '", std::endian::native == std::endian::little ? '<' : '>',
                            is_complex(dtype) ? 'c' : 'f', bytes_of(dtype),
                            "', 'fortran_order': False, 'shape': ", tuple_text(shape), ", }");
  text.append(-(kVersionEnd + 2 + text.size() + 1) % 64, ' ').push_back('\n');
  return concat(kNpyMagic, '\1', '\0', static_cast<char>(text.size()),
                static_cast<char>(text.size() >> 8), text);
}

}  // namespace dfft::cli
