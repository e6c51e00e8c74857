// Messages and collectives from GPU to GPU, and the module's entry.
//
// A round of messages is one group of NCCL, in the communicator's stream. It starts after the work
// that came before its end_round(), and only work that comes after it is awaited waits for it, so
// whatever lies between overlaps it.
#include <algorithm>
#include <utility>

#include "comm/gpu/gpu_transport.hpp"
#include "comm/rendezvous.hpp"
#include "core/module.hpp"
#include "transport/nccl/communicator.hpp"
#include "transport/nccl/requirements.hpp"

namespace dfft::nccl_module {
namespace {

using comm::Collective;
using comm::Message;
using comm::Pattern;

// What NCCL would reduce the numbers, or their parts, as.
std::optional<ncclDataType_t> type_of(DType dtype) {
  switch (real_type(dtype)) {
    case DType::float32:
      return ncclFloat32;
    case DType::float64:
      return ncclFloat64;
    case DType::int8:
      return ncclInt8;
    case DType::uint8:
      return ncclUint8;
    case DType::int32:
      return ncclInt32;
    case DType::uint32:
      return ncclUint32;
    case DType::int64:
      return ncclInt64;
    case DType::uint64:
      return ncclUint64;
    default:
      return std::nullopt;  // it would round a half type at every hop
  }
}

// NCCL's minimum and maximum drop a NaN, and it knows no complex product.
std::optional<ncclRedOp_t> operation_of(const Reduction& reduction) {
  if (reduction.op == Op::sum || reduction.op == Op::mean) return ncclSum;
  if (reduction.op == Op::prod)
    return is_complex(reduction.dtype) ? std::nullopt : std::optional(ncclProd);
  if (reduction.dtype < DType::int8) return std::nullopt;
  return reduction.op == Op::min ? ncclMin : ncclMax;
}

ncclResult_t enqueue(const Collective& call, ncclComm_t comm, cudaStream_t stream) {
  if (call.pattern == Pattern::broadcast) {
    return ncclBroadcast(call.input, call.output, call.bytes(), ncclUint8, call.root, comm, stream);
  }
  if (call.pattern == Pattern::allgather) {
    return ncclAllGather(call.input, call.output, call.bytes(), ncclUint8, comm, stream);
  }
  const std::size_t count = call.count * (is_complex(call.reduction.dtype) ? 2 : 1);
  const ncclDataType_t type = *type_of(call.reduction.dtype);
  const ncclRedOp_t op = *operation_of(call.reduction);
  if (call.pattern == Pattern::reduce) {
    return ncclReduce(call.input, call.output, count, type, op, call.root, comm, stream);
  }
  return (call.pattern == Pattern::allreduce ? ncclAllReduce : ncclReduceScatter)(
      call.input, call.output, count, type, op, comm, stream);
}

ncclResult_t enqueue(const std::vector<Message*>& messages, ncclComm_t comm, cudaStream_t stream) {
  for (const Message* one : messages) {
    const ncclResult_t result =
        one->way == comm::SendOrReceive::send
            ? ncclSend(one->data, one->bytes, ncclUint8, one->peer, comm, stream)
            : ncclRecv(one->data, one->bytes, ncclUint8, one->peer, comm, stream);
    if (result != ncclSuccess && result != ncclInProgress) return result;
  }
  return ncclSuccess;
}

class NcclTransport final : public comm::GpuTransport {
 public:
  NcclTransport(std::unique_ptr<Communicator> communicator, std::unique_ptr<Transport> host,
                Gpu& gpu)
      : GpuTransport("nccl", true, std::move(host), gpu), communicator_(std::move(communicator)) {}

  // Ranks that wait for this one hear that it is gone before it waits for them to close.
  ~NcclTransport() override { host_.reset(); }

  bool is_direct() const override { return true; }

  // Its all-to-all, gather and scatter are groups of sends and receives, as our Schedules are.
  bool offers(const Collective& call) const override {
    if (call.algorithm != Algorithm::automatic || call.reproducible || call.striped() ||
        call.per_rank || call.count == 0)
      return false;
    if (call.reduces()) return type_of(call.reduction.dtype) && operation_of(call.reduction);
    return call.pattern == Pattern::broadcast || call.pattern == Pattern::allgather;
  }

