// Gloo cannot test an operation, only wait for it, and a wait that times out closes every
// connection. So threads of this transport do the waiting, without a limit: one for each stream
// that has messages pending.
#include "transport/gloo/gloo_transport.hpp"

#include <gloo/transport/unbound_buffer.h>

#include <condition_variable>
#include <csignal>
#include <deque>
#include <map>
#include <utility>

#include "core/error.hpp"
#include "core/os/thread.hpp"

namespace dfft::gloo_module {
namespace {

using namespace std::chrono_literals;
using comm::Clock;
using comm::Message;
using comm::SendOrReceive;

constexpr int kNoticeSlot = comm::kChannelCount;
constexpr int kSecretSlot = kNoticeSlot + 1;
constexpr std::chrono::milliseconds kForEver = std::chrono::years(50);

// Gloo writes to sockets on the calling thread, without suppressing the signal of a closed one.
class SigpipeSwallowed {
 public:
  SigpipeSwallowed() {
    sigemptyset(&sigpipe_);
    sigaddset(&sigpipe_, SIGPIPE);
    pthread_sigmask(SIG_BLOCK, &sigpipe_, &before_);
  }
  ~SigpipeSwallowed() {
    if (sigismember(&before_, SIGPIPE) != 0) return;
    const timespec at_once{};
    sigtimedwait(&sigpipe_, nullptr, &at_once);
    pthread_sigmask(SIG_SETMASK, &before_, nullptr);
  }

 private:
  sigset_t sigpipe_{};
  sigset_t before_{};
};

// One send or receive. Gloo leaves its memory alone once it is destroyed.
class GlooOperation {
 public:
  enum class Ending { done, interrupted, cut_off };

  GlooOperation(gloo::transport::Context& mesh, SendOrReceive way, int peer, int slot, void* data,
                Index bytes)
      : buffer_(mesh.createUnboundBuffer(data, bytes)), way_(way) {
    const SigpipeSwallowed swallowed;
    try {
      way == SendOrReceive::send ? buffer_->send(peer, slot) : buffer_->recv(peer, slot);
    } catch (const std::exception&) {
      refused_ = true;
    }
  }

  Ending wait(std::chrono::milliseconds limit = kForEver) noexcept {
    if (refused_) return Ending::cut_off;
    try {
      const bool done =
          way_ == SendOrReceive::send ? buffer_->waitSend(limit) : buffer_->waitRecv(limit);
      return done ? Ending::done : Ending::interrupted;
    } catch (const std::exception&) {
      return Ending::cut_off;
    }
  }

  // Ends the current wait, or else the next.
  void interrupt() {
    way_ == SendOrReceive::send ? buffer_->abortWaitSend() : buffer_->abortWaitRecv();
  }

 private:
  std::unique_ptr<gloo::transport::UnboundBuffer> buffer_;
  SendOrReceive way_;
  bool refused_ = false;
};

class GlooTransport final : public comm::Transport {
 public:
  explicit GlooTransport(std::shared_ptr<gloo::transport::Context> mesh)
      : Transport({.name = "gloo", .rank = mesh->rank, .size = mesh->size}),
        mesh_(std::move(mesh)),
        peers_(mesh_->size) {
    for (int rank = 0; rank < mesh_->size; ++rank) {
      if (rank == mesh_->rank) continue;
      PeerNotices& peer = peers_[rank];
      peer.hearing.emplace(*mesh_, SendOrReceive::receive, rank, kNoticeSlot, &peer.heard,
                           sizeof peer.heard);
    }
  }

  ~GlooTransport() override {
    {
      const std::lock_guard lock(mutex_);
      closing_ = true;
    }
    needed_.notify_all();
    for (std::thread& watcher : watchers_) watcher.join();
  }

  bool takes_shorter(int /*peer*/) const override { return true; }

  bool progress() override { return moved_.exchange(false); }

  void withdraw(Message& message) noexcept override {
    std::unique_lock lock(mutex_);
    const auto found = streams_.find(route_of(message));
    if (found == streams_.end()) return;
    std::deque<QueuedMessage>& entries = found->second.entries;
    const auto is_it = [&](const QueuedMessage& entry) { return entry.message == &message; };
    if (found->second.watched && is_it(entries.front())) {
      entries.front().operation->interrupt();
      ended_.wait(lock, [&] { return entries.empty() || !is_it(entries.front()); });
    }
    std::erase_if(entries, is_it);
  }

  void back_off(Clock::duration waited, const std::function<bool()>& poll) override {
    const Index before = endings_.load();
    if (poll()) return;
    std::unique_lock lock(mutex_);
    ended_.wait_for(lock, comm::backoff_time(waited, 10ms),
                    [&] { return endings_.load() != before; });
  }

  std::optional<int> lost_peer() override {
    const std::lock_guard lock(mutex_);
    for (const auto& [route, stream] : streams_) {
      if (!lost_ && !stream.entries.empty() && long_cut_off(peers_[route.peer])) lost_ = route.peer;
    }
    return lost_;
  }

  void announce(comm::FaultNotice notice) noexcept override {
    told_.rank = notice.rank;
    told_.cause = notice.cause;
    for (int rank = 0; rank < mesh_->size; ++rank) {
      if (rank == mesh_->rank) continue;
      try {
        peers_[rank].telling.emplace(*mesh_, SendOrReceive::send, rank, kNoticeSlot, &told_,
                                     sizeof told_);
      } catch (const std::bad_alloc&) {
        return;  // the others find out when the connections close
      }
    }
  }

