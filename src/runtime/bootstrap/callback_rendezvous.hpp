// Ranks that trade their records through an all-gather of the caller's.
#pragma once

#include <functional>

#include "comm/rendezvous.hpp"

namespace dfft {

struct CallersGroup {
  int rank;
  int size;
  dfft_allgather_callback allgather;
  void* user;
};

// Runs `join`. If that fails on one rank it fails on all, and none is left inside the all-gather,
// which may have no deadline.
void join_through_callback(const CallersGroup& group,
                           const std::function<void(comm::Rendezvous&)>& join);

}  // namespace dfft
