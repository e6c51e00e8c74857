#include "transport/mpi/mpi_transport.hpp"

#include <algorithm>
#include <cstring>
#include <thread>
#include <utility>

#include "core/buffer.hpp"
#include "transport/mpi/bounce_buffers.hpp"

namespace dfft::mpi {
namespace {

using namespace std::chrono_literals;
using comm::Message;
using comm::SendOrReceive;

constexpr int kNoticeTag = comm::kChannelCount;

// By bench-collectives, over shared memory and TCP: smaller chunks pay for their handshakes, and
// larger ones leave the L2 cache. A window of four keeps both ends and the network busy.
constexpr Index kChunkBytes = 256 * kKiB;
constexpr Index kWindowBytes = 4 * kChunkBytes;

// About as long as a short message takes on any network.
constexpr int kBriefPolls = 200;

auto is_of(const Message& message) {
  return [&message](const auto& flow) { return flow.message == &message; };
}

// MPI cannot stop a send, or a receive that has been matched, so it is never given the caller's
// memory. A message travels in chunks, each through a bounce buffer unless dfft owns its memory.
//
// Below MPI_THREAD_MULTIPLE a Worker may not call MPI. It then only queues what it wants done, and
// the caller's thread does that in progress().
class MpiTransport final : public comm::Transport {
 public:
  MpiTransport(std::shared_ptr<MpiCommunicator> communicator, std::vector<ReceiveAddress> addresses,
               int rank)
      : Transport({.name = "mpi",
                   .rank = rank,
                   .size = static_cast<int>(addresses.size()),
                   .needs_caller = !communicator->any_thread}),
        communicator_(std::move(communicator)),
        addresses_(std::move(addresses)),
        streams_(addresses_.size() * comm::kChannelCount * 2),
        notices_(addresses_.size()) {
    listen();
  }

  ~MpiTransport() override {
    if (is_finalized()) return;
    send_notice();
    cancel_withdrawn();
    // A cancelled request ends whatever the other ranks do, but until then it may write to heard_.
    if (requests_[0] != MPI_REQUEST_NULL) MPI_Cancel(requests_.data());
    MPI_Wait(requests_.data(), MPI_STATUS_IGNORE);
  }

  bool takes_shorter(int /*peer*/) const override { return true; }

  bool progress() override {
    if (!may_call()) return false;
    require_running();
    const std::lock_guard lock(mutex_);
    send_notice();
    cancel_withdrawn();
    const bool posted = post_due();
    finished_.resize(requests_.size());
    statuses_.resize(requests_.size());
    int count = 0;
    const int result = MPI_Testsome(static_cast<int>(requests_.size()), requests_.data(), &count,
                                    finished_.data(), statuses_.data());
    for (int i = 0; i < count; ++i) {
      finish(finished_[i], result == MPI_SUCCESS || statuses_[i].MPI_ERROR == MPI_SUCCESS);
    }
    if (count <= 0) return posted;
    forget_finished();
    post_due();
    return true;
  }

  void withdraw(Message& message) noexcept override {
    const std::lock_guard lock(mutex_);
    if (std::erase_if(stream_of(message).flows, is_of(message)) == 0) return;
    communicator_->has_unfinished = true;
    for (Chunk& chunk : chunks_) {
      if (chunk.message == &message) chunk.message = nullptr;
    }
    has_withdrawn_ = true;
    if (!may_call() || is_finalized()) return;
    send_notice();
    cancel_withdrawn();
  }

  // MPI moves data only while it is polled, and does not say when it does.
  void back_off(comm::Clock::duration waited, const std::function<bool()>& /*poll*/) override {
    if (waited < 10ms) return std::this_thread::yield();
    std::this_thread::sleep_for(comm::backoff_time(waited / 8, 1ms));
  }

  std::optional<int> lost_peer() override {
    const std::lock_guard lock(mutex_);
    return lost_;
  }

  // It may come from any thread at all. One that may not call MPI leaves it to the next call.
  void announce(comm::FaultNotice notice) noexcept override {
    const std::lock_guard lock(mutex_);
    unsent_ = notice;
    communicator_->has_unfinished = true;
    if (!is_finalized() && (communicator_->any_thread || is_sole_caller())) send_notice();
  }

  void read_notices(std::vector<comm::FaultNotice>& notices) override {
    const std::lock_guard lock(mutex_);
    for (std::size_t rank = 0; rank < notices.size(); ++rank) {
      if (notices_[rank].cause != comm::FaultNotice::Cause::none) notices[rank] = notices_[rank];
    }
  }

 private:
  // A pending message, and how many of its bytes MPI has been given, and has finished with.
  struct ChunkedMessage {
    Message* message;
    Index posted = 0;
    Index finished = 0;
    bool whole = false;  // it goes as one chunk, however long
  };

  // The pending messages of one peer, channel and way, in order.
  struct MpiQueue {
    std::vector<ChunkedMessage> flows;
    Index bytes_in_flight = 0;
  };

