// Copies as the pieces of one launch, each in the widest unit that its alignment allows.
#include <numeric>
#include <utility>

#include "core/error.hpp"
#include "cuda/pointwise.hpp"

namespace dfft::cuda {
namespace {

constexpr Index kWidestUnit = 16;
constexpr std::size_t kTo = UnitCopy::kTo;
constexpr std::size_t kFrom = UnitCopy::kFrom;

// Makes the loops count units, and gives the unit. Buffers are aligned to `alignment`.
Index widen(std::vector<Loop<2>>& loops, const Copy& copy, Index alignment) {
  const Index real = bytes_of(real_type(copy.to.dtype));
  loops.push_back({bytes_of(copy.to.dtype) / real, {real, real}});
  loops = joined(std::move(loops));
  if (loops.empty() || loops[0].strides != std::array{real, real}) return real;
  const Index run = loops[0].extent * real;
  Index unit = std::gcd(std::gcd(alignment, run), copy.to.first.offset);
  if (copy.from) unit = std::gcd(unit, copy.from->first.offset);
  for (const Loop<2>& loop : std::span(loops).subspan(1)) {
    unit = std::gcd(unit, std::gcd(loop.strides[kTo], loop.strides[kFrom]));
  }
  loops[0] = {run / unit, {unit, unit}};
  loops = joined(std::move(loops));
  return unit;
}

// Where the two ends are nearest along different loops, a tile takes in both.
void choose_tiling(UnitCopy& piece, std::vector<Loop<2>> loops) {
  constexpr int kThinShift = 3;
  std::vector<Loop<2>> outer = loops;
  const Loop<2> x = take_nearest(outer, kTo);
  const Loop<2> y = take_nearest(outer, kFrom);
  if (y.extent == 1 || std::abs(y.strides[kFrom]) >= std::abs(x.strides[kFrom])) {
    piece.tiling = make_tiling(std::move(loops));
  } else if (piece.unit >= 4 && shift_to_cover(std::min(x.extent, y.extent)) > kThinShift) {
    piece.transposes = true;
    piece.tiling = make_tiling(x, kTransposeShift, y, kTransposeShift, outer);
  } else {
    const int least_y_shift = std::min(shift_to_cover(y.extent), kTransposeShift);
    const int x_shift = std::min(shift_to_cover(x.extent), kTileShift - least_y_shift);
    piece.tiling = make_tiling(x, x_shift, y, kTileShift - x_shift, outer);
  }
}

// `first_imaginary` is 1 if a unit starts with a real part, and 0 if it is an imaginary part.
void choose_edits(UnitCopy& piece, ImaginaryPart imaginary, int first_imaginary) {
  piece.plain = imaginary == ImaginaryPart::kept && piece.scale == 1;
  const int words_in_real = std::max(piece.real_bytes / 4, 1);
  for (int word = 0; word < 4; ++word) {
    const bool is_imaginary = word / words_in_real % 2 == first_imaginary;
    const bool holds_sign = word % words_in_real == words_in_real - 1;
    piece.keep[word] = is_imaginary && imaginary == ImaginaryPart::zeroed ? 0 : ~0U;
    piece.flip[word] =
        is_imaginary && holds_sign && imaginary == ImaginaryPart::negated ? 1U << 31 : 0;
  }
}

// The real or the imaginary parts of a copy of complex numbers.
Copy parts_of(Copy copy, int part) {
  for (Operand* operand : {&copy.to, &*copy.from}) {
    operand->dtype = real_type(operand->dtype);
    operand->first.offset += part * bytes_of(operand->dtype);
  }
  return copy;
}

class CopyKernel final : public Kernel {
 public:
  CopyKernel(const Copies& copies, CudaRuntime& gpu, double scale) : gpu_(gpu), scale_(scale) {
    Index least_alignment = kWidestUnit;
    for (const Copy& copy : copies) {
      least_alignment = std::min(least_alignment, bytes_of(real_type(copy.to.dtype)));
    }
    std::vector<UnitCopy> tables;
    for (Index alignment = kWidestUnit; alignment >= least_alignment; alignment /= 2) {
      std::vector<UnitCopy> pieces;
      for (const Copy& copy : copies) add_pieces(copy, alignment, pieces);
      add_variant(pieces, tables);
    }
    if (tables.empty()) return;
    const auto bytes = static_cast<Index>(tables.size() * sizeof(UnitCopy));
    tables_ = gpu.allocate(bytes);
    gpu.copy(reinterpret_cast<const std::byte*>(tables.data()), tables_.get(), bytes, {});
    if (gpu.scope() != nullptr) gpu.finish();
    const auto* next = reinterpret_cast<const UnitCopy*>(tables_.get());
    for (CopyArguments& variant : variants_) {
      if (variant.count > 1) variant.table = std::exchange(next, next + variant.count);
    }
  }

