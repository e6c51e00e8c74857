// The threads of a block.
//
// Each runs as far as it can before the next starts, and a warp goes on from its own barrier before
// any other thread does, which makes a missing barrier show. A fiber runs one thread after another
// until one of them stops at a barrier, so most kernels need only one.

// The fortified longjmp refuses to jump between stacks.
#undef _FORTIFY_SOURCE

#include <ucontext.h>

#include <algorithm>
#include <array>
#include <bit>
#include <csetjmp>
#include <cstdlib>
#include <cstring>
#include <numeric>
#include <string_view>

#include "simulator/device_code.hpp"
#include "simulator/machine.hpp"

// What dfft/device.cuh declares as the block's dynamic shared memory.
namespace dfft::device::detail {
alignas(128) unsigned char dynamic_memory[256 << 10];
}

namespace simulator {

uint3 thread_index;
uint3 block_index;
dim3 block_size;
dim3 grid_size;

namespace {

constexpr unsigned kLanes = 32;

struct Fiber {
  std::jmp_buf resumption;
  unsigned thread;
  int barriers;
  int votes;
};

struct Warp {
  unsigned live = 0;  // a bit for each lane that has yet to return
  std::vector<Fiber*> at_barrier;
  std::array<std::uint64_t, kLanes> offered = {};
};

// The lists of threads that can run are taken from the back.
struct Block {
  const std::function<void()>* body;
  std::vector<unsigned> unstarted;
  std::vector<Fiber*> released;
  std::vector<Fiber*> at_barrier;
  std::vector<Fiber*> idle;
  std::vector<Warp> warps;
  Fiber* running;
  std::jmp_buf scheduler;
  std::vector<bool> votes;  // the result of each barrier_or()
  std::size_t shared_bytes;
  std::uintptr_t number;
};
Block block;

std::string_view thread_order() {
  const char* text = std::getenv("SIMULATOR_THREADS");
  const std::string_view order = text != nullptr ? text : "";
  require(order.empty() || order == "forward" || order == "reversed" || order == "shuffled",
          "SIMULATOR_THREADS must be forward, reversed or shuffled");
  return order;
}

// Of items in descending order.
template <class Item>
void reorder(std::vector<Item>& items) {
  static const std::string_view order = thread_order();
  if (order == "shuffled" || (order.empty() && one_in(3))) {
    std::ranges::shuffle(items, random_source());
  } else if (order == "reversed" || (order.empty() && one_in(2))) {
    std::ranges::reverse(items);
  }
}

std::vector<unsigned> in_some_order(unsigned count) {
  std::vector<unsigned> numbers(count);
  std::iota(numbers.rbegin(), numbers.rend(), 0);
  reorder(numbers);
  return numbers;
}

template <class Item>
Item take_last(std::vector<Item>& items) {
  const Item last = items.back();
  items.pop_back();
  return last;
}

void release_all(std::vector<Fiber*>& waiting) {
  std::ranges::sort(waiting, std::greater{}, &Fiber::thread);
  reorder(waiting);
  block.released.insert(block.released.end(), waiting.begin(), waiting.end());
  waiting.clear();
}

void release_if_complete(Warp& warp) {
  if (!warp.at_barrier.empty() && std::ssize(warp.at_barrier) == std::popcount(warp.live))
    release_all(warp.at_barrier);
}

Warp& own_warp() { return block.warps[thread_index.x / kLanes]; }

[[gnu::noinline]] void switch_to(std::jmp_buf target, std::jmp_buf own) {
  if (_setjmp(own) == 0) _longjmp(target, 1);
}

[[noreturn]] void run_threads() {
  Fiber* const self = block.running;
  while (true) {
    block.idle.push_back(self);
    switch_to(block.scheduler, self->resumption);
    while (block.released.empty() && !block.unstarted.empty()) {
      thread_index = {self->thread = take_last(block.unstarted), 0, 0};
      self->barriers = self->votes = 0;
      (*block.body)();
      own_warp().live &= ~(1U << self->thread % kLanes);
      release_if_complete(own_warp());
    }
  }
}

// swapcontext makes a system call, so it only starts a fiber.
[[gnu::noinline]] void add_idle_fiber() {
  constexpr std::size_t kStackBytes = 64 << 10;
  block.running = new Fiber{};
  ucontext_t context{};
  getcontext(&context);
  context.uc_stack = {new std::byte[kStackBytes], 0, kStackBytes};
  makecontext(&context, run_threads, 0);
  if (_setjmp(block.scheduler) == 0) setcontext(&context);
}

void resume(Fiber* fiber) {
  block.running = fiber;
  thread_index = {fiber->thread, 0, 0};
  switch_to(fiber->resumption, block.scheduler);
  block.running = nullptr;
}

void suspend() {
  ++block.running->barriers;
  switch_to(block.scheduler, block.running->resumption);
}

void run_block(unsigned threads) {
  ++block.number;
  block.votes.clear();
  block.unstarted = in_some_order(threads);
  block.warps.assign((threads + kLanes - 1) / kLanes, {});
  for (unsigned t = 0; t < threads; ++t) block.warps[t / kLanes].live |= 1U << t % kLanes;
  while (true) {
    if (!block.released.empty()) {
      resume(take_last(block.released));
    } else if (!block.unstarted.empty()) {
      if (block.idle.empty()) add_idle_fiber();
      resume(take_last(block.idle));
    } else {
      for (const Warp& warp : block.warps)
        require(warp.at_barrier.empty(), "a warp waits for a lane that waits for the block");
      if (block.at_barrier.empty()) return;
      release_all(block.at_barrier);
    }
  }
}

}  // namespace

std::span<unsigned char> dynamic_shared() {
  return {dfft::device::detail::dynamic_memory, block.shared_bytes};
}

std::uintptr_t blocks_started() { return block.number; }

// Each block finds NaNs in its dynamic shared memory, and must leave those that follow it.
void run_grid(dim3 grid, dim3 threads, std::size_t shared_bytes,
              const std::function<void()>& body) {
  constexpr std::size_t kGuardBytes = 4096;
  constexpr unsigned char kUnwritten = 0xff;
  const std::span guarded(dfft::device::detail::dynamic_memory, shared_bytes + kGuardBytes);
  grid_size = grid;
  block_size = threads;
  block.body = &body;
  block.shared_bytes = shared_bytes;
  std::ranges::fill(guarded, kUnwritten);
  for (const unsigned number : in_some_order(grid.x)) {
    block_index = {number, 0, 0};
    std::ranges::fill(dynamic_shared(), kUnwritten);
    run_block(threads.x);
  }
  require(std::ranges::count(guarded.last(kGuardBytes), kUnwritten) == kGuardBytes,
          "a kernel writes beyond its shared memory");
}

int barrier_or(bool vote) {
  const std::size_t number = block.running->votes++;
  if (block.votes.size() == number) block.votes.push_back(false);
  if (vote) block.votes[number] = true;
  barrier();
  return block.votes[number] ? 1 : 0;
}

void barrier() {
  block.at_barrier.push_back(block.running);
  suspend();
}

void warp_barrier(unsigned mask) {
  require(mask == ~0U, "only masks of the whole warp are simulated");
  own_warp().at_barrier.push_back(block.running);
  release_if_complete(own_warp());
  suspend();
}

void shuffle_bytes(unsigned mask, void* value, std::size_t bytes, int source, int width) {
  const auto span = static_cast<unsigned>(width);
  require(bytes <= sizeof(std::uint64_t) && std::has_single_bit(span) && span <= kLanes,
          "a shuffle has a bad type or width");
  const unsigned lane = thread_index.x % kLanes;
  const unsigned from = lane / span * span + static_cast<unsigned>(source) % span;
  std::memcpy(&own_warp().offered[lane], value, bytes);
  warp_barrier(mask);
  require((own_warp().live >> from & 1) != 0, "a shuffle reads a lane that takes no part");
  std::memcpy(value, &own_warp().offered[from], bytes);
  warp_barrier(mask);
}

int barriers_passed() { return block.running != nullptr ? block.running->barriers : -1; }

}  // namespace simulator
