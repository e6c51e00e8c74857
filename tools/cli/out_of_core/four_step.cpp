// One transform that is larger than memory, through scratch files.
#include <bit>
#include <cmath>
#include <complex>
#include <numbers>

#include "out_of_core/tiles.hpp"
#include "out_of_core/transform.hpp"
#include "support/failure.hpp"
#include "support/ranks.hpp"

namespace dfft::cli {
namespace {

constexpr Index kMaxTileBytes = 128 * kMiB;
constexpr Index kExactEvery =
    64;  // twiddles, between which a recurrence in double precision serves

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
double pass_bytes(const InputFile& job, Dtype dtype, Index length) {
  return working_bytes(dtype, length / factor_below_root(length)) *
         static_cast<double>(job.threads);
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

  static constexpr Dtype kDtype = sizeof(Real) == 4 ? Dtype::complex64 : Dtype::complex128;

  static Complex* room(AlignedBuffer& buffer, Index count) {
    return reinterpret_cast<Complex*>(buffer.at_least(count * Index{sizeof(Complex)}));
  }
  static std::byte* bytes(Complex* values) { return reinterpret_cast<std::byte*>(values); }

  // The ranks meet after each step, also those that have no line of their own.
  void step(const std::function<void()>& work) const {
    on_every_rank(job.context, [&] {
      if (active) work();
    });
  }

  std::optional<FileArray> scratch(const Shape& shape) const {
    std::optional<FileArray> array;
    step([&] { array.emplace(File::scratch(), 0, kDtype, shape); });
    return array;
  }

  // With length = rows * columns, sample j1 * columns + j2 and bin k1 + rows * k2, the first pass
  // transforms over j1 and multiplies by w^(k1 j2), and the second transforms over j2.
  void by_factors(Index length, Direction direction, const RangeAccess& read,
                  const RangeAccess& write) const {
    const Index rows = factor_below_root(length);
    const Index columns = length / rows;
    const Index spare = job.memory - static_cast<Index>(pass_bytes(job, kDtype, length));
    const Index tile =
        std::max(std::min(spare / 2, kMaxTileBytes) / Index{sizeof(Complex)}, columns);
    std::optional<FileArray> between = scratch({rows, columns});
    AlignedBuffer input;
    AlignedBuffer output;
    const auto transform = [&](const Shape& shape, std::int32_t axis, const Shape& strides) {
      Options options{{"distribution", "local"}, {"norm", "none"}};
      options.set(direction == Direction::forward ? "spectrum_strides" : "signal_strides", strides);
      Complex* const results = room(output, product(shape));
      execute(Plan::fft(job.context, kDtype, shape, {axis}, options), direction, room(input, 0),
              results);
      return results;
    };

    Range{0, columns}.in_pieces(tile / rows, [&](Range part) {
      step([&] {
        Complex* const values = room(input, rows * part.size());
        for (Index row = 0; row < rows; ++row) {
          read({row * columns + part.begin, row * columns + part.end}, values + row * part.size());
        }
        Complex* const results = transform({rows, part.size()}, 0, {part.size(), 1});
        for (Index row = 0; row < rows; ++row) {
          twiddle(results + row * part.size(), part, direction, row, length);
        }
        between->write(Box{}.then({0, rows}).then(part), bytes(results));
      });
    });
    Range{0, rows}.in_pieces(tile / columns, [&](Range part) {
      step([&] {
        between->read(Box{}.then(part).then({0, columns}),
                      bytes(room(input, part.size() * columns)));
        Complex* const results = transform({part.size(), columns}, 1, {1, part.size()});
        for (Index column = 0; column < columns; ++column) {
          write({column * rows + part.begin, column * rows + part.end},
                results + column * part.size());
        }
      });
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
    std::optional<FileArray> product = scratch({padded});
    AlignedBuffer earlier;

    by_factors(
        padded, Direction::forward,
        [&](Range range, Complex* values) {
          for (Index j = range.begin; j < range.end; ++j) {
            const Index lag = std::min(j, padded - j);
            *values++ = lag < length ? Complex(std::conj(chirp(lag))) : Complex();
          }
        },
        [&](Range range, Complex* values) { product->write(Box{}.then(range), bytes(values)); });
    by_factors(
        padded, Direction::forward,
        [&](Range range, Complex* values) {
          std::fill_n(values, range.size(), Complex());
          read(range.within({0, length}), values);
          times_chirp(range, values, 1 / static_cast<double>(padded));
        },
        [&](Range range, Complex* values) {
          Complex* const factors = room(earlier, range.size());
          product->read(Box{}.then(range), bytes(factors));
          std::transform(values, values + range.size(), factors, values, std::multiplies());
          product->write(Box{}.then(range), bytes(values));
        });
    by_factors(
        padded, Direction::inverse,
        [&](Range range, Complex* values) { product->read(Box{}.then(range), bytes(values)); },
        [&](Range range, Complex* values) {
          times_chirp(range, values, 1);
          write(range.within({0, length}), values);
        });
  }

  const InputFile& job;
  bool active;
};

double scale_for(const FftRequest& transform) {
  const std::string norm = transform.arguments.option("norm", "backward");
  const auto length = static_cast<double>(transform.lengths[0]);
  if (norm == "ortho") return 1 / std::sqrt(length);
  return norm == (transform.inverse() ? "backward" : "forward") ? 1 / length : 1;
}

// `line` is a box of one element, which says where along the other axes.
template <class Real>
void transform_line(const FourStepFft<Real>& passes, const FftRequest& transform, const Box& line,
                    SignalArray& in, FileArray& out) {
  using Complex = std::complex<Real>;
  const Index axis = transform.axes[0];
  const Index length = transform.lengths[0];
  const bool real_result = transform.inverse() && !is_complex(transform.dtype);
  const double scale = scale_for(transform);
  // A real signal is the real part of the inverse of its half spectrum, once the bins that have a
  // mirror image are doubled.
  const auto read = [&](Range range, Complex* values) {
    in.read_padded(line.with(axis, range), passes.kDtype, passes.bytes(values));
    for (Index bin = std::max<Index>(range.begin, 1); real_result && bin < range.end; ++bin) {
      values[bin - range.begin] *= Real(2 * bin < length ? 2 : 2 * bin == length ? 1 : 0);
    }
  };
  AlignedBuffer finished;
  const auto write = [&](Range range, Complex* values) {
    range = range.within({0, out.format.shape[axis]});
    if (range.size() == 0) return;
    for (Index i = 0; i < range.size(); ++i)
      values[i] = Complex(std::complex<double>(values[i]) * scale);
    std::byte* results = passes.bytes(values);
    if (real_result) {
      for (Index i = 0; i < range.size(); ++i)
        reinterpret_cast<Real*>(values)[i] = values[i].real();
    } else if (out.format.dtype != passes.kDtype) {
      results = finished.at_least(range.size() * Index{sizeof(Real)});
      convert_spectrum(passes.job.context, transform.arguments, passes.kDtype, range.size(), values,
                       results);
    }
    out.write(line.with(axis, range), results);
  };
  if (2 * pass_bytes(passes.job, passes.kDtype, length) <= static_cast<double>(passes.job.memory)) {
    passes.by_factors(length, transform.direction, read, write);
  } else {
    passes.by_convolution(length, transform.direction, read, write);
  }
}

}  // namespace

void run_four_step(const InputFile& job, const FftRequest& transform, SignalArray& in,
                   FileArray& out, Index ranks, double bytes) {
  const Index axis = transform.axes[0];
  const Shape& shape = out.format.shape;
  if (transform.has_window())
    job.check_memory("with a window, one transform", bytes, ", or use dfft psd");
  job.check_memory("even in passes, one transform",
                   2 * pass_bytes(job, transform.dtype, padded_length(transform.lengths[0])));

  const Box lines = Box::whole(shape).with(axis, {0, 1});
  Range{0, lines.size()}.in_pieces(ranks, [&](Range round) {
    const Index mine = round.begin + job.context.rank();
    with_real_type(transform.dtype, [&]<class Real>(Real) {
      transform_line(FourStepFft<Real>{job, mine < round.end}, transform, lines.element(mine), in,
                     out);
    });
  });
}

}  // namespace dfft::cli
