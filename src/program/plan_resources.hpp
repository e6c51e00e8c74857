// What the plans that exchange data on one context share. They run one at a time, so one workspace
// and one window serve them all, and a cached plan holds neither.
#pragma once

#include <deque>
#include <functional>
#include <memory>
#include <optional>

#include "comm/group.hpp"
#include "program/program.hpp"

namespace dfft {

// How the group works on the memory of the device that plans run on. Both are collective.
struct DeviceCollectives {
  std::function<void(const comm::Collective&)> perform;        // in the course of a run
  std::function<void(const std::function<void()>&)> complete;  // runs work in planning, to its end
};

// All but device() is for collective work only.
class PlanResources : public DeviceCollectives {
 public:
  PlanResources(comm::Group& group, Device& device, DeviceCollectives collectives)
      : DeviceCollectives(std::move(collectives)), group_(group), device_(device) {}

  comm::Group& group() const { return group_; }
  Device& device() const { return device_; }

  // Collective. Whether the ranks can have a window at all.
  bool can_share() {
    if (!can_share_) can_share_ = group_.size() > 1 && group_.share(0).has_value();
    return *can_share_;
  }

  // Collective, with the same size on every rank.
  void reserve_window(Index bytes) {
    if (bytes <= window_bytes_) return;
    buffers_.resize(buffer::kFirstWindow + group_.size());
    window_ = group_.share(bytes);
    window_bytes_ = bytes;
    for (int rank = 0; window_ && rank < group_.size(); ++rank)
      buffers_[buffer::kFirstWindow + rank] = window_->of(rank);
  }

  // Those of a run that uses the window. It fills in the ones before kFirstWindow.
  std::span<std::byte*> buffers() { return buffers_; }

  void reserve_messages(std::size_t count) {
    for (std::deque<comm::Message>& slot : messages_) {
      while (slot.size() < count) slot.emplace_back();
    }
  }
  std::deque<comm::Message>& messages(int slot) { return messages_[slot]; }

  // A rank that stops halfway through a run, for whatever reason, is out of step for good.
  void abort() noexcept {
    group_.abort();
    for (std::deque<comm::Message>& slot : messages_) {
      for (comm::Message& message : slot) {
        if (message.pending()) group_.progress().transport().withdraw(message);
      }
    }
  }

  // Of the device, with what a larger workspace would replace.
  Index free_bytes() const {
    const Index unused = device_.free_bytes();
    return unused > 0 ? unused + workspace_bytes_ : 0;
  }

  std::byte* workspace(Index bytes) {
    if (bytes > workspace_bytes_) {
      release_workspace();
      workspace_ = device_.borrow(bytes);
      workspace_bytes_ = bytes;
    }
    return workspace_.get();
  }

  // What holds that address, if it lies in the workspace; else NULL.
  const std::shared_ptr<std::byte>* owner_of(const std::byte* address) const {
    const std::byte* first = workspace_.get();
    const bool within =
        !std::less{}(address, first) && std::less{}(address, first + workspace_bytes_);
    return within ? &workspace_ : nullptr;
  }

  void close() noexcept {
    release_workspace();
    window_.reset();
  }

 private:
  void release_workspace() noexcept {
    workspace_.reset();
    workspace_bytes_ = 0;
  }

  comm::Group& group_;
  Device& device_;
  std::optional<bool> can_share_;
  std::optional<comm::SharedWindow> window_;
  Index window_bytes_ = 0;
  std::vector<std::byte*> buffers_;
  std::array<std::deque<comm::Message>, buffer::kPendingPosts> messages_;
  std::shared_ptr<std::byte> workspace_;
  Index workspace_bytes_ = 0;
};

}  // namespace dfft
