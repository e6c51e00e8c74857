// The values of the options that are choices, in the order of option_table.cpp. Kernels include
// these and not the keys, so that a new option does not recompile them.
#pragma once

namespace dfft {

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
