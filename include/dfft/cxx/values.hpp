// Part of dfft.hpp: constants, errors and spans.
// SPDX-License-Identifier: BSD-3-Clause
#ifndef DFFT_CXX_VALUES_HPP
#define DFFT_CXX_VALUES_HPP

#include <complex>
#include <cstdint>
#include <iterator>
#include <stdexcept>
#include <string>
#include <type_traits>
#include <vector>

#include "../dfft.h"

namespace dfft {
inline namespace v1 {

inline constexpr int max_dims = DFFT_MAX_DIMS;

enum class Status : dfft_status {
  ok = DFFT_OK,
  argument = DFFT_ERROR_ARGUMENT,
  unsupported = DFFT_ERROR_UNSUPPORTED,
  memory = DFFT_ERROR_MEMORY,
  unavailable = DFFT_ERROR_UNAVAILABLE,
  mismatch = DFFT_ERROR_MISMATCH,
  timeout = DFFT_ERROR_TIMEOUT,
  peer = DFFT_ERROR_PEER,
  device = DFFT_ERROR_DEVICE,
  state = DFFT_ERROR_STATE,
  internal = DFFT_ERROR_INTERNAL,
};

enum class Dtype : dfft_dtype {
  float32 = DFFT_FLOAT32,
  float64 = DFFT_FLOAT64,
  complex64 = DFFT_COMPLEX64,
  complex128 = DFFT_COMPLEX128,
  float16 = DFFT_FLOAT16,
  bfloat16 = DFFT_BFLOAT16,
  int8 = DFFT_INT8,
  uint8 = DFFT_UINT8,
  int32 = DFFT_INT32,
  uint32 = DFFT_UINT32,
  int64 = DFFT_INT64,
  uint64 = DFFT_UINT64,
};

enum class Direction : dfft_direction { forward = DFFT_FORWARD, inverse = DFFT_INVERSE };

enum class Side : dfft_side {
  signal = DFFT_SIGNAL,
  spectrum = DFFT_SPECTRUM,
  response = DFFT_RESPONSE
};

enum class Op : dfft_op {
  sum = DFFT_SUM,
  prod = DFFT_PROD,
  min = DFFT_MIN,
  max = DFFT_MAX,
  mean = DFFT_MEAN,
};

enum class Memory : dfft_memory {
  host = DFFT_MEMORY_HOST,
  pinned = DFFT_MEMORY_PINNED,
  device = DFFT_MEMORY_DEVICE,
  managed = DFFT_MEMORY_MANAGED,
};

enum class LogLevel : std::int32_t {
  error = DFFT_LOG_ERROR,
  warn = DFFT_LOG_WARN,
  info = DFFT_LOG_INFO,
  debug = DFFT_LOG_DEBUG,
};

using Shape = std::vector<std::int64_t>;
using Axes = std::vector<std::int32_t>;

class Error : public std::runtime_error {
 public:
  Error(Status status, const char* message) : std::runtime_error(message), status_(status) {}
  Status status() const noexcept { return status_; }

 private:
  Status status_;
};

// Throws for the status of a call of dfft.h that has just failed.
inline void check(dfft_status status) {
  if (status != DFFT_OK) throw Error(static_cast<Status>(status), dfft_last_error());
}

namespace detail {

template <class Enum>
constexpr std::int32_t raw(Enum value) {
  return static_cast<std::int32_t>(value);
}

// The result that a call of dfft.h writes through its last argument.
template <class Result, class Call, class... Arguments>
Result result_of(Call call, Arguments... arguments) {
  Result result{};
  check(call(arguments..., &result));
  return result;
}

template <Dtype kValue>
using DtypeConstant = std::integral_constant<Dtype, kValue>;

template <class T>
constexpr Dtype integer_dtype() {
  if (sizeof(T) == 1) return std::is_signed_v<T> ? Dtype::int8 : Dtype::uint8;
  if (sizeof(T) == 4) return std::is_signed_v<T> ? Dtype::int32 : Dtype::uint32;
  return std::is_signed_v<T> ? Dtype::int64 : Dtype::uint64;
}

}  // namespace detail

// Specialise this for types of your own, such as a float16.
template <class T, class = void>
struct DtypeOf {};
template <>
struct DtypeOf<float> : detail::DtypeConstant<Dtype::float32> {};
template <>
struct DtypeOf<double> : detail::DtypeConstant<Dtype::float64> {};
template <>
struct DtypeOf<std::complex<float>> : detail::DtypeConstant<Dtype::complex64> {};
template <>
struct DtypeOf<std::complex<double>> : detail::DtypeConstant<Dtype::complex128> {};
template <class T>
struct DtypeOf<T, std::enable_if_t<std::is_integral_v<T> && !std::is_same_v<T, bool> &&
                                   (sizeof(T) == 1 || sizeof(T) == 4 || sizeof(T) == 8)>>
    : detail::DtypeConstant<detail::integer_dtype<T>()> {};

template <class T>
inline constexpr Dtype dtype_of = DtypeOf<std::remove_cv_t<T>>::value;

inline std::int64_t bytes_of(Dtype dtype) {
  return detail::result_of<std::int64_t>(dfft_dtype_bytes, detail::raw(dtype));
}

// As NumPy names it.
inline const char* name_of(Dtype dtype) {
  constexpr const char* kNames[] = {"float32", "float64",  "complex64", "complex128",
                                    "float16", "bfloat16", "int8",      "uint8",
                                    "int32",   "uint32",   "int64",     "uint64"};
  const auto index = static_cast<std::size_t>(detail::raw(dtype) - DFFT_FLOAT32);
  return index < std::size(kNames) ? kNames[index] : "an unknown type";
}

constexpr bool is_complex(Dtype dtype) {
  return dtype == Dtype::complex64 || dtype == Dtype::complex128;
}

// The type of the same precision, for the four that transforms take. Any other stays as it is.
constexpr Dtype real_type(Dtype dtype) {
  if (dtype == Dtype::complex64) return Dtype::float32;
  return dtype == Dtype::complex128 ? Dtype::float64 : dtype;
}
constexpr Dtype complex_type(Dtype dtype) {
  if (dtype == Dtype::float32) return Dtype::complex64;
  return dtype == Dtype::float64 ? Dtype::complex128 : dtype;
}

// Contiguous elements and their type. Vectors, arrays and std::span convert to it, and
// {pointer, count} serves the rest, a GPU's memory included.
template <class Void>
class BasicSpan {
  template <class Pointer>
  using IfFits = std::enable_if_t<std::is_convertible_v<Pointer, Void*>>;

 public:
  BasicSpan() = default;
  BasicSpan(Void* data, std::int64_t count, Dtype dtype)
      : data_(data), count_(count), dtype_(dtype) {}
  template <class T, class Count, class = IfFits<T*>>
  BasicSpan(T* data, Count count)
      : BasicSpan(data, static_cast<std::int64_t>(count), dtype_of<T>) {}
  template <class Range, class Pointer = decltype(std::data(std::declval<Range&>())),
            class = decltype(std::size(std::declval<Range&>())), class = IfFits<Pointer>>
  BasicSpan(Range&& range)  // NOLINT(bugprone-forwarding-reference-overload): a span has no size()
      : BasicSpan(std::data(range), std::size(range)) {}
  template <class Other, class = IfFits<Other*>>
  BasicSpan(const BasicSpan<Other>& other)
      : BasicSpan(other.data(), other.count(), other.dtype()) {}

  Void* data() const { return data_; }
  std::int64_t count() const { return count_; }
  Dtype dtype() const { return dtype_; }
  std::int64_t bytes() const { return count_ * bytes_of(dtype_); }

 private:
  Void* data_ = nullptr;
  std::int64_t count_ = 0;
  Dtype dtype_ = Dtype::uint8;
};

using Span = BasicSpan<void>;
using ConstSpan = BasicSpan<const void>;

namespace detail {

// Why `span` cannot stand for `count` elements of `dtype`, or nothing.
inline std::string misfit(const char* name, ConstSpan span, Dtype dtype, std::int64_t count) {
  if (count <= 0 || (span.dtype() == dtype && span.count() >= count)) return {};
  return std::string(name) + " has " + std::to_string(span.count()) + " elements of " +
         name_of(span.dtype()) + "; pass " + std::to_string(count) + " of " + name_of(dtype);
}

// With a context, the collective call that this rank was about to make fails on the others too.
inline void refuse_if(const std::string& reason, dfft_context context = nullptr) {
  if (!reason.empty()) check(dfft_refuse(context, reason.c_str()));
}

}  // namespace detail

inline int version() { return dfft_version(); }
inline const char* name_of(Status status) { return dfft_status_name(detail::raw(status)); }
inline void load_module(const std::string& name) { check(dfft_module_load(name.c_str())); }

inline void set_log_callback(dfft_log_callback callback, void* user = nullptr) {
  check(dfft_set_log_callback(callback, user));
}

inline std::int64_t next_fast_length(std::int64_t length) {
  return detail::result_of<std::int64_t>(dfft_next_fast_length, length);
}

inline std::vector<double> frequencies(Dtype dtype, std::int64_t length, double sample_rate = 1) {
  const bool real = dtype == Dtype::float32 || dtype == Dtype::float64;
  std::vector<double> result(length < 1 ? 1 : real ? length / 2 + 1 : length);
  check(dfft_frequencies(detail::raw(dtype), length, sample_rate, result.data()));
  return result;
}

}  // namespace v1
}  // namespace dfft

#endif  // DFFT_CXX_VALUES_HPP