  struct Chunk {
    Message* message = nullptr;  // NULL once it is withdrawn
    Index offset = 0;
    Index bytes = 0;
    std::shared_ptr<std::byte> memory;  // a bounce buffer, or the message's owner; NULL when over
  };

  struct NoticeWithSender {
    int sender = 0;
    comm::FaultNotice notice;
  };

  bool may_call() const {
    return communicator_->any_thread || !communicator_->services.in_background();
  }

  // Whether this is the one thread that MPI lets in. Any thread may ask.
  static bool is_sole_caller() {
    int level = MPI_THREAD_SINGLE;
    int is_main = 0;
    MPI_Query_thread(&level);
    MPI_Is_thread_main(&is_main);
    return level < MPI_THREAD_SERIALIZED && is_main != 0;
  }

  static void require_running() {
    if (!is_finalized()) return;
    fail(DFFT_ERROR_STATE, "MPI has been finalised; call MPI_Finalize after the last collective");
  }

  MpiQueue& stream_of(const Message& message) {
    const int route = message.peer * comm::kChannelCount + static_cast<int>(message.channel);
    return streams_[2 * route + static_cast<int>(message.way)];
  }

  void start(Message& message) override {
    require_running();
    const std::lock_guard lock(mutex_);
    enqueue({&message});
    if (may_call()) post_due();
  }

  void enqueue(const ChunkedMessage& flow) {
    MpiQueue& stream = stream_of(*flow.message);
    due_.push_back(&stream);
    stream.flows.push_back(flow);
  }

  // A small call takes less time than the queues would, so only what lasts longer goes into them.
  void start_pair(Message* sent, Message* received) override {
    require_running();
    const std::lock_guard lock(mutex_);
    const std::array messages = {sent, received};
    if (!may_call()) {
      for (Message* message : messages) {
        if (message != nullptr) enqueue({message, 0, 0, true});
      }
      return;
    }
    // Nothing may fail once MPI has the memory.
    chunks_.reserve(chunks_.size() + 2);
    requests_.reserve(chunks_.size() + 2);
    std::array<MPI_Request, 2> requests = {MPI_REQUEST_NULL, MPI_REQUEST_NULL};
    for (Message* message : messages) {
      if (message != nullptr) stream_of(*message).flows.reserve(1);
    }
    bool sound = true;
    for (int i = 0; i < 2 && sound; ++i) {
      if (Message* message = messages[i])
        sound = begin(*message, message->data, static_cast<int>(message->bytes), requests[i]);
    }
    int done = 0;
    for (int poll = 0; poll < kBriefPolls && sound && done == 0; ++poll)
      sound = MPI_Testall(2, requests.data(), &done, MPI_STATUSES_IGNORE) == MPI_SUCCESS;
    for (int i = 0; i < 2; ++i) {
      Message* message = messages[i];
      if (message == nullptr) continue;
      if (!sound) lost_ = message->peer;
      if (sound && requests[i] == MPI_REQUEST_NULL) {
        message->complete();
        continue;
      }
      MpiQueue& stream = stream_of(*message);
      stream.flows.push_back({message, message->bytes, 0, true});
      stream.bytes_in_flight += message->bytes;
      chunks_.push_back({message, 0, message->bytes, *message->owner});
      requests_.push_back(requests[i]);
    }
  }

  // Fills the windows of the streams that have something new, and tells whether any had room.
  bool post_due() {
    const std::size_t before = chunks_.size();
    for (MpiQueue* stream : due_) {
      for (ChunkedMessage& flow : stream->flows) {
        while (flow.posted < flow.message->bytes && stream->bytes_in_flight < kWindowBytes) {
          stream->bytes_in_flight += post_chunk(flow);
        }
      }
    }
    due_.clear();
    return chunks_.size() > before;
  }

  // Gives the chunk's size.
  Index post_chunk(ChunkedMessage& flow) {
    Message& message = *flow.message;
    const Index bytes =
        flow.whole ? message.bytes : std::min(message.bytes - flow.posted, kChunkBytes);
    const bool bounces = message.owner == nullptr;
    Chunk chunk{&message, flow.posted, bytes,
                bounces ? bounce_buffers_.take(bytes) : *message.owner};
    std::byte* const data = bounces ? chunk.memory.get() : message.data + chunk.offset;
    if (bounces && message.way == SendOrReceive::send)
      std::memcpy(data, message.data + chunk.offset, bytes);
    requests_.resize(chunks_.size() + 1, MPI_REQUEST_NULL);
    chunks_.push_back(std::move(chunk));
    if (!begin(message, data, static_cast<int>(bytes), requests_.back())) lost_ = message.peer;
    flow.posted += bytes;
    return bytes;
  }

