// What the environment says of the launcher that started this process.
#pragma once

#include <optional>
#include <string>
#include <vector>

namespace dfft {

struct Launcher {
  enum class Hosts { one, several, unknown };

  // The innermost, if it has started several ranks. Variables that make no sense fail nothing yet.
  static std::optional<Launcher> find();

  // Fails unless it has given this process a rank and a size.
  void require_rank() const;
  // The same text on all ranks of this job, and another for any job that could be running too.
  std::string job_key() const;
  // 0 for the rank's own program, 1 for a process that this has started, and so on.
  int generation() const;
  // Whether PyTorch's store, at MASTER_ADDR, is the way to meet across hosts.
  bool offers_store() const;

  const char* name;
  const char* rank_variable;
  const char* size_variable;
  std::vector<const char*> job_variables;
  bool serves_mpi = false;       // MPI_Init may find the other ranks
  bool named_by_parent = false;  // on one host, the launching process tells jobs apart too
  Hosts hosts = Hosts::unknown;
  int rank = -1;  // these three are -1 if unknown
  int size = -1;
  int local_rank = -1;
};

// Whether MASTER_ADDR is absent, or an address of this host.
bool master_is_here();

}  // namespace dfft
