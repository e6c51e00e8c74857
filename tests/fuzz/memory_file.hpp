// An input as the command's readers take it.
#pragma once

#include <sys/mman.h>

#include "input/formats.hpp"
#include "parser.hpp"

namespace dfft::fuzz {

// Whether `parse` returns. If not, it must give one of the command's errors, and a sentence.
inline bool command_accepts(const std::function<void()>& parse) {
  try {
    parse();
    return true;
  } catch (const std::runtime_error& error) {
    if (typeid(error) != typeid(std::runtime_error) && typeid(error) != typeid(cli::UsageError)) {
      throw;
    }
    check_message(error);
    return false;
  }
}

inline cli::File memory_file(std::string_view bytes) {
  cli::File file(memfd_create("input", MFD_CLOEXEC), "create", "input");
  file.append(bytes);
  return file;
}

// As doubles, which is what a table has; of a narrower type, the bytes.
inline std::vector<double> read_all(const cli::SignalArray& signals) {
  std::vector<double> numbers(cli::divide_up(signals.bytes(), sizeof(double)));
  if (!numbers.empty()) signals.read(cli::Box::whole(signals.shape), numbers.data());
  return numbers;
}

// As file headers store an integer.
inline std::string encode_unsigned(std::uint64_t value, std::size_t size,
                                   std::endian order = std::endian::little) {
  std::string bytes;
  for (; bytes.size() < size; value >>= 8) bytes.push_back(static_cast<char>(value));
  if (order == std::endian::big) std::ranges::reverse(bytes);
  return bytes;
}

}  // namespace dfft::fuzz
