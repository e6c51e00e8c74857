/* What the entry points of both precisions share. It is private to the libraries in this folder. */
#ifndef DFFT_FFTW_CORE_H
#define DFFT_FFTW_CORE_H

#include <stdbool.h>
#include <stddef.h>

#include "dfft/dfft.h"

#ifdef __cplusplus
extern "C" {
#endif

typedef enum { kDouble, kSingle } Precision;
typedef enum { kComplexToComplex, kRealToComplex, kComplexToReal, kRealToReal } Family;

/* The imaginary parts are NULL unless that side is split. */
typedef struct {
  void *in, *in_imaginary, *out, *out_imaginary;
} Arrays;

/* A planner's arguments, but for those that give the extents and strides. */
typedef struct {
  Precision precision;
  Family family;
  int sign;
  const void* kinds; /* an int for each transformed axis */
  bool split;
  bool column_major; /* `kinds`, and the lists of the advanced interface, are reversed */
  Arrays arrays;
} Call;

/* One side of the advanced interface. */
typedef struct {
  const int* embed;
  int stride, distance;
} Embedding;

/* The guru interface's axes: axis i has n[i * step], and likewise for its strides. */
typedef struct {
  int rank;
  const int *n, *is, *os;
  int step;
} GuruAxes;

/* As fftw_iodim64. */
typedef struct {
  ptrdiff_t n, is, os;
} Axis;

/* The indices of one axis that this rank holds. */
typedef struct {
  int axis;
  ptrdiff_t first, count;
} Slab;

/* The ranks of a communicator, of which a plan holds one reference. */
typedef struct Ranks {
  dfft_context context;
  bool (*all)(struct Ranks*, bool); /* collective: whether every rank passed true */
  void (*release)(struct Ranks*);
} Ranks;

/* An array on several ranks. `join` is collective, and gives NULL with a dfft_last_error. */
typedef struct {
  Slab in, out;
  Ranks* (*join)(void* communicator, int threads);
  void* communicator;
} Distribution;

/* Planners give NULL for a plan that cannot be made, and log why. */
DFFT_API void* dfft_fftw_plan_many(Call call, int rank, const int* n, int howmany, Embedding in,
                                   Embedding out);
DFFT_API void* dfft_fftw_plan_guru(Call call, GuruAxes axes, GuruAxes batch);
/* The axes of a slab count through `axes` and then `batch`. A local plan has no distribution. */
DFFT_API void* dfft_fftw_plan_guru64(Call call, int rank, const void* axes, int batch_rank,
                                     const void* batch, const Distribution* distribution);
DFFT_API void* dfft_fftw_refuse(const char* reason);

/* NULL arrays mean the plan's own. A failure ends the process, since no status can be returned. */
DFFT_API void dfft_fftw_execute(const void* plan, const Arrays* arrays);
DFFT_API void dfft_fftw_destroy(void* plan);
DFFT_API double dfft_fftw_flops(const void* plan);
/* The caller frees these texts, which are NULL if memory has run out. */
DFFT_API char* dfft_fftw_describe(const void* plan);
DFFT_API char* dfft_fftw_export_wisdom(Precision precision);

DFFT_API int dfft_fftw_import_wisdom(Precision precision, int (*next)(void*), void* source);
DFFT_API int dfft_fftw_import_text(Precision precision, const char* text);
DFFT_API void dfft_fftw_forget_wisdom(Precision precision);

/* FFTW's wisdom depends on which of these a program has started. */
typedef enum { kThreadsLibrary = 1, kMpiLibrary = 2 } Library;
DFFT_API void dfft_fftw_note_library(Precision precision, Library library);

DFFT_API int dfft_fftw_threads(Precision precision);
DFFT_API void dfft_fftw_set_threads(Precision precision, int threads);
/* Forgets the wisdom and the number of threads, and lets go of the contexts that no plan uses. */
DFFT_API void dfft_fftw_clean_up(Precision precision);

#ifdef __cplusplus
}
#endif

#endif /* DFFT_FFTW_CORE_H */
