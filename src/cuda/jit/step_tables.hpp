// The tables that a generated kernel's step brings itself.
#pragma once

#include "cuda/jit/fft_setting.hpp"
#include "device/tables.hpp"

namespace dfft::cuda {

// A BluesteinFft's Tables.
Address add_chirp(TableBuilder& tables, const FftSetting& fft);
// The `turns` of parts/trigonometric.cuh.
Address add_turns(TableBuilder& tables, const Trigonometric& transform, DType precision);

}  // namespace dfft::cuda
