#include "cuda/cufft/cufft_steps.hpp"

#include <cufft.h>

#include "core/error.hpp"

namespace dfft::cuda {
namespace {

// cuFFT does not tell what a plan holds. The plan cache counts a root for each point of each axis,
// up to this, so that the longest transforms still find room in it.
constexpr Index kMaxTableBytes = 8 * kMiB;

cufftType type_of(const FftShape& shape) {
  const bool single = real_type(shape.from.dtype) == DType::float32;
  if (!is_complex(shape.from.dtype)) return single ? CUFFT_R2C : CUFFT_D2Z;
  if (!is_complex(shape.to.dtype)) return single ? CUFFT_C2R : CUFFT_Z2D;
  return single ? CUFFT_C2C : CUFFT_Z2Z;
}

std::string text_of(const FftShape& shape) {
  return concat(name_of(shape.from.dtype), " to ", name_of(shape.to.dtype), ", ", shape.batch,
                " of ", join(shape.lengths, "x"));
}

void check_cufft(cufftResult result, const FftShape& shape) {
  if (result == CUFFT_SUCCESS) return;
  if (result == CUFFT_ALLOC_FAILED) {
    fail(DFFT_ERROR_MEMORY, "the GPU has no room for cuFFT's plan of ", text_of(shape),
         "; free some memory");
  }
  if (result == CUFFT_INVALID_SIZE || result == CUFFT_NOT_SUPPORTED) {
    fail(DFFT_ERROR_UNSUPPORTED, "cuFFT does not take the transform of ", text_of(shape),
         "; choose lengths with smaller prime factors, or share the array among more ranks");
  }
#if CUFFT_VER_MAJOR >= 12
  if (result == CUFFT_MISSING_DEPENDENCY) {
    fail(DFFT_ERROR_UNAVAILABLE, "cuFFT lacks a library for the transform of ", text_of(shape),
         "; install the NVRTC and nvJitLink of its toolkit");
  }
#endif
  fail(DFFT_ERROR_DEVICE, "cuFFT failed with error ", static_cast<int>(result),
       " in the transform of ", text_of(shape));
}

}  // namespace

// A plan of cuFFT. It has no work area of its own, so runs in different streams do not collide.
class CufftPlan {
 public:
  CufftPlan(FftShape shape, CudaRuntime& gpu) : shape_(std::move(shape)), handle_{gpu} {
    using Numbers = std::vector<long long>;
    Numbers lengths(shape_.lengths.begin(), shape_.lengths.end());
    Numbers from(shape_.from.embed.begin(), shape_.from.embed.end());
    Numbers to(shape_.to.embed.begin(), shape_.to.embed.end());
    const Gpu::Scope current(gpu, nullptr);
    cufftHandle made = 0;
    check_cufft(cufftCreate(&made), shape_);
    handle_.number = made;
    check_cufft(cufftSetAutoAllocation(made, 0), shape_);
    check_cufft(
        cufftMakePlanMany64(made, static_cast<int>(lengths.size()), lengths.data(), from.data(),
                            shape_.from.stride, shape_.from.distance, to.data(), shape_.to.stride,
                            shape_.to.distance, type_of(shape_), shape_.batch, &work_bytes_),
        shape_);
    // Planning may fill its tables in the legacy stream, which other streams do not wait for.
    gpu.finish();
  }

  Index work_bytes() const { return static_cast<Index>(work_bytes_); }

  void run(Direction direction, void* from, void* to, void* work_area, cudaStream_t stream) {
    const std::lock_guard lock(mutex_);
    check_cufft(cufftSetStream(*handle_.number, stream), shape_);
    if (work_bytes_ > 0) check_cufft(cufftSetWorkArea(*handle_.number, work_area), shape_);
    check_cufft(execute(*handle_.number, static_cast<int>(direction), from, to), shape_);
  }

 private:
  struct OwnedHandle {
    ~OwnedHandle() {
      if (number) gpu.release_when_idle([this] { cufftDestroy(*number); });
    }

    CudaRuntime& gpu;
    std::optional<cufftHandle> number = {};
  };

