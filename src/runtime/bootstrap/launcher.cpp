#include "runtime/bootstrap/launcher.hpp"

#include <netdb.h>
#include <sys/socket.h>

#include <charconv>
#include <cstdlib>
#include <memory>

#include "core/error.hpp"
#include "core/os/files.hpp"
#include "runtime/bootstrap/ancestry.hpp"

namespace dfft {
namespace {

using Hosts = Launcher::Hosts;

bool is_set(const char* variable) { return std::getenv(variable) != nullptr; }

std::string_view text_in(const char* variable) {
  const char* text = std::getenv(variable);
  return text != nullptr ? text : "";
}

// -1 unless it is a natural number.
int number_in(const char* variable) {
  const std::string_view text = trim(text_in(variable));
  int number = -1;
  const char* end = text.data() + text.size();
  return std::from_chars(text.data(), end, number).ptr == end ? std::max(number, -1) : -1;
}

Launcher placed(Launcher launcher, const char* local_rank, const char* local_size) {
  launcher.rank = number_in(launcher.rank_variable);
  launcher.size = number_in(launcher.size_variable);
  launcher.local_rank = number_in(local_rank);
  if (const int here = number_in(local_size); here > 0)
    launcher.hosts = here >= launcher.size ? Hosts::one : Hosts::several;
  return launcher;
}

// Slurm counts the tasks of a step only within srun, not in a batch script.
Launcher slurm() {
  Launcher launcher = placed({"srun", "SLURM_PROCID", "SLURM_STEP_NUM_TASKS",
                              std::vector{"SLURM_STEP_ID", "SLURM_RESTART_COUNT"}, true},
                             "SLURM_LOCALID", "");
  if (const int nodes = number_in("SLURM_STEP_NUM_NODES"); nodes > 0)
    launcher.hosts = nodes == 1 ? Hosts::one : Hosts::several;
  return launcher;
}

// mpirun and mpiexec start their daemons with srun, whose variables the ranks then have as well.
std::optional<Launcher> launcher_of_mpi() {
  if (is_set("OMPI_COMM_WORLD_SIZE")) {
    return placed({"mpirun", "OMPI_COMM_WORLD_RANK", "OMPI_COMM_WORLD_SIZE",
                   std::vector{"PMIX_NAMESPACE", "OMPI_MCA_orte_precondition_transports"}, true},
                  "OMPI_COMM_WORLD_LOCAL_RANK", "OMPI_COMM_WORLD_LOCAL_SIZE");
  }
  if (is_set("PMI_SIZE") &&
      (is_set("MPI_LOCALNRANKS") || text_in("PMI_SIZE") != text_in("SLURM_STEP_NUM_TASKS"))) {
    return placed({"mpiexec", "PMI_RANK", "PMI_SIZE", std::vector{"PMI_KVSNAME"}, true, true},
                  "MPI_LOCALRANKID", "MPI_LOCALNRANKS");
  }
  if (is_set("SLURM_STEP_NUM_TASKS")) return slurm();
  if (!is_set("PMIX_RANK")) return std::nullopt;
  return placed({"a PMIx launcher", "PMIX_RANK", "", std::vector{"PMIX_NAMESPACE"}, true}, "", "");
}

bool is_loopback(std::string_view address) {
  return address == "localhost" || address == "::1" || address.starts_with("127.");
}

// Whoever sets PyTorch's variables. Without a port, nothing names the job but its parent.
Launcher launcher_of_torch() {
  const bool by_torchrun = is_set("TORCHELASTIC_RUN_ID");
  Launcher launcher =
      placed({by_torchrun ? "torchrun" : "the launcher that set RANK and WORLD_SIZE", "RANK",
              "WORLD_SIZE", std::vector{"TORCHELASTIC_RUN_ID", "MASTER_PORT"}, false,
              by_torchrun || !is_set("MASTER_PORT")},
             "LOCAL_RANK", "LOCAL_WORLD_SIZE");
  if (launcher.hosts == Hosts::unknown &&
      (!is_set("MASTER_ADDR") || is_loopback(text_in("MASTER_ADDR"))))
    launcher.hosts = Hosts::one;
  // Each agent counts restarts by itself.
  if (launcher.hosts == Hosts::one) launcher.job_variables.push_back("TORCHELASTIC_RESTART_COUNT");
  return launcher;
}

std::optional<Launcher> innermost_launcher() {
  if (is_set("DFFT_RUN_SIZE")) {
    return placed(
        {"dfft run", "DFFT_RUN_RANK", "DFFT_RUN_SIZE", std::vector{"DFFT_RUN_RENDEZVOUS"}},
        "DFFT_RUN_RANK", "DFFT_RUN_SIZE");
  }
  std::optional<Launcher> mpi = launcher_of_mpi();
  const bool has_rank = is_set("RANK") || is_set("LOCAL_RANK") || is_set("TORCHELASTIC_RUN_ID");
  if (!is_set("WORLD_SIZE") || !has_rank) return mpi;
  // Job scripts copy a launcher's variables to PyTorch's, or start several ranks in one task.
  const bool is_inner =
      !mpi || mpi->size == 1 || is_set("TORCHELASTIC_RUN_ID") ||
      (mpi->name == std::string_view("srun") && number_in("WORLD_SIZE") > mpi->size);
  return is_inner ? launcher_of_torch() : mpi;
}

// "NAME=value" for the variables that together mark a process as part of this rank.
std::vector<std::string> marks_of(const Launcher& launcher) {
  std::vector<const char*> variables = launcher.job_variables;
  variables.insert(variables.end(), {launcher.size_variable, launcher.rank_variable});
  std::vector<std::string> marks;
  for (const char* variable : variables) {
    if (is_set(variable)) marks.push_back(concat(variable, "=", text_in(variable)));
  }
  return marks;
}

}  // namespace

std::optional<Launcher> Launcher::find() {
  std::optional<Launcher> launcher = innermost_launcher();
  return launcher && launcher->size != 0 && launcher->size != 1 ? launcher : std::nullopt;
}

void Launcher::require_rank() const {
  if (rank >= 0 && rank < size) return;
  fail(DFFT_ERROR_ARGUMENT, "environment variable ", rank_variable, " is '",
       escaped(text_in(rank_variable)), "' and ", size_variable, " is '",
       escaped(text_in(size_variable)),
       "', which are no rank and size; correct them, or use rendezvous=none to work alone");
}

std::string Launcher::job_key() const {
  std::string key = concat(name, " ", size);
  for (const char* variable : job_variables) key += concat(" ", text_in(variable));
  for (const char* variable : {"SLURM_JOB_ID", "PBS_JOBID", "LSB_JOBID"})
    key += concat(" ", text_in(variable));
  if (named_by_parent && hosts == Hosts::one) key += " " + trace_ancestry(marks_of(*this)).launcher;
  return key;
}

int Launcher::generation() const { return trace_ancestry(marks_of(*this)).programs; }

bool Launcher::offers_store() const {
  return hosts != Hosts::one && rank >= 0 && rank < size && is_set("MASTER_ADDR") &&
         is_set("MASTER_PORT") && !(serves_mpi && (is_set("PMIX_RANK") || is_set("PMI_RANK")));
}

// Only an address of this host can be bound to.
bool master_is_here() {
  if (!is_set("MASTER_ADDR")) return true;
  addrinfo hints{};
  hints.ai_socktype = SOCK_DGRAM;
  addrinfo* first = nullptr;
  if (getaddrinfo(std::getenv("MASTER_ADDR"), nullptr, &hints, &first) != 0) return false;
  const std::unique_ptr<addrinfo, void (*)(addrinfo*)> owner(first, freeaddrinfo);
  for (const addrinfo* entry = first; entry != nullptr; entry = entry->ai_next) {
    const FileDescriptor probe(socket(entry->ai_family, SOCK_DGRAM | SOCK_CLOEXEC, 0));
    if (probe && bind(probe.get(), entry->ai_addr, entry->ai_addrlen) == 0) return true;
  }
  return false;
}

}  // namespace dfft
