// One GPU's context, streams, events and memory, on the CUDA runtime.
#pragma once

#include <cudaTypedefs.h>
#include <cuda_runtime_api.h>

#include <list>
#include <mutex>
#include <optional>

#include "device/gpu.hpp"

namespace dfft::cuda {

// Fails, with the status that fits, unless `result` is success. `doing` follows "while".
void check(cudaError_t result, std::string_view doing);

// At least 1. Fails with DFFT_ERROR_UNAVAILABLE, saying whether the driver or the GPU is missing.
int gpu_count();

// The module links no driver, so that it loads where there is none.
void* driver_function(const char* name);

// A GPU's primary context. Every call on its streams, events and memory needs it current, or CUDA
// would start one on GPU 0. So would cudaSetDevice, in putting back "no device".
class PrimaryContext {
 public:
  explicit PrimaryContext(int ordinal);

  // Fails in a forked child, and after main() has ended.
  bool push() const noexcept;
  void pop() const noexcept;
  // Until the last pop(), the thread's calls do not spoil a graph that is being captured in some
  // other stream.
  static void relax_capture_mode() noexcept;

  // The stream's GPU, unless that is `ordinal`, this context's.
  std::optional<int> other_gpu_of(cudaStream_t stream, int ordinal) const;

  // Tells whether it could run `work`.
  template <class Work>
  bool run(const Work& work) const noexcept {
    if (!push()) return false;
    relax_capture_mode();
    work();
    pop();
    return true;
  }

 private:
  PFN_cuCtxPushCurrent_v4000 push_;
  PFN_cuCtxPopCurrent_v4000 pop_;
  PFN_cuStreamGetCtx_v9020 context_of_;
  std::shared_ptr<CUctx_st> context_;
};

// It outlives all that it hands out.
class CudaRuntime : public Gpu {
 public:
  explicit CudaRuntime(int ordinal);
  ~CudaRuntime() override;

  std::string describe() const override;
  Index free_bytes() override;
  int ordinal() const override { return ordinal_; }
  const cudaDeviceProp& properties() const { return properties_; }
  std::string identity() const override;
  std::string peer_group() const override;
  PointerAttributes locate(const void* pointer) override;

  std::shared_ptr<std::byte> allocate(Index bytes) override {
    return allocate_as(Memory::device, bytes);
  }
  std::shared_ptr<std::byte> borrow(Index bytes) override {
    return borrow_as(Memory::device, bytes);
  }
  std::shared_ptr<std::byte> allocate_as(Memory memory, Index bytes) override;
  std::shared_ptr<std::byte> borrow_as(Memory memory, Index bytes) override;
  void copy(const std::byte* from, std::byte* to, Index bytes, StoreMode store) override;

  std::shared_ptr<void> make_stream() override;
  bool check_stream(GpuStream stream) override;
  const Scope* scope() const override;
  std::shared_ptr<const Event> record_event() override;
  void wait_event(const Event& event) override;
  void finish() override;

  // work(cudaStream_t) in the thread's Scope, or else in one of its own, to its end.
  template <class Work>
  void in_stream(const Work& work) {
    if (scope() != nullptr) return work(stream());
    const Scope own(*this, own_stream_.get());
    work(stream());
    finish();
  }

  // For destructors. Runs `release` once the GPU has done all that might need the thing released.
  // In a forked child, or after main() has ended, CUDA refuses and there is nothing to release.
  template <class Release>
  void release_when_idle(const Release& release) noexcept {
    context_->run([&] {
      cudaDeviceSynchronize();
      release();
    });
  }

  // Gives the scratch memory that nobody has borrowed back to CUDA. Tells whether there was any.
  bool trim();

 private:
  struct PooledBlock {
    Memory memory;
    Index bytes;
    std::shared_ptr<std::byte> data;
    std::shared_ptr<const Event> last_use = nullptr;
    unsigned long long stream_id = 0;  // of the last use
  };
  using Blocks = std::list<PooledBlock>;

  void enter(Scope& scope, Callers callers) override;
  void leave(const Scope& scope) noexcept override;
  void push_range(const char* name) noexcept override;
  void pop_range() noexcept override;
  cudaStream_t stream() const;
  unsigned long long stream_id() const;

  std::shared_ptr<std::byte> try_allocate(Memory memory, Index bytes);
  std::shared_ptr<std::byte> allocate_in_graph(Index bytes);
  Blocks take_block(Memory memory, Index bytes);
  void give_back(Blocks& lent) noexcept;

  int ordinal_;
  cudaDeviceProp properties_;
  std::shared_ptr<const PrimaryContext> context_;
  std::shared_ptr<void> own_stream_;
  std::mutex idle_mutex_;
  Blocks idle_;
};

}  // namespace dfft::cuda
