// Which elements of a buffer in host memory have changed, in few bytes.
#pragma once

#include <cstddef>
#include <optional>
#include <span>
#include <vector>

#include "core/dtype.hpp"

namespace dfft::comm {

// For each changed element, the number of unchanged ones before it: seven bits a byte, with the top
// bit set in all but the last. Where one element in a hundred changes, that is 1.3 bytes each.
struct SparseDelta {
  std::vector<std::byte> gaps;
  Index count = 0;
};

// These two give nothing if the gaps and the new values would take half as much as the buffer.
std::optional<SparseDelta> changes_between(const std::byte* before, const std::byte* now,
                                           Index count, DType dtype);
std::optional<SparseDelta> changes_in_mask(const std::byte* mask, Index count, DType dtype);

// Between the changed elements of `buffer` and `values`, where they lie end to end.
void gather_changes(std::span<const std::byte> gaps, const std::byte* buffer, std::byte* values,
                    DType dtype);
void scatter_changes(std::span<const std::byte> gaps, const std::byte* values, std::byte* buffer,
                     DType dtype);

// Whether some element has moved by more than `threshold`, or to or from NaN.
bool moved_beyond(double threshold, const std::byte* before, const std::byte* now, Index count,
                  DType dtype);

}  // namespace dfft::comm
