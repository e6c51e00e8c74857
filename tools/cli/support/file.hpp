// An open file that is read and written by position. Every failure names the file and the cause.
#pragma once

#include <bit>

#include "support/failure.hpp"

namespace dfft::cli {

// Copies share the descriptor, and the last one closes it.
class File {
 public:
  // Fails for anything but a regular file.
  static File open_to_read(const std::string& path);

  // An empty file without a name, in $TMPDIR or /var/tmp. It is gone once it is closed.
  static File scratch();

  // Takes over the result of a call that has just opened a file, or failed to `action` it.
  File(int descriptor, const char* action, const std::string& file_name);

  int descriptor() const { return *descriptor_; }
  Index size() const;

  // These three read fewer than `bytes` only at the end of the file.
  Index read_some(Index offset, void* data, Index bytes) const;
  std::string read_text(Index offset, Index bytes) const;
  std::uint64_t read_unsigned(Index offset, Index bytes, std::endian = std::endian::little) const;
  // Reads all of `bytes`, or fails.
  void read(Index offset, void* data, Index bytes) const;

  void write(Index offset, const void* data, Index bytes) const;
  void append(const void* data, Index bytes) const { write(size(), data, bytes); }
  void append(std::string_view text) const { append(text.data(), std::ssize(text)); }

  std::string name;  // in messages

 private:
  std::shared_ptr<const int> descriptor_;
};

}  // namespace dfft::cli
