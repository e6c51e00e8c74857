// Part of dfft.hpp: plans and streams.
// SPDX-License-Identifier: BSD-3-Clause
#ifndef DFFT_CXX_PLAN_HPP
#define DFFT_CXX_PLAN_HPP

#include <cstdlib>

#include "context.hpp"

namespace dfft {
inline namespace v1 {

// One side of a plan: its global array, and the box that this rank holds.
struct Layout {
  Dtype dtype = Dtype::float32;
  Shape shape, lower, extent, strides;
  std::int64_t count = 0;  // the elements that this rank's buffer must have
  std::int64_t first = 0;  // where the box's first element lies in it: 0 without negative strides

  std::int64_t bytes() const { return count * bytes_of(dtype); }
};

class Plan : public detail::Handle<dfft_plan, dfft_plan_destroy> {
 public:
  Plan() = default;
  // Takes over a handle of dfft.h.
  explicit Plan(dfft_plan raw)
      : Handle(raw), signal_(read(Side::signal)), spectrum_(read(Side::spectrum)) {}

  static Plan fft(const Context& context, Dtype dtype, const Shape& shape, const Axes& axes,
                  const Options& options = {}) {
    return make(dfft_plan_fft, context, dtype, shape, size_of(axes), axes.data(), options.get());
  }
  static Plan dct(const Context& context, Dtype dtype, const Shape& shape, const Axes& axes,
                  const Options& options = {}) {
    return make(dfft_plan_dct, context, dtype, shape, size_of(axes), axes.data(), options.get());
  }
  static Plan dst(const Context& context, Dtype dtype, const Shape& shape, const Axes& axes,
                  const Options& options = {}) {
    return make(dfft_plan_dst, context, dtype, shape, size_of(axes), axes.data(), options.get());
  }
  static Plan filter(const Context& context, Dtype dtype, const Shape& shape, const Axes& axes,
                     const Options& options = {}) {
    return make(dfft_plan_filter, context, dtype, shape, size_of(axes), axes.data(), options.get());
  }
  static Plan analytic(const Context& context, Dtype dtype, const Shape& shape,
                       const Options& options = {}) {
    return make(dfft_plan_analytic, context, dtype, shape, options.get());
  }
  static Plan czt(const Context& context, Dtype dtype, const Shape& shape, std::int64_t count,
                  double first, double step, const Options& options = {}) {
    return make(dfft_plan_czt, context, dtype, shape, count, first, step, options.get());
  }
  static Plan redistribute(const Context& context, Dtype dtype, const Shape& shape,
                           const Options& options = {}) {
    return make(dfft_plan_redistribute, context, dtype, shape, options.get());
  }
  static Plan halo(const Context& context, Dtype dtype, const Shape& shape, const Shape& widths,
                   const Options& options = {}) {
    if (widths.size() != shape.size())
      detail::refuse_if("pass one of widths for each axis of shape", context.get());
    return make(dfft_plan_halo, context, dtype, shape, widths.data(), options.get());
  }
  static Plan stft(const Context& context, Dtype dtype, const Shape& shape,
                   const Options& options = {}) {
    return make(dfft_plan_stft, context, dtype, shape, options.get());
  }
  static Plan welch(const Context& context, Dtype dtype, const Shape& shape,
                    const Options& options = {}) {
    return make(dfft_plan_welch, context, dtype, shape, options.get());
  }
  static Plan bins(const Context& context, Dtype dtype, const Shape& shape,
                   const std::vector<double>& frequencies, const Options& options = {}) {
    return make(dfft_plan_bins, context, dtype, shape,
                static_cast<std::int64_t>(frequencies.size()), frequencies.data(), options.get());
  }
  // The signal has the filter's type.
  static Plan convolve(const Context& context, const Shape& shape, const Axes& axes,
                       const Shape& filter_shape, ConstSpan filter, const Options& options = {}) {
    std::int64_t left = filter.count();
    for (const std::int64_t extent : filter_shape) {
      if (extent > 0) left = left % extent == 0 ? left / extent : 0;
    }
    const bool has_extents = std::all_of(filter_shape.begin(), filter_shape.end(),
                                         [](std::int64_t extent) { return extent > 0; });
    if (filter_shape.size() != axes.size() || (has_extents && left != 1)) {
      detail::refuse_if(
          "filter_shape needs an extent for each of axes, and filter that many elements",
          context.get());
    }
    return make(dfft_plan_convolve, context, filter.dtype(), shape, size_of(axes), axes.data(),
                filter_shape.data(), filter.data(), options.get());
  }
  // With kernels that apply() gives.
  static Plan convolve(const Context& context, Dtype dtype, const Shape& shape, const Axes& axes,
                       const Shape& filter_shape, const Options& options = {}) {
    if (filter_shape.size() != axes.size())
      detail::refuse_if("filter_shape needs an extent for each of axes", context.get());
    return make(dfft_plan_convolve, context, dtype, shape, size_of(axes), axes.data(),
                filter_shape.data(), nullptr, options.get());
  }

  const Layout& signal() const { return signal_; }
  const Layout& spectrum() const { return spectrum_; }
  Layout response() const { return read(Side::response); }
  std::int64_t workspace_bytes() const {
    return detail::result_of<std::int64_t>(dfft_plan_workspace_bytes, raw_);
  }
  double query(const std::string& key) const {
    return detail::result_of<double>(dfft_plan_query, raw_, key.c_str());
  }
  std::string describe() const { return detail::result_of<const char*>(dfft_plan_describe, raw_); }
  std::int64_t frames(std::int64_t samples) const {
    return detail::result_of<std::int64_t>(dfft_plan_frames, raw_, samples);
  }
  std::vector<double> frequencies() const {
    std::vector<double> result(static_cast<std::size_t>(query("frequencies")));
    check(dfft_plan_frequencies(raw_, result.data()));
    return result;
  }
  // A row of length / 2 + 1 for each band.
  std::vector<double> mel_weights() const {
    const auto bins = static_cast<std::size_t>(query("length")) / 2 + 1;
    std::vector<double> result(static_cast<std::size_t>(query("mels")) * bins);
    check(dfft_plan_mel_weights(raw_, result.data()));
    return result;
  }
  // Along an axis of this rank's box of the response, or else of the spectrum.
  std::vector<double> wavenumbers(std::int32_t axis, double spacing = 1) const {
    Shape extent = spectrum_.extent;  // which stays if there is no response
    dfft_plan_layout(raw_, DFFT_RESPONSE, nullptr, nullptr, extent.data(), nullptr);
    const auto index = static_cast<std::size_t>(axis < 0 ? axis + size_of(extent) : axis);
    std::vector<double> result(index < extent.size() ? extent[index] : 0);
    check(dfft_plan_wavenumbers(raw_, axis, spacing, result.data()));
    return result;
  }

  // The spans are this rank's whole buffers. In place, pass one twice; it may have the type of
  // either side.
  void exec(Direction direction, ConstSpan in, Span out, const Options& options = {},
            Request* request = {}) const {
    const Layout& from = direction == Direction::forward ? signal_ : spectrum_;
    const Layout& to = direction == Direction::forward ? spectrum_ : signal_;
    if (in.data() == out.data()) {
      require("the buffer", out, out.dtype() == to.dtype ? to : from);
    } else {
      require("in", in, from);
      require("out", out, to);
    }
    check(dfft_exec(
        raw_, detail::raw(direction), static_cast<const char*>(in.data()) + offset(from),
        static_cast<char*>(out.data()) + offset(to), options.get(), Request::slot(request)));
  }
  void forward(ConstSpan in, Span out, const Options& options = {}, Request* request = {}) const {
    exec(Direction::forward, in, out, options, request);
  }
  void inverse(ConstSpan in, Span out, const Options& options = {}, Request* request = {}) const {
    exec(Direction::inverse, in, out, options, request);
  }
  // A filter's or a convolution's forward(), with its response.
  void apply(ConstSpan in, ConstSpan values, Span out, Options options = {},
             Request* request = {}) const {
    Layout wanted = response();
    wanted.extent.clear();  // it has no padding
    require("response", values, wanted);
    forward(in, out, options.set("response", const_cast<void*>(values.data())), request);
  }

 private:
  template <class T>
  static std::int32_t size_of(const std::vector<T>& list) {
    return static_cast<std::int32_t>(list.size());
  }

  template <class Call, class... Rest>
  static Plan make(Call call, const Context& context, Dtype dtype, const Shape& shape,
                   Rest... rest) {
    return Plan(detail::result_of<dfft_plan>(call, context.get(), detail::raw(dtype),
                                             size_of(shape), shape.data(), rest...));
  }

  Layout read(Side which) const {
    const dfft_side side = detail::raw(which);
    dfft_dtype dtype = 0;
    std::int32_t ndim = 0;
    check(dfft_plan_shape(raw_, side, &dtype, &ndim, nullptr));
    const Shape zeros(ndim);
    Layout layout{static_cast<Dtype>(dtype), zeros, zeros, zeros, zeros};
    check(dfft_plan_shape(raw_, side, nullptr, nullptr, layout.shape.data()));
    check(dfft_plan_layout(raw_, side, nullptr, layout.lower.data(), layout.extent.data(),
                           layout.strides.data()));
    layout.count =
        detail::result_of<std::int64_t>(dfft_plan_bytes, raw_, side) / bytes_of(layout.dtype);
    for (std::int32_t axis = 0; axis < ndim && layout.count > 0; ++axis) {
      if (layout.strides[axis] < 0 && layout.extent[axis] > 0)
        layout.first -= layout.strides[axis] * (layout.extent[axis] - 1);
    }
    return layout;
  }

  static std::int64_t offset(const Layout& layout) {
    return layout.first == 0 ? 0 : layout.first * bytes_of(layout.dtype);
  }

  // A longer span is most likely the global array, of which the plan would take the wrong part. But
  // it may hold the padding after the last row, or one element in place of none.
  void require(const char* name, ConstSpan span, const Layout& layout) const {
    std::int64_t most = std::max<std::int64_t>(layout.count, 1);
    for (std::size_t axis = 0; axis < layout.extent.size() && layout.count > 0; ++axis) {
      most = std::max(most, std::abs(layout.strides[axis]) * layout.extent[axis]);
    }
    std::string reason = detail::misfit(name, span, layout.dtype, layout.count);
    if (reason.empty() && span.count() > most) {
      reason = std::string(name) + " has " + std::to_string(span.count()) +
               " elements, but this rank holds " + std::to_string(layout.count) +
               "; pass just the part that the plan's layout gives";
    }
    if (!reason.empty()) check(dfft_refuse_exec(raw_, reason.c_str()));
  }

  Layout signal_, spectrum_;
};

// The STFT of a signal that arrives in pieces of (count, channels), its inverse, or a filter.
class Stream : public detail::Handle<dfft_stream, dfft_stream_destroy> {
 public:
  // Samples count as frames of one bin.
  struct Output {
    Dtype dtype;
    std::int64_t frames, channels, bins;
    std::int64_t count() const { return frames * channels * bins; }
  };

  Stream(const Context& context, Dtype dtype, std::int64_t channels, const Options& options = {})
      : Handle(detail::result_of<dfft_stream>(dfft_stream_create, context.get(), detail::raw(dtype),
                                              channels, options.get())) {}
  // The signal has the filter's type.
  static Stream filter(const Context& context, std::int64_t channels, ConstSpan taps,
                       const Options& options = {}) {
    return Stream(detail::result_of<dfft_stream>(dfft_stream_create_filter, context.get(),
                                                 detail::raw(taps.dtype()), channels, taps.count(),
                                                 taps.data(), options.get()));
  }

  // What a push of `count` samples in each channel would write.
  Output output(std::int64_t count, bool last = false) const {
    dfft_dtype dtype = 0;
    std::int64_t shape[3] = {};
    check(dfft_stream_shape(raw_, count, last, &dtype, shape));
    return {static_cast<Dtype>(dtype), shape[0], shape[1], shape[2]};
  }
  // Returns the number of frames.
  std::int64_t push(ConstSpan samples, Span out, bool last = false, const Options& options = {},
                    Request* request = {}) {
    dfft_dtype dtype = 0;
    std::int64_t extent[2] = {};
    check(dfft_stream_input(raw_, &dtype, extent));
    const std::int64_t each = extent[0] * extent[1];
    const std::int64_t count = (samples.count() + each - 1) / each;
    const Output wanted = output(count, last);
    detail::refuse_if(detail::misfit("samples", samples, static_cast<Dtype>(dtype), count * each));
    detail::refuse_if(detail::misfit("out", out, wanted.dtype, wanted.count()));
    check(dfft_stream_push(raw_, samples.data(), count, last, out.data(), options.get(),
                           Request::slot(request)));
    return wanted.frames;
  }

 private:
  explicit Stream(dfft_stream raw) : Handle(raw) {}
};

}  // namespace v1
}  // namespace dfft

#endif  // DFFT_CXX_PLAN_HPP
