#include "runtime/launch.hpp"

#include <cstdlib>

#include "comm/collective.hpp"
#include "comm/routed_transport.hpp"
#include "runtime/file_rendezvous.hpp"
#include "runtime/modules.hpp"

namespace dfft {
namespace {

constexpr std::string_view kFilePrefix = "file:";

Meeting over_link(std::unique_ptr<comm::Transport> transport, const Options& options) {
  Meeting meeting;
  meeting.link = std::make_unique<comm::Link>(std::move(transport),
                                              comm::Patience{options.number(Key::timeout), true});
  meeting.ranks = std::make_unique<comm::TeamRendezvous>(*meeting.link);
  return meeting;
}

Meeting through_mpi(const Options& options) {
  comm::EngineSettings settings{options.number(Key::timeout)};
  if (options.has(Key::mpi_comm)) settings.mpi_comm = options.integer(Key::mpi_comm);
  const std::shared_ptr<comm::Engine> mpi = open_engine("mpi", settings);
  Meeting meeting = over_link(mpi->launched_ranks(), options);
  meeting.heritage.mpi = mpi;
  return meeting;
}

Launch with_rank_and_size(Launch::Way way, const Options& options) {
  if (!options.has(Key::rank) || !options.has(Key::size)) {
    fail(DFFT_ERROR_ARGUMENT, "option rendezvous is ", escaped(options.text(Key::rendezvous)),
         ", which needs the options rank and size");
  }
  const auto rank = static_cast<int>(options.integer(Key::rank));
  const auto size = static_cast<int>(options.integer(Key::size));
  comm::check_rank(rank, size, "option rank");
  return {way, rank, size};
}

Launch by_files(const Options& options) {
  Launch launch = with_rank_and_size(Launch::Way::files, options);
  launch.path = options.text(Key::rendezvous).substr(kFilePrefix.size());
  return launch;
}

// `dfft run` passes a file rendezvous in DFFT_RUN_RENDEZVOUS, DFFT_RUN_RANK and DFFT_RUN_SIZE.
Launch by_dfft_run(Options options) {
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
Meeting through_launcher(const Options& options) {
  Meeting meeting = through_mpi(options);
  if (launched_size() > 1 && meeting.ranks->size() == 1) {
    fail(DFFT_ERROR_UNAVAILABLE, "the launcher started ", launched_size(),
         " ranks, but MPI sees only this one; use the mpirun of the MPI that dfft was built with, "
         "or srun --mpi=pmix");
  }
  return meeting;
}

}  // namespace

Launch read_launch(const Options& options) {
  const std::string& way = options.text(Key::rendezvous);
  const bool by_file = way.starts_with(kFilePrefix);
  if (is_dry_run(options)) {
    constexpr int kMostPretendedRanks = 1 << 20;
    Launch launch = with_rank_and_size(Launch::Way::alone, options);
    if (launch.size > kMostPretendedRanks) {
      fail(DFFT_ERROR_ARGUMENT, "option size is ", launch.size, "; a dry run takes at most ",
           kMostPretendedRanks);
    }
    return launch;
  }
  if (!by_file && (options.has(Key::rank) || options.has(Key::size))) {
    fail(DFFT_ERROR_ARGUMENT, "options rank and size go with rendezvous=file:PATH or dry_run, not ",
         way);
  }
  if (options.has(Key::mpi_comm)) {
    if (by_file || (options.has(Key::rendezvous) && way == "none")) {
      fail(DFFT_ERROR_ARGUMENT, "option mpi_comm is set, but rendezvous is ", escaped(way),
           "; set only one of them");
    }
    return {Launch::Way::communicator};
  }
  if (by_file) return by_files(options);
  if (way == "mpi") return {Launch::Way::launcher};
  if (way == "auto") {
    if (std::getenv("DFFT_RUN_RENDEZVOUS") != nullptr) return by_dfft_run(options);
    if (launched_size() != 0 && launched_size() != 1) return {Launch::Way::launcher};
  }
  return {Launch::Way::alone};
}

std::optional<std::string> why_alone_by_accident(const Options& options) {
  if (read_launch(options).way != Launch::Way::alone) return std::nullopt;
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

Meeting meet(const Options& options) {
  const Launch launch = read_launch(options);
  switch (launch.way) {
    case Launch::Way::files: {
      Meeting meeting;
      meeting.ranks =
          meet_through_files(launch.path, launch.rank, launch.size, options.number(Key::timeout));
      return meeting;
    }
    case Launch::Way::communicator:
      return through_mpi(options);
    case Launch::Way::launcher:
      return through_launcher(options);
    case Launch::Way::alone:
      break;
  }
  return over_link(comm::lone_transport(), options);
}

}  // namespace dfft
