// Strided copies: whole runs where both sides have them, and otherwise elements, block by block.
#include <cstring>

#include "cpu/fft/kernel_set.hpp"
#include "cpu/pointwise/loop_nest.hpp"
#include "cpu/pointwise/pointwise.hpp"

namespace dfft::cpu {
namespace {

using Nest = LoopNest<2>;
constexpr std::size_t kTo = 0;
constexpr std::size_t kFrom = 1;

// Copies `rows` rows of a plane.
using PlaneCopy = void (*)(const std::byte* from, std::byte* to, const Nest::Loop& along,
                           const Nest::Loop& across, Index rows);

template <class Part, int kParts, ImaginaryPart kImaginary>
void copy_elements(const std::byte* from, std::byte* to, const Nest::Loop& along,
                   const Nest::Loop& across, Index rows) {
  // A block's cache lines stay put until both sides have used them up.
  constexpr Index kBlock = 32;
  const auto [extent, step] = along;
  const auto pitch = across.strides;
  for (Index first = 0; first < extent; first += kBlock) {
    const Index last = std::min(extent, first + kBlock);
    for (Index row = 0; row < rows; ++row) {
      for (Index i = first; i < last; ++i) {
        Part value[kParts];
        std::memcpy(value, from + row * pitch[kFrom] + i * step[kFrom], sizeof value);
        if constexpr (kImaginary == ImaginaryPart::negated) value[1] = -value[1];
        if constexpr (kImaginary == ImaginaryPart::zeroed) value[1] = 0;
        std::memcpy(to + row * pitch[kTo] + i * step[kTo], value, sizeof value);
      }
    }
  }
}

void zero_runs(const std::byte* /*from*/, std::byte* to, const Nest::Loop& along,
               const Nest::Loop& across, Index rows) {
  for (Index row = 0; row < rows; ++row)
    std::memset(to + row * across.strides[kTo], 0, along.extent * along.strides[kTo]);
}

template <ImaginaryPart kImaginary>
PlaneCopy complex_copy(DType dtype) {
  return dtype == DType::complex64 ? copy_elements<float, 2, kImaginary>
                                   : copy_elements<double, 2, kImaginary>;
}

PlaneCopy element_copy(DType dtype, ImaginaryPart imaginary) {
  using enum ImaginaryPart;
  if (imaginary == negated) return complex_copy<negated>(dtype);
  if (imaginary == zeroed) return complex_copy<zeroed>(dtype);
  switch (bytes_of(dtype)) {
    case 1:
      return copy_elements<std::byte, 1, kept>;
    case 2:
      return copy_elements<std::byte, 2, kept>;
    case 4:
      return copy_elements<std::byte, 4, kept>;
    case 8:
      return copy_elements<std::byte, 8, kept>;
    default:
      return copy_elements<std::byte, 16, kept>;
  }
}

class StridedCopy {
 public:
  StridedCopy(const Copy& copy, const DataKernels<float>& kernels, ThreadTeam team)
      : kernels_(&kernels),
        from_(copy.from ? std::optional(copy.from->first) : std::nullopt),
        to_(copy.to.first),
        streams_(copy.store == StoreMode::streaming),
        nest_(nest_of(copy)),
        along_(nest_.take_nearest(kTo)) {
    const Index element = bytes_of(copy.to.dtype);
    team_ = team_for_bytes(team, nest_.turns() * along_.extent * element);
    const bool has_runs = along_.strides == Nest::Offsets{element, element} &&
                          copy.imaginary == ImaginaryPart::kept &&
                          along_.extent * element >= kCacheLineBytes;
    across_ = nest_.take_nearest(has_runs ? kTo : kFrom);
    if (has_runs) {
      run_bytes_ = along_.extent * element;
    } else if (!from_ && along_.strides[kTo] == element) {
      elements_ = zero_runs;
    } else {
      elements_ = element_copy(copy.to.dtype, copy.imaginary);
    }
  }

  void run(Buffers buffers) const {
    alignas(16) static constexpr std::byte kZero[16] = {};
    const std::byte* from = from_ ? locate(buffers, *from_) : kZero;
    std::byte* to = locate(buffers, to_);
    // A lone run is shared out by bytes.
    if (elements_ == nullptr && across_.extent == 1) {
      return team_.for_each(run_bytes_, [&](Range bytes, int /*worker*/) {
        kernels_->copy_runs({from + bytes.begin, 0, to + bytes.begin, 0, bytes.size(), 1},
                            streams_);
      });
    }
    nest_.for_each(team_, across_.extent, [&](Nest::Offsets at, Range rows) {
      const std::byte* source = from + at[kFrom] + rows.begin * across_.strides[kFrom];
      std::byte* target = to + at[kTo] + rows.begin * across_.strides[kTo];
      if (elements_ != nullptr) return copy_plane(source, target, rows.size());
      kernels_->copy_runs(
          {source, across_.strides[kFrom], target, across_.strides[kTo], run_bytes_, rows.size()},
          streams_);
    });
  }

 private:
  static Nest nest_of(const Copy& copy) {
    const Dims zeros(copy.extent.size(), 0);
    return {copy.extent, {&copy.to.strides, copy.from ? &copy.from->strides : &zeros}};
  }

  void copy_plane(const std::byte* from, std::byte* to, Index rows) const {
    constexpr Index kBlock = 32;
    for (Index row = 0; row < rows; row += kBlock) {
      elements_(from + row * across_.strides[kFrom], to + row * across_.strides[kTo], along_,
                across_, std::min(kBlock, rows - row));
    }
  }

  const DataKernels<float>* kernels_;
  std::optional<Address> from_;
  Address to_;
  bool streams_;
  Nest nest_;  // without the two loops below
  Nest::Loop along_;
  Nest::Loop across_;
  ThreadTeam team_;
  Index run_bytes_ = 0;
  PlaneCopy elements_ = nullptr;  // unless there are runs
};

class CopiesKernel final : public Kernel {
 public:
  CopiesKernel(const Copies& copies, Isa isa, ThreadTeam team) {
    const DataKernels<float>& kernels = *kernel_sets<float>(isa).front().data;
    copies_.reserve(copies.size());
    for (const Copy& copy : copies) copies_.emplace_back(copy, kernels, team);
  }

  void run(Buffers buffers) const override {
    for (const StridedCopy& copy : copies_) copy.run(buffers);
  }

 private:
  std::vector<StridedCopy> copies_;
};

}  // namespace

std::unique_ptr<Kernel> make_kernel(const Copies& copies, Isa isa, ThreadTeam team) {
  return std::make_unique<CopiesKernel>(copies, isa, team);
}

}  // namespace dfft::cpu
