// A file that appears whole or not at all.
#pragma once

#include "support/file.hpp"

namespace dfft::cli {

// Inputs that a process works on at the same time, each with a result and a plot.
constexpr int kMostFilesAtOnce = 64;

// The data goes to a temporary name beside the target, which commit() renames. The temporary file
// is removed when this object goes, or when a signal ends the process.
class OutputFile {
 public:
  // Ranks that share the file give one `token`. They know the name before the file exists, so any
  // survivor can remove it.
  OutputFile(const std::string& path, const std::string& token);
  OutputFile(const OutputFile&) = delete;
  ~OutputFile();

  // One rank creates the file, with room for `bytes`, and then the others join it.
  void create(Index bytes = 0);
  void join();
  const File& file() const { return *file_; }

  // Every rank syncs its writes before one of them commits the file.
  void sync() const;
  void commit() const;

 private:
  std::string path_;    // as the user gave it
  std::string target_;  // with symbolic links followed
  std::string temporary_;
  std::optional<File> file_;
};

}  // namespace dfft::cli
