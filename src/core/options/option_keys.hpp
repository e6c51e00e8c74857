// The names of the options, in the order of option_table.cpp.
#pragma once

#include "core/options/option_values.hpp"

namespace dfft {

enum class Key {
  // context
  rendezvous,
  rendezvous_folder,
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
  split_complex,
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
  kinds,
  modes,
  full_spectrum,
  one_sided,
  orthogonalize,
  adjoint,
  response_form,
  real_response,
  response_at_zero,
  channel_axes,
  pair,
  start_radius,
  radius_ratio,
  inverse,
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
  response,
  workspace,
};
constexpr int kKeyCount = static_cast<int>(Key::workspace) + 1;

// The values of the choices that no kernel needs.
enum class ResponseForm { array, product, reciprocal_sum };
enum class PairOutput { none, cross, coherence };

}  // namespace dfft
