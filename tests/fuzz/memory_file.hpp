// An input as the command's readers take it.
#pragma once

#include <sys/mman.h>

#include "input/signal_array.hpp"
#include "parser.hpp"

namespace dfft::fuzz {

inline cli::File memory_file(std::string_view bytes) {
  cli::File file(memfd_create("input", MFD_CLOEXEC), "input");
  require(file.descriptor() >= 0, "a file can be made in memory");
  file.write(0, bytes.data(), std::ssize(bytes));
  return file;
}

// As doubles, which is what a table has; of a narrower type, the bytes.
inline std::vector<double> read_all(cli::SignalArray& signals) {
  const cli::Box all = cli::Box::whole(signals.format.shape);
  std::vector<double> numbers(
      cli::divide_up(all.size() * bytes_of(signals.format.dtype), sizeof(double)));
  if (all.size() > 0) signals.read(all, reinterpret_cast<std::byte*>(numbers.data()));
  return numbers;
}

}  // namespace dfft::fuzz
