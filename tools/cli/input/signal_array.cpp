#include "input/signal_array.hpp"

namespace dfft::cli {
namespace {

constexpr Index kCachedBytes = 256 * kKiB;  // stay in the cache between reading and converting

// Strides count elements. The inner loop runs along the longest axis.
template <Index kBytes>
void copy_strided(const Shape& extent, const std::byte* in, const Shape& in_strides, std::byte* out,
                  const Shape& out_strides) {
  const Index axis = std::ranges::max_element(extent) - extent.begin();
  const Index in_step = in_strides[axis] * kBytes;
  const Index out_step = out_strides[axis] * kBytes;
  const Box lines = Box::whole(extent).with(axis, {0, 1});
  for (Index line = 0, count = lines.size(), length = extent[axis]; line < count; ++line) {
    const std::byte* const from = in + lines.position(line, in_strides) * kBytes;
    std::byte* const to = out + lines.position(line, out_strides) * kBytes;
    for (Index i = 0; i < length; ++i) std::memcpy(to + i * out_step, from + i * in_step, kBytes);
  }
}

}  // namespace

void SignalArray::read_padded(const Box& box, Dtype wanted, void* out) const {
  Box inside = box;
  for (Index axis = 0; axis < ndim(); ++axis) {
    inside = inside.with(axis, box.along(axis).within({0, shape[axis]}));
  }
  Index left = inside.size();
  if (left > 0) read(inside, out);

  // What was read moves up to its place, a line at a time from the last.
  if (Index placed = box.size(); left < placed) {
    auto* const data = static_cast<std::byte*>(out);
    const Index size = bytes_of(dtype);
    const Shape strides = strides_of(box.extent);
    for (const Index line = inside.extent.back(); left > 0;) {
      left -= line;
      const Index to = inside.position(left, strides) - box.position(0, strides);
      std::memmove(data + to * size, data + left * size, line * size);
      std::memset(data + (to + line) * size, 0, (placed - to - line) * size);
      placed = to;
    }
    std::memset(data, 0, placed * size);
  }
  if (wanted == dtype) return;
  as_reals(dtype, out, [&](auto* values) {
    for (Index i = box.size() - 1; i >= 0; --i) {
      values[2 * i] = values[i];
      values[2 * i + 1] = 0;
    }
  });
}

SignalArray file_array(const File& file, Index offset, const SampleEncoding& encoding,
                       const Shape& shape) {
  const Index size = bytes_of(encoding.dtype);
  const auto buffer = std::make_shared<AlignedBuffer>();
  const auto read = [=](const Box& box, void* out) {
    box.for_each_run(shape, [&](Range run, Index index) {
      std::byte* const to = static_cast<std::byte*>(out) + index * size;
      if (!encoding.convert) return file.read(offset + run.begin * size, to, run.size() * size);
      run.in_pieces(kCachedBytes / encoding.bytes, [&](Range piece) {
        std::byte* const stored = buffer->at_least(kCachedBytes);
        file.read(offset + piece.begin * encoding.bytes, stored, piece.size() * encoding.bytes);
        encoding.convert(stored, to + (piece.begin - run.begin) * size, piece.size());
      });
    });
  };
  const auto write = [=](const Box& box, const void* in) {
    box.for_each_run(shape, [&](Range run, Index index) {
      const std::byte* const from = static_cast<const std::byte*>(in) + index * size;
      file.write(offset + run.begin * size, from, run.size() * size);
    });
  };
  return {encoding.dtype, shape, read, write};
}

SignalArray transposed(const SignalArray& source, const Shape& order) {
  if (source.ndim() == 1) return source;
  SignalArray view{.dtype = source.dtype, .file_order = order};
  for (const Index axis : order) view.shape.push_back(source.shape[axis]);
  for (Index i = 0; i < view.ndim(); ++i) view.file_order[view.ndim() - 1 - order[i]] = i;

  const Index size = bytes_of(source.dtype);
  const auto copy = size == 4 ? copy_strided<4> : size == 8 ? copy_strided<8> : copy_strided<16>;
  const bool whole_frames = product(source.shape, 1, source.ndim()) * size < kShortFrameBytes;
  view.read = [=, buffer = std::make_shared<AlignedBuffer>()](const Box& box, void* out) {
    // All of these are in the source's order of axes.
    Box wanted = box;
    Shape out_strides = order;
    for (Index i = 0; i < box.ndim(); ++i) {
      wanted = wanted.with(order[i], box.along(i));
      out_strides[order[i]] = product(box.extent, i + 1, box.ndim());
    }
    const Box frames = whole_frames ? Box::whole(source.shape) : wanted;
    const Shape strides = strides_of(frames.extent);
    wanted.along(0).in_pieces(kCachedBytes / (strides[0] * size), [&](Range piece) {
      const Box from = frames.with(0, piece);
      const Box part = wanted.with(0, piece);
      std::byte* const values = buffer->at_least(from.size() * size);
      source.read(from, values);
      const Index first_in = part.position(0, strides) - from.position(0, strides);
      const Index first_out = (piece.begin - wanted.lower[0]) * out_strides[0];
      copy(part.extent, values + first_in * size, strides,
           static_cast<std::byte*>(out) + first_out * size, out_strides);
    });
  };
  return view;
}

SignalArray interleaved_array(const File& file, Range bytes, const SampleEncoding& encoding,
                              Index channels) {
  Shape shape = {bytes.size() / encoding.bytes / channels};
  if (channels > 1) shape.push_back(channels);
  return transposed(file_array(file, bytes.begin, encoding, shape), {1, 0});
}

void check_size(const std::string& name, const Shape& shape) {
  Index bound = bytes_of(Dtype::complex128);
  for (const Index extent : shape) {
    if (__builtin_mul_overflow(bound, std::max<Index>(extent, 1), &bound)) {
      fail(name, " has shape ", tuple_text(shape), ", which overflows a 64-bit size");
    }
  }
}

}  // namespace dfft::cli
