// A Tuning as text, for a file and for the other ranks.
#pragma once

#include <string>

#include "comm/group.hpp"

namespace dfft::comm {

// What a tuning was measured on, as lines of "key value". It is foreign wherever they differ.
std::string identity_of(const Group& group);

std::string to_text(const Tuning& tuning, const std::string& identity);
// Fails for a text that is damaged, of another version, or not for `identity`, which may be empty
// to take any. Messages call it `name`.
Tuning from_text(std::string_view text, const std::string& identity, const std::string& name);

// The context's own Tuning: what the option tuning_file holds, if anything, under the options that
// give speeds. For a group that is only imagined, the file may be foreign and gives the speeds
// alone.
Tuning read_tuning(const Group& group, const Options& options, bool imagined);

// Collective. All ranks take rank 0's.
void share_tuning(Group& group, const Options& options);

// A file that appears whole or not at all.
class AtomicFile {
 public:
  explicit AtomicFile(std::string path);
  AtomicFile(const AtomicFile&) = delete;
  AtomicFile& operator=(const AtomicFile&) = delete;
  ~AtomicFile();

  void commit(std::string_view text) const;

 private:
  [[noreturn]] void refuse() const;

  std::string path_;
  std::string draft_;
};

}  // namespace dfft::comm
