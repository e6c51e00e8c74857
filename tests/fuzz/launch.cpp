// Lines of "NAME=VALUE": the options and variables that say how ranks meet. Nothing is opened.
#include "runtime/bootstrap/launch.hpp"

#include <list>

#include "parser.hpp"

namespace dfft::fuzz {
namespace {

bool run_launch(std::string_view input) {
  input = take_field(input, '\0');
  Options options;
  std::list<Variable> variables;
  LaunchSettings launch{};
  if (!library_accepts([&] {
        while (!input.empty()) {
          std::string_view value = take_field(input, '\n');
          const std::string_view name = take_field(value, '=');
          for (const Key key : {Key::rendezvous, Key::rank, Key::size, Key::mpi_comm}) {
            if (name == spec_of(key).name) options.set(spec_of(key), value);
          }
          for (const char* variable :
               {"DFFT_RUN_RENDEZVOUS", "DFFT_RUN_RANK", "DFFT_RUN_SIZE", "OMPI_COMM_WORLD_SIZE",
                "PMI_SIZE", "SLURM_STEP_NUM_TASKS", "PMIX_RANK", "RANK", "WORLD_SIZE", "LOCAL_RANK",
                "LOCAL_WORLD_SIZE", "SLURM_PROCID", "SLURM_STEP_NUM_NODES"}) {
            if (name == variable) variables.emplace_back(variable, value);
          }
        }
        launch = read_launch(options);
      })) {
    return false;
  }
  require(launch.rank >= 0 && launch.rank < launch.size, "the rank is one of the size");
  require(
      (launch.method == LaunchSettings::Method::files) == !launch.path.empty() || launch.launcher,
      "only files have a path, unless a launcher names the job");
  require(options.has(Key::rendezvous) || options.has(Key::mpi_comm) ||
              launch.method == LaunchSettings::Method::alone,
          "variables alone join no launcher");
  if (!launch.path.empty()) {
    Options plain;
    plain.set(spec_of(Key::rendezvous), "file:" + launch.path);
    plain.set(spec_of(Key::rank), concat(launch.rank));
    plain.set(spec_of(Key::size), concat(launch.size));
    const LaunchSettings again = read_launch(plain);
    require(again.path == launch.path && again.rank == launch.rank && again.size == launch.size,
            "a launch reads back the same");
  }
  return true;
}

}  // namespace

Parser launch_parser() {
  const std::string by_run = "rendezvous=auto\nDFFT_RUN_RENDEZVOUS=file:a\nDFFT_RUN_SIZE=2\n";
  return {"launch",
          run_launch,
          {"rendezvous=file:a/b\nrank=1\nsize=2", "rendezvous=dry_run\nrank=0\nsize=1048576",
           "rendezvous=mpi\nmpi_comm=-3", "rendezvous=auto\nOMPI_COMM_WORLD_SIZE=4\nPMI_SIZE=1",
           "rendezvous=auto\nSLURM_STEP_NUM_TASKS=x\nPMIX_RANK=0", by_run + "DFFT_RUN_RANK=1",
           "rendezvous=auto\nRANK=1\nWORLD_SIZE=2\nLOCAL_WORLD_SIZE=2"},
          {"rendezvous=file:", "rendezvous=none\nmpi_comm=0", "rank=0", by_run,
           by_run + "DFFT_RUN_RANK=2", "rendezvous=auto\nRANK=-1\nWORLD_SIZE=2",
           "rendezvous=file:caf\xe9", "rendezvous=file:\x1b\nmpi_comm=0"}};
}

}  // namespace dfft::fuzz
