// The ranks of one simulated communicator: which of their groups meet, and what those then move.
#pragma once

#include <nccl.h>

#include <chrono>
#include <optional>
#include <set>
#include <tuple>

#include "simulator/machine.hpp"

namespace simulator::nccl {

enum class Kind { send, receive, allreduce, reduce, reduce_scatter, broadcast, allgather };

struct Task {
  Kind kind;
  const void* from;
  void* to;
  std::size_t count;
  ncclDataType_t type;
  ncclRedOp_t op = ncclSum;
  int other = 0;  // the peer or the root
  Access access = {};

  bool is_message() const { return kind == Kind::send || kind == Kind::receive; }
  auto terms() const { return std::tuple(kind, count, type, op, other); }
  std::size_t bytes() const;
};

// One collective, or any number of messages.
using Tasks = std::vector<Task>;

using Clock = std::chrono::steady_clock;

// By rank, the group with which it waits for others; empty if it does not.
using Waiting = std::vector<Tasks>;

struct Rank {
  int gpu = -1;  // until it has joined
  std::optional<Clock::time_point> aborted;
  bool finalized = false;
  std::set<std::pair<Kind, int>> connected;  // all collectives share one connection
  std::vector<int> senders;                  // of the data that its kernel has yet to take in
};

struct Clique {
  explicit Clique(int size) : ranks(size), connecting(size), running(size) {}

  std::vector<Rank> ranks;
  Waiting connecting;  // on the host
  Waiting running;     // on the GPU
};

// Groups that hold the two ends of a message are linked. They go on only together, and only once
// all their messages have both ends among them. Gives the ranks that can go on now that `rank` has
// come, if any. Where some never can, that is a violation, which says that they are `doing` so.
std::vector<int> meeting_of(const Waiting& waiting, int rank, const char* doing);

// Does the work of the kernels of ranks that have met, and ends their wait.
void move_data(Clique& clique, const std::vector<int>& met);

}  // namespace simulator::nccl
