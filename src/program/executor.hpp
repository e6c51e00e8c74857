// Runs the Programs of a plan on a Device and a Group.
#pragma once

#include <list>
#include <optional>

#include "program/plan_resources.hpp"
#include "program/program.hpp"

namespace dfft {

// What an execution puts in buffer::kOperand, in the device's memory.
struct BoundOperand {
  const void* data = nullptr;
  std::uint64_t digest = 0;  // if not 0, the ranks must have the same
};

// A run keeps its state on its own stack and in its workspace, so any number of threads may share a
// local plan. Collective runs go one at a time, in the order of the group's calls.
class Executor final : public Transform {
 public:
  // Compiles every step on the device, and involves no other rank. `identity` is "name=value" words
  // that differ between any two plans that do not go together.
  Executor(Program forward, std::optional<Program> inverse, const std::string& identity,
           PlanResources& resources, const FusionSettings& fusion);

  // Once, before any run: gets the window and computes the tables. Collective if the plan is.
  void prepare();

  // A collective run that fails after the ranks have agreed may have written.
  void run(Direction direction, const void* in, void* out, void* workspace) const override {
    run(direction, in, out, workspace, {});
  }
  void run(Direction direction, const void* in, void* out, void* workspace,
           BoundOperand operand) const;
  Index workspace_bytes() const override;
  Index table_bytes() const override { return kept_bytes_; }
  Index launches(Direction direction) const override { return compiled(direction).launches; }
  std::string describe() const override {
    return only_ != nullptr ? only_->transform->describe() : description_;
  }

  bool is_collective() const { return collective_; }
  Index window_bytes() const { return window_bytes_; }

  struct PlannedTransform {
    TransformSpec spec;
    std::unique_ptr<const Transform> transform;
  };
  // If both directions are that transform from the input to the output, and nothing else.
  const PlannedTransform* only_transform() const { return only_; }

 private:
  struct TransformCall {
    const PlannedTransform* planned;
    Direction direction;
    Address from;
    Address to;
  };
  struct PipelineCall {
    std::shared_ptr<const PipelineKernel> kernel;
    std::array<Address, RowPipeline::kBuffers> buffers;
  };
  using Call = std::variant<std::unique_ptr<Kernel>, PipelineCall, TransformCall, AllreduceStep,
                            PostStep, AwaitStep, BarrierStep>;

  struct CompiledProgram {
    std::vector<Call> calls;
    std::array<Index, buffer::kFirstWindow + 1> offsets = {};  // last, the steps' own scratch
    Index workspace_bytes = 0;
    Index shared_sent_bytes = 0;
    Index launches = 0;
    std::optional<Address> default_operand;
    std::string name;  // of the call, as ranks compare it
    comm::Digest digest;
  };
  class Compiler;
  class Run;

  const CompiledProgram& compiled(Direction direction) const {
    return programs_[direction == Direction::forward ? 0 : 1];
  }
  const PlannedTransform* find_only_transform() const;

  PlanResources& resources_;
  bool collective_;
  Index window_bytes_ = 0;
  Index kept_bytes_ = 0;
  std::size_t most_messages_ = 0;  // in one PostStep
  std::string description_;
  std::list<PlannedTransform> transforms_;
  std::array<CompiledProgram, 2> programs_;
  const PlannedTransform* only_ = nullptr;
  std::shared_ptr<TableBuilder> host_tables_;  // these two until prepare()
  std::vector<Program> setups_;
  std::shared_ptr<std::byte> tables_;
};

}  // namespace dfft
