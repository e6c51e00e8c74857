// Ranks that find each other through files on a file system that they share.
#pragma once

#include <memory>
#include <string>

#include "comm/rendezvous.hpp"

namespace dfft {

struct FileRendezvousSettings {
  // The files go into it if it is a folder, and otherwise have names that start with it.
  std::string path;
  int rank;
  int size;
  double timeout_seconds;
  double arrival_seconds;  // the same for the first wait, until all ranks have come
  std::string remedy;      // if they do not
};

// Waits for all the ranks. Destroying the result removes this rank's files, so all must have read
// them by then.
std::unique_ptr<comm::Rendezvous> make_file_rendezvous(const FileRendezvousSettings& settings);

// A folder on this host that only this user can enter, whatever TMPDIR says to each rank.
std::string private_folder();

}  // namespace dfft