  cufftResult execute(cufftHandle plan, int sign, void* from, void* to) const {
    using Single = cufftComplex*;
    using Double = cufftDoubleComplex*;
    switch (type_of(shape_)) {
      case CUFFT_R2C:
        return cufftExecR2C(plan, static_cast<float*>(from), static_cast<Single>(to));
      case CUFFT_C2R:
        return cufftExecC2R(plan, static_cast<Single>(from), static_cast<float*>(to));
      case CUFFT_C2C:
        return cufftExecC2C(plan, static_cast<Single>(from), static_cast<Single>(to), sign);
      case CUFFT_D2Z:
        return cufftExecD2Z(plan, static_cast<double*>(from), static_cast<Double>(to));
      case CUFFT_Z2D:
        return cufftExecZ2D(plan, static_cast<Double>(from), static_cast<double*>(to));
      default:
        return cufftExecZ2Z(plan, static_cast<Double>(from), static_cast<Double>(to), sign);
    }
  }

  FftShape shape_;
  OwnedHandle handle_;
  std::size_t work_bytes_ = 0;
  std::mutex mutex_;
};

std::shared_ptr<CufftPlan> FftCache::find_or_make(const FftShape& shape) {
  const std::lock_guard lock(mutex_);
  if (std::shared_ptr<CufftPlan> found = ffts_[shape].lock()) return found;
  std::erase_if(ffts_, [](const auto& entry) { return entry.second.expired(); });
  while (true) {
    try {
      const auto made = std::make_shared<CufftPlan>(shape, gpu_);
      ffts_[shape] = made;
      return made;
    } catch (const Error& error) {
      // cuFFT may report a lack of memory as an error of its own.
      if (error.status() == DFFT_ERROR_UNSUPPORTED || !gpu_.trim()) throw;
    }
  }
}

namespace {

// After the buffers of a sequence comes cuFFT's work area.
constexpr int kWorkArea = kPlaces;
using Pointers = std::array<std::byte*, kWorkArea + 1>;

class FftKernel final : public Kernel {
 public:
  FftKernel(FftCalls calls, Direction direction, std::shared_ptr<CufftPlan> fft, CudaRuntime& gpu)
      : calls_(std::move(calls)), direction_(direction), fft_(std::move(fft)), gpu_(gpu) {}

  void run(Buffers buffers) const override {
    gpu_.in_stream([&](cudaStream_t stream) {
      for (Index turn = 0; turn < calls_.repeats.extent; ++turn) {
        fft_->run(direction_, locate(buffers, calls_.from) + turn * calls_.repeats.strides[1],
                  locate(buffers, calls_.to) + turn * calls_.repeats.strides[0], buffers[kWorkArea],
                  stream);
      }
    });
  }

 private:
  FftCalls calls_;
  Direction direction_;
  std::shared_ptr<CufftPlan> fft_;
  CudaRuntime& gpu_;
};

// A sequence, ready to run.
class CufftSteps final : public TransformSteps {
 public:
  CufftSteps(const TransformSpec& spec, Direction direction, const CufftSequence& sequence,
             CudaRuntime& gpu, FftCache& ffts)
      : gpu_(gpu),
        in_place_(spec.in_place),
        alignment_(bytes_of(spec.spectrum.dtype)),
        launches_(sequence.launches()) {
    for (const Index length : spec.lengths) table_bytes_ += length * bytes_of(spec.spectrum.dtype);
    Index work_bytes = 0;
    for (const CufftStep& step : sequence.steps) {
      if (const auto* calls = std::get_if<FftCalls>(&step)) {
        std::shared_ptr<CufftPlan> fft = ffts.find_or_make(calls->shape);
        work_bytes = std::max(work_bytes, fft->work_bytes());
        for (const int place : {calls->from.buffer, calls->to.buffer}) meets_cufft_[place] = true;
        kernels_.push_back(std::make_unique<FftKernel>(*calls, direction, std::move(fft), gpu));
        lines_.push_back(
            concat("cuFFT, ", text_of(calls->shape),
                   calls->repeats.extent > 1 ? concat(", ", calls->repeats.extent, " times") : ""));
      } else if (const auto* move = std::get_if<ScaledCopies>(&step)) {
        kernels_.push_back(make_kernel(move->copies, gpu, move->scale));
        lines_.emplace_back(move->scale == 1 ? "copy" : "copy and scale");
      } else {
        kernels_.push_back(make_kernel(std::get<HermitianProjection>(step), gpu));
        lines_.emplace_back("make the edges Hermitian");
      }
    }
    for (const Index bytes : {sequence.scratch_bytes[0], sequence.scratch_bytes[1], work_bytes}) {
      scratch_offsets_.push_back(scratch_bytes_);
      scratch_bytes_ += round_up(bytes, kScratchAlignment);
    }
    const bool forward = direction == Direction::forward;
    sides_[kIn] = side_of(forward ? spec.signal : spec.spectrum);
    sides_[kOut] = side_of(forward ? spec.spectrum : spec.signal);
  }

