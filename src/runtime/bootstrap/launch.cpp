#include "runtime/bootstrap/launch.hpp"

#include <cstdlib>

#include "comm/collective.hpp"
#include "comm/routed_transport.hpp"
#include "runtime/bootstrap/file_rendezvous.hpp"
#include "runtime/modules.hpp"

namespace dfft {
namespace {

constexpr std::string_view kFilePrefix = "file:";

Bootstrap over_transport(std::unique_ptr<comm::Transport> transport, const Options& options) {
  Bootstrap bootstrap;
  bootstrap.progress = std::make_unique<comm::ProgressEngine>(
      std::move(transport), comm::WaitPolicy{options.number(Key::timeout), true});
  bootstrap.ranks = std::make_unique<comm::SubsetRendezvous>(*bootstrap.progress);
  return bootstrap;
}

Bootstrap through_mpi(const Options& options) {
  comm::TransportSettings settings{options.number(Key::timeout)};
  if (options.has(Key::mpi_comm)) settings.mpi_comm = options.integer(Key::mpi_comm);
  const std::shared_ptr<comm::TransportLibrary> mpi = open_transport_library("mpi", settings);
  Bootstrap bootstrap = over_transport(mpi->launched_ranks(), options);
  bootstrap.inherited.mpi = mpi;
  return bootstrap;
}

LaunchSettings with_rank_and_size(LaunchSettings::Method method, const Options& options) {
  if (!options.has(Key::rank) || !options.has(Key::size)) {
    fail(DFFT_ERROR_ARGUMENT, "option rendezvous is ", escaped(options.text(Key::rendezvous)),
         ", which needs the options rank and size");
  }
  const auto rank = static_cast<int>(options.integer(Key::rank));
  const auto size = static_cast<int>(options.integer(Key::size));
  comm::check_rank(rank, size, "option rank");
  return {method, rank, size};
}

LaunchSettings by_files(const Options& options) {
  LaunchSettings launch = with_rank_and_size(LaunchSettings::Method::files, options);
  launch.path = options.text(Key::rendezvous).substr(kFilePrefix.size());
  return launch;
}

// `dfft run` passes a file rendezvous in DFFT_RUN_RENDEZVOUS, DFFT_RUN_RANK and DFFT_RUN_SIZE.
LaunchSettings by_dfft_run(Options options) {
  for (const auto& [key, variable] : {std::pair{Key::rendezvous, "DFFT_RUN_RENDEZVOUS"},
                                      {Key::rank, "DFFT_RUN_RANK"},
                                      {Key::size, "DFFT_RUN_SIZE"}}) {
    const char* text = std::getenv(variable);
    if (text == nullptr ||
        (key == Key::rendezvous && !std::string_view(text).starts_with(kFilePrefix))) {
      fail(DFFT_ERROR_ARGUMENT, "environment variable ", variable,
           " is not as dfft run sets it; unset all DFFT_RUN_* variables, or use dfft run");
    }
    try {
      options.set(spec_of(key), text);
    } catch (const Error& error) {
      fail(error.status(), "environment variable ", variable, ": ", error.what());
    }
  }
  return by_files(options);
}

// How many ranks mpirun or srun has started: 0 for none, and -1 if it does not say. Slurm counts
// the tasks of a step only within srun, not in a batch script.
int launched_size() {
  for (const char* variable : {"OMPI_COMM_WORLD_SIZE", "PMI_SIZE", "SLURM_STEP_NUM_TASKS"}) {
    if (const char* text = std::getenv(variable)) return std::max(std::atoi(text), 0);
  }
  return std::getenv("PMIX_RANK") != nullptr ? -1 : 0;
}

// An MPI that does not understand the launcher makes each process a world of its own.
Bootstrap through_launcher(const Options& options) {
  Bootstrap bootstrap = through_mpi(options);
  if (launched_size() > 1 && bootstrap.ranks->size() == 1) {
    fail(DFFT_ERROR_UNAVAILABLE, "the launcher started ", launched_size(),
         " ranks, but MPI sees only this one; use the mpirun of the MPI that dfft was built with, "
         "or srun --mpi=pmix");
  }
  return bootstrap;
}

}  // namespace

LaunchSettings read_launch(const Options& options) {
  const std::string& method = options.text(Key::rendezvous);
  const bool by_file = method.starts_with(kFilePrefix);
  if (is_dry_run(options)) {
    constexpr int kMostPretendedRanks = 1 << 20;
    LaunchSettings launch = with_rank_and_size(LaunchSettings::Method::alone, options);
    if (launch.size > kMostPretendedRanks) {
      fail(DFFT_ERROR_ARGUMENT, "option size is ", launch.size, "; a dry run takes at most ",
           kMostPretendedRanks);
    }
    return launch;
  }
  if (!by_file && (options.has(Key::rank) || options.has(Key::size))) {
    fail(DFFT_ERROR_ARGUMENT, "options rank and size go with rendezvous=file:PATH or dry_run, not ",
         method);
  }
  if (options.has(Key::mpi_comm)) {
    if (by_file || (options.has(Key::rendezvous) && method == "none")) {
      fail(DFFT_ERROR_ARGUMENT, "option mpi_comm is set, but rendezvous is ", escaped(method),
           "; set only one of them");
    }
    return {LaunchSettings::Method::communicator};
  }
  if (by_file) return by_files(options);
  if (method == "mpi") return {LaunchSettings::Method::launcher};
  if (method == "auto") {
    if (std::getenv("DFFT_RUN_RENDEZVOUS") != nullptr) return by_dfft_run(options);
    if (launched_size() != 0 && launched_size() != 1) return {LaunchSettings::Method::launcher};
  }
  return {LaunchSettings::Method::alone};
}

std::optional<std::string> why_alone_by_accident(const Options& options) {
  if (read_launch(options).method != LaunchSettings::Method::alone) return std::nullopt;
  if (options.has(Key::rendezvous) && options.text(Key::rendezvous) != "auto") return std::nullopt;
  const auto exceeds_one = [](const char* variable) {
    const char* text = std::getenv(variable);
    return text != nullptr && std::atoi(text) > 1;
  };
  if (!options.has(Key::rendezvous) &&
      (exceeds_one("DFFT_RUN_SIZE") || launched_size() > 1 || launched_size() < 0)) {
    return "a launcher started this process as one of several ranks, but the option rendezvous is "
           "not set; make the context with rendezvous=auto to join them, or with rendezvous=none "
           "to "
           "work alone";
  }
  if (std::getenv("TORCHELASTIC_RUN_ID") != nullptr && exceeds_one("WORLD_SIZE")) {
    return "torchrun started this process as one of several ranks, which rendezvous=auto cannot "
           "join; make the context with rendezvous=file:PATH, rank and size, or with "
           "rendezvous=none to work alone";
  }
  return std::nullopt;
}

Bootstrap start_bootstrap(const Options& options) {
  const LaunchSettings launch = read_launch(options);
  switch (launch.method) {
    case LaunchSettings::Method::files: {
      Bootstrap bootstrap;
      bootstrap.ranks =
          make_file_rendezvous(launch.path, launch.rank, launch.size, options.number(Key::timeout));
      return bootstrap;
    }
    case LaunchSettings::Method::communicator:
      return through_mpi(options);
    case LaunchSettings::Method::launcher:
      return through_launcher(options);
    case LaunchSettings::Method::alone:
      break;
  }
  return over_transport(comm::single_rank_transport(), options);
}

}  // namespace dfft
