#include "core/options/option_table.hpp"

#include <array>
#include <cmath>
#include <vector>

#include "core/error.hpp"
#include "core/index.hpp"

namespace dfft {
namespace {

using enum OptionType;

constexpr double kMaxInt32 = std::numeric_limits<std::int32_t>::max();

// clang-format off
constexpr std::array<OptionSpec, kKeyCount> kTable = {{
    {.key = Key::rendezvous, .name = "rendezvous", .scope = "context", .type = text,
     .choices = "none,auto,mpi,file:PATH,dry_run", .fallback = "none",
     .help = "How ranks find each other. auto: join the ranks that a launcher started, else one "
             "rank. none: one rank; under a launcher, it has collectives only if this is set. "
             "dry_run: only plan, as one of `size`."},
    {.key = Key::rendezvous_folder, .name = "rendezvous_folder", .scope = "context", .type = text,
     .tuning = true,
     .help = "A folder that all hosts share, in which rendezvous=auto meets under any launcher. By "
             "default, ranks on one host meet in /tmp."},
    {.key = Key::rank, .name = "rank", .scope = "context", .type = integer,
     .min = 0, .max = kMaxInt32,
     .help = "This rank, for a file rendezvous or a dry run."},
    {.key = Key::size, .name = "size", .scope = "context", .type = integer,
     .min = 1, .max = kMaxInt32,
     .help = "The number of ranks, for a file rendezvous or a dry run."},
    {.key = Key::mpi_comm, .name = "mpi_comm", .scope = "context", .type = integer,
     .min = -kMaxInt32 - 1, .max = kMaxInt32,
     .help = "The caller's communicator as its Fortran handle; dfft_mpi.h converts."},
    {.key = Key::devices, .name = "devices", .scope = "context", .type = text,
     .choices = "cpu,cuda,cuda:N,cuda:all", .fallback = "cpu",
     .help = "Where transforms run. cuda: the GPU of this rank's rank on its host. Several may be "
             "listed, and then share the work on host arrays."},
    {.key = Key::devices_per_host, .name = "devices_per_host", .scope = "context", .type = integer,
     .min = 1, .max = kMaxInt32, .tuning = true,
     .help = "devices=cuda and cuda:all use only the first so many GPUs of each host."},
    {.key = Key::gpu_tile_memory, .name = "gpu_tile_memory", .scope = "context", .type = integer,
     .min = 0, .fallback = "0", .tuning = true,
     .help = "Bytes of each GPU that a plan takes at most for host arrays; 0 for no limit."},
    {.key = Key::kernel_cache, .name = "kernel_cache", .scope = "context", .type = text,
     .tuning = true,
     .help = "The folder that keeps compiled GPU kernels between runs, or none. By default, "
             "dfft/kernels in $XDG_CACHE_HOME or ~/.cache."},
    {.key = Key::threads, .name = "threads", .scope = "context", .type = integer,
     .min = 1, .max = 4096, .tuning = true,
     .help = "Threads that share a transform, the caller's included. By default, the CPUs that "
             "this process may use, divided among the ranks that share them. A process "
             "that is bound to fewer CPUs uses only as many threads."},
    {.key = Key::isa, .name = "isa", .scope = "context", .type = choice,
     .choices = "auto,portable,sse4,avx2,avx512,neon", .fallback = "auto", .tuning = true,
     .help = "The widest instruction set that the CPU kernels use."},
    {.key = Key::transport, .name = "transport", .scope = "context", .type = choice,
     .choices = "auto,shm,mpi,gloo,nccl", .fallback = "auto", .tuning = true,
     .help = "What moves bytes between ranks. auto: shared memory within a host, MPI or Gloo "
             "between hosts, and NCCL between GPUs."},
    {.key = Key::interface, .name = "interface", .scope = "context", .type = text, .tuning = true,
     .help = "The network interface that Gloo uses, such as eth0. By default, that of the default "
             "route."},
    {.key = Key::timeout, .name = "timeout", .scope = "context", .type = number,
     .min = 0, .max = 1e9, .fallback = "600", .tuning = true,
     .help = "Seconds that any wait on other ranks may take; 0 for no limit."},
    {.key = Key::check, .name = "check", .scope = "context", .type = flag, .fallback = "1",
     .tuning = true,
     .help = "Ranks compare their arguments before each collective."},
    {.key = Key::log, .name = "log", .scope = "context", .type = choice,
     .choices = "off,error,warn,info,debug", .fallback = "off", .tuning = true,
     .help = "What is logged, to standard error or the host's callback."},
    {.key = Key::plan_cache_entries, .name = "plan_cache_entries", .scope = "context",
     .type = integer, .min = 0, .fallback = "1024", .tuning = true,
     .help = "Plans that the cache keeps at most."},
    {.key = Key::plan_cache_bytes, .name = "plan_cache_bytes", .scope = "context",
     .type = integer, .min = 0, .fallback = "268435456", .tuning = true,
     .help = "Bytes that the cached plans take at most, with their tables and keys. By "
             "default, also no more than an eighth of the memory."},
    {.key = Key::timers, .name = "timers", .scope = "context", .type = flag, .fallback = "0",
     .tuning = true,
     .help = "Count the time spent computing, communicating and waiting, for dfft_query."},
    {.key = Key::rack, .name = "rack", .scope = "context", .type = text, .tuning = true,
     .help = "A label for this rank's rack. Algorithms keep traffic within a rack where they can."},
    {.key = Key::topology, .name = "topology", .scope = "context", .type = text, .tuning = true,
     .help = "Where the ranks lie: HOSTSxRANKS, RACKSxHOSTSxRANKS, or RACK/HOST/DOMAIN for each "
             "rank. By default, as discovered."},
    {.key = Key::tuning_file, .name = "tuning_file", .scope = "context", .type = text,
     .tuning = true,
     .help = "A file that dfft tune has written for this group. Rank 0 reads it."},
    {.key = Key::link_latency, .name = "link_latency", .scope = "context", .type = integers,
     .min = 0, .tuning = true,
     .help = "The cost model's nanoseconds for a message within a host, within a rack and between "
             "racks. By default, as tuned or typical."},
    {.key = Key::link_bandwidth, .name = "link_bandwidth", .scope = "context", .type = integers,
     .min = 1, .tuning = true,
     .help = "The cost model's MB/s within a host, within a rack and between racks. By default, "
             "as tuned or typical."},
    {.key = Key::reduce_bandwidth, .name = "reduce_bandwidth", .scope = "context", .type = integer,
     .min = 0, .tuning = true,
     .help = "The cost model's MB/s for adding one buffer to another; 0 leaves that out. By "
             "default, as tuned or typical."},

    {.key = Key::norm, .name = "norm", .scope = "plan", .type = choice,
     .choices = "backward,ortho,forward,none", .fallback = "backward",
     .help = "Which direction divides by the length, as in NumPy; none: neither, as in FFTW."},
    {.key = Key::length, .name = "length", .scope = "plan", .type = integers, .min = 1,
     .per_axis = true,
     .help = "The transform's length for each of the axes; the signal is zero-padded or "
             "truncated to it. By default, the signal's own."},
    {.key = Key::in_place, .name = "in_place", .scope = "plan", .type = flag, .fallback = "0",
     .help = "Input and output are one buffer. Default real strides then pad the halved axis to "
             "2(n/2+1)."},
    {.key = Key::distribution, .name = "distribution", .scope = "plan", .type = choice,
     .choices = "auto,batch,slab,pencil,local", .fallback = "auto",
     .help = "How ranks share the array. local: this rank alone, without communication."},
    {.key = Key::spectrum_layout, .name = "spectrum_layout", .scope = "plan", .type = choice,
     .choices = "natural,transposed", .fallback = "natural",
     .help = "natural: split like the signal. transposed: whatever needs the fewest exchanges."},
    {.key = Key::signal_strides, .name = "signal_strides", .scope = "plan", .type = integers,
     .per_axis = true,
     .help = "Strides of this rank's signal, in its elements. By default, packed."},
    {.key = Key::spectrum_strides, .name = "spectrum_strides", .scope = "plan", .type = integers,
     .per_axis = true,
     .help = "Strides of this rank's spectrum, in its elements. By default, packed."},
    {.key = Key::signal_lower, .name = "signal_lower", .scope = "plan", .type = integers, .min = 0,
     .per_axis = true,
     .help = "First indices of this rank's part of the signal. By default, the plan chooses."},
    {.key = Key::signal_extent, .name = "signal_extent", .scope = "plan", .type = integers,
     .min = 0, .per_axis = true,
     .help = "Shape of this rank's part of the signal. By default, the plan chooses."},
    {.key = Key::spectrum_lower, .name = "spectrum_lower", .scope = "plan", .type = integers,
     .per_axis = true,
     .help = "First indices of this rank's part of the spectrum. By default, the plan chooses."},
    {.key = Key::spectrum_extent, .name = "spectrum_extent", .scope = "plan", .type = integers,
     .min = 0, .per_axis = true,
     .help = "Shape of this rank's part of the spectrum. By default, the plan chooses."},
    {.key = Key::grid, .name = "grid", .scope = "plan", .type = integers,
     .min = 1, .max = kMaxInt32, .per_axis = true,
     .help = "The ranks along the two split axes of distribution=pencil. By default, the plan "
             "chooses."},
    {.key = Key::exchange, .name = "exchange", .scope = "plan", .type = choice,
     .choices = "auto,shared,messages", .fallback = "auto",
     .help = "How a transform's data moves between ranks. auto: through shared memory if that is "
             "the transport."},
    {.key = Key::tile_bytes, .name = "tile_bytes", .scope = "plan", .type = integer,
     .min = 64, .max = 1024 * kMiB,
     .help = "How much a rank exchanges and transforms at a time. By default, the device chooses."},
    {.key = Key::measure, .name = "measure", .scope = "plan", .type = flag, .fallback = "0",
     .help = "Time the grids, exchanges, tile sizes and GPU kernels that are left open, and keep "
             "the fastest."},
    {.key = Key::fuse, .name = "fuse", .scope = "plan", .type = choice,
     .choices = "auto,0,1", .fallback = "auto", .tuning = true,
     .help = "Whether a GPU runs a pipeline as one generated kernel. 1: wherever a row fits a "
             "block. 0: never, but as cuFFT between stage kernels. auto: where that is faster."},
    {.key = Key::periodic, .name = "periodic", .scope = "plan", .type = integers,
     .min = 0, .max = 1, .per_axis = true,
     .help = "For each axis of a redistribution or halo, or for all, whether it wraps around. By "
             "default, none does."},
    {.key = Key::split_complex, .name = "split_complex", .scope = "plan", .type = choice,
     .choices = "none,signal,spectrum,both", .fallback = "none",
     .help = "The sides of dfft_plan_fft whose real and imaginary parts lie apart. Such a side is "
             "a real array with one more, last axis of extent 2."},

    {.key = Key::window, .name = "window", .scope = "stage", .type = text,
     .choices = "rectangular,hann,hamming,blackman,blackmanharris,nuttall,flattop,bartlett,"
                "cosine,kaiser:BETA,tukey:ALPHA,gaussian:SIGMA,response",
     .help = "The window along each transformed axis. By default, hann for frames, and otherwise "
             "rectangular. response: each execution of an STFT gives its own."},
    {.key = Key::window_symmetric, .name = "window_symmetric", .scope = "stage", .type = flag,
     .help = "A symmetric window, in place of a periodic one."},
    {.key = Key::window_values, .name = "window_values", .scope = "stage", .type = numbers,
     .help = "The caller's own window."},
    {.key = Key::detrend, .name = "detrend", .scope = "stage", .type = choice,
     .choices = "none,mean",
     .help = "What is removed before the window. By default, the mean for Welch's method only."},
    {.key = Key::scaling, .name = "scaling", .scope = "stage", .type = choice,
     .choices = "none,spectrum,density",
     .help = "Divides the transform by 1, sum(w) or sqrt(sample_rate sum(w^2)). By default, "
             "density for Welch's method, or the preset's."},
    {.key = Key::output, .name = "output", .scope = "stage", .type = choice,
     .choices = "complex,magnitude,power,phase,log,log_power,db,mel,log_mel,frames",
     .help = "What the plan writes. log: ln magnitude. db: 10 log10 power. mel, log_mel: the "
             "preset's features. frames: windowed frames, not transformed. By default, complex; "
             "power for Welch's method; log_mel for whisper."},
    {.key = Key::log_floor, .name = "log_floor", .scope = "stage", .type = number,
     .min = 0,
     .help = "Logarithms are of max(x, log_floor) + log_offset. By default, the preset's, or one "
             "that only keeps silence finite."},
    {.key = Key::log_offset, .name = "log_offset", .scope = "stage", .type = number,
     .min = 0,
     .help = "See log_floor. By default, the preset's, or 0."},
    {.key = Key::output_scale, .name = "output_scale", .scope = "stage", .type = number,
     .help = "A real result x becomes x output_scale + output_offset. By default, the preset's, "
             "or 1."},
    {.key = Key::output_offset, .name = "output_offset", .scope = "stage", .type = number,
     .help = "See output_scale. By default, the preset's, or 0."},
    {.key = Key::sample_rate, .name = "sample_rate", .scope = "stage", .type = number,
     .min = 0,
     .help = "Samples in a second. By default, the preset's, or 1."},

    {.key = Key::preset, .name = "preset", .scope = "framing", .type = choice,
     .choices = "librosa,scipy,torchaudio,tensorflow,whisper",
     .fallback = "librosa",
     .help = "The library whose conventions fill the options that are not set."},
    {.key = Key::window_length, .name = "window_length", .scope = "framing", .type = integer,
     .min = 1, .max = kMaxFrameLength,
     .help = "Samples in a frame; they are zero-padded to the option length."},
    {.key = Key::hop, .name = "hop", .scope = "framing", .type = integer,
     .min = 1, .max = kMaxFrameLength,
     .help = "Samples from one frame to the next."},
    {.key = Key::center, .name = "center", .scope = "framing", .type = flag,
     .help = "Pads both ends of the signal by half a frame."},
    {.key = Key::padding, .name = "padding", .scope = "framing", .type = choice,
     .choices = "zeros,reflect,edge",
     .help = "What center pads with."},
    {.key = Key::tail, .name = "tail", .scope = "framing", .type = choice,
     .choices = "drop,pad,pad_all,drop_last",
     .help = "drop: whole frames only. pad: zeros complete the last frame. pad_all: and every "
             "frame that starts within the signal. drop_last: one frame fewer than drop."},
    {.key = Key::window_position, .name = "window_position", .scope = "framing", .type = choice,
     .choices = "left,center",
     .help = "Where a window that is shorter than the transform sits."},
    {.key = Key::order, .name = "order", .scope = "framing", .type = choice,
     .choices = "frequency_time,time_frequency",
     .help = "The last two axes of a spectrogram."},
    {.key = Key::frames, .name = "frames", .scope = "framing", .type = integer,
     .min = 0,
     .help = "The number of frames, in place of what the signal's length gives."},
    {.key = Key::signal_lengths, .name = "signal_lengths", .scope = "framing", .type = integers,
     .min = 0,
     .help = "The samples in each signal of a batch. By default, the last extent. A plan "
             "that has them takes others at execution."},
    {.key = Key::pad_to, .name = "pad_to", .scope = "framing", .type = integer,
     .min = 0, .fallback = "0",
     .help = "A shorter signal is filled with silence to this many samples before it is framed. "
             "Whisper's models take 480000."},
    {.key = Key::dynamic_range, .name = "dynamic_range", .scope = "framing", .type = number,
     .min = 0,
     .help = "Raises a spectrogram's values to within this of its own signal's peak, in the "
             "units of the result; 0 for no limit."},

    {.key = Key::mels, .name = "mels", .scope = "mel", .type = integer,
     .min = 0, .max = 65536,
     .help = "Sums magnitude or power in this many mel bands, before any logarithm."},
    {.key = Key::mel_min, .name = "mel_min", .scope = "mel", .type = number,
     .min = 0,
     .help = "Where the first band starts, in hertz."},
    {.key = Key::mel_max, .name = "mel_max", .scope = "mel", .type = number,
     .min = 0,
     .help = "Where the last band ends, in hertz."},
    {.key = Key::mel_scale, .name = "mel_scale", .scope = "mel", .type = choice,
     .choices = "slaney,htk",
     .help = "slaney: linear below 1 kHz, logarithmic above. htk: 2595 log10(1 + f / 700)."},
    {.key = Key::mel_norm, .name = "mel_norm", .scope = "mel", .type = choice,
     .choices = "slaney,none",
     .help = "slaney: bands of equal area. none: of equal height."},
    {.key = Key::mel_triangles, .name = "mel_triangles", .scope = "mel", .type = choice,
     .choices = "hertz,mel",
     .help = "The scale on which a band's sides are straight."},
    {.key = Key::mel_grid, .name = "mel_grid", .scope = "mel", .type = choice,
     .choices = "bins,nyquist,whole_nyquist",
     .help = "The frequencies that bands take the bins to have: their own, or spread evenly up "
             "to half the sample rate, or to that rounded down."},

    {.key = Key::mode, .name = "mode", .scope = "spectral", .type = choice,
     .choices = "full,same,valid,circular",
     .fallback = "full",
     .help = "Which part of a convolution is kept, as in SciPy; circular: the signal is "
             "periodic."},
    {.key = Key::correlate, .name = "correlate", .scope = "spectral", .type = flag,
     .fallback = "0",
     .help = "Correlates with the filter, in place of convolving."},
    {.key = Key::type, .name = "type", .scope = "spectral", .type = integers,
     .min = 1, .max = 4, .fallback = "2", .per_axis = true,
     .help = "The type of a DCT or DST: one, or one for each axis."},
    {.key = Key::kinds, .name = "kinds", .scope = "spectral", .type = text,
     .choices = "fft,dct1,dct2,dct3,dct4,dst1,dst2,dst3,dst4,r2hc,hc2r,dht", .per_axis = true,
     .help = "The transform along each of the axes, with commas between them. By default, fft."},
    {.key = Key::modes, .name = "modes", .scope = "spectral", .type = integers,
     .min = 1, .per_axis = true,
     .help = "For each of the axes, how many of its lowest frequencies the spectrum keeps."},
    {.key = Key::full_spectrum, .name = "full_spectrum", .scope = "spectral", .type = flag,
     .fallback = "0",
     .help = "The spectrum of a real signal has its negative frequencies too."},
    {.key = Key::one_sided, .name = "one_sided", .scope = "spectral", .type = flag,
     .fallback = "0",
     .help = "In a half spectrum, each bin that also stands for a negative frequency is doubled."},
    {.key = Key::orthogonalize, .name = "orthogonalize", .scope = "spectral", .type = flag,
     .help = "A DCT or DST weighs its ends, as in SciPy. By default, if norm is ortho."},
    {.key = Key::adjoint, .name = "adjoint", .scope = "spectral", .type = flag,
     .fallback = "0",
     .help = "DFFT_INVERSE runs the adjoint of a transform or an STFT, in place of its inverse."},
    {.key = Key::response_form, .name = "response_form", .scope = "spectral", .type = choice,
     .choices = "array,product,reciprocal_sum", .fallback = "array",
     .help = "A filter's response is an array, or one vector for each axis: their product, or the "
             "reciprocal of their sum."},
    {.key = Key::real_response, .name = "real_response", .scope = "spectral", .type = flag,
     .fallback = "0",
     .help = "A filter's response is real, though its spectrum is complex."},
    {.key = Key::response_at_zero, .name = "response_at_zero", .scope = "spectral", .type = number,
     .fallback = "0",
     .help = "The response where the sum of a reciprocal_sum is zero."},
    {.key = Key::channel_axes, .name = "channel_axes", .scope = "spectral", .type = integers,
     .min = -DFFT_MAX_DIMS, .max = DFFT_MAX_DIMS - 1,
     .help = "The batch axes along which a response or a convolution's kernel differs. By "
             "default, one serves the whole batch."},
    {.key = Key::pair, .name = "pair", .scope = "spectral", .type = choice,
     .choices = "none,cross,coherence", .fallback = "none",
     .help = "Welch's method takes the axis before time as a pair of signals, and gives their "
             "cross-spectral density or their coherence."},
    {.key = Key::start_radius, .name = "start_radius", .scope = "spectral", .type = number,
     .min = 0, .fallback = "1",
     .help = "The magnitude of the first point of a chirp-z transform."},
    {.key = Key::radius_ratio, .name = "radius_ratio", .scope = "spectral", .type = number,
     .min = 0, .fallback = "1",
     .help = "The magnitude of each of its points over that of the one before."},
    {.key = Key::inverse, .name = "inverse", .scope = "spectral", .type = flag,
     .fallback = "0",
     .help = "A stream takes the frames of an STFT, and gives samples."},
    {.key = Key::split_frequencies, .name = "split_frequencies", .scope = "spectral", .type = flag,
     .fallback = "0",
     .help = "Every rank holds the whole signal, and computes its share of the chosen "
             "frequencies."},

    {.key = Key::algorithm, .name = "algorithm", .scope = "collective", .type = choice,
     .choices = "auto,ring,tree,double_binary_tree,torus,butterfly,halving_doubling,hierarchical,"
                "direct",
     .fallback = "auto", .tuning = true,
     .help = "The collective's algorithm."},
    {.key = Key::torus_grid, .name = "torus_grid", .scope = "collective", .type = integers,
     .min = 1, .max = kMaxInt32,
     .help = "The 2 or 3 sides of algorithm=torus; ranks run along the last. By default, as near "
             "to a square or cube as their number allows."},
    {.key = Key::segment_bytes, .name = "segment_bytes", .scope = "collective", .type = integer,
     .min = kKiB, .max = 16 * kMiB, .tuning = true,
     .help = "A collective works through its buffers in segments of this size. By default, the "
             "algorithm chooses."},
    {.key = Key::reproducible, .name = "reproducible", .scope = "collective", .type = flag,
     .fallback = "0",
     .help = "Reduce in rank order, for the same bits with every transport, count and segment."},
    {.key = Key::scale, .name = "scale", .scope = "collective", .type = number, .fallback = "1",
     .help = "A factor applied to a reduction's result."},
    {.key = Key::compression, .name = "compression", .scope = "collective", .type = choice,
     .choices = "none,fp16,bf16,int8", .fallback = "none",
     .help = "The lossy format in which an allreduce or a broadcast sends its numbers."},
    {.key = Key::coalesce, .name = "coalesce", .scope = "collective", .type = flag, .fallback = "1",
     .help = "A list's or a reducer's buffers travel together, in buckets. 0: one by one, and a "
             "reducer's at once."},
    {.key = Key::bucket_bytes, .name = "bucket_bytes", .scope = "collective", .type = integer,
     .min = 1, .max = 1024 * kMiB, .fallback = "20971520", .tuning = true,
     .help = "The size of a bucket. A larger buffer travels alone, without a copy."},

    {.key = Key::roots, .name = "roots", .scope = "broadcast", .type = integers,
     .min = 0, .max = kMaxInt32,
     .help = "Up to 8 ranks, the root among them, that hold the same data and each send a share."},
    {.key = Key::paths, .name = "paths", .scope = "broadcast", .type = integer,
     .min = 1, .max = 8, .fallback = "1",
     .help = "The disjoint trees or rings over which each root stripes its data."},
    {.key = Key::condition, .name = "condition", .scope = "broadcast", .type = flag,
     .help = "Whether to send at all. Every rank sets it, and the root's value counts."},
    {.key = Key::sent, .name = "sent", .scope = "broadcast", .type = pointer,
     .help = "An int32_t that is set to 1 if the broadcast took place, and else to 0."},
    {.key = Key::mask, .name = "mask", .scope = "broadcast", .type = pointer,
     .help = "A byte for each element, not 0 where it has changed. Every rank sets it, and the "
             "root's counts."},
    {.key = Key::broadcast_shape, .name = "broadcast_shape", .scope = "broadcast", .type = integers,
     .min = 0, .per_axis = true,
     .help = "The shape of this rank's buffer. The root's array is expanded to it, as by "
             "numpy.broadcast_to."},
    {.key = Key::threshold, .name = "threshold", .scope = "broadcast", .type = number,
     .min = 0,
     .help = "A broadcaster sends only once some element has moved by more than this. By "
             "default, after any change."},

    {.key = Key::gpu, .name = "gpu", .scope = "buffer", .type = integer, .min = 0, .max = kMaxInt32,
     .help = "N, for device memory on the context's cuda:N. By default, its first GPU."},

    {.key = Key::stream, .name = "stream", .scope = "work", .type = pointer,
     .help = "The CUDA stream that orders the work. CPU contexts ignore it."},
    {.key = Key::completion, .name = "completion", .scope = "work", .type = choice,
     .choices = "host,stream", .fallback = "host",
     .help = "stream: a GPU call returns once its work is in the stream."},

    {.key = Key::response, .name = "response", .scope = "exec", .type = pointer,
     .help = "What a filter multiplies by; the kernels or the window of a plan that was made "
             "without; or the signal at which an adjoint takes a gradient."},
    {.key = Key::workspace, .name = "workspace", .scope = "exec", .type = pointer,
     .help = "Scratch memory of dfft_plan_workspace_bytes bytes. By default, the plan's own."},
}};
// clang-format on

constexpr bool follows_key_order() {
  for (std::size_t i = 0; i < kTable.size(); ++i) {
    if (kTable[i].key != static_cast<Key>(i)) return false;
  }
  return true;
}
static_assert(follows_key_order());

std::string describe_range(const OptionSpec& spec) {
  if (std::isinf(spec.min)) return "";
  const auto min = static_cast<Index>(spec.min);
  if (std::isinf(spec.max)) return concat(" from ", min);
  return concat(" from ", min, " to ", static_cast<Index>(spec.max));
}

}  // namespace

std::span<const OptionSpec> option_table() { return kTable; }

const OptionSpec& find_option(std::string_view name) {
  for (const OptionSpec& spec : kTable) {
    if (name == spec.name) return spec;
  }
  std::vector<std::string_view> names;
  names.reserve(kTable.size());
  for (const OptionSpec& spec : kTable) names.emplace_back(spec.name);
  fail(DFFT_ERROR_ARGUMENT, "there is no option '", escaped(name), "'; did you mean '",
       nearest(name, names), "'?");
}

std::string describe_values(const OptionSpec& spec) {
  switch (spec.type) {
    case choice:
    case text:
      return *spec.choices != '\0' ? join(split(spec.choices, ','), ", ") : "text";
    case flag:
      return "0, 1";
    case integer:
      return concat("an integer", describe_range(spec));
    case integers:
      return concat("integers", describe_range(spec));
    case number:
      return concat("a number", describe_range(spec));
    case numbers:
      return "numbers";
    case pointer:
      break;
  }
  return "a pointer";
}

std::string_view name_of(OptionType type) {
  constexpr std::array kNames = {"choice", "flag",    "integer", "integers",
                                 "number", "numbers", "text",    "pointer"};
  return kNames[static_cast<std::size_t>(type)];
}

std::string environment_name(const OptionSpec& spec) {
  if (!spec.tuning) return "";
  std::string name = concat("DFFT_", spec.name);
  for (char& letter : name) {
    if (letter >= 'a' && letter <= 'z') letter = static_cast<char>(letter - 'a' + 'A');
  }
  return name;
}

std::string_view choice_name(Key key, int value) { return split(spec_of(key).choices, ',')[value]; }

}  // namespace dfft
