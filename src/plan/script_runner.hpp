// Runs one Script on a Device and a Group.
#pragma once

#include <array>
#include <deque>
#include <memory>
#include <variant>
#include <vector>

#include "plan/plan_resources.hpp"
#include "plan/script.hpp"

namespace dfft {

class ScriptRunner {
 public:
  // Plans every step on the device.
  ScriptRunner(Script script, int ranks, PlanResources& resources, const FusionSettings& fusion);

  // Collective. `workspace` has workspace_bytes() bytes. A failure breaks the group.
  void run(const void* in, void* out, std::byte* tables, std::byte* workspace);

  Index workspace_bytes() const { return workspace_bytes_; }
  Index window_bytes() const { return script_.window_bytes; }
  // The memory that the runner keeps alive, roughly.
  Index bytes() const { return bytes_; }
  Index launches() const { return launches_; }
  const ExecutionCosts& costs() const { return script_.costs; }
  const std::vector<std::string>& summary() const { return script_.summary; }

 private:
  struct TransformCall {
    const Transform* transform;
    Direction direction;
    Address from;
    Address to;
  };
  using Call = std::variant<std::unique_ptr<Kernel>, TransformCall, Post, Await, Barrier>;

  Call bind(const Operation& operation);
  Call bind(const TransformStep& step);
  Call bind(Post& post);
  Call bind(Await await) { return await; }
  Call bind(Barrier barrier) { return barrier; }

  void perform(const std::unique_ptr<Kernel>& kernel) { kernel->run(buffers_); }
  void perform(const TransformCall& call);
  void perform(const Post& post);
  void perform(Await await);
  void perform(Barrier /*barrier*/) { resources_.group().barrier(); }
  void abandon() noexcept;

  PlanResources& resources_;
  FusionSettings fusion_;
  Script script_;  // without its steps
  std::vector<std::pair<TransformSpec, std::unique_ptr<Transform>>> transforms_;
  std::vector<Call> calls_;
  Index workspace_bytes_ = 0;
  Index bytes_ = 0;
  Index launches_ = 0;

  std::vector<std::byte*> buffers_;
  std::byte* scratch_ = nullptr;  // the transforms' own part of the workspace
  std::array<std::deque<comm::Message>, buffer::kPendingPosts> messages_;
};

}  // namespace dfft
