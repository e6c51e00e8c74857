#include "transport/shm/shm_transport.hpp"

#include <bit>
#include <mutex>

#include "core/os/files.hpp"
#include "transport/shm/shm_collectives.hpp"

namespace dfft::shm {
namespace {

using comm::Message;
using comm::SendOrReceive;

// The reader starts on one piece while the writer copies the next.
constexpr Index kPieceBytes = 16 * kKiB;

// A process's number may be given out again, but not with the same starting time.
struct ProcessIdentity {
  std::string number;
  std::string started;

  // When it started, if it is running. Nothing is known if /proc cannot be read for other reasons.
  static std::optional<std::string> start_of(const std::string& number) {
    // The main thread's file has the same fields as the process's own, which qemu makes up.
    const auto stat = read_file(concat("/proc/", number, "/task/", number, "/stat"));
    if (!stat) return errno == ENOENT || errno == ESRCH ? std::optional("") : std::nullopt;
    // After the name: the state, the number of threads 17 fields on, and the time 2 further.
    const auto fields = split(trim(std::string_view(*stat).substr(stat->rfind(')') + 1)), ' ');
    if (fields.size() < 20) return std::nullopt;
    const bool ended =
        (fields[0] == "Z" || fields[0] == "X") && fields[17].size() == 1 && fields[17][0] <= '1';
    return std::string(ended ? "" : fields[19]);
  }

  bool has_died() const {
    return number != concat(getpid()) && start_of(number).value_or(started) != started;
  }
};

class ShmTransport final : public comm::Transport {
 public:
  ShmTransport(Traits traits, comm::RankSubset host, std::vector<ProcessIdentity> processes,
               comm::SharedMemory memory, Device& device)
      : Transport(std::move(traits)),
        host_(std::move(host)),
        processes_(std::move(processes)),
        segment_(std::move(memory), host_.size()),
        device_(device),
        collectives_(segment_, host_.me, device),
        posted_(2 * comm::kChannelCount * host_.ranks.size()) {}

  ~ShmTransport() override { segment_.rank_state(host_.me).left.store(true); }

  bool progress() override {
    if (idle_.load(std::memory_order_relaxed)) return false;
    const std::lock_guard lock(mutex_);
    bool moved = false;
    std::erase_if(flows_, [&](PipeMessage& flow) {
      moved |= move_piece(flow);
      if (flow.moved < flow.message->bytes) return false;
      flow.message->complete();
      return true;
    });
    idle_.store(flows_.empty(), std::memory_order_relaxed);
    return moved;
  }

  void withdraw(Message& message) noexcept override {
    const std::lock_guard lock(mutex_);
    std::erase_if(flows_, [&](const PipeMessage& flow) { return flow.message == &message; });
  }

  void back_off(comm::Clock::duration waited, const std::function<bool()>& poll) override {
    // Sleeps end at a peer's call, so they need not be short; a timer that is far off is cheaper.
    using namespace std::chrono_literals;
    segment_.rank_state(host_.me).sleep(comm::backoff_time(waited + 40ms, 20ms), poll);
  }

  // What a rank wrote before it went can still be read, so the need is looked at again afterwards.
  std::optional<int> lost_peer() override {
    for (int peer = 0; peer < host_.size(); ++peer) {
      if (peer == host_.me || !is_stuck_on(peer)) continue;
      const bool gone = segment_.rank_state(peer).left.load() || processes_[peer].has_died();
      if (gone && is_stuck_on(peer)) return host_[peer];
    }
    return std::nullopt;
  }

  void announce(comm::FaultNotice notice) noexcept override {
    segment_.rank_state(host_.me).notice.store(std::bit_cast<std::uint64_t>(notice));
  }

  void read_notices(std::vector<comm::FaultNotice>& notices) override {
    for (int peer = 0; peer < host_.size(); ++peer) {
      notices[host_[peer]] =
          std::bit_cast<comm::FaultNotice>(segment_.rank_state(peer).notice.load());
    }
  }

  comm::NativeCollectives* native() override {
    return host_.size() == traits().size ? &collectives_ : nullptr;
  }

 private:
  // A pending message, and where in its pipe's stream it lies. Each starts on a cache line.
  struct PipeMessage {
    Message* message;
    int peer;
    Index pipe;
    Index begin;
    Index moved = 0;
  };

