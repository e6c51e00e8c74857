#include "runtime/bootstrap/launch.hpp"

#include <cstdlib>

#include "comm/collective.hpp"
#include "comm/routed_transport.hpp"
#include "comm/tuning/algorithm_selector.hpp"
#include "runtime/bootstrap/file_rendezvous.hpp"
#include "runtime/modules.hpp"

namespace dfft {
namespace {

constexpr std::string_view kFilePrefix = "file:";
// The children of all the ranks may be meant to meet, but a lone one must not wait long for that.
constexpr double kChildWaitSeconds = 10;
constexpr const char* kRemedies =
    "to meet across hosts, set DFFT_RENDEZVOUS_FOLDER to a folder that they share, call "
    "dfft_init_allgather, use Python with PyTorch installed, or start the ranks with the mpirun of "
    "dfft's MPI or srun --mpi=pmix; to work alone, use rendezvous=none";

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

// Where a launcher does not say how many hosts it uses, only its MPI can be trusted.
LaunchSettings by_launcher(const Launcher& launcher, const Options& options) {
  using enum LaunchSettings::Method;
  const bool can_use_files = launcher.hosts == Launcher::Hosts::one ||
                             (options.has(Key::rendezvous_folder) && launcher.size > 0);
  const bool wants_mpi = options.choice<TransportKind>(Key::transport) == TransportKind::mpi;
  if (launcher.serves_mpi && (wants_mpi || !can_use_files)) return {mpi, 0, 1, "", launcher};
  launcher.require_rank();
  return {files, launcher.rank, launcher.size, "", launcher};
}

[[noreturn]] void refuse_to_be_alone(const Launcher& launcher, std::string_view obstacle) {
  fail(DFFT_ERROR_UNAVAILABLE, launcher.name, " started ",
       launcher.size > 0 ? concat(launcher.size) : "several", " ranks, but ", obstacle, "; ",
       kRemedies);
}

// An MPI that does not understand the launcher makes each process a world of its own.
Bootstrap through_launchers_mpi(const Launcher& launcher, const Options& options) {
  if (options.text(Key::rendezvous) == "auto" && launcher.generation() > 0)
    refuse_to_be_alone(launcher, "this process is the child of one, and may not start its MPI");
  try {
    Bootstrap bootstrap = through_mpi(options);
    if (launcher.size > 1 && bootstrap.ranks->size() == 1)
      fail(DFFT_ERROR_UNAVAILABLE, "MPI sees only this one");
    return bootstrap;
  } catch (const Error& error) {
    if (error.status() != DFFT_ERROR_UNAVAILABLE) throw;
    refuse_to_be_alone(launcher, error.what());
  }
}

std::string folder_for(const Launcher& launcher, const Options& options) {
  if (options.has(Key::rendezvous_folder)) return options.text(Key::rendezvous_folder);
  if (launcher.hosts == Launcher::Hosts::several ||
      (launcher.hosts == Launcher::Hosts::unknown && !master_is_here()))
    refuse_to_be_alone(launcher, "they are on several hosts, where no MPI joins them");
  return private_folder();
}

Bootstrap through_files(const LaunchSettings& launch, const Options& options) {
  const double timeout = options.number(Key::timeout);
  FileRendezvousSettings settings{
      launch.path, launch.rank, launch.size,
      timeout,     timeout,     "start every rank with that path, or raise the option timeout"};
  if (launch.path.empty()) {
    settings.path = concat(folder_for(*launch.launcher, options), "/job-",
                           comm::Digest::of(launch.launcher->job_key()).call);
    settings.remedy =
        concat(launch.launcher->serves_mpi ? "" : "give every rank the same MASTER_PORT, ",
               "call dfft_init on every rank, or raise the option timeout; ", kRemedies);
  }
  if (const int generation = launch.launcher ? launch.launcher->generation() : 0; generation > 0) {
    settings.path += concat(launch.path.empty() ? "-" : "/", "child-", generation);
    settings.arrival_seconds =
        timeout > 0 ? std::min(timeout / 4, kChildWaitSeconds) : kChildWaitSeconds;
    settings.remedy = concat("this process only inherits ", launch.launcher->rank_variable,
                             " from a rank that started it; use rendezvous=none to work alone, or "
                             "rendezvous=file:PATH to wait longer");
  }
  Bootstrap bootstrap;
  bootstrap.ranks = make_file_rendezvous(settings);
  return bootstrap;
}

}  // namespace

LaunchSettings read_launch(const Options& options) {
  const std::string& method = options.text(Key::rendezvous);
  const bool by_file = method.starts_with(kFilePrefix);
  if (is_dry_run(options)) {
    LaunchSettings launch = with_rank_and_size(LaunchSettings::Method::alone, options);
    if (launch.size > comm::kMostModelledRanks) {
      fail(DFFT_ERROR_ARGUMENT, "option size is ", launch.size, "; a dry run takes at most ",
           comm::kMostModelledRanks);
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
  if (method == "none") return {LaunchSettings::Method::alone};
  const std::optional<Launcher> launcher = Launcher::find();
  if (method == "mpi") return {LaunchSettings::Method::mpi, 0, 1, "", launcher};
  if (std::getenv("DFFT_RUN_RENDEZVOUS") != nullptr) {
    LaunchSettings launch = by_dfft_run(options);
    launch.launcher = launcher;
    return launch;
  }
  return launcher ? by_launcher(*launcher, options) : LaunchSettings{LaunchSettings::Method::alone};
}

std::optional<std::string> why_alone_by_accident(const Options& options) {
  if (options.has(Key::rendezvous) || options.has(Key::mpi_comm)) return std::nullopt;
  const std::optional<Launcher> launcher = Launcher::find();
  if (!launcher) return std::nullopt;
  return concat(launcher->name,
                " started this process as one of several ranks, but the option rendezvous is not "
                "set; make the context with rendezvous=auto to join them, or with rendezvous=none "
                "to work alone");
}

bool wants_store(const Options& options) {
  const std::optional<Launcher> launcher = Launcher::find();
  return launcher && launcher->offers_store() && !options.has(Key::rendezvous_folder) &&
         launcher->generation() == 0;
}

Bootstrap start_bootstrap(const Options& options) {
  const LaunchSettings launch = read_launch(options);
  switch (launch.method) {
    case LaunchSettings::Method::files:
      return through_files(launch, options);
    case LaunchSettings::Method::communicator:
    case LaunchSettings::Method::mpi:
      return launch.launcher ? through_launchers_mpi(*launch.launcher, options)
                             : through_mpi(options);
    case LaunchSettings::Method::alone:
      break;
  }
  return over_transport(comm::single_rank_transport(), options);
}

}  // namespace dfft
