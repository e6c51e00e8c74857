// How a block's threads share one transform. A pure function of the length and the precision.
#pragma once

#include <optional>

#include "core/dtype.hpp"

namespace dfft::cuda {

// The unit in which a GPU moves global memory.
constexpr int kSectorBytes = 32;

// What a kernel does around the transform, as far as that has changed the fastest setting.
enum class FftUsage { along, across, overlap_add, pairs };

struct FftSetting {
  int length;
  DType signal;
  bool bluestein;
  int points;  // of the complex transform that does the work
  int slots;   // of those in each thread

  int threads() const { return points / slots; }
  // That hold a thread's points in the widest pass.
  int registers() const;
  // Of one transform that may take `limit` bytes.
  int shared_bytes(int limit) const;
};

// Nothing if the threads of a block cannot hold a row.
std::optional<FftSetting> choose_fft(Index length, DType signal, FftUsage use);

// The most that each of a block's threads can have, if `blocks` share a multiprocessor.
int register_limit(int threads, int blocks = 1);

// What a thread needs beside its points.
constexpr int kSpareRegisters = 28;

}  // namespace dfft::cuda
