// One transform that is larger than memory, through scratch files.
#include <numbers>

#include "out_of_core/transform.hpp"

namespace dfft::cli {
namespace {

constexpr Index kMaxTileBytes = 128 * kMiB;
constexpr Index kExactEvery = 64;  // twiddles; between them, a recurrence in double precision

Index factor_below_root(Index length) {
  auto factor = static_cast<Index>(std::sqrt(static_cast<double>(length)));
  while (length % factor != 0) --factor;
  return factor;
}

// Of a circular convolution that holds every lag between two samples.
Index padded_length(Index length) {
  return static_cast<Index>(std::bit_ceil<std::uint64_t>(2 * length - 1));
}

// Besides the tiles, for the transforms of the longer factor.
double pass_bytes(const InputFile& input, Dtype dtype, Index length) {
  return working_bytes(dtype, length / factor_below_root(length)) *
         static_cast<double>(input.threads);
}

std::complex<double> root(Direction direction, Index power, Index order) {
  const double turns = static_cast<double>(power) / static_cast<double>(order);
  return std::polar(1.0, static_cast<int>(direction) * 2 * std::numbers::pi * turns);
}

template <class Real>
struct FourStepFft {
  using Complex = std::complex<Real>;
  // Supplies, or takes, the values of a range of indices.
  using RangeAccess = std::function<void(Range, Complex*)>;

  static constexpr Dtype kDtype = dtype_of<Complex>;

  // With length = rows * columns, sample j1 * columns + j2 and bin k1 + rows * k2, the first pass
  // transforms over j1 and multiplies by w^(k1 j2), and the second transforms over j2.
  void by_factors(Index length, Direction direction, const RangeAccess& read,
                  const RangeAccess& write) const {
    const Index rows = factor_below_root(length);
    const Index columns = length / rows;
    const Index spare = input.memory - static_cast<Index>(pass_bytes(input, kDtype, length));
    const Index tile =
        std::clamp(std::min(spare / 2, kMaxTileBytes) / bytes_of(kDtype), columns, length);
    const SignalArray between = scratch_array(kDtype, {rows, columns});
    AlignedBuffer buffer;
    Complex* const values = buffer.at_least<Complex>(2 * tile);
    Complex* const results = values + tile;
    const auto transform = [&](const Shape& shape, std::int32_t axis, const Shape& strides) {
      Options options{{"distribution", "local"}, {"norm", "none"}};
      options.set(direction == Direction::forward ? "spectrum_strides" : "signal_strides", strides);
      Plan::fft(context, kDtype, shape, {axis}, options)
          .exec(direction, {values, product(shape)}, {results, product(shape)});
    };

    Range{0, columns}.in_pieces(tile / rows, [&](Range part) {
      for (Index row = 0; row < rows; ++row) {
        read({row * columns + part.begin, row * columns + part.end}, values + row * part.size());
      }
      transform({rows, part.size()}, 0, {part.size(), 1});
      for (Index row = 0; row < rows; ++row) {
        twiddle(results + row * part.size(), part, direction, row, length);
      }
      between.write(box_of({0, rows}, part), results);
    });
    Range{0, rows}.in_pieces(tile / columns, [&](Range part) {
      between.read(box_of(part, {0, columns}), values);
      transform({part.size(), columns}, 1, {1, part.size()});
      for (Index column = 0; column < columns; ++column) {
        write({column * rows + part.begin, column * rows + part.end},
              results + column * part.size());
      }
    });
  }

  static void twiddle(Complex* value, Range columns, Direction direction, Index row, Index length) {
    const std::complex<double> turn = root(direction, row, length);
    columns.in_pieces(kExactEvery, [&](Range piece) {
      std::complex<double> factor = root(direction, row * piece.begin, length);
      for (Index i = 0; i < piece.size(); ++i, ++value, factor *= turn) {
        *value = Complex(std::complex<double>(*value) * factor);
      }
    });
  }

