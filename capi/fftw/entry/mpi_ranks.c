/* Starting a context takes longer than most plans do, so a communicator keeps one in an attribute.
 * But under MPI_THREAD_MULTIPLE its plans may run at the same time, and each needs its own. Below
 * that level no two threads are in here at once. */
#include "mpi_ranks.h"

#include <stdlib.h>

#include "dfft/dfft_mpi.h"

typedef struct Group {
  Ranks ranks;
  MPI_Comm own; /* a duplicate, since the program may free its communicator before its plans */
  int threads;
  int references;
  MPI_Comm keeper; /* whose attribute it is */
  struct Group* next_kept;
} Group;

static int attribute = MPI_KEYVAL_INVALID;
static Group* kept = NULL;

static bool on_all(MPI_Comm comm, bool own) {
  int all = own;
  MPI_Allreduce(MPI_IN_PLACE, &all, 1, MPI_INT, MPI_LAND, comm);
  return all != 0;
}

static bool on_all_ranks(Ranks* ranks, bool own) { return on_all(((Group*)ranks)->own, own); }

static bool is_finalized(void) {
  int finalized = 0;
  MPI_Finalized(&finalized);
  return finalized != 0;
}

static void release(Ranks* ranks) {
  Group* group = (Group*)ranks;
  if (--group->references > 0) return;
  dfft_finalize(ranks->context);
  if (!is_finalized()) MPI_Comm_free(&group->own);
  free(group);
}

static int delete_attribute(MPI_Comm comm, int key, void* group, void* state) {
  Group** link = &kept;
  while (*link != group) link = &(*link)->next_kept;
  *link = (*link)->next_kept;
  release(group);
  return MPI_SUCCESS;
}

/* FFTW waits for a rank as long as that takes, which is the default here too. */
static Group* start_group(MPI_Comm comm, int threads) {
  Group* group = malloc(sizeof *group);
  dfft_options options = NULL;
  const bool ready =
      group != NULL && dfft_options_create(&options) == DFFT_OK &&
      dfft_options_set_mpi_comm(options, comm) == DFFT_OK &&
      dfft_options_set_ints(options, "threads", &(int64_t){threads}, 1) == DFFT_OK &&
      (getenv("DFFT_TIMEOUT") != NULL || dfft_options_set(options, "timeout", "0") == DFFT_OK);
  dfft_context context = NULL;
  if (on_all(comm, ready)) {
    dfft_init(options, &context);
  } else {
    dfft_refuse(NULL, "a rank has run out of memory");
  }
  dfft_options_destroy(options);
  if (context == NULL || group == NULL) {
    free(group);
    return NULL;
  }
  *group = (Group){{context, on_all_ranks, release}, MPI_COMM_NULL, threads, 1, comm, NULL};
  MPI_Comm_dup(comm, &group->own);
  return group;
}

Ranks* join_ranks(void* communicator, int threads) {
  MPI_Comm comm = *(MPI_Comm*)communicator;
  int level = MPI_THREAD_SINGLE;
  MPI_Query_thread(&level);
  const bool keeps = level != MPI_THREAD_MULTIPLE;
  Group* group = NULL;
  int found = 0;
  if (keeps && attribute == MPI_KEYVAL_INVALID)
    MPI_Comm_create_keyval(MPI_COMM_NULL_COPY_FN, delete_attribute, &attribute, NULL);
  if (keeps) MPI_Comm_get_attr(comm, attribute, (void*)&group, &found);
  if (!on_all(comm, found && group->threads == threads)) {
    group = start_group(comm, threads);
    if (group == NULL || !keeps) return (Ranks*)group;
    MPI_Comm_set_attr(comm, attribute, group);
    group->next_kept = kept;
    kept = group;
  }
  ++group->references;
  return &group->ranks;
}

void forget_ranks(void) {
  while (kept != NULL && !is_finalized()) MPI_Comm_delete_attr(kept->keeper, attribute);
}
