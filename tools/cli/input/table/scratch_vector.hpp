// Doubles that are appended to a scratch file, so that their number need not be known.
#pragma once

#include "input/file_array.hpp"

namespace dfft::cli {

class ScratchVector {
 public:
  Index size() const { return size_; }

  void push(double value) {
    pending_.push_back(value);
    if (++size_ % kPiece == 0) flush();
  }

  // Calls visit(index, value) for each.
  void for_each(const auto& visit) {
    flush();
    std::vector<double> values(std::min(size_, kPiece));
    Range{0, size_}.in_pieces(kPiece, [&](Range piece) {
      file_.read(piece.begin * kBytes, values.data(), piece.size() * kBytes);
      for (Index i = piece.begin; i < piece.end; ++i) visit(i, values[i - piece.begin]);
    });
  }

  // The first axis of `shape` counts fastest.
  std::unique_ptr<SignalArray> finish(Dtype dtype, const Shape& shape) {
    flush();
    return std::make_unique<FileArray>(std::move(file_), 0, native_encoding(dtype), shape, true);
  }

 private:
  static constexpr Index kPiece = 32 * kKiB;
  static constexpr Index kBytes = sizeof(double);

  void flush() {
    file_.write(file_.size(), pending_.data(), std::ssize(pending_) * kBytes);
    pending_.clear();
  }

  File file_ = File::scratch();
  std::vector<double> pending_;
  Index size_ = 0;
};

}  // namespace dfft::cli
