// Ranks that find each other through files on a file system that they share.
#pragma once

#include <memory>
#include <string>

#include "comm/rendezvous.hpp"

namespace dfft {

// Waits for all the ranks. The files go into `path` if that is a folder, and otherwise have names
// that start with it. Destroying the result removes this rank's, so all must have read them by
// then.
std::unique_ptr<comm::Rendezvous> make_file_rendezvous(const std::string& path, int rank, int size,
                                                       double timeout_seconds);

}  // namespace dfft
