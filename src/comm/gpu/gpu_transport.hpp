// Transports that also carry messages in a GPU's memory.
//
// Such messages are on the collective channel, on both ranks, and one thread posts and awaits them,
// in a Gpu::Scope. They start after the work that is in its stream. That one is no longer pending
// means that later work in the stream comes after it, and not that it has arrived.
#pragma once

#include <memory>
#include <thread>

#include "comm/collective.hpp"
#include "comm/transport.hpp"
#include "core/text.hpp"
#include "device/gpu.hpp"

namespace dfft::comm {

// All else is left to the transport between the hosts.
class GpuTransport : public Transport {
 public:
  // Whether data goes from GPU to GPU, so that no thread waits for a stream.
  virtual bool is_direct() const = 0;
  // Whether it runs the whole collective by itself, but for the scaling. The same on every rank.
  virtual bool offers(const Collective& /*call*/) const { return false; }
  // `ticket` is then pending as a message would be.
  virtual void start_collective(const Collective& /*call*/, Message& /*ticket*/) {}
  // Throws what has gone wrong with work that was left in a stream.
  virtual void require_healthy() {}

  // `hook` runs ahead of each message on the GPU.
  void before_messages(std::function<void()> hook) { before_message_ = std::move(hook); }

  bool progress() final {
    const bool moved = host_->progress();
    return (poster_.load() == std::this_thread::get_id() && advance()) || moved;
  }
  void withdraw(Message& message) noexcept final {
    if (poster_.load() != std::this_thread::get_id() || !forget(message)) host_->withdraw(message);
  }
  void back_off(Clock::duration waited, const std::function<bool()>& poll) override {
    host_->back_off(waited, poll);
  }
  bool takes_shorter(int peer) const final { return host_->takes_shorter(peer); }
  std::optional<int> lost_peer() final { return host_->lost_peer(); }
  void announce(FaultNotice notice) noexcept override { host_->announce(notice); }
  void read_notices(std::vector<FaultNotice>& notices) final { host_->read_notices(notices); }
  NativeCollectives* native() final { return host_->native(); }

 protected:
  GpuTransport(const std::string& name, bool in_rounds, std::unique_ptr<Transport> host, Gpu& gpu)
      : Transport(traits_over(name, in_rounds, host->traits())),
        host_(std::move(host)),
        gpu_(gpu) {}

  // Says whether this thread has messages pending, which only its calls of progress() advance.
  void set_posting(bool pending) {
    poster_ = pending ? std::this_thread::get_id() : std::thread::id();
  }

  std::unique_ptr<Transport> host_;
  Gpu& gpu_;

 private:
  static Traits traits_over(const std::string& name, bool in_rounds, Traits traits) {
    if (traits.size > 1) traits.name = concat(name, "+", traits.name);
    traits.in_rounds = in_rounds;
    return traits;
  }

  void start(Message& message) final {
    if (message.channel != Channel::collective || gpu_.scope() == nullptr ||
        gpu_.locate(message.data).on_host()) {
      return host_->post(message, Envelope(message));
    }
    if (before_message_) before_message_();
    start_on_gpu(message);
  }

  void start_pair(Message* sent, Message* received) final { host_->post_pair(sent, received); }

  virtual void start_on_gpu(Message& message) = 0;
  // As progress() and withdraw(), for messages on the GPU. Both tell whether they did anything.
  virtual bool advance() = 0;
  virtual bool forget(Message& message) noexcept = 0;

  std::atomic<std::thread::id> poster_;
  std::function<void()> before_message_;
};

// Through pinned memory and `host`.
std::unique_ptr<GpuTransport> stage_through(std::unique_ptr<Transport> host, Gpu& gpu);

}  // namespace dfft::comm
