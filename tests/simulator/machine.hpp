// What the simulated libraries share: GPUs, their memory, and streams. One lock guards it all.
//
// Nothing runs when it is put into a stream. Work advances only when a thread waits or asks, and
// then in any order that streams and events allow.
#pragma once

#include <cuda_runtime_api.h>

#include <deque>
#include <functional>
#include <map>
#include <memory>
#include <mutex>
#include <random>
#include <span>
#include <string>
#include <vector>

#include "simulator/simulator.hpp"

namespace simulator {

using Lock = std::unique_lock<std::mutex>;
Lock lock_machine();

[[noreturn]] void violation(const std::string& what);
inline void require(bool holds, const char* what) {
  if (!holds) violation(what);
}

// The failure that a test has asked of this call, or 0.
int injected_failure(const char* name);

struct CountedCall {
  CountedCall();
  ~CountedCall();
};

// body() under the lock, unless the call is to fail. Success is 0 in all three libraries.
template <class Result, class Body>
Result call(const char* name, const Body& body) {
  const CountedCall counted;
  const Lock lock = lock_machine();
  if (const int code = injected_failure(name)) return static_cast<Result>(code);
  if constexpr (std::is_void_v<decltype(body())>) {
    body();
    return Result{};
  } else {
    return body();
  }
}

std::mt19937_64& random_source();
inline bool one_in(unsigned odds) { return random_source()() % odds == 0; }

int gpu_count();
Usage& usage(int gpu);
std::int64_t capacity();  // of each GPU
// This thread's. Asking starts its context, as any use of the runtime does.
int current_gpu();

template <class Body>
cudaError_t contextless_call(const char* name, const Body& body) {
  return gpu_count() == 0 ? cudaErrorNoDevice : call<cudaError_t>(name, body);
}

// A thread without a context gets one on GPU 0, whichever GPU the arguments belong to.
template <class Body>
cudaError_t runtime_call(const char* name, const Body& body) {
  return contextless_call(name, [&] {
    current_gpu();
    return body();
  });
}

// The limits of a multiprocessor, from the Programming Guide's table of compute capabilities.
struct Architecture {
  int number;
  int threads;
  int shared_bytes;
  int block_shared_bytes;
};
const Architecture& architecture();
// More needs the kernel's attribute.
constexpr unsigned kStaticSharedBytes = 48 << 10;

// ---- Memory ----

struct Allocation;

// NULL if there is no room.
void* allocate(cudaMemoryType type, std::size_t bytes);
void release(void* pointer, bool pinned);
cudaPointerAttributes attributes_of(const void* pointer);
// The first byte of the one that holds it, or NULL.
const void* allocation_of(const void* pointer);

// Memory that work in a stream will use. Device memory faults unless some Access to it is open.
class Access {
 public:
  static constexpr int kAnyGpu = -1;

  // The bytes must lie within one allocation that `gpu` can use; any GPU can copy pageable memory.
  void add(const void* first, std::size_t bytes, int gpu);
  // For a word that may be a pointer. One that `gpu` cannot follow gets its top byte set, so that
  // it faults if it is used. That does no harm to a word that ends in stale padding.
  void admit_or_spoil(std::uintptr_t& word, int gpu);

  void while_open(const std::function<void()>& work) const;

 private:
  std::vector<std::shared_ptr<Allocation>> allocations_;
};

// ---- Streams ----

struct Queue;

// What a stream has been given up to some moment.
struct Point {
  std::shared_ptr<Queue> queue = nullptr;
  std::uint64_t count = 0;

  bool reached() const;
};

struct Operation {
  std::vector<Point> after;
  std::function<bool()> run;  // called until it gives true
};

struct Graph {
  ~Graph();

  std::vector<Operation> operations;
  std::vector<void*> allocations;
  int unfreed = 0;
};

// For a call that would invalidate a capture in any thread.
void require_no_capture(const char* call, bool unless_relaxed);

struct Queue {
  int gpu;
  bool blocking;  // it is ordered against the legacy stream
  unsigned long long id;
  std::deque<Operation> operations = {};
  std::uint64_t finished = 0;
  std::shared_ptr<Graph> capture = nullptr;  // which takes its operations
};

// Of a stream's handle, the current GPU's for the legacy and per-thread streams.
std::shared_ptr<Queue> queue_of(cudaStream_t stream);
cudaStream_t make_stream(bool blocking);
void destroy_stream(cudaStream_t stream);

Point enqueue(const std::shared_ptr<Queue>& queue, Operation operation);
Point enqueue_work(const std::shared_ptr<Queue>& queue, Access access, std::function<void()> work);
void enqueue_fill(cudaStream_t stream, void* first, int value, std::size_t bytes);
// What work given to the stream now would come after.
Point end_of(const std::shared_ptr<Queue>& queue);

// Lets a little work advance.
bool poll(const Point& point);
void wait(const Point& point);
void wait_for_gpu(int gpu);
// For calls that may wait for streams, whether or not they do.
void may_wait(const char* call);

// ---- Kernels ----

// body() as every thread of every block.
void run_grid(dim3 grid, dim3 threads, std::size_t shared_bytes, const std::function<void()>& body);
// As launch_threads(), under the lock.
void enqueue_kernel(const cudaLaunchConfig_t& config, void* parameters, std::size_t bytes,
                    std::function<void()> thread);
// Of the running kernel.
std::span<unsigned char> dynamic_shared();
// By all kernels.
std::uintptr_t blocks_started();

// Ahead of the shared library that stands for a cubin.
struct CubinHeader {
  std::size_t bytes;
  std::int64_t architecture;
};
// Those of the driver, by name.
std::map<std::string, void*> module_functions();

}  // namespace simulator