  void start_collective(const Collective& call, Message& ticket) override {
    ticket.in_flight = true;
    start_on_gpu(ticket);
    rounds_.back().collective = &call;
    end_round();
  }

  void end_round() override {
    if (!rounds_.empty() && !rounds_.back().start) rounds_.back().start = gpu_.record_event();
    launch_rounds();
  }

  void require_healthy() override { communicator_->require_healthy(); }

  // No peer wakes a rank whose GPU has finished, and a sleep would lengthen every call.
  void back_off(comm::Clock::duration waited, const std::function<bool()>& poll) override {
    if (communicator_->busy() && waited < std::chrono::seconds(1)) return std::this_thread::yield();
    GpuTransport::back_off(waited, poll);
  }

  void announce(comm::FaultNotice notice) noexcept override {
    GpuTransport::announce(notice);
    communicator_->abort(
        {DFFT_ERROR_STATE,
         "the context was aborted, by dfft_abort, dfft_request_cancel or another call's failure"});
  }

 private:
  struct Round {
    std::vector<Message*> messages;
    const Collective* collective = nullptr;  // in their place
    std::shared_ptr<const Event> start;      // once all are posted
    bool launched = false;
    std::shared_ptr<const Event> end;  // once it is in the stream
  };

  void start_on_gpu(Message& message) override {
    if (rounds_.empty() || rounds_.back().start) rounds_.emplace_back();
    set_posting(true);
    rounds_.back().messages.push_back(&message);
  }

  void launch_rounds() {
    for (Round& round : rounds_) {
      if (!round.start) return;
      if (!std::exchange(round.launched, true)) {
        communicator_->launch(
            [&](ncclComm_t comm, cudaStream_t stream) {
              return round.collective != nullptr ? enqueue(*round.collective, comm, stream)
                                                 : enqueue(round.messages, comm, stream);
            },
            round.start);
      }
      if (!round.end) round.end = communicator_->launched();
      if (!round.end) return;
    }
  }

  // One round at a time, so that the stream waits for none later than the one that is awaited.
  bool advance() override {
    rounds_.size() == 1 ? end_round() : launch_rounds();
    if (!rounds_.front().end) return false;
    gpu_.wait_event(*rounds_.front().end);
    for (Message* message : rounds_.front().messages) message->complete();
    rounds_.pop_front();
    set_posting(!rounds_.empty());
    return true;
  }

  // A group cannot lose one message, so all go.
  bool forget(Message& message) noexcept override {
    const auto holds = [&](const Round& round) {
      return std::ranges::count(round.messages, &message) > 0;
    };
    if (std::ranges::none_of(rounds_, holds)) return false;
    communicator_->abort({DFFT_ERROR_STATE, "an earlier call failed halfway"});
    // An aborted kernel takes a while to end, and goes on writing until then.
    try {
      gpu_.wait_event(*communicator_->remains());
    } catch (const std::exception&) {  // NOLINT(bugprone-empty-catch): the GPU is lost
    }
    for (Round& round : rounds_) std::erase(round.messages, &message);
    std::erase_if(rounds_, [](const Round& round) { return round.messages.empty(); });
    set_posting(!rounds_.empty());
    return true;
  }

  std::unique_ptr<Communicator> communicator_;
  std::deque<Round> rounds_;
};

std::unique_ptr<comm::GpuTransport> connect_gpus(comm::Rendezvous& ranks,
                                                 std::unique_ptr<comm::Transport>& host, Gpu& gpu,
                                                 double timeout_seconds) {
  require_own_gpus(ranks, gpu);
  auto communicator = std::make_unique<Communicator>(ranks, gpu, timeout_seconds);
  return std::make_unique<NcclTransport>(std::move(communicator), std::move(host), gpu);
}

}  // namespace
}  // namespace dfft::nccl_module

const dfft::Module* dfft_module_entry() {
  static constexpr dfft::Module kModule = {.version = dfft::kModuleVersion.data(),
                                           .check = dfft::nccl_module::check_library,
                                           .connect_gpus = dfft::nccl_module::connect_gpus};
  return &kModule;
}
