// Messages between GPUs by way of their hosts.
#include <algorithm>
#include <list>

#include "comm/gpu_transport.hpp"

namespace dfft::comm {
namespace {

class StagedTransport final : public GpuTransport {
 public:
  StagedTransport(std::unique_ptr<Transport> host, Gpu& gpu)
      : GpuTransport("staged", false, std::move(host), gpu) {}

  bool is_direct() const override { return traits().size == 1; }

 private:
  struct Relay {
    Message* original = nullptr;
    std::shared_ptr<std::byte> pinned;
    std::shared_ptr<const Mark> download;  // of a send, until it is posted
    Message forwarded;
  };

  void start_on_gpu(Message& message) override {
    std::list<Relay> added(1);
    Relay& relay = added.front();
    relay.original = &message;
    relay.pinned = gpu_.borrow_as(Memory::pinned, message.bytes);
    if (message.way == Way::send) {
      gpu_.copy(message.data, relay.pinned.get(), message.bytes, {});
      relay.download = gpu_.mark();
    } else {
      forward(relay);
    }
    relays_.splice(relays_.end(), added);
    set_posting(true);
  }

  void forward(Relay& relay) {
    Envelope envelope = *relay.original;
    envelope.data = relay.pinned.get();
    envelope.owner = &relay.pinned;
    relay.download.reset();
    host_->post(relay.forwarded, envelope);
  }

  // Sends keep their order.
  bool advance() override {
    bool moved = false;
    for (Relay& relay : relays_) {
      if (!relay.download) continue;
      if (!relay.download->reached()) break;
      forward(relay);
      moved = true;
    }
    moved |= 0 < relays_.remove_if([this](const Relay& relay) {
      if (relay.download || relay.forwarded.pending()) return false;
      Message& message = *relay.original;
      if (message.way == Way::receive)
        gpu_.copy(relay.pinned.get(), message.data, message.bytes, {});
      message.complete();
      return true;
    });
    set_posting(!relays_.empty());
    return moved;
  }

  bool forget(Message& message) noexcept override {
    const auto relay = std::ranges::find(relays_, &message, &Relay::original);
    if (relay == relays_.end()) return false;
    if (relay->forwarded.pending()) host_->withdraw(relay->forwarded);
    relays_.erase(relay);
    set_posting(!relays_.empty());
    return true;
  }

  std::list<Relay> relays_;
};

}  // namespace

std::unique_ptr<GpuTransport> stage_through(std::unique_ptr<Transport> host, Gpu& gpu) {
  return std::make_unique<StagedTransport>(std::move(host), gpu);
}

}  // namespace dfft::comm
