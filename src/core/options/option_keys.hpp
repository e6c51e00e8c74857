// The names of the options, and of the values of those that offer a choice. Each enum follows the
// order of option_table.cpp.
#pragma once

namespace dfft {

enum class Key {
  // context
  rendezvous,
  rank,
  size,
  mpi_comm,
  devices,
  devices_per_host,
  gpu_tile_memory,
  kernel_cache,
  threads,
  isa,
  transport,
  interface,
  timeout,
  check,
  log,
  plan_cache_entries,
  plan_cache_bytes,
  timers,
  rack,
  topology,
  tuning_file,
  link_latency,
  link_bandwidth,
  reduce_bandwidth,
  // plan
  norm,
  length,
  in_place,
  distribution,
  spectrum_layout,
  signal_strides,
  spectrum_strides,
  signal_lower,
  signal_extent,
  spectrum_lower,
  spectrum_extent,
  grid,
  exchange,
  tile_bytes,
  measure,
  fuse,
  periodic,
  // stage
  window,
  window_symmetric,
  window_values,
  detrend,
  scaling,
  output,
  log_floor,
  log_offset,
  output_scale,
  output_offset,
  sample_rate,
  // framing
  preset,
  window_length,
  hop,
  center,
  padding,
  tail,
  window_position,
  order,
  frames,
  signal_lengths,
  pad_to,
  dynamic_range,
  // mel
  mels,
  mel_min,
  mel_max,
  mel_scale,
  mel_norm,
  mel_triangles,
  mel_grid,
  // spectral
  mode,
  correlate,
  type,
  split_frequencies,
  // collective
  algorithm,
  torus_grid,
  segment_bytes,
  reproducible,
  scale,
  compression,
  coalesce,
  bucket_bytes,
  // broadcast
  roots,
  paths,
  condition,
  sent,
  mask,
  broadcast_shape,
  threshold,
  // buffer
  gpu,
  // any work
  stream,
  completion,
  // exec
  workspace,
};
constexpr int kKeyCount = static_cast<int>(Key::workspace) + 1;

enum class Isa { automatic, portable, sse4, avx2, avx512, neon };
enum class TransportKind { automatic, shm, mpi, gloo, nccl };
enum class LogLevel { off, error, warn, info, debug };
enum class Norm { backward, ortho, forward, none };
enum class Distribution { automatic, batch, slab, pencil, local };
enum class SpectrumLayout { natural, transposed };
enum class ExchangeMethod { automatic, shared, messages };
enum class Fuse { automatic, never, always };
enum class Detrend { none, mean };
enum class Scaling { none, spectrum, density };
enum class Output { complex, magnitude, power, phase, log, log_power, db, mel, log_mel, frames };
enum class Preset { librosa, scipy, torchaudio, tensorflow, whisper };
enum class Padding { zeros, reflect, edge, wrap };  // the last is for circular convolution only
enum class TailFrames { drop, pad, pad_all, drop_last };
enum class WindowPosition { left, center };
enum class SpectrogramOrder { frequency_time, time_frequency };
enum class MelScale { slaney, htk };
enum class MelNorm { slaney, none };
enum class MelTriangles { hertz, mel };
enum class MelGrid { bins, nyquist, whole_nyquist };
enum class ConvolutionMode { full, same, valid, circular };
enum class Algorithm {
  automatic,
  ring,
  tree,
  double_binary_tree,
  torus,
  butterfly,
  halving_doubling,
  hierarchical,
  direct,
};
enum class Compression { none, fp16, bf16, int8 };
enum class Completion { host, stream };

}  // namespace dfft
