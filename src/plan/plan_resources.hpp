// What the plans that exchange data on one context share. They run one at a time, so one workspace
// and one window serve them all, and a cached plan holds neither.
#pragma once

#include <functional>
#include <memory>
#include <optional>

#include "comm/gpu/gpu_group.hpp"
#include "device/device.hpp"

namespace dfft {

// For collective work only.
class PlanResources {
 public:
  // `gpus` is NULL on the CPU.
  PlanResources(comm::Group& group, Device& device, comm::GpuGroup* gpus)
      : group_(group), device_(device), gpus_(gpus) {}

  comm::Group& group() const { return group_; }
  Device& device() const { return device_; }
  // The first, if the device is one.
  Gpu& gpu() const { return gpus_->gpu(); }

  // Collective. Runs Scripts in the course of planning, to their end.
  void complete(const std::function<void()>& work) const {
    gpus_ != nullptr ? gpus_->complete(work) : work();
  }

  // Collective. A call on buffers of the device, in the course of a run.
  void perform(const comm::Collective& call) const {
    gpus_ != nullptr ? gpus_->perform(call) : group_.perform(call);
  }

  // Collective. Whether the ranks can have a window at all.
  bool can_share() {
    if (!can_share_) can_share_ = group_.size() > 1 && group_.share(0).has_value();
    return *can_share_;
  }

  // Collective, with the same size on every rank.
  void reserve_window(Index bytes) {
    if (bytes <= window_bytes_) return;
    window_ = group_.share(bytes);
    window_bytes_ = bytes;
  }
  std::byte* window_of(int rank) const { return window_ ? window_->of(rank) : nullptr; }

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
  comm::GpuGroup* gpus_;
  std::optional<bool> can_share_;
  std::optional<comm::SharedWindow> window_;
  Index window_bytes_ = 0;
  std::shared_ptr<std::byte> workspace_;
  Index workspace_bytes_ = 0;
};

}  // namespace dfft
