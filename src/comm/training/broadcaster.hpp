// Broadcasts in which the root decides what travels: nothing, the changes, or an array to expand.
//
// The ranks first share the root's decision, and then move the data as a plain or compressed
// broadcast does.
#pragma once

#include <atomic>

#include "comm/training/buffer_list.hpp"
#include "comm/training/sparse_delta.hpp"
#include "core/layout.hpp"

namespace dfft::comm {

// The options that may change from one broadcast to the next.
struct BroadcastOptions {
  std::optional<bool> condition;
  std::optional<const std::byte*> mask;
  std::optional<Dims> shape;
  std::int32_t* sent = nullptr;

  static bool is_given(const Options& options) {
    return options.has(Key::condition) || options.has(Key::mask) ||
           options.has(Key::broadcast_shape) || options.has(Key::sent);
  }
  static BroadcastOptions read(const Options& options, const Collective& call, int rank);
};

// Collective. A dfft_broadcast that has any of those.
void broadcast_once(Group& group, const Collective& call, const BroadcastOptions& per_call);

// Keeps one buffer of every rank up to date with the root's. Each rank compares its buffer with
// what was last sent, so neither a receiver's own change nor one that a mask leaves out can part
// them.
class Broadcaster {
 public:
  Broadcaster(Collective call, const Options& options);

  const Collective& call() const { return call_; }
  // How many times the root had sent when this rank last received; 0 if it holds nothing.
  Index version() const { return version_; }

  // Collective. `buffer` is the call's, or a copy of it.
  void update(Group& group, const BroadcastOptions& per_call, std::byte* buffer);
  // This rank's buffer no longer holds what was last sent. While no update runs.
  void reset() { stamp_ = version_ = 0; }

 private:
  Collective call_;
  std::optional<double> threshold_;
  HostBuffer last_sent_;
  // Of the last send that this rank took part in. No other of the group's has it, so ranks with
  // equal stamps hold the same data, even if some have made their broadcasters anew.
  Index stamp_ = 0;
  Index sends_ = 0;
  std::atomic<Index> version_ = 0;
};

}  // namespace dfft::comm
