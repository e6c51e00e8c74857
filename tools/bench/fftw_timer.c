/* With this in LD_PRELOAD, a process prints at its exit how long FFTW's planners and executors
 * took, whichever library provides them. So one clock serves both FFTW and dfft. */
#define _GNU_SOURCE
#include <dlfcn.h>
#include <stdint.h>
#include <stdio.h>
#include <time.h>

enum { kPlanning, kRunning };
static int64_t nanoseconds[2];
static const char* version = NULL;
static __thread int depth = 0; /* one entry point may call another */

static int64_t now(void) {
  struct timespec time;
  clock_gettime(CLOCK_MONOTONIC, &time);
  return time.tv_sec * INT64_C(1000000000) + time.tv_nsec;
}

/* All these functions take integers and pointers, 14 at most. Passing on more does no harm. */
typedef intptr_t W;
#define PARAMETERS W a, W b, W c, W d, W e, W f, W g, W h, W i, W j, W k, W l, W m, W n
#define TIME(activity, name, version_name)                                                         \
  __attribute__((visibility("default"))) W name(PARAMETERS) {                                      \
    static W (*next)(PARAMETERS) = NULL;                                                           \
    if (next == NULL) {                                                                            \
      version = dlsym(RTLD_DEFAULT, version_name);                                                 \
      *(void**)&next = dlsym(RTLD_NEXT, #name);                                                    \
    }                                                                                              \
    const int64_t start = depth++ == 0 ? now() : 0;                                                \
    const W result = next(a, b, c, d, e, f, g, h, i, j, k, l, m, n);                               \
    if (--depth == 0) __atomic_fetch_add(&nanoseconds[activity], now() - start, __ATOMIC_RELAXED); \
    return result;                                                                                 \
  }
#define IN_C(activity, name) \
  TIME(activity, fftw_##name, "fftw_version") TIME(activity, fftwf_##name, "fftwf_version")
#define IN_BOTH(activity, name) IN_C(activity, name) TIME(activity, dfftw_##name##_, "fftw_version")
#define FAMILY(family)                    \
  IN_BOTH(kPlanning, plan_##family)       \
  IN_BOTH(kPlanning, plan_##family##_1d)  \
  IN_BOTH(kPlanning, plan_##family##_2d)  \
  IN_BOTH(kPlanning, plan_##family##_3d)  \
  IN_BOTH(kPlanning, plan_many_##family)  \
  IN_BOTH(kPlanning, plan_guru_##family)  \
  IN_C(kPlanning, mpi_plan_many_##family) \
  IN_BOTH(kRunning, execute_##family)     \
  IN_C(kRunning, mpi_execute_##family)

FAMILY(dft)
FAMILY(dft_r2c)
FAMILY(dft_c2r)
IN_BOTH(kPlanning, destroy_plan)
IN_BOTH(kRunning, execute)

__attribute__((destructor)) static void print_times(void) {
  if (version == NULL) return;
  fprintf(stderr, "fftw_timer: %s planning %.6f running %.6f\n", version,
          1e-9 * (double)nanoseconds[kPlanning], 1e-9 * (double)nanoseconds[kRunning]);
}
