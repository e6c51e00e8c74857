/* launched_rank [KEY=VALUE...] [-- COMMAND]: joins its launcher's ranks, adds up their variables
 * SUMMAND, and prints what it has found. Rank 0 then runs COMMAND, while the others wait for it.
 * With the argument "closed", it does all that without standard streams. */
#define _POSIX_C_SOURCE 200809L
#include <dfft/dfft.h>
#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static int report = STDOUT_FILENO;

static void check(dfft_status status) {
  if (status == DFFT_OK) return;
  dprintf(report, "%s: %s\n", dfft_status_name(status), dfft_last_error());
  exit(0); /* a launcher would end the other ranks before they had spoken */
}

static long long number(dfft_context context, const char* key) {
  int64_t value = 0;
  check(dfft_query(context, key, &value));
  return value;
}

static void close_streams(void) {
  report = fcntl(STDOUT_FILENO, F_DUPFD_CLOEXEC, 100);
  for (int stream = 0; stream <= STDERR_FILENO; ++stream) close(stream);
}

static void check_streams(void) {
  char letter = 0;
  for (int stream = 0; stream <= STDERR_FILENO; ++stream) {
    if (write(stream, &letter, 0) != -1 || errno != EBADF || read(stream, &letter, 0) != -1)
      dprintf(report, "descriptor %d is open\n", stream);
  }
}

int main(int argc, char** argv) {
  dfft_options options = NULL;
  check(dfft_options_create(&options));
  check(dfft_options_set(options, "rendezvous", "auto"));
  int word = 1;
  for (; word < argc && strcmp(argv[word], "--") != 0; ++word) {
    char* value = strchr(argv[word], '=');
    if (value == NULL) {
      close_streams();
      continue;
    }
    *value = '\0';
    check(dfft_options_set(options, argv[word], value + 1));
  }
  dfft_context context = NULL;
  check(dfft_init(options, &context));
  dfft_options_destroy(options);

  int32_t rank = 0;
  int32_t size = 0;
  const char* text = getenv("SUMMAND");
  int32_t sum = text != NULL ? atoi(text) : 1;
  check(dfft_rank(context, &rank));
  check(dfft_size(context, &size));
  check(dfft_allreduce(context, &sum, &sum, 1, DFFT_INT32, DFFT_SUM, NULL, NULL));
  if (report != STDOUT_FILENO) check_streams();
  check(dfft_query_text(context, "transport", &text));
  char line[1000];
  const int length =
      snprintf(line, sizeof line, "rank=%d/%d sum=%d transport=%s gpu=%lld threads=%lld", rank,
               size, sum, text, number(context, "gpu"), number(context, "threads"));
  check(dfft_query_text(context, "warnings", &text));
  snprintf(line + length, sizeof line - length, " %s\n", text);
  if (write(report, line, strlen(line)) < 0) return 1;
  // NOLINTNEXTLINE(bugprone-command-processor): the test's own command, as a job script runs it
  if (word + 1 < argc && rank == 0 && system(argv[word + 1]) != 0) return 1;
  check(dfft_barrier(context, NULL, NULL));
  return dfft_finalize(context);
}
