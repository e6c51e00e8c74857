/* Memory, wisdom, and questions about plans. */
#include <stdint.h>
#include <stdlib.h>

#include "precision.h"

/* A program copies these into room of the size that FFTW's have, so they must be no longer. */
const char API(version)[] = "fftw-3.3.10-dfft";
const char API(cc)[] = "cc";
const char API(codelet_optim)[] = "";

/* ---- Memory ---- */

static void* allocate(size_t count, size_t element_bytes) {
  enum { kCacheLineBytes = 64 };
  void* memory = NULL;
  if (count > SIZE_MAX / element_bytes) return NULL;
  return posix_memalign(&memory, kCacheLineBytes, count * element_bytes) == 0 ? memory : NULL;
}

void* API(malloc)(size_t n) { return allocate(n, 1); }
Real* API(alloc_real)(size_t n) { return allocate(n, sizeof(Real)); }
Complex* API(alloc_complex)(size_t n) { return allocate(n, sizeof(Complex)); }
void API(free)(void* p) { free(p); }

/* Plans take any alignment. Programs may still expect 0 for the result of malloc, as from FFTW. */
int API(alignment_of)(Real* p) { return (int)((uintptr_t)p % 16); }

/* ---- Plans ---- */

void API(destroy_plan)(Plan p) { dfft_fftw_destroy(p); }
double API(cost)(Plan p) { return dfft_fftw_flops(p); }
double API(estimate_cost)(Plan p) { return dfft_fftw_flops(p); }

/* The nominal count is that of radix 2, whose butterfly has six additions and four products. */
void API(flops)(Plan p, double* add, double* mul, double* fmas) {
  *add = 0.6 * dfft_fftw_flops(p);
  *mul = 0.4 * dfft_fftw_flops(p);
  *fmas = 0;
}

static void print_and_free(char* text, FILE* file) {
  if (text != NULL) fputs(text, file);
  free(text);
}

char* API(sprint_plan)(Plan p) { return dfft_fftw_describe(p); }
void API(fprint_plan)(Plan p, FILE* file) { print_and_free(dfft_fftw_describe(p), file); }
void API(print_plan)(Plan p) { API(fprint_plan)(p, stdout); }

/* Planning times nothing. */
void API(set_timelimit)(double seconds) {}

void API(cleanup)(void) { dfft_fftw_clean_up(PRECISION); }

/* ---- Wisdom ---- */

void API(forget_wisdom)(void) { dfft_fftw_forget_wisdom(PRECISION); }

char* API(export_wisdom_to_string)(void) { return dfft_fftw_export_wisdom(PRECISION); }

void API(export_wisdom_to_file)(FILE* file) {
  print_and_free(API(export_wisdom_to_string)(), file);
}

void API(export_wisdom)(API(write_char_func) write_char, void* data) {
  char* text = API(export_wisdom_to_string)();
  for (const char* c = text; c != NULL && *c != '\0'; ++c) write_char(*c, data);
  free(text);
}

/* The file is emptied only once there is something to put in it. */
int API(export_wisdom_to_filename)(const char* filename) {
  char* text = API(export_wisdom_to_string)();
  FILE* file = text == NULL ? NULL : fopen(filename, "w");
  const bool written = file != NULL && fputs(text, file) >= 0;
  free(text);
  return file != NULL && fclose(file) == 0 && written;
}

int API(import_wisdom)(API(read_char_func) read_char, void* data) {
  return dfft_fftw_import_wisdom(PRECISION, read_char, data);
}

static int next_in_file(void* file) { return getc((FILE*)file); }

int API(import_wisdom_from_file)(FILE* file) { return API(import_wisdom)(next_in_file, file); }

int API(import_wisdom_from_string)(const char* text) {
  return dfft_fftw_import_text(PRECISION, text);
}

int API(import_wisdom_from_filename)(const char* filename) {
  FILE* file = fopen(filename, "r");
  if (file == NULL) return 0;
  const int success = API(import_wisdom_from_file)(file);
  fclose(file);
  return success;
}

int API(import_system_wisdom)(void) {
  return API(import_wisdom_from_filename)(PRECISION == kSingle ? "/etc/fftw/wisdomf"
                                                               : "/etc/fftw/wisdom");
}
