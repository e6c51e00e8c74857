// What moves bytes between ranks. A Transport never waits for another rank: the ProgressEngine
// does.
#pragma once

#include <atomic>
#include <chrono>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "comm/counters.hpp"
#include "core/index.hpp"
#include "device/reduction.hpp"

namespace dfft::comm {

using Clock = std::chrono::steady_clock;

// Within what every library can count. Longer data goes in several messages.
constexpr Index kMaxMessageBytes = 1024 * kMiB;

// Independent streams between two ranks. A transfer is a dfft_send, and a reply its receiver's
// word.
enum class Channel { collective, transfer, reply };
constexpr int kChannelCount = 3;

enum class SendOrReceive { send, receive };

// On one channel, the n-th send to another rank meets that rank's n-th receive from this one. Both
// have the same size, which is not 0. A send may stay pending until its receive is posted.
struct Envelope {
  SendOrReceive way = SendOrReceive::send;
  int peer = 0;
  Channel channel = Channel::collective;
  std::byte* data = nullptr;
  Index bytes = 0;
  StoreMode store = StoreMode::cached;  // a hint for a receive
  // If `data` lies in memory of dfft's own, what holds that. A library that cannot cancel a message
  // then keeps it from being freed, and needs no copy.
  const std::shared_ptr<std::byte>* owner = nullptr;
};

// It stays where it is from post() until it is no longer pending, or is withdrawn.
struct Message : Envelope {
  bool pending() const { return in_flight.load(std::memory_order_acquire); }
  void complete() { in_flight.store(false, std::memory_order_release); }

  std::atomic<bool> in_flight = false;
};

// What some messages add up to.
struct MessageTotals {
  void add(Index message_bytes) {
    ++messages;
    bytes += message_bytes;
  }

  Index messages = 0;
  Index bytes = 0;
};

// A rank's last word: why it takes part in nothing more.
struct FaultNotice {
  enum class Cause : std::int32_t { none, aborted, lost, timed_out };

  Cause cause = Cause::none;
  std::int32_t rank = 0;  // who aborted, was lost, or was being waited for
};

class NativeCollectives;

// Thread-safe. Destroying it waits for no other rank.
class Transport {
 public:
  struct Traits {
    std::string name;
    int rank = 0;
    int size = 1;
    // Messages advance only when a thread of the caller's, not a Worker, calls progress().
    bool needs_caller = false;
    // Messages go a round at a time: none moves until all of the earlier rounds have arrived. A
    // round ends at end_round(), or when one of its messages is awaited. Both ends of a message
    // must be in corresponding rounds, which keep one order on all ranks.
    bool in_rounds = false;
  };

  explicit Transport(Traits traits) : traits_(std::move(traits)) {}
  virtual ~Transport() = default;

  const Traits& traits() const { return traits_; }
  const ByteCounters& traffic() const { return traffic_; }

  void post(Message& message, const Envelope& envelope) {
    static_cast<Envelope&>(message) = envelope;
    message.in_flight.store(true, std::memory_order_relaxed);
    (envelope.way == SendOrReceive::send ? traffic_.sent : traffic_.received).add(envelope.bytes);
    start(message);
  }
  // Posts a send and a receive with one peer, either of which may be NULL, and may poll briefly for
  // both. Their envelopes are filled in, with an owner. They are not counted as traffic, and
  // nothing else is pending on their channel but for other such messages.
  void post_pair(Message* sent, Message* received) {
    if (sent != nullptr) sent->in_flight.store(true, std::memory_order_relaxed);
    if (received != nullptr) received->in_flight.store(true, std::memory_order_relaxed);
    if (sent != nullptr || received != nullptr) start_pair(sent, received);
  }
  // Whether such a receive from `peer` also takes a message that is shorter than it.
  virtual bool takes_shorter(int /*peer*/) const { return false; }
  // Lets the messages posted so far start, and overlap the work that follows on a GPU.
  virtual void end_round() { progress(); }
  // Advances the pending messages, and tells whether any moved.
  virtual bool progress() = 0;
  // Forgets a message, pending or not. Its channel is of no more use if it was. Its memory is left
  // alone from then on, unless it has an owner.
  virtual void withdraw(Message& message) noexcept = 0;

  // Lets other threads run for a small part of the time already `waited`, or until there is news.
  // It may call `poll`, and returns if that gives true.
  virtual void back_off(Clock::duration waited, const std::function<bool()>& poll) = 0;

  // A rank that is gone, and without which something that is pending cannot finish.
  virtual std::optional<int> lost_peer() = 0;

  // Tells every other rank, ahead of any messages. At most once.
  virtual void announce(FaultNotice notice) noexcept = 0;
  // Fills in, by rank, the notices that progress() has brought.
  virtual void read_notices(std::vector<FaultNotice>& notices) = 0;

  // The collectives that the transport runs by itself, if any.
  virtual NativeCollectives* native() { return nullptr; }

 private:
  virtual void start(Message& message) = 0;
  virtual void start_pair(Message* sent, Message* received) {
    if (received != nullptr) start(*received);
    if (sent != nullptr) start(*sent);
  }

  Traits traits_;
  ByteCounters traffic_;
};

// How long a sleep may last: short enough to lengthen a wait by little, and to notice a fault soon.
inline Clock::duration backoff_time(Clock::duration waited, Clock::duration longest) {
  return std::min<Clock::duration>(std::chrono::microseconds(100) + waited / 8, longest);
}

}  // namespace dfft::comm
