// How a generated kernel numbers a pipeline's rows, and so how its threads meet the two arrays.
#pragma once

#include "cuda/jit/arguments.hpp"
#include "device/pipeline.hpp"

namespace dfft::cuda {

struct RowOrder {
  explicit RowOrder(const RowPipeline& pipeline);

  // Of lines, each is a signal, and the one with the least stride is innermost.
  Signals from;
  Signals to;
  std::vector<Signals> terms;  // of a Multiply, or the gradient of a BinGradient
  std::vector<Signals> from_pieces;
  std::vector<Signals> to_pieces;
  bool signals_inner = false;
  Access load = Access::contiguous;
  Access store = Access::contiguous;

 private:
  void number_lines(const Lines& source, const Lines& target, const std::vector<Lines>& response);
  void number_pieces(const LoadLines& source, const StoreLines& target,
                     const std::vector<Lines>& response);
};

}  // namespace dfft::cuda
