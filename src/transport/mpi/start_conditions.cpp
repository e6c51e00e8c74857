#include "transport/mpi/start_conditions.hpp"

#include <mpi.h>
#include <poll.h>
#include <sys/stat.h>

#include <cstdlib>

#include "core/error.hpp"
#include "core/os/files.hpp"

namespace dfft::mpi {
namespace {

[[noreturn]] void refuse_second_start() {
  fail(DFFT_ERROR_UNAVAILABLE,
       "another process of this rank has started MPI, which a rank can do only once");
}

#ifdef OPEN_MPI
bool has_setting(const char* name) {
  int provided = 0;
  int index = 0;
  return MPI_T_init_thread(MPI_THREAD_MULTIPLE, &provided) == MPI_SUCCESS &&
         MPI_T_cvar_get_index(name, &index) == MPI_SUCCESS;
}

// Under srun it needs PMIx, or Slurm's PMI-2 if it was built for that.
void check_launcher() {
  if (std::getenv("SLURM_STEP_ID") == nullptr || std::getenv("PMIX_RANK") != nullptr) return;
  if (std::getenv("PMI_FD") != nullptr && has_setting("pmix_s2_priority")) return;
  fail(DFFT_ERROR_UNAVAILABLE, "Open MPI cannot start under srun without PMIx");
}
#else
// The launcher closes its end of a rank's connection when that finalises, and a rank's child mostly
// has no copy of it.
void check_launcher() {
  const char* descriptor = std::getenv("PMI_FD");
  if (descriptor == nullptr) return;
  pollfd connection{std::atoi(descriptor), POLLRDHUP, 0};
  struct stat status {};
  if (fstat(connection.fd, &status) != 0 || !S_ISSOCK(status.st_mode) ||
      poll(&connection, 1, 0) != 0)
    refuse_second_start();
}
#endif

}  // namespace

// A PMIx server removes its folder when the job ends.
void claim_start() {
  check_launcher();
  const char* folder = std::getenv("PMIX_SERVER_TMPDIR");
  const char* job = std::getenv("PMIX_NAMESPACE");
  const char* rank = std::getenv("PMIX_RANK");
  if (folder == nullptr || job == nullptr || rank == nullptr) return;
  if (!write_file(concat(folder, "/dfft-started-", job, "-", rank), "", kOwnersFile) &&
      errno == EEXIST) {
    refuse_second_start();
  }
}

}  // namespace dfft::mpi
