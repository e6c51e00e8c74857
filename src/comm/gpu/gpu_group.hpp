// A Group's work on buffers that may lie on a GPU.
#pragma once

#include "comm/gpu/gpu_transport.hpp"
#include "comm/group.hpp"

namespace dfft::comm {

// Unless they say otherwise, its members are collective work, and run in a Scope of the GPU.
class GpuGroup {
 public:
  // The bytes of a buffer that some work reads, writes, or both.
  struct BufferAccess {
    const std::byte* buffer;
    std::vector<Range> ranges;
    bool read;
    bool written;
  };

  static constexpr const char* kUsualReason =
      "data is compressed, or some rank's buffers are not on its GPU";

  // The group's transport is a GpuTransport for `gpu`. Both outlive this.
  GpuGroup(Group& group, Gpu& gpu);

  Group& group() const { return group_; }
  Gpu& gpu() const { return gpu_; }
  bool is_direct() const { return transport().is_direct(); }

  // Comes first: puts the stream behind the group's earlier work, whose memory it will reuse.
  void begin();
  // Comes last. Where the Scope may wait, it waits for the stream, under the deadline.
  void end();
  // Needs no Scope: runs work between begin() and end(), in a stream of the group's own.
  void complete(const std::function<void()>& work);

  // As Group's. Data goes from GPU to GPU if it can and every rank's is there, and else by the
  // host.
  void perform(const Collective& call);
  // As Group's, from GPU to GPU.
  void perform_agreed(const Collective& call);
  // Gives `work`, which starts by comparing the ranks' calls, the buffers or copies of them on the
  // host. `reason` says why, if the Scope may not wait.
  void on_host(const std::vector<BufferAccess>& uses, const char* reason,
               const std::function<void(Buffers)>& work);

  // Not collective. Throws what has gone wrong with work that was left in a stream.
  void require_healthy() const { transport().require_healthy(); }
  // Fails if the Scope may not wait, though messages need that.
  void require_waiting_or_direct() const;
  // The same transfer for the PointToPoint, after the work in the current stream.
  Transfer transfer(Transfer asked);

 private:
  GpuTransport& transport() const {
    return static_cast<GpuTransport&>(group_.progress().transport());
  }
  void take_turn();
  bool lies_on_gpu(const Collective& call);
  bool try_directly(const Collective& call, bool on_gpu);
  void run_natively(Collective call);
  void through_host(Collective call);

  Group& group_;
  Gpu& gpu_;
  std::shared_ptr<void> stream_;
  ScheduleExecutor executor_;
  std::shared_ptr<const Event> unfinished_;
  bool has_turn_ = false;  // the present call, in the CallOrder
};

}  // namespace dfft::comm
