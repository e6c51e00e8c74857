#include "comm/routed_transport.hpp"

#include <thread>

#include "core/error.hpp"

namespace dfft::comm {
namespace {

Transport::Traits joint_traits(const Transport& near, const Transport& far) {
  Transport::Traits traits = far.traits();
  traits.name = concat(near.traits().name, "+", traits.name);
  return traits;
}

class RoutedTransport final : public Transport {
 public:
  RoutedTransport(std::unique_ptr<Transport> near, std::unique_ptr<Transport> far,
                  Topology topology)
      : Transport(joint_traits(*near, *far)),
        near_(std::move(near)),
        far_(std::move(far)),
        topology_(std::move(topology)) {}

  bool progress() override {
    const bool moved = near_->progress();
    return far_->progress() || moved;
  }

  bool takes_shorter(int peer) const override { return route(peer).takes_shorter(peer); }

  void withdraw(Message& message) noexcept override { route(message.peer).withdraw(message); }

  // An outside library must be polled, so its sleeps are the shorter.
  void back_off(Clock::duration waited, const std::function<bool()>& poll) override {
    far_->back_off(waited, poll);
  }

  std::optional<int> lost_peer() override {
    const std::optional<int> lost = near_->lost_peer();
    return lost ? lost : far_->lost_peer();
  }

  void announce(FaultNotice notice) noexcept override {
    near_->announce(notice);
    far_->announce(notice);
  }

  void read_notices(std::vector<FaultNotice>& notices) override {
    near_->read_notices(notices);
    far_->read_notices(notices);
  }

 private:
  void start(Message& message) override { route(message.peer).post(message, Envelope(message)); }

  void start_pair(Message* sent, Message* received) override {
    route((sent != nullptr ? sent : received)->peer).post_pair(sent, received);
  }

  Transport& route(int peer) const {
    return topology_.host_of(peer) == topology_.host_of(traits().rank) ? *near_ : *far_;
  }

  std::unique_ptr<Transport> near_;
  std::unique_ptr<Transport> far_;
  Topology topology_;
};

class SingleRankTransport final : public Transport {
 public:
  SingleRankTransport() : Transport({.name = "none"}) {}

  bool progress() override { return false; }
  void withdraw(Message& /*message*/) noexcept override {}
  void back_off(Clock::duration waited, const std::function<bool()>& /*poll*/) override {
    std::this_thread::sleep_for(backoff_time(waited, std::chrono::milliseconds(10)));
  }
  std::optional<int> lost_peer() override { return std::nullopt; }
  void announce(FaultNotice /*notice*/) noexcept override {}
  void read_notices(std::vector<FaultNotice>& /*notices*/) override {}

 private:
  void start(Message& message) override {
    fail(DFFT_ERROR_INTERNAL, "a lone rank has a message for rank ", message.peer);
  }
};

}  // namespace

std::unique_ptr<Transport> route_by_host(std::unique_ptr<Transport> near,
                                         std::unique_ptr<Transport> far, Topology topology) {
  return std::make_unique<RoutedTransport>(std::move(near), std::move(far), std::move(topology));
}

std::unique_ptr<Transport> single_rank_transport() {
  return std::make_unique<SingleRankTransport>();
}

}  // namespace dfft::comm
