// Finding the other ranks, as the option rendezvous says.
#pragma once

#include <memory>

#include "comm/progress_engine.hpp"
#include "comm/shared_memory.hpp"
#include "comm/transport_library.hpp"
#include "core/options/options.hpp"
#include "runtime/bootstrap/launcher.hpp"

namespace dfft {

// What a context passes on to its sub-groups.
struct InheritedSettings {
  std::shared_ptr<comm::MappingRegistry> mappings = std::make_shared<comm::MappingRegistry>();
  std::shared_ptr<comm::TransportLibrary> mpi = nullptr;  // if the ranks came from MPI
  double cpus = 0;                                        // this rank's share; 0 until it is known
  std::optional<comm::RankLocation> location = {};        // likewise
  std::optional<int> host_rank = {};                      // which chooses its GPU
};

// Ranks that have found each other, and can trade records until they are connected.
struct Bootstrap {
  Bootstrap() = default;  // not an aggregate, whose InheritedSettings GCC 12 may destroy twice

  InheritedSettings inherited;
  std::unique_ptr<comm::ProgressEngine> progress;  // what `ranks` talks over, if anything
  std::unique_ptr<comm::Rendezvous> ranks;
};

// Whether the context only pretends to be one of several ranks, in order to plan.
inline bool is_dry_run(const Options& options) {
  return options.text(Key::rendezvous) == "dry_run";
}

// What the options and the launcher's variables ask for.
struct LaunchSettings {
  enum class Method { alone, files, communicator, mpi };

  Method method;
  int rank = 0;  // these two for files, or as a dry run pretends
  int size = 1;
  std::string path = {};                  // empty: a name for the launcher's job
  std::optional<Launcher> launcher = {};  // if the ranks to join are a launcher's
};

LaunchSettings read_launch(const Options& options);

// For a process that a launcher has started among others, which these options would neither join
// nor leave on purpose: the cause and the remedy.
std::optional<std::string> why_alone_by_accident(const Options& options);

// Whether rendezvous=auto would do better with PyTorch's store, which only Python can reach.
bool wants_store(const Options& options);

Bootstrap start_bootstrap(const Options& options);

}  // namespace dfft
