// An open file that is read and written by position. Every failure names the file and the cause.
#pragma once

#include <string>

#include "support/array.hpp"

namespace dfft::cli {

// Fails with "cannot ACTION NAME: " and errno in words.
[[noreturn]] void fail_with_errno(const char* action, const std::string& name);

class File {
 public:
  // Fails for anything but a regular file.
  static File open_to_read(const std::string& path);

  // An empty file without a name, in $TMPDIR or /var/tmp. It is gone once it is closed.
  static File scratch();

  // Takes over the descriptor. Messages call the file `name`.
  File(int descriptor, std::string name) : descriptor_(descriptor), name_(std::move(name)) {}
  File(File&& other) noexcept;
  File& operator=(File&&) = delete;
  ~File();

  const std::string& name() const { return name_; }
  void rename(std::string name) { name_ = std::move(name); }
  int descriptor() const { return descriptor_; }
  Index size() const;
  // The same open file, with a descriptor of its own.
  File duplicate() const;

  // Reads fewer than `bytes` only at the end of the file.
  Index read_some(Index offset, void* data, Index bytes) const;
  std::string read_text(Index offset, Index bytes) const;
  // Of a pipe: what comes next. Fewer than `bytes` only at its end.
  std::string read_next(Index bytes) const;
  // Reads all of `bytes`, or fails.
  void read(Index offset, void* data, Index bytes) const;
  void write(Index offset, const void* data, Index bytes) const;
  void append(const std::string& text) const { write(size(), text.data(), std::ssize(text)); }
  void resize(Index bytes) const;
  // Network file systems report a failed write only here.
  void close();

 private:
  int descriptor_;
  std::string name_;
};

}  // namespace dfft::cli
