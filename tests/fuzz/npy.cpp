// A .npy file after its magic string. If that starts with '{', it is a header of one line, for
// which the version and the length are supplied.
#include <cstring>

#include "memory_file.hpp"

namespace dfft::fuzz {
namespace {

std::string npy_bytes(std::string_view input) {
  std::string bytes(cli::kNpyMagic);
  if (input.starts_with('{')) {
    const std::size_t length = std::min(input.find('\n'), input.size() - 1) + 1;
    bytes += encode_unsigned(2, 2) + encode_unsigned(length, 4);
  }
  return bytes.append(input);
}

// Reads a box that the end of the file chooses, and finds each element in the file's own bytes.
void check_elements(cli::SignalArray& array, const cli::NpyHeader& header, std::string_view bytes) {
  const Shape& shape = header.shape;
  cli::Box box;
  for (std::size_t axis = 0; axis < shape.size(); ++axis) {
    const int choice = static_cast<unsigned char>(bytes[bytes.size() - 1 - axis]);
    const cli::Index first = choice % 4 - 1;
    const cli::Index most = std::max<cli::Index>(256 / box.size(), 1);
    box.lower.push_back(first);
    box.extent.push_back(std::clamp<cli::Index>(shape[axis] + 1 - choice / 64, 1, most));
  }
  const cli::SampleEncoding elements = cli::npy_encoding(header.type).value();
  const cli::Index width = bytes_of(elements.dtype);
  std::vector<std::byte> values(box.size() * width, std::byte{1});
  array.read_padded(box, elements.dtype, values.data());

  for (cli::Index index = 0; index < box.size(); ++index) {
    const Shape at = box.element(index).lower;
    cli::Index position = 0;
    for (std::size_t step = 0; step < shape.size() && position >= 0; ++step) {
      const std::size_t axis = header.fortran_order ? shape.size() - 1 - step : step;
      position = at[axis] >= 0 && at[axis] < shape[axis] ? position * shape[axis] + at[axis] : -1;
    }
    alignas(double) std::array<std::byte, 16> expected{};
    if (position >= 0) {
      const char* first = &bytes.at(header.data_offset + position * elements.bytes);
      std::memcpy(expected.data(), first, elements.bytes);
      auto stored = expected;
      if (elements.convert) elements.convert(stored.data(), expected.data(), 1);
    }
    require(std::memcmp(&values[index * width], expected.data(), width) == 0,
            "an element is the file's, or zero outside the array");
  }
}

bool run_npy(std::string_view input) {
  const std::string bytes = npy_bytes(input);
  const cli::File file = memory_file(bytes);
  std::optional<cli::SignalArray> array;
  if (!command_accepts([&] { array = cli::open_signals(file, cli::InputSettings({})); })) {
    return false;
  }
  const cli::NpyHeader header = cli::read_npy_header(file);
  const std::string text = cli::npy_header_text(array->dtype, array->shape);
  const cli::NpyHeader again = cli::read_npy_header(memory_file(text));
  require(again.shape == header.shape && again.data_offset == std::ssize(text) &&
              cli::npy_encoding(again.type).value().dtype == array->dtype,
          "a header reads back the same");
  check_elements(*array, header, bytes);
  return true;
}

}  // namespace

Parser npy_parser() {
  const auto npy = [](const std::string& type, const char* fortran, const char* shape, int bytes) {
    std::string text =
        "{'descr': '" + type + "', 'fortran_order': " + fortran + ", 'shape': " + shape + ", }\n";
    for (int i = 0; i < bytes; ++i) text += static_cast<char>(37 * i);
    return text;
  };
  return {"npy",
          run_npy,
          {cli::npy_header_text(Dtype::float32, {2}).substr(cli::kNpyMagic.size()) + "12345678",
           npy(">c16", "False", "(2,)", 32), npy("|u1", "True", "(3, 4, 5)", 99),
           npy("<f2", "True", "(2L, 1, 3)", 20), npy("<i8", "True", "(99999999999, 0)", 0)},
          {"", npy("<f8", "False", "()", 8), npy("<f4", "False", "(3,)", 11),
           npy("|O", "False", "(1,)", 8), npy("|b1", "True", "(4294967296, 4294967296)", 0),
           "{\"descr\": [('a', '<f4')]}"}};
}

}  // namespace dfft::fuzz
