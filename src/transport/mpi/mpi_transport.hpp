// Messages over a private copy of an MPI communicator.
#pragma once

#include <mpi.h>
#include <unistd.h>

#include <atomic>
#include <memory>
#include <mutex>
#include <vector>

#include "comm/transport_library.hpp"

namespace dfft::mpi {

// Shared by a context and its sub-groups, which tags keep apart.
struct MpiCommunicator {
  ~MpiCommunicator();

  MPI_Comm handle = MPI_COMM_NULL;
  pid_t owner = getpid();  // a forked child must not free it
  int tag_limit = 0;
  bool any_thread = false;  // MPI_THREAD_MULTIPLE
  comm::LibraryServices services{};
  std::atomic<int> transports = 0;
  // Messages may be left in it, which MPI would deliver to the next communicator with its number.
  std::atomic<bool> has_unfinished = false;
};

// Where a rank receives. Each picks its own tags, so no two of its transports share any.
struct ReceiveAddress {
  int rank;
  int first_tag;
};
constexpr int kTagsPerTransport = comm::kChannelCount + 1;

bool is_finalized();

std::unique_ptr<comm::Transport> make_transport(std::shared_ptr<MpiCommunicator> communicator,
                                                std::vector<ReceiveAddress> addresses, int rank);

}  // namespace dfft::mpi
