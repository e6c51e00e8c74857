/* What programs do around FFTW-MPI's plans. It runs on 2 ranks or more, and prints fftw_version. */
#include <complex.h>
#include <fftw3-mpi.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>

enum { kRows = 12, kColumns = 10, kElements = kRows * kColumns };
static int rank = 0;

static void require(int holds, const char* what) {
  if (holds) return;
  fprintf(stderr, "rank %d: %s\n", rank, what);
  MPI_Abort(MPI_COMM_WORLD, 1);
}

typedef struct {
  fftw_complex first[kElements], second[kElements];
  fftw_complex* out;
  ptrdiff_t rows, first_row;
  fftw_plan plan;
} Job;

static void plan(Job* job, MPI_Comm comm, int in_place) {
  fftw_mpi_local_size_2d(kRows, kColumns, comm, &job->rows, &job->first_row);
  job->out = in_place ? job->first : job->second;
  job->plan = fftw_mpi_plan_dft_2d(kRows, kColumns, job->first, job->out, comm, FFTW_FORWARD,
                                   FFTW_ESTIMATE);
  require(job->plan != NULL, "no plan");
}

/* An impulse at (3, 0) becomes (-i)^row. */
static void* run(void* state) {
  Job* job = state;
  const fftw_complex powers[] = {1, -I, -1, I};
  for (int repeat = 0; repeat < 20; ++repeat) {
    const ptrdiff_t first = job->first_row * kColumns, count = job->rows * kColumns;
    for (ptrdiff_t i = 0; i < count; ++i) job->first[i] = first + i == 3 * kColumns;
    fftw_execute(job->plan);
    for (ptrdiff_t i = 0; i < count; ++i)
      require(cabs(job->out[i] - powers[(first + i) / kColumns % 4]) < 1e-14, "a wrong result");
  }
  fftw_destroy_plan(job->plan);
  return NULL;
}

/* Rank 1 comes to the transform only once rank 0's MPI has pushed out the whole message. */
static void run_during_a_message(Job* job) {
  static char message[1 << 22];
  MPI_Request request = MPI_REQUEST_NULL;
  plan(job, MPI_COMM_WORLD, 0);
  if (rank == 0) MPI_Isend(message, sizeof message, MPI_CHAR, 1, 0, MPI_COMM_WORLD, &request);
  if (rank == 1)
    MPI_Recv(message, sizeof message, MPI_CHAR, 0, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
  run(job);
  MPI_Wait(&request, MPI_STATUS_IGNORE);
}

static void run_two_at_once(Job* jobs) {
  pthread_t thread;
  for (int i = 0; i < 2; ++i) plan(&jobs[i], MPI_COMM_WORLD, i);
  require(pthread_create(&thread, NULL, run, &jobs[0]) == 0, "no thread");
  run(&jobs[1]);
  pthread_join(thread, NULL);
}

/* The last rank's entry must reach rank 0, and from there all. */
static void share_wisdom(int size) {
  const char* entry = "(fftw_dft_nop_register 0 #x1048 #x1048 #x0 #x1 #x2 #x3 #x12345678)";
  char* empty = fftw_export_wisdom_to_string();
  char text[256];
  snprintf(text, sizeof text, "%.*s %s)", (int)strcspn(empty, "\n"), empty, entry);
  free(empty);
  if (rank == size - 1) require(fftw_import_wisdom_from_string(text), "wisdom is refused");
  fftw_mpi_gather_wisdom(MPI_COMM_WORLD);
  fftw_mpi_broadcast_wisdom(MPI_COMM_WORLD);
  char* all = fftw_export_wisdom_to_string();
  require(strstr(all, "#x12345678") != NULL, "wisdom is lost");
  free(all);
}

int main(int argc, char** argv) {
  static Job jobs[2];
  int level = 0, size = 0;
  MPI_Init_thread(&argc, &argv, argc > 1 ? MPI_THREAD_MULTIPLE : MPI_THREAD_SINGLE, &level);
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  MPI_Comm_size(MPI_COMM_WORLD, &size);
  fftw_mpi_init();
  share_wisdom(size);
  run_during_a_message(jobs);
  if (level == MPI_THREAD_MULTIPLE) run_two_at_once(jobs);

  /* Only one rank works in place, and the plan outlives its communicator. */
  MPI_Comm reversed;
  MPI_Comm_split(MPI_COMM_WORLD, 0, -rank, &reversed);
  plan(jobs, reversed, rank == 0);
  MPI_Comm_free(&reversed);
  run(jobs);

  fftw_mpi_cleanup();
  if (rank == 0) puts(fftw_version);
  return MPI_Finalize();
}