  void start(Message& message) override {
    const int peer =
        static_cast<int>(std::ranges::lower_bound(host_.ranks, message.peer) - host_.ranks.begin());
    const bool sends = message.way == SendOrReceive::send;
    const std::lock_guard lock(mutex_);
    Index& end =
        posted_[(peer * comm::kChannelCount + static_cast<int>(message.channel)) * 2 + sends];
    flows_.push_back({&message, peer,
                      sends ? segment_.pipe_number(host_.me, peer, message.channel)
                            : segment_.pipe_number(peer, host_.me, message.channel),
                      end});
    end += round_up(message.bytes, kCacheLineBytes);
    idle_.store(false, std::memory_order_relaxed);
  }

  // The bytes of its pipe that a flow could fill or empty now; none until it is first in line.
  Index available(const PipeMessage& flow) const {
    const Pipe& pipe = segment_.pipe(flow.pipe);
    const bool sends = flow.message->way == SendOrReceive::send;
    const Index position = flow.begin + flow.moved;
    if ((sends ? pipe.written : pipe.read).load(std::memory_order_relaxed) != position) return 0;
    return sends ? pipe.read.load(std::memory_order_acquire) + segment_.pipe_bytes() - position
                 : pipe.written.load(std::memory_order_acquire) - position;
  }

  bool move_piece(PipeMessage& flow) {
    const Message& message = *flow.message;
    const Index position = flow.begin + flow.moved;
    const Index offset = position & (segment_.pipe_bytes() - 1);
    const Index bytes = std::min(
        {available(flow), message.bytes - flow.moved, segment_.pipe_bytes() - offset, kPieceBytes});
    if (bytes == 0) return false;
    std::byte* shared = segment_.pipe_buffer(flow.pipe) + offset;
    Pipe& pipe = segment_.pipe(flow.pipe);
    if (message.way == SendOrReceive::send) {
      device_.copy(message.data + flow.moved, shared, bytes, StoreMode::cached);
    } else {
      device_.copy(shared, message.data + flow.moved, bytes, message.store);
    }
    (message.way == SendOrReceive::send ? pipe.written : pipe.read)
        .store(position + round_up(bytes, kCacheLineBytes), std::memory_order_release);
    flow.moved += bytes;
    segment_.rank_state(flow.peer).wake();
    return true;
  }

  // Whether the ShmCollectives, or the first message in some pipe, can go on only if `peer` does
  // something.
  bool is_stuck_on(int peer) {
    if (collectives_.awaits(peer)) return true;
    const std::lock_guard lock(mutex_);
    return std::ranges::any_of(flows_, [&](const PipeMessage& flow) {
      return flow.peer == peer && available(flow) == 0 &&
             &*std::ranges::find(flows_, flow.pipe, &PipeMessage::pipe) == &flow;
    });
  }

  comm::RankSubset host_;
  std::vector<ProcessIdentity> processes_;
  SharedSegment segment_;
  Device& device_;
  ShmCollectives collectives_;

  std::mutex mutex_;
  std::vector<PipeMessage> flows_;  // in the order of posting
  std::vector<Index> posted_;       // the end of each stream, by peer, channel and way
  std::atomic<bool> idle_ = true;
};

}  // namespace

std::unique_ptr<comm::Transport> connect(comm::Rendezvous& ranks, const comm::Topology& topology,
                                         comm::MappingRegistry& mappings, Device& device) {
  comm::RankSubset host = topology.neighbours(ranks.rank());
  const std::string number = concat(getpid());
  const std::vector<std::string> records = ranks.exchange(
      comm::pack(std::array{number, ProcessIdentity::start_of(number).value_or("")}));
  std::vector<ProcessIdentity> processes;
  for (const int rank : host.ranks) {
    const std::vector<std::string> fields = comm::unpack(records[rank]);
    processes.push_back({fields.at(0), fields.at(1)});
  }
  const std::vector<comm::SharedMemory> memory =
      comm::share_memory(ranks, mappings, host.me == 0 ? SharedSegment::bytes_for(host.size()) : 0,
                         std::array{host[0]});
  return std::make_unique<ShmTransport>(
      comm::Transport::Traits{.name = "shm", .rank = ranks.rank(), .size = ranks.size()},
      std::move(host), std::move(processes), memory[0], device);
}

}  // namespace dfft::shm
