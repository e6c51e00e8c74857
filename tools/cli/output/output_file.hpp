// A file that one rank writes, or all, and that appears whole or not at all.
#pragma once

#include <optional>
#include <string>

#include "support/file.hpp"
#include "support/library.hpp"

namespace dfft::cli {

// A file that is removed when this object goes, or when a signal ends the process.
class TemporaryName {
 public:
  explicit TemporaryName(std::string path);
  TemporaryName(const TemporaryName&) = delete;
  TemporaryName& operator=(const TemporaryName&) = delete;
  ~TemporaryName();

  const char* path() const { return path_.c_str(); }

 private:
  std::string path_;
};

// The data goes to a temporary name beside the target, which commit() renames.
class OutputFile {
 public:
  // For this rank alone.
  explicit OutputFile(const std::string& path);
  // Collective. Reserves `bytes` on the disk.
  OutputFile(const Context& context, const std::string& path, Index bytes);

  const File& file() const { return *file_; }

  // Syncs the data. Every rank closes the file before one of them reads it again, or commits it.
  void close();
  File reopen() const { return File::open_to_read(temporary_->path()); }
  void commit();

 private:
  void choose_name(std::uint64_t token);
  void create(Index bytes);
  void join();

  std::string path_;    // as the user gave it
  std::string target_;  // with symbolic links followed
  std::optional<TemporaryName> temporary_;
  std::optional<File> file_;
};

}  // namespace dfft::cli
