// The stages around transforms. Sums have a fixed order, so a run can be repeated bit for bit.
#include <cmath>

#include "cuda/kernels/rows.cuh"

namespace dfft::cuda {
namespace {

// ---- Loading ----

// The reals of element i of a row of the tile, before any weight; NULL for a zero.
template <class T>
__device__ const T* sample_at(const LoadArguments& load, const Row& row, const Line<T>& from,
                              Index i) {
  const Index element = i - load.frames.lead;
  if (!row.is_live() || element < 0 || element >= load.frames.count) return nullptr;
  const Index index =
      load.extension.sample_at(load.frames.start + row.frame * load.frames.hop + element,
                               load.samples >= 0 ? load.samples : row.size.samples);
  return index >= 0 ? from[index] : nullptr;
}

template <class T>
__global__ void sum_pieces(const __grid_constant__ LoadArguments load) {
  __shared__ double parts[kBlockThreads][2];
  for (Index block = blockIdx.x; block < blocks_of(load); block += gridDim.x) {
    const ThreadElements share(load.cells, block);
    const bool has_row = share.row < load.rows.count;
    double* own = parts[share.own_row * load.cells.lanes + share.lane];
    double sums[2] = {};
    if (has_row) {
      const Row row(load.rows, share.row);
      const Line<T> from(load.from, row);
      for (Index i = share.first; i < share.end; i += share.stride) {
        const T* sample = sample_at(load, row, from, i);
        if (sample != nullptr) sums[0] += read_real(load.from, sample);
        if (sample != nullptr && load.from.width == 2) sums[1] += sample[1];
      }
    }
    own[0] = sums[0];
    own[1] = sums[1];
    __syncthreads();
    for (int part = 0; has_row && share.lane == 0 && part < 2; ++part) {
      load.sums[2 * (share.row * load.cells.pieces + share.piece) + part] =
          sum_of(own + part, load.cells.lanes, 2);
    }
    __syncthreads();
  }
}

// Each group's mean takes the place of its first sum.
__global__ void find_means(const __grid_constant__ LoadArguments load) {
  const Index pieces = load.group * load.cells.pieces;
  for_each_index(2 * load.rows.count / load.group, [&](Index i) {
    double* sums = load.sums + i / 2 * 2 * pieces + i % 2;
    *sums = sum_of(sums, pieces, 2) / static_cast<double>(load.group * load.frames.count);
  });
}

template <class T>
__global__ void load_rows(const __grid_constant__ LoadArguments load) {
  const int width = load.from.width;
  for_each_cell(load, [&](const Row& row) {
    const Index member = row.index % load.group;
    const Index mean_at = 2 * (row.index - member) * load.cells.pieces;
    const T factor = load.group_weights != nullptr ? entry<T>(load.group_weights, member) : 1;
    const Index window_at = load.window_follows ? row.frame * load.frames.hop : 0;
    return [=, &load, from = Line<T>(load.from, row), to = Line<T>(load.to, row.index)](Index i) {
      const Index element = i - load.frames.lead;
      const bool framed = row.is_live() && element >= 0 && element < load.frames.count;
      const T* sample = sample_at(load, row, from, i);
      for (int part = 0; part < width; ++part) {
        T value = sample != nullptr ? read_real(load.from, sample + part) : 0;
        if (framed && load.sums != nullptr) value -= static_cast<T>(load.sums[mean_at + part]);
        value *= factor;
        if (framed && load.window != nullptr) {
          value *= entry<T>(load.window, (window_at + element) * width + part);
        }
        to[i][part] = value;
      }
    };
  });
}

// ---- Storing ----

template <class T>
__device__ T result_of(const StoreArguments& store_stage, const Line<T>& from, Index i) {
  const Epilogue& epilogue = store_stage.epilogue;
  const T* z = from[i];
  if (store_stage.part_bytes > 0) {
    const Index apart = store_stage.part_bytes / Index{sizeof(T)};
    return finished_power(PowerSum<T>{{z[0], z[apart], z[2 * apart]}}.total(), epilogue);
  }
  if (store_stage.bands != nullptr) {
    const Band band = store_stage.bands[i];
    const auto power_at = [&](Index k) {
      return scaled_power(from[band.first + k][0], from[band.first + k][1]);
    };
    return finished(band_sum(reinterpret_cast<const T*>(store_stage.weights) + band.weights,
                             band.count, epilogue.quantity, power_at),
                    epilogue);
  }
  return epilogue.quantity == Quantity::value ? z[0] : finished_bin(z[0], z[1], epilogue);
}

template <class T>
__global__ void store_rows(const __grid_constant__ StoreArguments store_stage) {
  for_each_cell(store_stage, [&](const Row& row) {
    return [&store_stage, live = row.is_live(), from = Line<T>(store_stage.from, row.index),
            to = Line<T>(store_stage.to, row)](Index i) {
      if (store_stage.to.width == 1) {
        write_real<T>(store_stage.to, to[i], live ? result_of(store_stage, from, i) : 0);
        return;
      }
      store_complex(
          reinterpret_cast<std::byte*>(to[i]),
          live ? load_complex<T>(reinterpret_cast<const std::byte*>(from[i])) : Complex<T>{});
    };
  });
}

template <class T>
__device__ T overlapped(const OverlapAddArguments& add, const Row& row, Index i, int part) {
  T sum = 0;
  T squares = 0;
  for (Index back = lesser(add.overlap, row.frame); back >= 0; --back) {
    const Index element = i + back * add.frames.hop;
    if (row.frame - back >= row.size.frames || element >= add.frames.count) continue;
    const T weight = entry<T>(add.window, element * add.to.width + part);
    sum +=
        weight * Line<T>(add.from, row.index + add.overlap - back)[add.frames.lead + element][part];
    squares += weight * weight;
  }
  if (!add.divides) return sum;
  return squares > static_cast<T>(add.least_weight) ? sum / squares : 0;
}

template <class T>
__global__ void add_frames(const __grid_constant__ OverlapAddArguments add) {
  for_each_cell(add, [&](const Row& row) {
    return [&add, row, to = Line<T>(add.to, row)](Index i) {
      const Index sample = add.frames.start + row.frame * add.frames.hop + i;
      if (sample < add.samples.begin || sample >= add.samples.end) return;
      for (int part = 0; part < add.to.width; ++part) {
        const T value = add.window == nullptr
                            ? Line<T>(add.from, row.index)[add.frames.lead + i][part]
                        : sample < row.size.samples ? overlapped<T>(add, row, i, part)
                                                    : 0;
        write_real(add.to, to[sample] + part, value);
      }
    };
  });
}

template <class T>
__global__ void scale_bins(const __grid_constant__ BinGradientArguments stage) {
  for_each_cell(stage, [&](const Row& row) {
    return [&stage, live = row.is_live(), gradient = Line<T>(stage.gradient, row),
            bins = Line<T>(stage.bins, row.index)](Index bin) {
      if (!live) return;
      const T factor = gradient_of_bin(bin, stage.bands, reinterpret_cast<const T*>(stage.weights),
                                       [&](Index i) { return *gradient[i]; });
      T* z = bins[bin];
      if (stage.quantity == Quantity::magnitude) make_unit(z[0], z[1]);
      z[0] *= factor;
      z[1] *= factor;
    };
  });
}

template <class T>
__global__ void mix_rows(const __grid_constant__ GatherArguments gather_stage) {
  for_each_cell(gather_stage, [&](const Row& row) {
    const Line<T> array(gather_stage.array, row);
    const Line<T> tile(gather_stage.tile, row.index);
    return [&gather_stage, from = gather_stage.to_tile ? array : tile,
            to = gather_stage.to_tile ? tile : array](Index i) {
      const auto term = entry<GatherTerm<T>>(gather_stage.terms, i);
      *to[i] = term.weight[0] * *from[term.index[0]] + term.weight[1] * *from[term.index[1]];
    };
  });
}

template <class T>
__global__ void project(const __grid_constant__ ProjectArguments projection) {
  const Index samples = kProjectionBlock / projection.width;
  for_each_index(projection.rows.count * projection.frequencies, [&](Index cell) {
    const Row row(projection.rows, cell / projection.frequencies);
    const Index k = cell % projection.frequencies;
    const T* phasors = reinterpret_cast<const T*>(projection.phasors) + k * 2 * kProjectionBlock;
    const Line<T> from(projection.from, row.index);
    Complex<double> total{};
    for (Index first = 0; first < projection.frames.count; first += samples) {
      const T* reals = from[first];
      Complex<double> sum{};
      // Short runs keep the precision of T.
      for (int run = 0; run < kProjectionBlock; run += 16) {
        Complex<T> part{};
        for (int i = run; i < run + 16; ++i) {
          part = {part.re + reals[i] * phasors[i],
                  part.im + reals[i] * phasors[kProjectionBlock + i]};
        }
        sum = {sum.re + part.re, sum.im + part.im};
      }
      Complex<double> turn;
      const Index start = projection.frames.start + row.frame * projection.frames.hop + first;
      sincospi(-2 * turns_at(projection.cycles[k], start), &turn.im, &turn.re);
      sum = sum * turn;
      total = {total.re + sum.re, total.im + sum.im};
    }
    const Line<T> to(projection.to, row.index);
    T* out = to[k];
    out[0] = static_cast<T>(total.re);
    out[1] = static_cast<T>(total.im);
  });
}

// ---- Over all the frames of a signal ----

// parts[signal][slice][i] = the fold of value(Row, i) over the slice's live rows.
template <class Arguments, class Fold, class Value>
__device__ void fold_slices(const Arguments& arguments, double start, const Fold& fold,
                            const Value& value) {
  const RowRange& rows = arguments.rows;
  const FrameSlices& slices = arguments.slices;
  for_each_index(slices.signals * slices.slices * slices.count, [&](Index cell) {
    const Index slice = cell / slices.count;
    // In the run's numbers, the signal's rows start here, which may be before the run.
    const Index top = (rows.first / rows.frames + slice / slices.slices) * rows.frames - rows.first;
    const Index begin = (top > 0 ? top : 0) + slice % slices.slices * slices.frames;
    const Index end = lesser(begin + slices.frames, lesser(top + rows.frames, rows.count));
    double result = start;
    if (begin < end) {
      for (Row row(rows, begin); end > row.index && row.is_live(); ++row.index, ++row.frame) {
        result = fold(result, value(row, cell % slices.count));
      }
    }
    slices.parts[cell] = result;
  });
}

template <class T>
__global__ void sum_slices(const __grid_constant__ SumArguments accumulate) {
  fold_slices(
      accumulate, 0, [](double a, double b) { return a + b; },
      [&](const Row& row, Index i) {
        const Line<T> from(accumulate.from, row.index);
        if (accumulate.weights == nullptr) return from[0][i];
        const T* z = from[i / kPowerParts];
        const ScaledReal<T> power = scaled_power(z[0], z[1]);
        const auto part = static_cast<typename PowerSum<T>::Part>(i % kPowerParts);
        return power.exponent == 2 * PowerSum<T>::exponent_of(part) ? power.value : T{0};
      });
}

template <class T>
__global__ void add_slices(const __grid_constant__ SumArguments accumulate) {
  const RowRange& rows = accumulate.rows;
  const FrameSlices& slices = accumulate.slices;
  for_each_index(slices.signals * slices.count, [&](Index cell) {
    const Index i = cell % slices.count;
    const Index signal = rows.first / rows.frames + cell / slices.count;
    double term =
        sum_of(slices.parts + (cell - i) * slices.slices + i, slices.slices, slices.count);
    const Index parts = accumulate.weights != nullptr ? kPowerParts : 1;
    if (accumulate.weights != nullptr) {
      const Index frames = (rows.sizes != nullptr ? rows.sizes[signal] : rows.size).frames;
      term *= entry<T>(accumulate.weights, i / parts) / static_cast<double>(frames);
    }
    const TileAt carries{accumulate.carries, accumulate.sums.pitch, accumulate.sums.step};
    T& sum = Line<T>(accumulate.sums, signal)[i % parts][i / parts];
    T& carry = Line<T>(carries, signal)[i % parts][i / parts];
    term -= carry;
    const auto after = static_cast<T>(sum + term);
    carry = std::isfinite(after) ? static_cast<T>(static_cast<double>(after) - sum - term) : 0;
    sum = after;
  });
}

__device__ double greater(double a, double b) { return a < b ? b : a; }

__device__ double greatest(const double* values, Index count, Index stride) {
  double peak = values[0];
  for (Index i = 1; i < count; ++i) peak = greater(peak, values[i * stride]);
  return peak;
}

template <class T>
__global__ void peak_of_slices(const __grid_constant__ PeakArguments peak) {
  fold_slices(
      peak, -INFINITY, [](double a, double b) { return greater(a, b); },
      [&](const Row& row, Index i) { return *Line<T>(peak.data, row)[i]; });
}

__global__ void peak_of_elements(const __grid_constant__ PeakArguments peak) {
  const FrameSlices& slices = peak.slices;
  for_each_index(slices.signals * slices.count, [&](Index cell) {
    double* parts =
        slices.parts + cell / slices.count * slices.slices * slices.count + cell % slices.count;
    *parts = greatest(parts, slices.slices, slices.count);
  });
}

template <class T>
__global__ void peak_of_signals(const __grid_constant__ PeakArguments peak) {
  const FrameSlices& slices = peak.slices;
  for_each_index(slices.signals, [&](Index i) {
    reinterpret_cast<T*>(peak.peaks)[peak.rows.first / peak.rows.frames + i] =
        static_cast<T>(greatest(slices.parts + i * slices.slices * slices.count, slices.count, 1));
  });
}

template <class T>
__global__ void clamp_rows(const __grid_constant__ ClampArguments clamp) {
  for_each_cell(clamp, [&](const Row& row) {
    return [live = row.is_live(), data = Line<T>(clamp.data, row),
            floor = entry<T>(clamp.peaks, row.signal) - static_cast<T>(clamp.range)](Index i) {
      if (live && *data[i] < floor) *data[i] = floor;
    };
  });
}

}  // namespace

cudaError_t load_stages() {
  return load_kernels(sum_pieces<float>, sum_pieces<double>, load_rows<float>, load_rows<double>,
                      store_rows<float>, store_rows<double>, add_frames<float>, add_frames<double>,
                      mix_rows<float>, mix_rows<double>, project<float>, project<double>,
                      sum_slices<float>, sum_slices<double>, add_slices<float>, add_slices<double>,
                      peak_of_slices<float>, peak_of_slices<double>, peak_of_signals<float>,
                      peak_of_signals<double>, clamp_rows<float>, clamp_rows<double>,
                      scale_bins<float>, scale_bins<double>, find_means, peak_of_elements);
}

cudaError_t launch(const LoadArguments& arguments, cudaStream_t stream) {
  auto steps = launches(arguments, stream);
  if (arguments.sums != nullptr) {
    steps.on_cells(sum_pieces<float>, sum_pieces<double>);
    steps.on_indices(find_means, find_means, 2 * arguments.rows.count / arguments.group);
  }
  return steps.on_cells(load_rows<float>, load_rows<double>).result;
}

cudaError_t launch(const StoreArguments& arguments, cudaStream_t stream) {
  return launches(arguments, stream).on_cells(store_rows<float>, store_rows<double>).result;
}

cudaError_t launch(const OverlapAddArguments& arguments, cudaStream_t stream) {
  return launches(arguments, stream).on_cells(add_frames<float>, add_frames<double>).result;
}

cudaError_t launch(const BinGradientArguments& arguments, cudaStream_t stream) {
  return launches(arguments, stream).on_cells(scale_bins<float>, scale_bins<double>).result;
}

cudaError_t launch(const GatherArguments& arguments, cudaStream_t stream) {
  return launches(arguments, stream).on_cells(mix_rows<float>, mix_rows<double>).result;
}

cudaError_t launch(const ProjectArguments& arguments, cudaStream_t stream) {
  const Index cells = arguments.rows.count * arguments.frequencies;
  return launches(arguments, stream).on_indices(project<float>, project<double>, cells).result;
}

cudaError_t launch(const SumArguments& arguments, cudaStream_t stream) {
  const Index sums = arguments.slices.signals * arguments.slices.count;
  return launches(arguments, stream)
      .on_indices(sum_slices<float>, sum_slices<double>, sums * arguments.slices.slices)
      .on_indices(add_slices<float>, add_slices<double>, sums)
      .result;
}

cudaError_t launch(const PeakArguments& arguments, cudaStream_t stream) {
  const FrameSlices& slices = arguments.slices;
  return launches(arguments, stream)
      .on_indices(peak_of_slices<float>, peak_of_slices<double>,
                  slices.signals * slices.count * slices.slices)
      .on_indices(peak_of_elements, peak_of_elements, slices.signals * slices.count)
      .on_indices(peak_of_signals<float>, peak_of_signals<double>, slices.signals)
      .result;
}

cudaError_t launch(const ClampArguments& arguments, cudaStream_t stream) {
  return launches(arguments, stream).on_cells(clamp_rows<float>, clamp_rows<double>).result;
}

}  // namespace dfft::cuda
