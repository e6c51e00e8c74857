#include "simulator/profile.hpp"

#include <algorithm>
#include <array>
#include <map>
#include <memory>
#include <set>

#include "simulator/device_code.hpp"
#include "simulator/machine.hpp"

namespace simulator {
namespace {

constexpr std::uintptr_t kBanks = 32;
constexpr std::uintptr_t kWordBytes = 4;
constexpr std::uintptr_t kSectorWords = 8;

// A block, a thread or a group of them, the barriers passed, a place in the code, and how often the
// thread has been there since the last barrier. Lanes that agree in all of it run as one.
using Moment = std::array<std::uintptr_t, 5>;
using Words = std::set<std::uintptr_t>;

struct AllocationUse {
  bool written = false;
  std::map<Moment, Words> requests;
  std::map<std::pair<std::uintptr_t, bool>, Words> by_block;  // and by whether it writes
};

struct Record {
  const char* first_static;
  const char* end_of_statics;
  std::map<Moment, std::uintptr_t> visits = {};
  std::map<Moment, Words> shared = {};
  std::map<const void*, AllocationUse> global = {};
};
std::unique_ptr<Record> record;

bool is_shared(const void* address) {
  const auto within = [address](const void* first, const void* end) {
    return address >= first && address < end;
  };
  if (within(dynamic_shared().data(), dynamic_shared().data() + dynamic_shared().size()))
    return true;
  // The linker may copy the simulator's own variables there.
  return within(record->first_static, record->end_of_statics) &&
         !within(&thread_index, &thread_index + 1) && !within(&block_index, &block_index + 1) &&
         !within(&block_size, &block_size + 1) && !within(&grid_size, &grid_size + 1);
}

void note(std::uintptr_t address, std::uintptr_t bytes, bool writes, const void* code) {
  if (record == nullptr || barriers_passed() < 0) return;
  const auto* pointer = reinterpret_cast<const void*>(address);
  const void* allocation = allocation_of(pointer);
  if (allocation == nullptr && !is_shared(pointer)) return;
  Moment moment = {blocks_started(), thread_index.x, static_cast<std::uintptr_t>(barriers_passed()),
                   reinterpret_cast<std::uintptr_t>(code), 0};
  const std::uintptr_t visit = record->visits[moment]++;
  moment[4] = visit;
  const auto add_to = [&](Words& words) {
    for (std::uintptr_t word = address / kWordBytes; word * kWordBytes < address + bytes; ++word)
      words.insert(word);
  };
  if (allocation == nullptr) {
    moment[1] /= kBanks * kWordBytes / std::clamp(bytes, kWordBytes, 4 * kWordBytes);
    return add_to(record->shared[moment]);
  }
  moment[1] /= kBanks;
  AllocationUse& use = record->global[allocation];
  use.written = use.written || writes;
  add_to(use.requests[moment]);
  add_to(use.by_block[{moment[0], writes}]);
}

BankUse bank_use_in(const Record& seen) {
  BankUse use{};
  for (const auto& [moment, words] : seen.shared) {
    std::array<int, kBanks> cycles{};
    for (const std::uintptr_t word : words) ++cycles[word % kBanks];
    ++use.requests;
    use.conflicts += std::ranges::max(cycles) - 1;
  }
  return use;
}

Traffic traffic_in(const Record& seen, const void* input) {
  const auto bytes_of = [](const Words& words) {
    return static_cast<std::int64_t>(words.size() * kWordBytes);
  };
  Traffic traffic{};
  for (const auto& [allocation, use] : seen.global) {
    if (!use.written && allocation != allocation_of(input)) {
      Words table;
      for (const auto& [block, words] : use.by_block) table.insert(words.begin(), words.end());
      traffic.bytes += bytes_of(table);
      continue;
    }
    for (const auto& [block, words] : use.by_block) traffic.bytes += bytes_of(words);
    for (const auto& [moment, words] : use.requests) {
      Words sectors;
      for (const std::uintptr_t word : words) sectors.insert(word / kSectorWords);
      traffic.requested_bytes += bytes_of(words);
      traffic.sector_bytes += bytes_of(sectors) * std::int64_t{kSectorWords};
    }
  }
  return traffic;
}

}  // namespace

Profile profile_with_statics(const std::function<void()>& work, const void* input,
                             const char* first_static, const char* end_of_statics) {
  record = std::make_unique<Record>(Record{first_static, end_of_statics});
  work();
  const std::unique_ptr<Record> seen = std::move(record);
  return {bank_use_in(*seen), traffic_in(*seen, input)};
}

}  // namespace simulator

// What the compiler calls.
#define DFFT_HOOK(name, bytes, writes)                                    \
  extern "C" void name(std::uintptr_t address) {                          \
    simulator::note(address, bytes, writes, __builtin_return_address(0)); \
  }
DFFT_HOOK(__asan_load1_noabort, 1, false)
DFFT_HOOK(__asan_load2_noabort, 2, false)
DFFT_HOOK(__asan_load4_noabort, 4, false)
DFFT_HOOK(__asan_load8_noabort, 8, false)
DFFT_HOOK(__asan_load16_noabort, 16, false)
DFFT_HOOK(__asan_store1_noabort, 1, true)
DFFT_HOOK(__asan_store2_noabort, 2, true)
DFFT_HOOK(__asan_store4_noabort, 4, true)
DFFT_HOOK(__asan_store8_noabort, 8, true)
DFFT_HOOK(__asan_store16_noabort, 16, true)

extern "C" void __asan_loadN_noabort(std::uintptr_t address, std::uintptr_t bytes) {
  simulator::note(address, bytes, false, __builtin_return_address(0));
}

extern "C" void __asan_storeN_noabort(std::uintptr_t address, std::uintptr_t bytes) {
  simulator::note(address, bytes, true, __builtin_return_address(0));
}

extern "C" void __asan_handle_no_return() {}
extern "C" void __asan_before_dynamic_init(const char* /*file*/) {}
extern "C" void __asan_after_dynamic_init() {}
