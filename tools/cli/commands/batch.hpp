// Which files a command reads, and where the result of each goes.
#pragma once

#include <set>
#include <string>
#include <utility>
#include <vector>

#include "input/input_file.hpp"

namespace dfft::cli {

using FileIdentity = std::pair<std::uint64_t, std::uint64_t>;  // device and inode

struct BatchItem {
  std::string input;
  OutputPaths destination;
};

class FileBatch {
 public:
  // Checks the usage.
  explicit FileBatch(const CommandLine& arguments);

  // Reads the list and the folders.
  void find();

  // Fails if the task would replace an input, or among many and without --overwrite any file.
  // Among many, makes the folders that it writes to.
  void prepare(const BatchItem& task) const;

  bool many = false;  // if not, there is one task
  std::vector<BatchItem> list;
  Index passed_over = 0;  // files that are no recordings

 private:
  void add_folder(const std::string& folder, std::set<FileIdentity> above,
                  std::vector<std::string>& files);

  std::vector<std::string> named_;
  bool overwrite_;
  std::string list_file_;
  std::vector<std::string> also_read_;
  OutputPaths patterns_;
  std::set<FileIdentity> inputs_;
};

}  // namespace dfft::cli
