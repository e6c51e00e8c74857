// What the command adds to dfft.hpp: its types' relations, and plans that run on plain memory.
#pragma once

#include <dfft/dfft.hpp>

#include "support/box.hpp"
#include "support/failure.hpp"

namespace dfft::cli {

inline bool is_complex(Dtype dtype) {
  return dtype == Dtype::complex64 || dtype == Dtype::complex128;
}

inline Dtype real_type(Dtype dtype) {
  return dtype == Dtype::float32 || dtype == Dtype::complex64 ? Dtype::float32 : Dtype::float64;
}

inline Dtype complex_type(Dtype dtype) {
  return real_type(dtype) == Dtype::float32 ? Dtype::complex64 : Dtype::complex128;
}

// As NumPy names it.
inline std::string type_name(Dtype dtype) {
  return (is_complex(dtype) ? "complex" : "float") + std::to_string(8 * bytes_of(dtype));
}

// Calls `visit` with a float or a double, whichever the parts of `dtype` are.
auto with_real_type(Dtype dtype, const auto& visit) {
  return real_type(dtype) == Dtype::float32 ? visit(float{}) : visit(double{});
}

inline Box box_of(const Layout& side) { return {side.lower, side.extent}; }
inline Index bytes_of(const Layout& side) { return side.count * dfft::bytes_of(side.dtype); }
using dfft::bytes_of;

// `in` and `out` have the sizes that the plan asks for.
inline void execute(const Plan& plan, Direction direction, const void* in, void* out) {
  const Layout& from = direction == Direction::forward ? plan.signal() : plan.spectrum();
  const Layout& to = direction == Direction::forward ? plan.spectrum() : plan.signal();
  plan.exec(direction, {in, from.count, from.dtype}, {out, to.count, to.dtype});
}

// Such as "1.0.0".
inline std::string library_version() {
  return concat(version() / 10000, '.', version() / 100 % 100, '.', version() % 100);
}

}  // namespace dfft::cli
