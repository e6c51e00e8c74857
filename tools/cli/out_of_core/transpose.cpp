#include "out_of_core/transpose.hpp"

#include <cmath>
#include <cstring>

namespace dfft::cli {
namespace {

TileGrid square_tiles(const SignalFormat& format, const Shape& order) {
  const Index cells = Transposition::kTileBytes / bytes_of(format.dtype);
  const Shape stored = fastest_first(std::ssize(order), format.interleaved, {});
  const TileGrid runs(format.shape, stored, static_cast<Index>(std::sqrt(cells)), 1);
  return {format.shape, {order.rbegin(), order.rend()}, cells, 1, runs.extent()};
}

// Packs the elements of `in`, which has these `strides`, from `axis` on. Returns their end.
template <Index kBytes>
std::byte* pack(const std::byte* in, const Shape& extent, const Shape& strides, Index axis,
                std::byte* out) {
  const Index step = strides[axis] * kBytes;
  const std::byte* const end = in + extent[axis] * step;
  if (axis + 1 < std::ssize(extent)) {
    for (; in != end; in += step) out = pack<kBytes>(in, extent, strides, axis + 1, out);
    return out;
  }
  for (; in != end; in += step, out += kBytes) std::memcpy(out, in, kBytes);
  return out;
}

class Rows final : public SignalArray {
 public:
  explicit Rows(std::unique_ptr<SignalArray> source) : source_(std::move(source)) {
    format = source_->format;
    format.interleaved = false;
  }

  void read(const Box& box, std::byte* out) override {
    if (source_) {
      copy_.emplace(File::scratch(), 0, format.dtype, format.shape);
      Transposition rows(*source_, fastest_first(box.ndim(), true, {}), *copy_);
      for (Index tile = 0; tile < rows.tiles(); ++tile) rows.copy(tile);
      source_.reset();
    }
    copy_->read(box, out);
  }

 private:
  std::unique_ptr<SignalArray> source_;
  std::optional<FileArray> copy_;
};

}  // namespace

Shape permuted(const Shape& values, const Shape& order) {
  Shape result;
  for (const Index axis : order) result.push_back(values[axis]);
  return result;
}

Transposition::Transposition(SignalArray& in, Shape order, const FileArray& out)
    : in_(in), order_(std::move(order)), out_(out), tiling_(square_tiles(in.format, order_)) {}

void Transposition::copy(Index tile) {
  const Box from = tiling_.at(tile);
  const Box to{permuted(from.lower, order_), permuted(from.extent, order_)};
  const Index bytes = bytes_of(in_.format.dtype);
  std::byte* const values = read_.at_least(from.size() * bytes);
  std::byte* const moved = moved_.at_least(from.size() * bytes);
  in_.read(from, values);
  Shape strides;
  for (const Index axis : order_) strides.push_back(product(from.extent, axis + 1, from.ndim()));
  (bytes == 4 ? pack<4> : bytes == 8 ? pack<8> : pack<16>)(values, to.extent, strides, 0, moved);
  out_.write(to, moved);
}

std::unique_ptr<SignalArray> row_major(std::unique_ptr<SignalArray> signals) {
  const SignalFormat& format = signals->format;
  const bool small = product(format.shape) * bytes_of(format.dtype) <= Transposition::kTileBytes;
  if (!format.interleaved || format.rows() <= 2 || small) return signals;
  return std::make_unique<Rows>(std::move(signals));
}

}  // namespace dfft::cli