  // Bluestein's: with c[j] = w^(j^2 / 2), bin k is c[k] times the convolution of x c with conj(c).
  void by_convolution(Index length, Direction direction, const RangeAccess& read,
                      const RangeAccess& write) const {
    const Index padded = padded_length(length);
    const auto chirp = [&](Index j) {
      __extension__ using Wide = __int128;
      return root(direction, static_cast<Index>(Wide{j} * j % (2 * Wide{length})), 2 * length);
    };
    const auto times_chirp = [&](Range range, Complex* values, double scale) {
      for (Index j = range.begin; j < std::min(range.end, length); ++j, ++values) {
        *values = Complex(std::complex<double>(*values) * chirp(j) * scale);
      }
    };
    const SignalArray spectrum = scratch_array(kDtype, {padded});
    AlignedBuffer earlier;

    by_factors(
        padded, Direction::forward,
        [&](Range range, Complex* values) {
          for (Index j = range.begin; j < range.end; ++j) {
            const Index lag = std::min(j, padded - j);
            *values++ = lag < length ? Complex(std::conj(chirp(lag))) : Complex();
          }
        },
        [&](Range range, Complex* values) { spectrum.write(box_of(range), values); });
    by_factors(
        padded, Direction::forward,
        [&](Range range, Complex* values) {
          std::fill_n(values, range.size(), Complex());
          read(range.within({0, length}), values);
          times_chirp(range, values, 1 / static_cast<double>(padded));
        },
        [&](Range range, Complex* values) {
          Complex* const factors = earlier.at_least<Complex>(range.size());
          spectrum.read(box_of(range), factors);
          std::transform(values, values + range.size(), factors, values, std::multiplies());
          spectrum.write(box_of(range), values);
        });
    by_factors(
        padded, Direction::inverse,
        [&](Range range, Complex* values) { spectrum.read(box_of(range), values); },
        [&](Range range, Complex* values) {
          times_chirp(range, values, 1);
          write(range.within({0, length}), values);
        });
  }

  const InputFile& input;
  const Context& context;  // of this rank alone
};

double scale_for(const FftRequest& fft) {
  const std::string norm = fft.options.text("norm", "backward");
  const auto length = static_cast<double>(fft.lengths[0]);
  if (norm == "ortho") return 1 / std::sqrt(length);
  return norm == (fft.inverse() ? "backward" : "forward") ? 1 / length : 1;
}

// `line` is a box of one element, which says where along the other axes.
template <class Real>
void transform_line(const FourStepFft<Real>& passes, const FftRequest& fft, const Box& line,
                    const SignalArray& in, const SignalArray& out) {
  using Complex = std::complex<Real>;
  const Index axis = fft.axes[0];
  const Index length = fft.lengths[0];
  const bool real_result = fft.inverse() && !is_complex(fft.dtype);
  const double scale = scale_for(fft);
  // A real signal is the real part of the inverse of its half spectrum, once the bins that have a
  // mirror image are doubled.
  const auto read = [&](Range range, Complex* values) {
    in.read_padded(line.with(axis, range), passes.kDtype, values);
    for (Index bin = std::max<Index>(range.begin, 1); real_result && bin < range.end; ++bin) {
      values[bin - range.begin] *= Real(2 * bin < length ? 2 : 2 * bin == length ? 1 : 0);
    }
  };
  AlignedBuffer converted;
  const auto write = [&](Range range, Complex* values) {
    range = range.within({0, out.shape[axis]});
    if (range.size() == 0) return;
    for (Index i = 0; i < range.size(); ++i) {
      values[i] = Complex(std::complex<double>(values[i]) * scale);
      if (real_result) reinterpret_cast<Real*>(values)[i] = values[i].real();
    }
    Span results(values, range.size());
    if (!real_result && out.dtype != passes.kDtype)
      results = convert_spectrum(passes.context, fft.options, results, converted);
    out.write(line.with(axis, range), results.data());
  };
  if (2 * pass_bytes(passes.input, passes.kDtype, length) <=
      static_cast<double>(passes.input.memory)) {
    passes.by_factors(length, fft.direction, read, write);
  } else {
    passes.by_convolution(length, fft.direction, read, write);
  }
}

}  // namespace

void run_four_step(const Context& context, const InputFile& input, const FftRequest& fft,
                   const SignalArray& in, const SignalArray& out) {
  const double bytes = 2 * pass_bytes(input, fft.dtype, padded_length(fft.lengths[0]));
  on_every_rank(context, [&] { input.check_fits("even in passes, one transform", bytes); });
  const Box lines = Box::whole(out.shape).with(fft.axes[0], {0, 1});
  const auto transform = [&](const Context& alone, Index line) {
    as_reals(fft.dtype, nullptr, [&]<class Real>(Real*) {
      transform_line(FourStepFft<Real>{input, alone}, fft, lines.element(line), in, out);
    });
  };
  distribute_without_timeout(context, lines.size(), transform);
}

}  // namespace dfft::cli
