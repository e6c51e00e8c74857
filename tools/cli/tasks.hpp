// Which files a command reads, and where the result of each goes.
#pragma once

#include <set>
#include <string>
#include <utility>
#include <vector>

#include "job.hpp"

namespace dfft::cli {

using FileIdentity = std::pair<std::uint64_t, std::uint64_t>;  // device and inode

struct Task {
  std::string input;
  Destination destination;
};

class Tasks {
 public:
  // Checks the usage.
  explicit Tasks(const Arguments& arguments);

  // Reads the list and the folders.
  void find();

  // Fails if the task would replace an input, or among many and without --overwrite any file.
  // Among many, makes the folders that it writes to.
  void prepare(const Task& task) const;

  bool many = false;  // if not, there is one task
  std::vector<Task> list;
  Index passed_over = 0;  // files that are no recordings

 private:
  void add_folder(const std::string& folder, std::set<FileIdentity> above,
                  std::vector<std::string>& files);

  std::vector<std::string> named_;
  bool overwrite_;
  std::string list_file_;
  std::vector<std::string> also_read_;
  Destination patterns_;
  std::set<FileIdentity> inputs_;
};

}  // namespace dfft::cli