  bool begin(const Message& message, std::byte* data, int bytes, MPI_Request& request) {
    const int peer = addresses_[message.peer].rank;
    const int receiver = message.way == SendOrReceive::send ? message.peer : traits().rank;
    const int tag = addresses_[receiver].first_tag + static_cast<int>(message.channel);
    MPI_Comm handle = communicator_->handle;
    return MPI_SUCCESS == (message.way == SendOrReceive::send
                               ? MPI_Isend(data, bytes, MPI_BYTE, peer, tag, handle, &request)
                               : MPI_Irecv(data, bytes, MPI_BYTE, peer, tag, handle, &request));
  }

  // Only a receive that nothing has matched yet is sure to stop. What any other chunk uses is never
  // freed.
  void cancel_withdrawn() noexcept {
    if (!std::exchange(has_withdrawn_, false)) return;
    for (std::size_t i = 1; i < chunks_.size(); ++i) {
      if (chunks_[i].message != nullptr) continue;
      int over = 1;
      if (requests_[i] != MPI_REQUEST_NULL) {
        MPI_Cancel(&requests_[i]);
        MPI_Test(&requests_[i], &over, MPI_STATUS_IGNORE);
      }
      if (over == 0) {
        MPI_Request_free(&requests_[i]);
        leak(chunks_[i].memory);
      }
      chunks_[i].memory.reset();
    }
    forget_finished();
  }

  void finish(int index, bool succeeded) {
    if (index == 0) {
      if (!succeeded) return;
      notices_.at(heard_.sender) = heard_.notice;
      return listen();
    }
    Chunk& chunk = chunks_[index];
    Message& message = *chunk.message;
    if (!succeeded) {
      lost_ = message.peer;
      return;
    }
    std::shared_ptr<std::byte> memory = std::move(chunk.memory);
    if (message.owner == nullptr) {
      if (message.way == SendOrReceive::receive) {
        communicator_->services.copy(memory.get(), message.data + chunk.offset, chunk.bytes,
                                     message.store);
      }
      bounce_buffers_.give_back(std::move(memory), chunk.bytes);
    }
    memory.reset();
    MpiQueue& stream = stream_of(message);
    stream.bytes_in_flight -= chunk.bytes;
    due_.push_back(&stream);
    const auto flow = std::ranges::find_if(stream.flows, is_of(message));
    flow->finished += chunk.bytes;
    if (flow->finished < message.bytes) return;
    stream.flows.erase(flow);
    message.complete();
  }

  void forget_finished() noexcept {
    std::size_t kept = 1;
    for (std::size_t i = 1; i < chunks_.size(); ++i) {
      if (!chunks_[i].memory) continue;
      std::swap(chunks_[kept], chunks_[i]);
      requests_[kept++] = requests_[i];
    }
    chunks_.resize(kept);
    requests_.resize(kept);
  }

  void listen() {
    MPI_Irecv(&heard_, sizeof heard_, MPI_BYTE, MPI_ANY_SOURCE,
              addresses_[traits().rank].first_tag + kNoticeTag, communicator_->handle,
              requests_.data());
  }

  // Nobody waits for these sends, so what they read is never freed.
  void send_notice() noexcept {
    if (!unsent_) return;
    const auto* sent = new (std::nothrow) NoticeWithSender{traits().rank, *unsent_};
    unsent_.reset();
    for (int peer = 0; peer < traits().size && sent != nullptr; ++peer) {
      MPI_Request request = MPI_REQUEST_NULL;
      if (peer != traits().rank && MPI_Isend(sent, sizeof *sent, MPI_BYTE, addresses_[peer].rank,
                                             addresses_[peer].first_tag + kNoticeTag,
                                             communicator_->handle, &request) == MPI_SUCCESS) {
        MPI_Request_free(&request);
      }
    }
  }

  std::shared_ptr<MpiCommunicator> communicator_;
  std::vector<ReceiveAddress> addresses_;

  std::mutex mutex_;
  std::vector<MpiQueue> streams_;
  std::vector<MpiQueue*> due_;  // that may be able to post more
  BounceBuffers bounce_buffers_;
  bool has_withdrawn_ = false;  // some chunk, which MPI has not been told yet
  // Side by side, in the order of posting. The first of each stands for the receive of notices.
  std::vector<Chunk> chunks_{1};
  std::vector<MPI_Request> requests_{MPI_REQUEST_NULL};
  std::vector<int> finished_;
  std::vector<MPI_Status> statuses_;
  std::optional<int> lost_;
  std::optional<comm::FaultNotice> unsent_;
  NoticeWithSender heard_;
  std::vector<comm::FaultNotice> notices_;
};

}  // namespace

bool is_finalized() {
  int finalized = 0;
  MPI_Finalized(&finalized);
  return finalized != 0;
}

MpiCommunicator::~MpiCommunicator() {
  if (handle != MPI_COMM_NULL && !has_unfinished && owner == getpid() && !is_finalized())
    MPI_Comm_free(&handle);
}

std::unique_ptr<comm::Transport> make_transport(std::shared_ptr<MpiCommunicator> communicator,
                                                std::vector<ReceiveAddress> addresses, int rank) {
  return std::make_unique<MpiTransport>(std::move(communicator), std::move(addresses), rank);
}

}  // namespace dfft::mpi
