#include "simulator/machine.hpp"

#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <condition_variable>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <map>
#include <utility>

namespace simulator {

// Between unmapped pages, and as near to the second as cudaMalloc's alignment allows.
struct Allocation {
  cudaMemoryType type;
  int gpu;
  std::byte* pages;
  std::size_t page_bytes;
  std::byte* data;
  std::size_t bytes;
  bool freed = false;

  bool serves(int user) const { return type != cudaMemoryTypeDevice || gpu == user; }
  void protect(int rights) const {
    if (type == cudaMemoryTypeDevice) mprotect(pages, page_bytes, rights);
  }
};

namespace {

constexpr std::size_t kAlignment = 256;
// As floating-point numbers, fresh memory is NaN.
constexpr std::byte kFresh{0xff};

thread_local std::int64_t counted_calls = 0;
thread_local bool in_call = false;

int number_in_environment(const char* name, int fallback = 1) {
  const char* text = std::getenv(name);
  return text != nullptr ? std::atoi(text) : fallback;
}

struct Machine {
  std::mutex mutex;
  std::condition_variable_any changed;
  std::mt19937_64 random{static_cast<std::uint64_t>(number_in_environment("SIMULATOR_SEED"))};
  std::vector<Usage> gpus = std::vector<Usage>(number_in_environment("SIMULATED_GPUS"));
  std::int64_t capacity = std::int64_t{1} << 30;
  bool paused = false;
  struct {
    std::string name;
    int code = 0;
    int spared = 0;
  } failure;
  std::map<const std::byte*, std::shared_ptr<Allocation>> allocations;  // by their last byte
  std::map<cudaStream_t, std::shared_ptr<Queue>> streams;
  std::map<int, std::shared_ptr<Queue>> legacy;
  std::vector<std::shared_ptr<Queue>> busy;
  unsigned long long last_id = 0;
};

// Never destroyed, since threads may outlive main().
Machine& machine() {
  static auto* const instance = new Machine;
  return *instance;
}

std::size_t rounded(std::size_t bytes, std::size_t step) {
  return (bytes + step - 1) / step * step;
}
std::size_t page_size() { return static_cast<std::size_t>(sysconf(_SC_PAGESIZE)); }

std::shared_ptr<Allocation> holding(const void* pointer) {
  const auto found = machine().allocations.lower_bound(static_cast<const std::byte*>(pointer));
  return found != machine().allocations.end() && found->second->data <= pointer ? found->second
                                                                                : nullptr;
}

std::shared_ptr<Queue> make_queue(bool blocking) {
  return std::make_shared<Queue>(Queue{current_gpu(), blocking, ++machine().last_id});
}

bool is_legacy(const std::shared_ptr<Queue>& queue) {
  return queue == machine().legacy[queue->gpu];
}

Point tail_of(const std::shared_ptr<Queue>& queue) {
  return {queue, queue->finished + queue->operations.size()};
}

// With `follows`, it runs what the first operation waits for, if that cannot run itself.
bool advance(const std::shared_ptr<Queue>& queue, bool follows) {
  if (queue->operations.empty() || machine().paused) return false;
  for (const Point& point : queue->operations.front().after) {
    if (!point.reached()) return follows && advance(std::shared_ptr(point.queue), true);
  }
  if (!queue->operations.front().run()) return false;
  queue->operations.pop_front();
  ++queue->finished;
  if (queue->operations.empty()) std::erase(machine().busy, queue);
  machine().changed.notify_all();
  return true;
}

// A first attempt may only bring one of NCCL's kernels to where it meets another.
bool advance_any() {
  std::vector<std::shared_ptr<Queue>> queues = machine().busy;
  std::ranges::shuffle(queues, random_source());
  for (std::size_t attempt = 0; attempt < 2 * queues.size(); ++attempt) {
    const std::shared_ptr<Queue>& queue = queues[attempt % queues.size()];
    if (!advance(queue, false)) continue;
    while (!one_in(4) && advance(queue, false)) {
    }
    return true;
  }
  return false;
}

// Doing only what is needed exposes work that was never waited for, and doing anything else first
// exposes work that was not held back.
bool advance_towards(const Point& point, bool lazily) {
  return (lazily && advance(point.queue, true)) || advance_any();
}

}  // namespace

CountedCall::CountedCall() {
  ++counted_calls;
  in_call = true;
}
CountedCall::~CountedCall() { in_call = false; }
std::int64_t calls() { return counted_calls; }
bool is_in_call() { return in_call; }

const Architecture& architecture() {
  constexpr int kKiB = 1024;
  static constexpr Architecture kKnown[] = {
      {75, 1024, 64 * kKiB, 64 * kKiB},   {80, 2048, 164 * kKiB, 163 * kKiB},
      {86, 1536, 100 * kKiB, 99 * kKiB},  {89, 1536, 100 * kKiB, 99 * kKiB},
      {90, 2048, 228 * kKiB, 227 * kKiB}, {100, 2048, 228 * kKiB, 227 * kKiB},
      {120, 1536, 100 * kKiB, 99 * kKiB}};
  const auto* found = std::ranges::find(kKnown, number_in_environment("SIMULATED_ARCHITECTURE", 90),
                                        &Architecture::number);
  require(found != std::end(kKnown), "SIMULATED_ARCHITECTURE is unknown");
  return *found;
}

Lock lock_machine() { return Lock(machine().mutex); }

void violation(const std::string& what) {
  std::fprintf(stderr, "simulator: %s\n", what.c_str());
  std::abort();
}

int injected_failure(const char* name) {
  auto& failure = machine().failure;
  if (failure.code == 0 || failure.name != name || failure.spared-- > 0) return 0;
  return std::exchange(failure.code, 0);
}

std::mt19937_64& random_source() { return machine().random; }
int gpu_count() { return static_cast<int>(machine().gpus.size()); }
Usage& usage(int gpu) { return machine().gpus.at(gpu); }

std::int64_t capacity() { return machine().capacity; }

void* allocate(cudaMemoryType type, std::size_t bytes) {
  const int gpu = current_gpu();
  const auto size = static_cast<std::int64_t>(bytes);
  if (type == cudaMemoryTypeDevice ? size > capacity() - usage(gpu).bytes : bytes >> 34 != 0)
    return nullptr;
  const std::size_t page_bytes = rounded(bytes, page_size());
  void* mapping =
      mmap(nullptr, page_bytes + 2 * page_size(), PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  std::byte* pages = static_cast<std::byte*>(mapping) + page_size();
  if (mapping == MAP_FAILED || mprotect(pages, page_bytes, PROT_READ | PROT_WRITE) != 0)
    return nullptr;
  std::fill_n(pages, page_bytes, kFresh);
  std::byte* data = pages + page_bytes - rounded(bytes, kAlignment);
  const auto made =
      std::make_shared<Allocation>(Allocation{type, gpu, pages, page_bytes, data, bytes});
  made->protect(PROT_NONE);
  machine().allocations[data + bytes - 1] = made;
  if (type == cudaMemoryTypeDevice) usage(gpu).bytes += size;
  usage(gpu).peak_bytes = std::max(usage(gpu).peak_bytes, usage(gpu).bytes);
  return data;
}

void release(void* pointer, bool pinned) {
  const std::shared_ptr<Allocation> freed = holding(pointer);
  require(freed && freed->data == pointer && pinned == (freed->type == cudaMemoryTypeHost),
          "what is freed was not allocated that way");
  freed->protect(PROT_READ);
  const auto is_fresh = [](std::byte byte) { return byte == kFresh; };
  require(std::all_of(freed->pages, freed->data, is_fresh) &&
              std::all_of(freed->data + freed->bytes, freed->pages + freed->page_bytes, is_fresh),
          "memory next to an allocation was written");
  munmap(freed->pages - page_size(), freed->page_bytes + 2 * page_size());
  freed->freed = true;
  machine().allocations.erase(freed->data + freed->bytes - 1);
  if (freed->type == cudaMemoryTypeDevice)
    usage(freed->gpu).bytes -= static_cast<std::int64_t>(freed->bytes);
}

cudaPointerAttributes attributes_of(const void* pointer) {
  cudaPointerAttributes attributes{};
  const std::shared_ptr<Allocation> found = holding(pointer);
  attributes.type = found ? found->type : cudaMemoryTypeUnregistered;
  attributes.device = found ? found->gpu : -2;
  return attributes;
}

const void* allocation_of(const void* pointer) {
  const std::shared_ptr<Allocation> found = holding(pointer);
  return found ? found->data : nullptr;
}

void Access::add(const void* first, std::size_t bytes, int gpu) {
  const std::shared_ptr<Allocation> found = holding(first);
  require(found || gpu == kAnyGpu, "a GPU is given pageable memory");
  if (!found) return;
  require(static_cast<const std::byte*>(first) + bytes <= found->data + found->bytes,
          "work reaches beyond its allocation");
  require(gpu == kAnyGpu || found->serves(gpu), "a GPU is given another's memory");
  allocations_.push_back(found);
}

void Access::admit_or_spoil(std::uintptr_t& word, int gpu) {
  constexpr int kAddressBits = 47;
  constexpr int kLeastMappedBits = 44;
  if (word >> kLeastMappedBits == 0 || word >> kAddressBits != 0) return;
  unsigned char resident = 0;
  if (mincore(reinterpret_cast<void*>(word / page_size() * page_size()), 1, &resident) != 0) return;
  const std::shared_ptr<Allocation> found = holding(reinterpret_cast<const void*>(word));
  if (found && found->serves(gpu)) return allocations_.push_back(found);
  word |= std::uintptr_t{0x5a} << 56;
}

void Access::while_open(const std::function<void()>& work) const {
  for (const auto& allocation : allocations_) {
    require(!allocation->freed, "memory was freed before work that uses it had run");
    allocation->protect(PROT_READ | PROT_WRITE);
  }
  work();
  for (const auto& allocation : allocations_) allocation->protect(PROT_NONE);
}

bool Point::reached() const { return !queue || queue->finished >= count; }

std::shared_ptr<Queue> queue_of(cudaStream_t stream) {
  thread_local std::map<int, std::shared_ptr<Queue>> per_thread;
  if (stream == nullptr || stream == cudaStreamLegacy || stream == cudaStreamPerThread) {
    auto& queue = (stream == cudaStreamPerThread ? per_thread : machine().legacy)[current_gpu()];
    if (!queue) queue = make_queue(true);
    return queue;
  }
  require(machine().streams.contains(stream), "a stream is used that does not exist");
  return machine().streams[stream];
}

cudaStream_t make_stream(bool blocking) {
  const std::shared_ptr<Queue> queue = make_queue(blocking);
  return machine().streams.emplace(reinterpret_cast<cudaStream_t>(queue.get()), queue).first->first;
}

void destroy_stream(cudaStream_t stream) {
  require(machine().streams.erase(stream) == 1, "a stream is destroyed that does not exist");
}

Point enqueue(const std::shared_ptr<Queue>& queue, Operation operation) {
  if (queue->capture) {
    require(operation.after.empty(), "events in a graph are not simulated");
    queue->capture->operations.push_back(std::move(operation));
    return {};
  }
  std::int64_t busy_streams = 1;
  for (const std::shared_ptr<Queue>& other : machine().busy) {
    if (other == queue || other->gpu != queue->gpu) continue;
    ++busy_streams;
    if (queue->blocking && other->blocking && (is_legacy(queue) || is_legacy(other))) {
      operation.after.push_back(tail_of(other));
    }
  }
  usage(queue->gpu).busy_streams = std::max(usage(queue->gpu).busy_streams, busy_streams);
  if (queue->operations.empty()) machine().busy.push_back(queue);
  queue->operations.push_back(std::move(operation));
  machine().changed.notify_all();
  return tail_of(queue);
}

Point enqueue_work(const std::shared_ptr<Queue>& queue, Access access, std::function<void()> work) {
  return enqueue(queue, {{}, [memory = std::move(access), own = std::move(work)] {
                           memory.while_open(own);
                           return true;
                         }});
}

void enqueue_fill(cudaStream_t stream, void* first, int value, std::size_t bytes) {
  Access access;
  access.add(first, bytes, queue_of(stream)->gpu);
  enqueue_work(queue_of(stream), access, [=] { std::memset(first, value, bytes); });
}

Point end_of(const std::shared_ptr<Queue>& queue) {
  require(!queue->capture, "a stream that is being captured is waited for, or gets an event");
  return queue->blocking ? enqueue_work(queue, {}, [] {}) : tail_of(queue);
}

bool poll(const Point& point) {
  const bool lazily = one_in(2);
  while (!point.reached() && !one_in(4) && advance_towards(point, lazily)) {
  }
  return point.reached();
}

void may_wait(const char* call) {
  if (machine().paused) violation(std::string(call) + " may wait for a GPU that is paused");
}

void wait(const Point& point) {
  may_wait("a synchronisation");
  const bool lazily = one_in(2);
  while (!point.reached()) {
    if (!advance_towards(point, lazily))
      machine().changed.wait_for(machine().mutex, std::chrono::milliseconds(5));
  }
}

void wait_for_gpu(int gpu) {
  may_wait("cudaDeviceSynchronize");
  std::vector<Point> ends;
  for (const std::shared_ptr<Queue>& queue : machine().busy) {
    if (queue->gpu == gpu) ends.push_back(tail_of(queue));
  }
  for (const Point& end : ends) wait(end);
}

void fail_call(const char* name, int code, int spared) {
  const Lock lock = lock_machine();
  machine().failure = {name, code, spared};
}

bool cancel_failure() {
  const Lock lock = lock_machine();
  return std::exchange(machine().failure.code, 0) != 0;
}

void set_memory(std::int64_t bytes) {
  const Lock lock = lock_machine();
  machine().capacity = bytes;
}

Usage usage_of(int gpu) {
  const Lock lock = lock_machine();
  const Usage so_far = usage(gpu);
  usage(gpu).peak_bytes = so_far.bytes;
  usage(gpu).busy_streams = 0;
  return so_far;
}

void pause(bool paused) {
  const Lock lock = lock_machine();
  machine().paused = paused;
}

}  // namespace simulator
