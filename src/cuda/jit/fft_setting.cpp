#include "cuda/jit/fft_setting.hpp"

#include <algorithm>

#include "dfft/device/chirp.cuh"

namespace dfft::cuda {
namespace {

namespace block_fft = device::detail;

struct MeasuredSetting {
  int real_bytes;
  int points;
  int slots;
  std::optional<FftUsage> use = {};
};

// The fastest of a sweep on an H200; see docs/gpus.md. The first match counts.
constexpr MeasuredSetting kMeasured[] = {{4, 200, 10, FftUsage::across},
                                         {4, 256, 8, FftUsage::across},
                                         {4, 256, 8, FftUsage::overlap_add},
                                         {4, 1024, 16, FftUsage::overlap_add},
                                         {4, 64, 8},
                                         {4, 200, 20},
                                         {4, 256, 16},
                                         {4, 400, 10},
                                         {4, 512, 16},
                                         {4, 1000, 10},
                                         {4, 1024, 32},
                                         {4, 2048, 16},
                                         {4, 3000, 30},
                                         {4, 4096, 16},
                                         {4, 8000, 20},
                                         {4, 8192, 32},
                                         {4, 9216, 24},
                                         {4, 16384, 32},
                                         {8, 256, 8},
                                         {8, 4096, 16}};

int real_bytes_of(DType dtype) { return static_cast<int>(bytes_of(real_type(dtype))); }

// The slots that all passes move, weighed against many registers and rows that leave sectors partly
// unused.
int cost_of(const FftSetting& setting, FftUsage use) {
  const int point_bytes = 2 * real_bytes_of(setting.signal);
  const bool narrow = use == FftUsage::along && setting.threads() * point_bytes < kSectorBytes &&
                      setting.points * point_bytes > kSectorBytes;
  // The sums of a pair take several times the registers of its points.
  const int registers = setting.registers() * (use == FftUsage::pairs ? 3 : 1);
  const int weight = (registers > 64 ? 8 : registers > 48 ? 3 : 2) * (narrow ? 4 : 1);
  return weight * block_fft::count_slots(setting.points, setting.slots).all * setting.threads();
}

}  // namespace

int register_limit(int threads, int blocks) {
  // A multiprocessor has four register files, and deals each to whole warps, 8 registers at a time.
  constexpr int kRegistersOfFile = 16384;
  const auto warps = static_cast<int>(ceil_div(ceil_div(threads, block_fft::kWarp) * blocks, 4));
  return std::min(255, kRegistersOfFile / block_fft::kWarp / warps / 8 * 8);
}

int FftSetting::registers() const {
  return block_fft::count_slots(points, slots).most * real_bytes_of(signal) / 2;
}

int FftSetting::shared_bytes(int limit) const {
  if (block_fft::prefers_shuffles(points, slots)) return 0;
  return block_fft::exchange_bytes(points, slots, 2 * real_bytes_of(signal), limit);
}

std::optional<FftSetting> choose_fft(Index length, DType signal, FftUsage use) {
  if (length > 2 * Index{block_fft::kLongest}) return std::nullopt;
  const int real_bytes = real_bytes_of(signal);
  FftSetting setting{static_cast<int>(length), signal, false, static_cast<int>(length), 1};
  if (!is_complex(signal) && length % 2 == 0) setting.points /= 2;
  if (!block_fft::is_supported(setting.points, real_bytes)) {
    setting.bluestein = true;
    setting.points = block_fft::chirp_length(setting.length);
    if (!block_fft::is_supported(setting.points, real_bytes)) return std::nullopt;
  }
  for (const MeasuredSetting& measured : kMeasured) {
    setting.slots = measured.slots;
    if (measured.real_bytes == real_bytes && measured.points == setting.points &&
        measured.use.value_or(use) == use && use != FftUsage::pairs)
      return setting;
  }
  std::optional<FftSetting> best;
  for (setting.slots = 1; setting.slots <= block_fft::kMostElements; ++setting.slots) {
    if (setting.points % setting.slots != 0 || setting.threads() > block_fft::kMostThreads ||
        setting.registers() + kSpareRegisters > register_limit(setting.threads()))
      continue;
    if (!best || cost_of(setting, use) < cost_of(*best, use)) best = setting;
  }
  return best;
}

}  // namespace dfft::cuda