  Index scratch_bytes() const override { return scratch_bytes_; }
  Index table_bytes() const override { return std::min(table_bytes_, kMaxTableBytes); }
  Index launches() const override { return launches_; }
  std::string describe(const std::string& prefix) const override {
    std::string text;
    for (const std::string& line : lines_) text += concat(prefix, line, "\n");
    return text;
  }

  void run(std::byte* in, std::byte* out, std::byte* scratch) const override {
    Pointers buffers = {in, out};
    for (std::size_t i = 0; i < scratch_offsets_.size(); ++i)
      buffers[kScratch + i] = scratch + scratch_offsets_[i];
    std::array<std::shared_ptr<std::byte>, 2> aligned_copies;
    for (const CufftBuffer place : {kIn, kOut}) {
      if (is_misaligned(place, buffers[place]))
        aligned_copies[place] = aligned_copy(place, aligned_copies[kIn]);
      if (aligned_copies[place]) buffers[place] = aligned_copies[place].get();
    }
    if (aligned_copies[kIn]) sides_[kIn].copy->run(Pointers{in, buffers[kIn]});
    for (const auto& kernel : kernels_) kernel->run(buffers);
    if (aligned_copies[kOut]) sides_[kOut].copy->run(Pointers{buffers[kOut], out});
  }

 private:
  // cuFFT needs a complex number's alignment, and callers only a real one's. A side that lacks it
  // has a copy with the same strides, which needs no other plan.
  struct AlignedSide {
    Range touched;
    std::unique_ptr<Kernel> copy;  // from buffer 0 to buffer 1
  };

  AlignedSide side_of(const Layout& layout) const {
    const Copies whole = copy_of(ArrayView::of(layout, {0}), ArrayView::of(layout, {1}));
    return {layout.byte_range(), make_kernel(whole, gpu_)};
  }

  bool is_misaligned(CufftBuffer place, const std::byte* first) const {
    return reinterpret_cast<Index>(first) % alignment_ != 0 &&
           (in_place_ ? meets_cufft_[kIn] || meets_cufft_[kOut] : meets_cufft_[place]);
  }

  std::shared_ptr<std::byte> aligned_copy(CufftBuffer place,
                                          const std::shared_ptr<std::byte>& of_input) const {
    if (in_place_ && of_input) return of_input;
    const Range& own = sides_[place].touched;
    const Range& other = in_place_ ? sides_[kIn + kOut - place].touched : own;
    const Index lead = round_up(-std::min(own.begin, other.begin), kScratchAlignment);
    std::shared_ptr<std::byte> memory = gpu_.borrow(lead + std::max(own.end, other.end));
    std::byte* const first = memory.get() + lead;
    return {std::move(memory), first};
  }

  CudaRuntime& gpu_;
  bool in_place_;
  Index alignment_;
  Index launches_;
  Index table_bytes_ = 0;
  std::vector<std::unique_ptr<Kernel>> kernels_;
  std::array<bool, kPlaces> meets_cufft_ = {};
  std::array<AlignedSide, 2> sides_;
  Dims scratch_offsets_;
  Index scratch_bytes_ = 0;
  std::vector<std::string> lines_;
};

}  // namespace

std::unique_ptr<TransformSteps> make_cufft_steps(const TransformSpec& spec, Direction direction,
                                                 const CufftSequence& sequence, CudaRuntime& gpu,
                                                 FftCache& ffts) {
  return std::make_unique<CufftSteps>(spec, direction, sequence, gpu, ffts);
}

}  // namespace dfft::cuda
