// Messages between GPUs staged through host memory.
#include <algorithm>
#include <list>

#include "comm/gpu/gpu_transport.hpp"

namespace dfft::comm {
namespace {

class StagedTransport final : public GpuTransport {
 public:
  StagedTransport(std::unique_ptr<Transport> host, Gpu& gpu)
      : GpuTransport("staged", false, std::move(host), gpu) {}

  bool is_direct() const override { return traits().size == 1; }

 private:
  struct StagedMessage {
    Message* original = nullptr;
    std::shared_ptr<std::byte> pinned;
    std::shared_ptr<const Event> download;  // of a send, until it is posted
    Message forwarded;
  };

  void start_on_gpu(Message& message) override {
    std::list<StagedMessage> added(1);
    StagedMessage& staged = added.front();
    staged.original = &message;
    staged.pinned = gpu_.borrow_as(Memory::pinned, message.bytes);
    if (message.way == SendOrReceive::send) {
      gpu_.copy(message.data, staged.pinned.get(), message.bytes, {});
      staged.download = gpu_.record_event();
    } else {
      forward(staged);
    }
    staged_.splice(staged_.end(), added);
    set_posting(true);
  }

  void forward(StagedMessage& staged) {
    Envelope envelope = *staged.original;
    envelope.data = staged.pinned.get();
    envelope.owner = &staged.pinned;
    staged.download.reset();
    host_->post(staged.forwarded, envelope);
  }

  // Sends keep their order.
  bool advance() override {
    bool moved = false;
    for (StagedMessage& staged : staged_) {
      if (!staged.download) continue;
      if (!staged.download->reached()) break;
      forward(staged);
      moved = true;
    }
    moved |= 0 < staged_.remove_if([this](const StagedMessage& staged) {
      if (staged.download || staged.forwarded.pending()) return false;
      Message& message = *staged.original;
      if (message.way == SendOrReceive::receive)
        gpu_.copy(staged.pinned.get(), message.data, message.bytes, {});
      message.complete();
      return true;
    });
    set_posting(!staged_.empty());
    return moved;
  }

  bool forget(Message& message) noexcept override {
    const auto staged = std::ranges::find(staged_, &message, &StagedMessage::original);
    if (staged == staged_.end()) return false;
    if (staged->forwarded.pending()) host_->withdraw(staged->forwarded);
    staged_.erase(staged);
    set_posting(!staged_.empty());
    return true;
  }

  std::list<StagedMessage> staged_;
};

}  // namespace

std::unique_ptr<GpuTransport> stage_through(std::unique_ptr<Transport> host, Gpu& gpu) {
  return std::make_unique<StagedTransport>(std::move(host), gpu);
}

}  // namespace dfft::comm
