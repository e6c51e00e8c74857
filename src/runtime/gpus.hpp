// A context's GPUs: which they are, how they reach other ranks', and how a call's work gets to
// them.
#pragma once

#include <atomic>
#include <functional>
#include <memory>

#include "comm/gpu_group.hpp"
#include "device/fleet.hpp"

namespace dfft {

// Whether the option devices asks for GPUs. Fails if it is malformed.
bool wants_gpus(const Options& options);

// Collective. Those that the option devices names; nothing for the CPU.
std::unique_ptr<Fleet> open_gpus(comm::Rendezvous& ranks, const Options& options, int host_rank,
                                 Device& host);

// Collective. NCCL if the options allow it and it can work, and else staging through `host`.
std::unique_ptr<comm::Transport> connect_gpus(comm::Rendezvous& ranks, const Options& options,
                                              std::unique_ptr<comm::Transport> host, Gpu& gpu,
                                              const Logger& logger);

// Runs work after what is in the caller's stream, as the options stream and completion say.
class GpuQueue {
 public:
  struct Order {
    Fleet::Member* member;
    Stream stream;
    bool waits;
    bool collective;
    const char* name = "dfft";  // of the call, for a profiler
    bool capturing = false;
    bool resident = false;  // the arrays are all in the GPU's reach
  };

  struct Holder {
    int position = 0;     // in the Fleet
    bool has_all = true;  // no buffer is on the host
  };

  // All three outlive the queue.
  GpuQueue(Fleet& fleet, comm::Group& group, Worker& worker)
      : fleet_(fleet), group_(group), worker_(worker), gpu_group_(group, fleet.first()) {}

  Fleet& fleet() const { return fleet_; }
  comm::GpuGroup& group() { return gpu_group_; }

  // For the GPU at `position` in the Fleet. Collective work is always for the first. Refuses a
  // stream that is being captured.
  Order read_order(const Options& options, bool collective, int position = 0) const;
  // The same for the GPU that holds a plan's arrays. A local plan may be captured.
  Order order_for_plan(const Options& options, bool collective, const Holder& holder) const;
  // Any of the buffers may be NULL or on the host.
  Holder holder_of(std::initializer_list<const void*> buffers) const;
  // Makes the GPU that last held buffers current, so that a call's checks and its work share that.
  void enter(std::optional<Gpu::Scope>& scope) const;

  // The point after all that is in the caller's stream.
  static std::shared_ptr<const Mark> mark(const Order& order);
  // The same transfer, in memory that the Courier can use.
  comm::Transfer staged(const comm::Transfer& transfer, const Options& options);

  void run(const Order& order, const std::function<void()>& work);
  std::shared_ptr<const Outcome> submit(const Order& order, std::function<void()> work);

 private:
  Order order_at(const Options& options, bool collective, int position) const;
  void perform(const Order& order, const std::function<void()>& work, const Mark* after);

  Fleet& fleet_;
  comm::Group& group_;
  Worker& worker_;
  comm::GpuGroup gpu_group_;
  mutable std::atomic<int> last_holder_ = 0;
};

}  // namespace dfft