  void read_notices(std::vector<comm::FaultNotice>& notices) override {
    for (int rank = 0; rank < mesh_->size; ++rank) {
      const comm::FaultNotice::Cause cause = peers_[rank].heard.cause;
      if (cause != comm::FaultNotice::Cause::none) notices[rank] = {cause, peers_[rank].heard.rank};
    }
  }

 private:
  // No thread waits for a notice: it is read where it lands. The cause comes last.
  struct WireNotice {
    std::atomic<std::int32_t> rank = 0;
    std::atomic<comm::FaultNotice::Cause> cause = comm::FaultNotice::Cause::none;
  };

  struct PeerNotices {
    WireNotice heard;
    std::optional<GlooOperation> hearing;
    std::optional<GlooOperation> telling;
    std::optional<Clock::time_point> cut_off;
  };

  struct QueueKey {
    int peer;
    comm::Channel channel;
    SendOrReceive way;

    auto operator<=>(const QueueKey&) const = default;  // NOLINT(modernize-use-nullptr)
  };

  struct QueuedMessage {
    Message* message;
    std::unique_ptr<GlooOperation> operation;
  };

  struct GlooQueue {
    std::deque<QueuedMessage> entries;
    bool taken = false;    // a watcher has it, or will
    bool watched = false;  // a watcher is waiting for the first entry
  };

  static QueueKey route_of(const Message& message) {
    return {message.peer, message.channel, message.way};
  }

  // A broken connection does not fail a message that is half through, but it does fail the standing
  // receive. The delay lets watchers report what was complete before.
  static bool long_cut_off(PeerNotices& peer) {
    peer.hearing->interrupt();
    if (!peer.cut_off && peer.hearing->wait() == GlooOperation::Ending::cut_off) {
      peer.cut_off = Clock::now();
    }
    return peer.cut_off && Clock::now() - *peer.cut_off > 300ms;
  }

  void start(Message& message) override {
    auto operation = std::make_unique<GlooOperation>(*mesh_, message.way, message.peer,
                                                     static_cast<int>(message.channel),
                                                     message.data, message.bytes);
    const std::lock_guard lock(mutex_);
    GlooQueue& stream = streams_[route_of(message)];
    if (!stream.taken) {
      if (taken_ == std::ssize(watchers_)) {
        watchers_.reserve(watchers_.size() + 1);
        watchers_.push_back(start_thread("dfft-gloo", [this] { serve(); }));
      }
      unwatched_.push_back(&stream);
      stream.taken = true;
      ++taken_;
      needed_.notify_one();
    }
    stream.entries.push_back({&message, std::move(operation)});
  }

  void serve() {
    std::unique_lock lock(mutex_);
    while (true) {
      needed_.wait(lock, [this] { return closing_ || !unwatched_.empty(); });
      if (closing_) return;
      GlooQueue& stream = *unwatched_.back();
      unwatched_.pop_back();
      while (!stream.entries.empty()) watch_first(stream, lock);
      stream.taken = false;
      --taken_;
    }
  }

  void watch_first(GlooQueue& stream, std::unique_lock<std::mutex>& lock) {
    Message& message = *stream.entries.front().message;
    GlooOperation& operation = *stream.entries.front().operation;
    stream.watched = true;
    lock.unlock();
    const GlooOperation::Ending ending = operation.wait();
    lock.lock();
    stream.watched = false;
    stream.entries.pop_front();
    if (ending == GlooOperation::Ending::cut_off && !lost_) lost_ = message.peer;
    if (ending == GlooOperation::Ending::done) message.complete();
    moved_ = true;
    ++endings_;
    ended_.notify_all();
  }

  std::shared_ptr<gloo::transport::Context> mesh_;
  WireNotice told_;
  std::vector<PeerNotices> peers_;

  std::mutex mutex_;
  std::map<QueueKey, GlooQueue> streams_;
  std::vector<GlooQueue*> unwatched_;
  Index taken_ = 0;
  std::optional<int> lost_;
  bool closing_ = false;
  std::atomic<bool> moved_ = false;
  std::atomic<Index> endings_ = 0;
  std::condition_variable needed_;
  std::condition_variable ended_;
  std::vector<std::thread> watchers_;
};

}  // namespace

void authenticate(gloo::transport::Context& mesh, std::vector<std::string> shown,
                  const std::vector<std::string>& expected, std::chrono::milliseconds limit) {
  std::vector<std::string> seen(mesh.size);
  std::map<int, std::pair<GlooOperation, GlooOperation>> trades;
  for (int peer = 0; peer < mesh.size; ++peer) {
    if (peer == mesh.rank) continue;
    seen[peer].resize(expected[peer].size());
    const auto start = [&](SendOrReceive way, std::string& secret) {
      return GlooOperation(mesh, way, peer, kSecretSlot, secret.data(), std::ssize(secret));
    };
    trades.try_emplace(peer, start(SendOrReceive::receive, seen[peer]),
                       start(SendOrReceive::send, shown[peer]));
  }
  // All end before any is judged, so that no rank is left waiting for one that has given up.
  std::optional<int> unproven;
  for (auto& [peer, trade] : trades) {
    const bool traded = trade.first.wait(limit) == GlooOperation::Ending::done &&
                        trade.second.wait(limit) == GlooOperation::Ending::done;
    if (!unproven && (!traded || seen[peer] != expected[peer])) unproven = peer;
  }
  if (!unproven) return;
  fail(DFFT_ERROR_PEER, "Gloo's connection to rank ", *unproven,
       " did not show that rank's secret; it has failed, or another program has taken its place");
}

std::unique_ptr<comm::Transport> make_transport(std::shared_ptr<gloo::transport::Context> mesh) {
  return std::make_unique<GlooTransport>(std::move(mesh));
}

}  // namespace dfft::gloo_module
