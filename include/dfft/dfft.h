/* dfft: FFTs from one core to many hosts, and the collectives that keep ranks in step.
 *
 * Arrays are row-major, axes count from 0 (negative: from the end), strides count elements, and
 * complex numbers are interleaved. A function that can fail returns a status and leaves a sentence
 * for dfft_last_error; handles that it would have written are then NULL. NULL options mean the
 * defaults. Handles may be destroyed in any order, and destroying NULL does nothing.
 *
 * A call that does work ends with `options, request`. With a NULL request it blocks. Otherwise it
 * returns at once, and dfft_wait reports how the work went. Once a call or its request has ended,
 * however it ended, nothing reads or writes its buffers.
 *
 * SPDX-License-Identifier: BSD-3-Clause
 */
#ifndef DFFT_DFFT_H
#define DFFT_DFFT_H

#include <stdint.h>

#if defined(__GNUC__)
#define DFFT_API __attribute__((visibility("default")))
#else
#define DFFT_API
#endif

#ifdef __cplusplus
extern "C" {
#endif

typedef struct dfft_context_s* dfft_context;
typedef struct dfft_plan_s* dfft_plan;
typedef struct dfft_options_s* dfft_options;
typedef struct dfft_request_s* dfft_request;
typedef struct dfft_reducer_s* dfft_reducer;
typedef struct dfft_broadcaster_s* dfft_broadcaster;
typedef struct dfft_stream_s* dfft_stream;
typedef struct dfft_buffer_s* dfft_buffer;
typedef int32_t dfft_status, dfft_dtype, dfft_direction, dfft_side, dfft_op, dfft_memory;

#define DFFT_MAX_DIMS 32

/* dfft_status */
#define DFFT_OK 0
#define DFFT_ERROR_ARGUMENT 1
#define DFFT_ERROR_UNSUPPORTED 2
#define DFFT_ERROR_MEMORY 3
#define DFFT_ERROR_UNAVAILABLE 4 /* a module, driver or device is missing */
#define DFFT_ERROR_MISMATCH 5    /* ranks disagree */
#define DFFT_ERROR_TIMEOUT 6
#define DFFT_ERROR_PEER 7 /* another rank failed or is gone */
#define DFFT_ERROR_DEVICE 8
#define DFFT_ERROR_STATE 9
#define DFFT_ERROR_INTERNAL 10

/* dfft_dtype */
#define DFFT_FLOAT32 1
#define DFFT_FLOAT64 2
#define DFFT_COMPLEX64 3
#define DFFT_COMPLEX128 4
#define DFFT_FLOAT16 5
#define DFFT_BFLOAT16 6
#define DFFT_INT8 7
#define DFFT_UINT8 8
#define DFFT_INT32 9
#define DFFT_UINT32 10
#define DFFT_INT64 11
#define DFFT_UINT64 12

/* dfft_direction: the sign of the exponent */
#define DFFT_FORWARD (-1)
#define DFFT_INVERSE 1

/* dfft_side */
#define DFFT_SIGNAL 0
#define DFFT_SPECTRUM 1
#define DFFT_RESPONSE 2 /* what a filter or a convolution takes at execution */

/* dfft_op */
#define DFFT_SUM 1
#define DFFT_PROD 2
#define DFFT_MIN 3
#define DFFT_MAX 4
#define DFFT_MEAN 5

/* dfft_memory */
#define DFFT_MEMORY_HOST 0
#define DFFT_MEMORY_PINNED 1 /* host memory that a GPU copies at full speed */
#define DFFT_MEMORY_DEVICE 2
#define DFFT_MEMORY_MANAGED 3 /* moves between host and GPU by itself */

/* Levels of log messages */
#define DFFT_LOG_ERROR 1
#define DFFT_LOG_WARN 2
#define DFFT_LOG_INFO 3
#define DFFT_LOG_DEBUG 4

/* ---- The library ---- */

/* major * 10000 + minor * 100 + patch */
DFFT_API int32_t dfft_version(void);
/* This thread's last failure; valid until its next failing call. */
DFFT_API const char* dfft_last_error(void);
/* The name of a status, for messages. */
DFFT_API const char* dfft_status_name(dfft_status status);
/* The size of one element. */
DFFT_API dfft_status dfft_dtype_bytes(dfft_dtype dtype, int64_t* bytes);

/* Sends every context's log to `callback` instead of standard error; NULL undoes that. The `log`
 * option says what is logged. The callback runs on the thread that does the work, which for a call
 * with a request is one of dfft's. It gets one message at a time, and must not call dfft or fork.
 */
typedef void (*dfft_log_callback)(int32_t level, const char* message, void* user);
DFFT_API dfft_status dfft_set_log_callback(dfft_log_callback callback, void* user);

/* Loads a module, such as "mpi" or "cuda", without starting it; contexts do so when they need one.
 * DFFT_ERROR_UNAVAILABLE comes with a sentence that says what to install. */
DFFT_API dfft_status dfft_module_load(const char* name);

/* ---- Options ---- */

/* Makes an empty set of options, in which every key has its default. */
DFFT_API dfft_status dfft_options_create(dfft_options* options);
/* Parses text for any key; lists are comma-separated. */
DFFT_API dfft_status dfft_options_set(dfft_options options, const char* key, const char* text);
/* Sets a key to one integer or a list of them. */
DFFT_API dfft_status dfft_options_set_ints(dfft_options options, const char* key,
                                           const int64_t* values, int64_t count);
/* Sets a key to one real number or a list of them. */
DFFT_API dfft_status dfft_options_set_doubles(dfft_options options, const char* key,
                                              const double* values, int64_t count);
/* Sets a key that takes an address, such as `stream` or `workspace`. */
DFFT_API dfft_status dfft_options_set_pointer(dfft_options options, const char* key, void* pointer);
/* Frees the options. */
DFFT_API void dfft_options_destroy(dfft_options options);

/* The number of entries in the table of options, which serves help texts and bindings. */
DFFT_API int32_t dfft_option_count(void);
/* One field of an entry. For people, `field` is "values" or "help".
 * For programs it is "key", "scope", "type", "choices" (comma-separated), "per_axis" (1 if there is
 * a value for each axis, else 0), "default" or "environment" (the variable's name, or empty). The
 * text never goes away. */
DFFT_API dfft_status dfft_option_info(int32_t index, const char* field, const char** text);

/* ---- Contexts ---- */

/* Collective. Under a launcher of several ranks, a context without the option rendezvous serves
 * local plans only, and its calls to other ranks fail. */
DFFT_API dfft_status dfft_init(dfft_options options, dfft_context* context);
/* Collective. Starts this `rank` of `size` from a group that the caller already has. `allgather`
 * puts the `bytes` bytes of every rank's `send` into `recv`, in the order of the ranks, and returns
 * 0, or anything else for a failure. It is called on this thread, and only before this call
 * returns.
 */
typedef int32_t (*dfft_allgather_callback)(const void* send, void* recv, int64_t bytes, void* user);
DFFT_API dfft_status dfft_init_allgather(int32_t rank, int32_t size,
                                         dfft_allgather_callback allgather, void* user,
                                         dfft_options options, dfft_context* context);
/* Makes all `count` ranks of a group within this process, and writes their contexts by rank. Use
 * each from a thread of its own. */
DFFT_API dfft_status dfft_init_threads(dfft_options options, int32_t count, dfft_context* contexts);
/* Collective. The ranks that pass one `color` form a new, independent group, ordered by `key` and
 * then by rank. A negative colour gives NULL. Options that are not set are those of `context`. */
DFFT_API dfft_status dfft_split(dfft_context context, int32_t color, int32_t key,
                                dfft_options options, dfft_context* subgroup);
/* This rank's number in its group, from 0 on. */
DFFT_API dfft_status dfft_rank(dfft_context context, int32_t* rank);
/* The number of ranks in the group. */
DFFT_API dfft_status dfft_size(dfft_context context, int32_t* size);
/* Numbers by name: "threads", "gpus" (how many), "gpu" (the first's ordinal, or -1), "hosts",
 * "host_rank" and "host_size" (among the ranks on this host), "plan_cache_hits",
 * "plan_cache_misses", "plan_cache_evictions", "plan_cache_entries", "plan_cache_bytes"; "racks",
 * "domains"; the counters "collective_calls", "reducer_buckets", "transfer_calls",
 * "transform_calls", "bytes_sent", "bytes_received", "schedule_cache_hits",
 * "schedule_cache_misses"; and with timers=1, "computing_ns", "communicating_ns", "waiting_ns".
 * Of the process: "memory" (the bytes that its cgroup or else its host allows), "launcher_rank",
 * "launcher_size", and "launcher_store" (1 if its ranks should meet in PyTorch's store). */
DFFT_API dfft_status dfft_query(dfft_context context, const char* key, int64_t* value);
/* Texts by name: "isa" (in use), "isas" (all that this CPU runs, comma-separated), "devices",
 * "modules" (all that dfft knows of, comma-separated), "cuda" (the version of the module that the
 * process uses, which this loads), "transport" (in use), "topology" (as that option takes it),
 * "tuning" (as in a tuning file), "warnings" (each distinct one so far, one on a line, whatever the
 * option log). The text is valid until this thread calls the function again. */
DFFT_API dfft_status dfft_query_text(dfft_context context, const char* key, const char** text);
/* From any thread: ends this rank's waits, and those of the others for it, with an error. The
 * context can then only be finalised. */
DFFT_API dfft_status dfft_abort(dfft_context context);
/* Waits for this rank's pending work, and reports a failure of work whose request was detached or
 * overwritten. The context is freed in any case. Plans that exchange nothing stay usable. */
DFFT_API dfft_status dfft_finalize(dfft_context context);

/* ---- Memory ----
 *
 * dfft takes any pointer that CUDA knows. These calls serve programs that do not use CUDA. */

/* Uninitialised. A context on the CPU gives host memory for every kind. */
DFFT_API dfft_status dfft_buffer_create(dfft_context context, dfft_memory memory, int64_t bytes,
                                        dfft_options options, dfft_buffer* buffer);
/* The address of the memory, which is valid until the buffer is destroyed. */
DFFT_API dfft_status dfft_buffer_pointer(dfft_buffer buffer, void** pointer);
/* Waits for the work that is in the GPU's streams, but not for requests. */
DFFT_API void dfft_buffer_destroy(dfft_buffer buffer);
/* Between any kinds of memory. */
DFFT_API dfft_status dfft_copy(dfft_context context, const void* from, void* to, int64_t bytes,
                               dfft_options options, dfft_request* request);

/* ---- Transforms ---- */

/* `shape` is the global shape of the signal and `dtype` its type: a real type gives a half spectrum
 * (n/2+1 along the last of `axes`). Axes not listed are the batch. Collective, unless
 * distribution=local. */
DFFT_API dfft_status dfft_plan_fft(dfft_context context, dfft_dtype dtype, int32_t ndim,
                                   const int64_t* shape, int32_t naxes, const int32_t* axes,
                                   dfft_options options, dfft_plan* plan);
/* Collective. Moves an array of any type from the boxes of the side DFFT_SIGNAL to those of the
 * side DFFT_SPECTRUM, which the options give as for a transform. The first hold each element once.
 * The second may overlap, leave gaps, or reach outside the array, where only `periodic` axes have
 * anything to give; if they do none of that, DFFT_INVERSE moves the array back. */
DFFT_API dfft_status dfft_plan_redistribute(dfft_context context, dfft_dtype dtype, int32_t ndim,
                                            const int64_t* shape, dfft_options options,
                                            dfft_plan* plan);
/* Collective. Both sides are this rank's box grown by widths[i] at each end of axis i, and
 * dfft_exec(plan, DFFT_FORWARD, a, a, ...) fills that halo, corners included. signal_lower and
 * signal_extent give the box without its halo, and signal_strides the strides with it. */
DFFT_API dfft_status dfft_plan_halo(dfft_context context, dfft_dtype dtype, int32_t ndim,
                                    const int64_t* shape, const int64_t* widths,
                                    dfft_options options, dfft_plan* plan);
/* One side's global array. `shape` gets `ndim` entries, at most DFFT_MAX_DIMS. Any output may be
 * NULL. */
DFFT_API dfft_status dfft_plan_shape(dfft_plan plan, dfft_side side, dfft_dtype* dtype,
                                     int32_t* ndim, int64_t* shape);
/* Likewise, the box of that array that this rank holds, and its strides. */
DFFT_API dfft_status dfft_plan_layout(dfft_plan plan, dfft_side side, int32_t* ndim, int64_t* lower,
                                      int64_t* extent, int64_t* strides);
/* Bytes that this rank's buffer for one side must have. */
DFFT_API dfft_status dfft_plan_bytes(dfft_plan plan, dfft_side side, int64_t* bytes);
/* Scratch bytes of one execution, all threads together: the size of a `workspace` option. */
DFFT_API dfft_status dfft_plan_workspace_bytes(dfft_plan plan, int64_t* bytes);
/* Numbers by name, for a forward execution on this rank: "exchanges", "messages", "message_seconds"
 * (the cost model's time for them), "sent_bytes", "flops" (5 n log2 n for a complex transform),
 * "shared_bytes" (its tiles in shared memory, besides the workspace), "table_bytes" (what the plan
 * itself holds) and "launches" (GPU kernels and cuFFT calls). A spectral plan has no "flops". */
DFFT_API dfft_status dfft_plan_query(dfft_plan plan, const char* key, double* value);
/* What the plan does, for people to read. The text is valid until this thread calls the function
 * again. */
DFFT_API dfft_status dfft_plan_describe(dfft_plan plan, const char** text);
/* Forward reads the signal and writes the spectrum; inverse goes back. `in` and `out` address the
 * first element of this rank's part, also with negative strides. Collective if the plan exchanges
 * data; otherwise several threads may run it at once. */
DFFT_API dfft_status dfft_exec(dfft_plan plan, dfft_direction direction, const void* in, void* out,
                               dfft_options options, dfft_request* request);
/* Waits for the plan's pending work. */
DFFT_API void dfft_plan_destroy(dfft_plan plan);

/* ---- Spectral plans ----
 *
 * These are planned and run like dfft_plan_fft's, and their result is the side DFFT_SPECTRUM. Those
 * that lose information run forward only, as dfft_plan_fft's do with a window or a real `output`.
 */

/* Time is the last axis: (..., samples) to (..., bins, frames), or as `order` says. With complex
 * output, DFFT_INVERSE gives back a signal of `shape`. */
DFFT_API dfft_status dfft_plan_stft(dfft_context context, dfft_dtype dtype, int32_t ndim,
                                    const int64_t* shape, dfft_options options, dfft_plan* plan);
/* (..., samples) to real (..., bins). Ranks that share a signal's samples each get its result.
 * With the option `pair`, (..., 2, samples) to (..., 1, bins). */
DFFT_API dfft_status dfft_plan_welch(dfft_context context, dfft_dtype dtype, int32_t ndim,
                                     const int64_t* shape, dfft_options options, dfft_plan* plan);
/* (..., samples) to (..., nfrequencies): the sum of x[n] exp(-2 pi i f n / sample_rate). */
DFFT_API dfft_status dfft_plan_bins(dfft_context context, dfft_dtype dtype, int32_t ndim,
                                    const int64_t* shape, int64_t nfrequencies,
                                    const double* frequencies, dfft_options options,
                                    dfft_plan* plan);
/* `filter` is packed in host memory, has the type `dtype` and an extent for each of `axes`, and is
 * copied. If it is NULL, each execution gives its own in the option `response`. */
DFFT_API dfft_status dfft_plan_convolve(dfft_context context, dfft_dtype dtype, int32_t ndim,
                                        const int64_t* shape, int32_t naxes, const int32_t* axes,
                                        const int64_t* filter_shape, const void* filter,
                                        dfft_options options, dfft_plan* plan);
/* Cosine transforms of the option `type`, as SciPy's dctn, and their inverses. */
DFFT_API dfft_status dfft_plan_dct(dfft_context context, dfft_dtype dtype, int32_t ndim,
                                   const int64_t* shape, int32_t naxes, const int32_t* axes,
                                   dfft_options options, dfft_plan* plan);
/* Sine transforms likewise, as SciPy's dstn. */
DFFT_API dfft_status dfft_plan_dst(dfft_context context, dfft_dtype dtype, int32_t ndim,
                                   const int64_t* shape, int32_t naxes, const int32_t* axes,
                                   dfft_options options, dfft_plan* plan);
/* Transforms as dfft_plan_fft does, multiplies by the option `response` of dfft_exec, and
 * transforms back. The side DFFT_RESPONSE tells which part of the spectrum this rank's response is
 * for. */
DFFT_API dfft_status dfft_plan_filter(dfft_context context, dfft_dtype dtype, int32_t ndim,
                                      const int64_t* shape, int32_t naxes, const int32_t* axes,
                                      dfft_options options, dfft_plan* plan);
/* Real (..., samples) to their complex analytic signal, as SciPy's hilbert. */
DFFT_API dfft_status dfft_plan_analytic(dfft_context context, dfft_dtype dtype, int32_t ndim,
                                        const int64_t* shape, dfft_options options,
                                        dfft_plan* plan);
/* The chirp-z transform of (..., samples) to (..., count), at the frequencies first + k step in the
 * unit of `sample_rate`. The options `start_radius` and `radius_ratio` leave the unit circle. */
DFFT_API dfft_status dfft_plan_czt(dfft_context context, dfft_dtype dtype, int32_t ndim,
                                   const int64_t* shape, int64_t count, double first, double step,
                                   dfft_options options, dfft_plan* plan);

/* One for each index along `axis` of this rank's box of the response, or else of the spectrum, in
 * radians for each unit of `spacing`, the distance between samples. */
DFFT_API dfft_status dfft_plan_wavenumbers(dfft_plan plan, int32_t axis, double spacing,
                                           double* wavenumbers);

/* The frames that an STFT or Welch plan finds in a signal of `samples` samples. dfft_plan_query
 * tells what its preset and options came to: "sample_rate", "length", "window_length", "hop",
 * "frames", "frame_origin" (the sample in the middle of frame 0), "mels" and "dynamic_range". */
DFFT_API dfft_status dfft_plan_frames(dfft_plan plan, int64_t samples, int64_t* frames);
/* The frequency of every bin, or the peak of every mel band, of an STFT, Welch, bins or czt plan.
 * dfft_plan_query gives their number as "frequencies". */
DFFT_API dfft_status dfft_plan_frequencies(dfft_plan plan, double* frequencies);
/* The matrix that takes the length/2+1 bins of an STFT to its mel bands, one row for each band. */
DFFT_API dfft_status dfft_plan_mel_weights(dfft_plan plan, double* weights);
/* The frequencies of a transform's bins: `length` for a complex type, length/2+1 for a real one. */
DFFT_API dfft_status dfft_frequencies(dfft_dtype dtype, int64_t length, double sample_rate,
                                      double* frequencies);
/* The least length from `length` on that has no prime factor above 5. */
DFFT_API dfft_status dfft_next_fast_length(int64_t length, int64_t* fast);

/* The STFT of a signal that arrives in pieces, on this rank alone, from one thread at a time. Time
 * is the first axis: samples are packed (count, channels), and results (frames, channels, bins).
 * With the option `inverse` it is the other way round, and results are (count, channels, 1). */
DFFT_API dfft_status dfft_stream_create(dfft_context context, dfft_dtype dtype, int64_t channels,
                                        dfft_options options, dfft_stream* stream);
/* Likewise, the full convolution of each channel with `filter`, which is copied from host memory.
 */
DFFT_API dfft_status dfft_stream_create_filter(dfft_context context, dfft_dtype dtype,
                                               int64_t channels, int64_t taps, const void* filter,
                                               dfft_options options, dfft_stream* stream);
/* The type of what is pushed, and its two extents after time. Either may be NULL. */
DFFT_API dfft_status dfft_stream_input(dfft_stream stream, dfft_dtype* dtype, int64_t* shape);
/* The type and the three extents of what the next push would write. Either may be NULL. */
DFFT_API dfft_status dfft_stream_shape(dfft_stream stream, int64_t count, int32_t last,
                                       dfft_dtype* dtype, int64_t* shape);
/* Writes the results that `count` more inputs complete. `last` ends the signal, which completes the
 * rest, and the next push starts another. */
DFFT_API dfft_status dfft_stream_push(dfft_stream stream, const void* samples, int64_t count,
                                      int32_t last, void* out, dfft_options options,
                                      dfft_request* request);
/* Waits for the stream's pending work. */
DFFT_API void dfft_stream_destroy(dfft_stream stream);

/* ---- Collectives ----
 *
 * Every rank makes a context's collective calls in the same order, from one thread at a time, and
 * with the same arguments except for buffers and offsets. If they differ, or one rank's are bad,
 * the call fails on all ranks, nothing is written, and the context can go on. After
 * DFFT_ERROR_TIMEOUT, or the loss of a rank, outputs are undefined and the context can only be
 * finalised.
 *
 * send == recv means in place. A buffer that a rank does not use may be NULL. Calls that end in v
 * take a count and an offset, in elements, for each rank; NULL offsets put the parts end to end. */

/* Ends once every rank has called it. */
DFFT_API dfft_status dfft_barrier(dfft_context context, dfft_options options,
                                  dfft_request* request);
/* Every rank gets the same bits. Complex types have no min or max, and integers no mean. */
DFFT_API dfft_status dfft_allreduce(dfft_context context, const void* send, void* recv,
                                    int64_t count, dfft_dtype dtype, dfft_op op,
                                    dfft_options options, dfft_request* request);
/* Only the root gets the reduction. */
DFFT_API dfft_status dfft_reduce(dfft_context context, const void* send, void* recv, int64_t count,
                                 dfft_dtype dtype, dfft_op op, int32_t root, dfft_options options,
                                 dfft_request* request);
/* `send` has `count` elements for each rank, and rank r gets the reduction of the r-th part. */
DFFT_API dfft_status dfft_reduce_scatter(dfft_context context, const void* send, void* recv,
                                         int64_t count, dfft_dtype dtype, dfft_op op,
                                         dfft_options options, dfft_request* request);
/* Copies the root's `buffer` to all other ranks. */
DFFT_API dfft_status dfft_broadcast(dfft_context context, void* buffer, int64_t count,
                                    dfft_dtype dtype, int32_t root, dfft_options options,
                                    dfft_request* request);
/* `recv` gets `count` elements from each rank. In place, this rank's are already where they belong.
 */
DFFT_API dfft_status dfft_allgather(dfft_context context, const void* send, void* recv,
                                    int64_t count, dfft_dtype dtype, dfft_options options,
                                    dfft_request* request);
/* Rank r gives counts[r] elements, which go to offsets[r] in every `recv`. */
DFFT_API dfft_status dfft_allgatherv(dfft_context context, const void* send, void* recv,
                                     const int64_t* counts, const int64_t* offsets,
                                     dfft_dtype dtype, dfft_options options, dfft_request* request);
/* As dfft_allgather, but only the root receives. */
DFFT_API dfft_status dfft_gather(dfft_context context, const void* send, void* recv, int64_t count,
                                 dfft_dtype dtype, int32_t root, dfft_options options,
                                 dfft_request* request);
/* As dfft_allgatherv, but only the root receives. */
DFFT_API dfft_status dfft_gatherv(dfft_context context, const void* send, void* recv,
                                  const int64_t* counts, const int64_t* offsets, dfft_dtype dtype,
                                  int32_t root, dfft_options options, dfft_request* request);
/* The root's `send` has `count` elements for each rank. In place, the root's stay where they are.
 */
DFFT_API dfft_status dfft_scatter(dfft_context context, const void* send, void* recv, int64_t count,
                                  dfft_dtype dtype, int32_t root, dfft_options options,
                                  dfft_request* request);
/* Rank r gets counts[r] elements from offsets[r] in the root's `send`. */
DFFT_API dfft_status dfft_scatterv(dfft_context context, const void* send, void* recv,
                                   const int64_t* counts, const int64_t* offsets, dfft_dtype dtype,
                                   int32_t root, dfft_options options, dfft_request* request);
/* Part r of `send` goes to rank r, and part r of `recv` comes from it. */
DFFT_API dfft_status dfft_alltoall(dfft_context context, const void* send, void* recv,
                                   int64_t count, dfft_dtype dtype, dfft_options options,
                                   dfft_request* request);
DFFT_API dfft_status dfft_alltoallv(dfft_context context, const void* send,
                                    const int64_t* send_counts, const int64_t* send_offsets,
                                    void* recv, const int64_t* recv_counts,
                                    const int64_t* recv_offsets, dfft_dtype dtype,
                                    dfft_options options, dfft_request* request);

/* Not collective. The n-th send to a rank meets its n-th receive from this one, with the same count
 * and type. A send lasts until that receive has started, so ranks that swap data need requests. */
DFFT_API dfft_status dfft_send(dfft_context context, const void* buffer, int64_t count,
                               dfft_dtype dtype, int32_t peer, dfft_options options,
                               dfft_request* request);
/* Receives the next send of `peer`. */
DFFT_API dfft_status dfft_recv(dfft_context context, void* buffer, int64_t count, dfft_dtype dtype,
                               int32_t peer, dfft_options options, dfft_request* request);

/* ---- Many buffers ----
 *
 * All in place. Buffers may differ in type, and travel together in buckets unless coalesce=0. */

/* With DFFT_MEAN, this averages a model's parameters. No two buffers may overlap. */
DFFT_API dfft_status dfft_allreduce_many(dfft_context context, void* const* buffers,
                                         const int64_t* counts, const dfft_dtype* dtypes,
                                         int64_t length, dfft_op op, dfft_options options,
                                         dfft_request* request);
/* Copies all of the root's buffers to the other ranks. */
DFFT_API dfft_status dfft_broadcast_many(dfft_context context, void* const* buffers,
                                         const int64_t* counts, const dfft_dtype* dtypes,
                                         int64_t length, int32_t root, dfft_options options,
                                         dfft_request* request);

/* A reducer allreduces buffers as they are added: a full bucket in the background, or with
 * coalesce=0 each at once. Adding and finishing count as collective calls; creating does not. */
DFFT_API dfft_status dfft_reducer_create(dfft_context context, dfft_op op, dfft_options options,
                                         dfft_reducer* reducer);
/* Leave the buffer alone until the finish. It takes the option `stream`; those of the creation
 * cannot change. */
DFFT_API dfft_status dfft_reducer_add(dfft_reducer reducer, void* buffer, int64_t count,
                                      dfft_dtype dtype, dfft_options options);
/* Reduces what is left and reports on all that was added, also after a failed add. The reducer can
 * then be used again. */
DFFT_API dfft_status dfft_reducer_finish(dfft_reducer reducer, dfft_options options,
                                         dfft_request* request);
/* Waits for the buckets that are under way. If a finish is missing and a buffer has therefore not
 * been reduced, the context reports that as it does the failure of a detached request. */
DFFT_API void dfft_reducer_destroy(dfft_reducer reducer);

/* ---- Broadcasting changes ---- */

/* A broadcaster keeps `buffer` up to date with the root's, and sends only what has changed. Only
 * updating is collective. */
DFFT_API dfft_status dfft_broadcaster_create(dfft_context context, void* buffer, int64_t count,
                                             dfft_dtype dtype, int32_t root, dfft_options options,
                                             dfft_broadcaster* broadcaster);
/* Takes the options `sent` and, on the root, `condition` and `mask`. A rank that has changed its
 * own buffer gets the root's back. */
DFFT_API dfft_status dfft_broadcaster_update(dfft_broadcaster broadcaster, dfft_options options,
                                             dfft_request* request);
/* The number of the root's send that this rank holds, from 1 on; 0 for none. */
DFFT_API dfft_status dfft_broadcaster_version(dfft_broadcaster broadcaster, int64_t* version);
/* Makes the next update send everything. */
DFFT_API dfft_status dfft_broadcaster_reset(dfft_broadcaster broadcaster);
/* Frees the broadcaster, but not its buffer. */
DFFT_API void dfft_broadcaster_destroy(dfft_broadcaster broadcaster);

/* ---- Tuning ---- */

/* Collective. Times the algorithms on sizes up to `max_bytes`, and has algorithm=auto take the
 * quickest from then on. Unless its `path` is NULL, rank 0 saves that for the option tuning_file.
 */
DFFT_API dfft_status dfft_tune(dfft_context context, int64_t max_bytes, const char* path);
/* Not collective. The cost model's time for a call such as "allreduce" or "broadcast" with root 0,
 * and its algorithm and segment. Any output may be NULL. The text is valid until this thread calls
 * the function again. */
DFFT_API dfft_status dfft_predict(dfft_context context, const char* collective, int64_t count,
                                  dfft_dtype dtype, dfft_options options, double* seconds,
                                  const char** algorithm, int64_t* segment_bytes);

/* ---- For bindings ----
 *
 * A binding that finds fault with a call's arguments makes one of these in its place. They return
 * DFFT_ERROR_ARGUMENT and leave `reason` for dfft_last_error. */

/* For a collective call, which fails on the other ranks too. For any other, pass a NULL context. */
DFFT_API dfft_status dfft_refuse(dfft_context context, const char* reason);
/* For dfft_exec, which is collective only for some plans. */
DFFT_API dfft_status dfft_refuse_exec(dfft_plan plan, const char* reason);

/* ---- Requests ---- */

/* Waits, reports how the work went, and frees the request. */
DFFT_API dfft_status dfft_wait(dfft_request request);
/* Whether dfft_wait would return at once: 1 or 0. The request stays. */
DFFT_API dfft_status dfft_test(dfft_request request, int32_t* done);
/* Waits for all that are not NULL, frees them and sets them to NULL. Reports the first failure. */
DFFT_API dfft_status dfft_wait_all(dfft_request* requests, int64_t count);
/* Frees the request at once. The work goes on, and uses its buffers until it is over, at the latest
 * when dfft_finalize returns. If it fails, the context's next call that does work fails with its
 * status in place of running, or else dfft_finalize does. */
DFFT_API void dfft_request_detach(dfft_request request);
/* Waits until the work is over, and then detaches the request. */
DFFT_API void dfft_request_destroy(dfft_request request);
/* Returns at once, and keeps the request. Work that it stops ends with DFFT_ERROR_STATE. A send or
 * a receive that has not met its match is as if it had never been made. A collective call that is
 * not over aborts the context. Work on this rank alone runs to its end. */
DFFT_API dfft_status dfft_request_cancel(dfft_request request);

#ifdef __cplusplus
}
#endif

#endif /* DFFT_DFFT_H */
