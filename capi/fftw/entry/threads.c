/* The libraries for threads and for OpenMP, which both use dfft's own threads. */
#include "precision.h"

int API(init_threads)(void) {
  dfft_fftw_note_library(PRECISION, kThreadsLibrary);
  return 1;
}

void API(plan_with_nthreads)(int nthreads) {
  API(init_threads)();
  dfft_fftw_set_threads(PRECISION, nthreads);
}

int API(planner_nthreads)(void) { return dfft_fftw_threads(PRECISION); }

void API(cleanup_threads)(void) { dfft_fftw_clean_up(PRECISION); }

/* It always is. */
void API(make_planner_thread_safe)(void) {}

/* The callback would only say where the work runs. */
void API(threads_set_callback)(void (*parallel_loop)(void* (*)(char*), char*, size_t, int, void*),
                               void* data) {}

SUBROUTINE(init_threads, int* success) { *success = API(init_threads)(); }
SUBROUTINE(plan_with_nthreads, int* nthreads) { API(plan_with_nthreads)(*nthreads); }
SUBROUTINE(planner_nthreads, int* nthreads) { *nthreads = API(planner_nthreads)(); }
SUBROUTINE(cleanup_threads, void) { API(cleanup_threads)(); }
