// A context's GPUs: which they are, how they reach other ranks', and how a call's work gets to
// them.
#pragma once

#include <atomic>
#include <functional>
#include <memory>

#include "comm/gpu/gpu_group.hpp"
#include "gpu/gpu_set.hpp"

namespace dfft {

// Whether the option devices asks for GPUs. Fails if it is malformed.
bool wants_gpus(const Options& options);

// Collective. Those that the option devices names; nothing for the CPU.
std::unique_ptr<GpuSet> open_gpus(comm::Rendezvous& ranks, const Options& options, int host_rank,
                                  Device& host);

// Collective. NCCL if the options allow it and it can work, and else staging through `host`.
std::unique_ptr<comm::Transport> connect_gpus(comm::Rendezvous& ranks, const Options& options,
                                              std::unique_ptr<comm::Transport> host, Gpu& gpu,
                                              const Logger& logger);

// Runs work after what is in the caller's stream, as the options stream and completion say.
class GpuSubmitter {
 public:
  struct Submission {
    GpuSet::Member* member;
    GpuStream stream;
    bool waits;
    bool collective;
    const char* name = "dfft";  // of the call, for a profiler
    bool capturing = false;
  };

  struct BufferOwner {
    int position = 0;     // in the GpuSet
    bool has_all = true;  // no buffer is on the host
  };

  // All three outlive the queue.
  GpuSubmitter(GpuSet& gpu_set, comm::Group& group, Worker& worker)
      : gpu_set_(gpu_set), group_(group), worker_(worker), gpu_group_(group, gpu_set.first()) {}

  GpuSet& gpu_set() const { return gpu_set_; }
  comm::GpuGroup& group() { return gpu_group_; }

  // For the GPU at `position` in the GpuSet. Collective work is always for the first. Refuses a
  // stream that is being captured.
  Submission read_submission(const Options& options, bool collective, int position = 0) const;
  // The same for the GPU that holds a plan's arrays. A local plan may be captured.
  Submission submission_for_plan(const Options& options, bool collective,
                                 const BufferOwner& owner) const;
  // Any of the buffers may be NULL or on the host.
  BufferOwner owner_of(std::initializer_list<const void*> buffers) const;
  // Makes the GPU that last held buffers current, so that a call's checks and its work share that.
  void enter(std::optional<Gpu::Scope>& scope) const;

  // The point after all that is in the caller's stream.
  static std::shared_ptr<const Event> record_event(const Submission& submission);
  // The same transfer, in memory that the PointToPoint can use.
  comm::Transfer staged(const comm::Transfer& transfer, const Options& options);

  void run(const Submission& submission, const std::function<void()>& work);
  std::shared_ptr<const WorkResult> submit(const Submission& submission,
                                           std::function<void()> work);

 private:
  Submission submission_at(const Options& options, bool collective, int position) const;
  void perform(const Submission& submission, const std::function<void()>& work, const Event* after);

  GpuSet& gpu_set_;
  comm::Group& group_;
  Worker& worker_;
  comm::GpuGroup gpu_group_;
  mutable std::atomic<int> last_owner_ = 0;
};

}  // namespace dfft
