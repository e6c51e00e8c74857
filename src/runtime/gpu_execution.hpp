// A call of dfft_exec, and how it runs on a GPU, wherever its arrays lie.
#pragma once

#include "core/os/timers.hpp"
#include "plan/plan.hpp"
#include "runtime/gpus.hpp"

namespace dfft {

// A call of dfft_exec, with its buffers checked.
struct ExecCall {
  const Plan& plan;
  Direction direction;
  const void* in;
  void* out;
  void* workspace;
  Timers* timers = nullptr;
  BoundOperand operand = {};
  Index operand_bytes = 0;
  std::shared_ptr<const std::vector<SignalSize>> sizes =
      {};                // which that points to, if it is no response
  bool on_host = false;  // some array of a context with GPUs is

  // On the CPU.
  void operator()() const {
    const ScopedTimer timer(timers, Activity::computing);
    plan.run(direction, in, out, workspace, operand);
  }
};

// Finds where the arrays lie, and is for the GPU that holds them. Fails if the plan cannot run
// there.
GpuSubmitter::Submission submission_of(ExecCall& execution, const GpuSubmitter& gpus,
                                       const Options& options);

// As the work of such a Submission.
void run_on(GpuSubmitter& gpus, ExecCall execution);

}  // namespace dfft