  void run(Buffers buffers) const override {
    std::uintptr_t bits = kWidestUnit;
    for (const int buffer : buffers_) bits |= reinterpret_cast<std::uintptr_t>(buffers[buffer]);
    const std::size_t halvings =
        std::countr_zero<std::uintptr_t>(kWidestUnit) - std::countr_zero(bits);
    CopyArguments arguments = variants_.at(halvings);
    if (arguments.count == 0) return;
    for (std::size_t i = 0; i < buffers_.size(); ++i) arguments.buffers[i] = buffers[buffers_[i]];
    gpu_.in_stream(
        [&](cudaStream_t stream) { check(launch(arguments, stream), "launching a copy"); });
  }

  Index launches() const override { return variants_.front().count > 0 ? 1 : 0; }

 private:
  int slot_of(int buffer) {
    if (std::ranges::find(buffers_, buffer) == buffers_.end()) buffers_.push_back(buffer);
    if (std::ssize(buffers_) > kMaxCopyBuffers) {
      fail(DFFT_ERROR_UNSUPPORTED, "copies on a GPU use at most ", kMaxCopyBuffers, " buffers");
    }
    return static_cast<int>(std::ranges::find(buffers_, buffer) - buffers_.begin());
  }

  void add_pieces(const Copy& copy, Index alignment, std::vector<UnitCopy>& pieces) {
    const ImaginaryPart imaginary =
        copy.from && is_complex(copy.to.dtype) ? copy.imaginary : ImaginaryPart::kept;
    UnitCopy piece = piece_of(copy, alignment, imaginary, 1);
    if (imaginary == ImaginaryPart::kept || piece.unit >= bytes_of(copy.to.dtype)) {
      return pieces.push_back(piece);
    }
    // A unit that is half a number does not know which half, so each half is a piece.
    pieces.push_back(piece_of(parts_of(copy, 0), 1, ImaginaryPart::kept, 1));
    pieces.push_back(piece_of(parts_of(copy, 1), 1, imaginary, 0));
  }

  UnitCopy piece_of(const Copy& copy, Index alignment, ImaginaryPart imaginary,
                    int first_imaginary) {
    const Operand& from = copy.from ? *copy.from : copy.to;
    UnitCopy piece{};
    piece.offsets[kTo] = copy.to.first.offset;
    piece.offsets[kFrom] = from.first.offset;
    piece.buffers[kTo] = slot_of(copy.to.first.buffer);
    piece.buffers[kFrom] = copy.from ? slot_of(from.first.buffer) : -1;
    piece.real_bytes = static_cast<int>(bytes_of(real_type(copy.to.dtype)));
    piece.scale = copy.from ? scale_ : 1;
    std::vector<Loop<2>> loops = loops_over<2>(copy.extent, {&copy.to.strides, &from.strides});
    piece.unit = static_cast<int>(widen(loops, copy, std::max<Index>(alignment, piece.real_bytes)));
    choose_tiling(piece, std::move(loops));
    choose_edits(piece, imaginary, first_imaginary);
    return piece;
  }

  // A lone piece travels with the launch, so that most kernels need no memory on the GPU.
  void add_variant(std::vector<UnitCopy>& pieces, std::vector<UnitCopy>& tables) {
    CopyArguments& variant = variants_.emplace_back();
    variant.count = static_cast<int>(pieces.size());
    for (UnitCopy& piece : pieces) {
      piece.first_tile = std::exchange(variant.tiles, variant.tiles + piece.tiling.tiles);
      variant.transposes |= piece.transposes;
    }
    if (pieces.size() == 1) variant.only = pieces[0];
    if (pieces.size() > 1) tables.insert(tables.end(), pieces.begin(), pieces.end());
  }

  CudaRuntime& gpu_;
  double scale_;
  std::vector<int> buffers_;
  std::vector<CopyArguments> variants_;  // for buffers aligned to 16 bytes, to 8, and so on
  std::shared_ptr<std::byte> tables_;
};

}  // namespace

std::unique_ptr<Kernel> make_kernel(const Copies& copies, CudaRuntime& gpu, double scale) {
  return std::make_unique<CopyKernel>(copies, gpu, scale);
}

}  // namespace dfft::cuda
