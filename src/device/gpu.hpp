// A Device with memory of its own, whose work goes into streams.
//
// Inside a Gpu::Scope, the transforms, kernels, reductions and copies that a thread starts are put
// into the scope's stream, and return at once. Outside one they have ended when they return, as on
// the CPU. So code that only calls a Device, and touches no buffer itself, runs on either.
#pragma once

#include <algorithm>
#include <bit>
#include <memory>
#include <string>

#include "core/error.hpp"
#include "device/device.hpp"

namespace dfft {

enum class Memory : dfft_memory {
  host = DFFT_MEMORY_HOST,
  pinned = DFFT_MEMORY_PINNED,
  device = DFFT_MEMORY_DEVICE,
  managed = DFFT_MEMORY_MANAGED,
};

// Where a pointer leads.
struct PointerAttributes {
  Memory memory = Memory::host;
  int gpu = 0;  // the ordinal, for device memory

  bool on_host() const { return memory == Memory::host || memory == Memory::pinned; }
  bool serves(int ordinal) const {
    return memory == Memory::managed || (memory == Memory::device && gpu == ordinal);
  }
};

// A cudaStream_t. NULL is the legacy stream.
using GpuStream = void*;

// A point in a stream. Thread-safe.
class Event {
 public:
  virtual ~Event() = default;

  virtual bool reached() const = 0;
  virtual void wait() const = 0;
};

struct GpuSettings {
  Fuse fuse = Fuse::automatic;    // for work that does not say
  std::string kernel_cache = {};  // the option, if it is set
};

// Transforms and kernels take this GPU's memory or managed memory; copy() takes any.
class Gpu : public Device {
 public:
  // Who calls CUDA within a Scope. Some calls would spoil a graph that any thread is capturing. A
  // Gpu guards its own, but the Scope must guard those of other libraries, which takes two calls
  // more.
  enum class Callers { any, this_gpu };

  // Makes the GPU current for this thread, and leaves the thread as it was found. Scopes nest.
  struct Scope {
    Scope(Gpu& entered, GpuStream into, bool can_wait = true, Callers callers = Callers::any)
        : gpu(entered), stream(into), may_wait(can_wait) {
      gpu.enter(*this, callers);
    }
    ~Scope() { gpu.leave(*this); }
    Scope(const Scope&) = delete;
    Scope& operator=(const Scope&) = delete;

    Gpu& gpu;
    GpuStream stream;
    bool may_wait;           // for work on the GPU
    bool capturing = false;  // the stream is, so what is borrowed belongs to the graph
    const Scope* outer = nullptr;
  };

  // A named stretch of this thread's work, on a profiler's timeline.
  struct ProfilerRange {
    ProfilerRange(Gpu& annotated, const char* name) : gpu(annotated) { gpu.push_range(name); }
    ~ProfilerRange() { gpu.pop_range(); }
    ProfilerRange(const ProfilerRange&) = delete;
    ProfilerRange& operator=(const ProfilerRange&) = delete;

    Gpu& gpu;
  };

  virtual int ordinal() const = 0;
  // Equal, in any process, only for one and the same GPU.
  virtual std::string identity() const = 0;
  // The least identity among this GPU and the peers whose memory it can address; empty if this
  // process sees none.
  virtual std::string peer_group() const = 0;
  virtual PointerAttributes locate(const void* pointer) = 0;

  // As allocate() and borrow(), for any memory but pageable. Letting go of what was allocated waits
  // for the GPU. What was borrowed is lent again only to work that comes after the current
  // stream's.
  virtual std::shared_ptr<std::byte> allocate_as(Memory memory, Index bytes) = 0;
  virtual std::shared_ptr<std::byte> borrow_as(Memory memory, Index bytes) = 0;

  // It is ordered against no other, the legacy stream included.
  virtual std::shared_ptr<void> make_stream() = 0;
  // Fails for a stream of another GPU. Tells whether it is being captured in a graph.
  virtual bool check_stream(GpuStream stream) = 0;

  // This thread's innermost Scope, if it is this GPU's.
  virtual const Scope* scope() const = 0;
  // These three act on its stream: the point after all that is in it; holding back later work until
  // a point of any GPU is reached; and waiting until it is empty.
  virtual std::shared_ptr<const Event> record_event() = 0;
  virtual void wait_event(const Event& event) = 0;

 private:
  virtual void enter(Scope& scope, Callers callers) = 0;
  virtual void leave(const Scope& scope) noexcept = 0;
  virtual void push_range(const char* name) noexcept = 0;
  virtual void pop_range() noexcept = 0;
};

// What a Gpu takes to lend so many bytes.
// Scratch grows in steps of an eighth to a quarter, so that rising sizes leave few blocks behind.
inline Index borrowed_bytes(Index bytes) {
  return round_up(bytes, std::max<Index>(std::bit_floor<std::uint64_t>(bytes) / 4, 256));
}

// Fails if the GPU's Scope may not wait, which it would have to for `reason`.
inline void require_waiting(const Gpu& gpu, std::string_view reason) {
  if (gpu.scope() == nullptr || gpu.scope()->may_wait) return;
  fail(DFFT_ERROR_UNSUPPORTED, "option completion is stream, but ", reason,
       ", so the call would have to wait for the GPU; use completion=host");
}

}  // namespace dfft
