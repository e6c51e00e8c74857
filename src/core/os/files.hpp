// Files and errors of the operating system.
#pragma once

#include <fcntl.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <optional>
#include <string>
#include <string_view>
#include <system_error>
#include <utility>

namespace dfft {

class FileDescriptor {
 public:
  explicit FileDescriptor(int number = -1) : number_(number) {}
  FileDescriptor(FileDescriptor&& other) noexcept : number_(std::exchange(other.number_, -1)) {}
  FileDescriptor& operator=(FileDescriptor&& other) noexcept {
    std::swap(number_, other.number_);
    return *this;
  }
  ~FileDescriptor() {
    if (number_ >= 0) close(number_);
  }

  explicit operator bool() const { return number_ >= 0; }
  int get() const { return number_; }

 private:
  int number_;
};

// A file or socket takes the lowest free descriptor, and would so get what the host prints to a
// standard stream that it has closed. This fills those for good, since MPI and NCCL open sockets at
// any time. Reads and writes there still fail with EBADF, and a new program finds them closed.
inline void reserve_standard_descriptors() {
  int number = 0;
  while (number >= 0 && number <= STDERR_FILENO) number = open("/", O_PATH | O_CLOEXEC);
  if (number >= 0) close(number);
}

// errno in words.
inline std::string system_reason() { return std::generic_category().message(errno); }

// All of a short file, or nothing, with errno set.
inline std::optional<std::string> read_file(const std::string& path) {
  const FileDescriptor file(open(path.c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK));
  if (!file) return std::nullopt;
  std::string text;
  std::array<char, 4096> piece{};
  while (true) {
    const ssize_t bytes = read(file.get(), piece.data(), piece.size());
    if (bytes == 0) return text;
    if (bytes > 0) text.append(piece.data(), bytes);
    if (bytes < 0 && errno != EINTR) return std::nullopt;
  }
}

constexpr mode_t kOwnersFile = 0600;
constexpr mode_t kEveryonesFile = 0666;  // less the umask

// Makes a new file. Gives false, with errno set, if it could not write it all.
inline bool write_file(const std::string& path, std::string_view bytes, mode_t mode) {
  reserve_standard_descriptors();
  const FileDescriptor file(open(path.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, mode));
  while (file && !bytes.empty()) {
    const ssize_t count = write(file.get(), bytes.data(), bytes.size());
    if (count < 0 && errno != EINTR) return false;
    if (count > 0) bytes.remove_prefix(count);
  }
  return static_cast<bool>(file);
}

}  // namespace dfft
