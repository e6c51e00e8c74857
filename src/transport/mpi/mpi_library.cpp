// The MPI module: starting MPI, or joining the caller's.
#include <dlfcn.h>
#include <unistd.h>

#include <array>
#include <cstdio>
#include <cstdlib>
#include <future>
#include <thread>

#include "transport/mpi/mpi_transport.hpp"
#include "transport/mpi/start_conditions.hpp"

namespace dfft::mpi {
namespace {

#ifdef OPEN_MPI
constexpr bool kBuiltForOpenMpi = true;
#else
constexpr bool kBuiltForOpenMpi = false;
#endif

// If the process has an MPI of its own, this module's calls go there; and the handles of Open MPI
// and of the MPICH family differ.
void check() {
  std::array<char, 16384> text{};  // beyond any implementation's limit
  int length = 0;
  MPI_Get_library_version(text.data(), &length);
  const std::string_view version = text.data();
  if ((version.find("Open MPI") != std::string_view::npos) == kBuiltForOpenMpi) return;
  fail(DFFT_ERROR_UNAVAILABLE, "the mpi module was built for ",
       kBuiltForOpenMpi ? "Open MPI" : "MPICH", ", but this process uses ",
       version.substr(0, version.find_first_of(",\n")), "; build dfft with that MPI");
}

comm::LibraryServices starters_services{};
std::atomic<bool> start_timed_out = false;

// Ends the process with a failure unless `finalized` is set in time.
void exit_unless_ready(const std::future<void>& finalized) {
  constexpr std::chrono::seconds kPatience(5);
  if (finalized.wait_for(kPatience) == std::future_status::ready) return;
  std::fputs("dfft: leaving without MPI_Finalize, which waits for a rank that fell silent\n",
             stderr);
  _exit(EXIT_FAILURE);
}

// Finalising waits for every rank. One that exits with an error skips it, so that the launcher ends
// the job at once; so does a forked child.
void finalize_at_exit(int status, void* starter) try {
  if (status != 0 || reinterpret_cast<std::intptr_t>(starter) != getpid() || is_finalized()) return;
  std::promise<void> finalized;
  if (start_timed_out || starters_services.some_wait_timed_out()) {
    std::thread(exit_unless_ready, finalized.get_future()).detach();
    std::fflush(nullptr);
  }
  MPI_Finalize();
  finalized.set_value();
} catch (const std::exception&) {  // NOLINT(bugprone-empty-catch): the launcher reports it
}

bool is_initialized() {
  int initialized = 0;
  MPI_Initialized(&initialized);
  return initialized != 0;
}

void start_mpi(const comm::LibraryServices& services) {
  static std::mutex starting;
  const std::lock_guard lock(starting);
  if (is_initialized()) return;
  // Open MPI's plugins look for its symbols in the global scope.
  Dl_info library{};
  if (dladdr(reinterpret_cast<void*>(&PMPI_Init_thread), &library) != 0) {
    dlopen(library.dli_fname, RTLD_NOW | RTLD_NOLOAD | RTLD_GLOBAL);
  }
  claim_start();
  int provided = 0;
  if (MPI_Init_thread(nullptr, nullptr, MPI_THREAD_MULTIPLE, &provided) != MPI_SUCCESS) {
    fail(DFFT_ERROR_UNAVAILABLE, "MPI did not start; run the program with mpirun or srun");
  }
  starters_services = services;
  on_exit(finalize_at_exit, reinterpret_cast<void*>(static_cast<std::intptr_t>(getpid())));
}

MPI_Comm callers_communicator(int fortran_handle) {
  if (!is_initialized()) {
    fail(DFFT_ERROR_STATE,
         "option mpi_comm is set, but the MPI that dfft was built with has not been initialised; "
         "call MPI_Init first, or build dfft with the program's MPI");
  }
  MPI_Comm communicator = MPI_Comm_f2c(fortran_handle);
  int between_groups = 0;
  if (communicator == MPI_COMM_NULL || communicator == MPI_Comm{} ||
      MPI_Comm_test_inter(communicator, &between_groups) != MPI_SUCCESS || between_groups != 0) {
    fail(DFFT_ERROR_ARGUMENT, "option mpi_comm is ", fortran_handle,
         ", which is not the Fortran handle of an intracommunicator; pass what MPI_Comm_c2f gives");
  }
  return communicator;
}

MPI_Comm duplicate(MPI_Comm original, double timeout_seconds) {
  // MPI may write the handle until the request completes, so a failure leaves it allocated.
  auto* copy = new MPI_Comm(MPI_COMM_NULL);
  MPI_Request request = MPI_REQUEST_NULL;
  int result = MPI_Comm_idup(original, copy, &request);
  const comm::Clock::time_point start = comm::Clock::now();
  for (int done = 0; result == MPI_SUCCESS && done == 0;) {
    const std::chrono::duration<double> waited = comm::Clock::now() - start;
    if (timeout_seconds > 0 && waited.count() > timeout_seconds) {
      start_timed_out = true;
      fail(DFFT_ERROR_TIMEOUT, "not every rank of the MPI communicator called dfft_init within ",
           timeout_seconds, " s; call it on all, or raise the option timeout");
    }
    if (waited.count() > 0.01) std::this_thread::sleep_for(std::chrono::microseconds(200));
    result = MPI_Test(&request, &done, MPI_STATUS_IGNORE);
  }
  if (result != MPI_SUCCESS) {
    fail(DFFT_ERROR_PEER, "MPI could not duplicate the communicator: error ", result);
  }
  return *std::unique_ptr<MPI_Comm>(copy);
}

class MpiLibrary final : public comm::TransportLibrary {
 public:
  MpiLibrary(MPI_Comm original, double timeout_seconds, const comm::LibraryServices& services) {
    communicator_->handle = duplicate(original, timeout_seconds);
    MPI_Comm_set_errhandler(communicator_->handle, MPI_ERRORS_RETURN);
    MPI_Comm_rank(communicator_->handle, &rank_);
    MPI_Comm_size(communicator_->handle, &size_);
    int level = MPI_THREAD_SINGLE;
    MPI_Query_thread(&level);
    communicator_->any_thread = level == MPI_THREAD_MULTIPLE;
    communicator_->services = services;
    int* limit = nullptr;
    int known = 0;
    MPI_Comm_get_attr(MPI_COMM_WORLD, MPI_TAG_UB, static_cast<void*>(&limit), &known);
    communicator_->tag_limit = known != 0 ? *limit : 32767;
  }

  std::unique_ptr<comm::Transport> connect(comm::Rendezvous& ranks) override {
    std::vector<ReceiveAddress> addresses;
    for (const std::string& record : comm::all_or_none(ranks, [this] { return new_address(); })) {
      addresses.push_back(comm::from_record<ReceiveAddress>(record));
    }
    return make_transport(communicator_, std::move(addresses), ranks.rank());
  }

  std::unique_ptr<comm::Transport> launched_ranks() override {
    std::vector<ReceiveAddress> addresses(size_);
    for (int rank = 0; rank < size_; ++rank) addresses[rank] = {rank, 0};
    return make_transport(communicator_, std::move(addresses), rank_);
  }

 private:
  std::string new_address() {
    const int number = ++communicator_->transports;
    if (number >= communicator_->tag_limit / kTagsPerTransport) {
      fail(DFFT_ERROR_STATE, "MPI has no tags left after ", number,
           " sub-groups of one context; split a new context");
    }
    return comm::to_record(ReceiveAddress{rank_, number * kTagsPerTransport});
  }

  std::shared_ptr<MpiCommunicator> communicator_ = std::make_shared<MpiCommunicator>();
  int rank_ = 0;
  int size_ = 1;
};

std::shared_ptr<comm::TransportLibrary> open(const comm::TransportSettings& settings,
                                             const comm::LibraryServices& services) {
  if (is_finalized()) {
    fail(DFFT_ERROR_STATE, "MPI has been finalised and cannot start again; call dfft_init before");
  }
  if (!settings.mpi_comm) start_mpi(services);
  return std::make_shared<MpiLibrary>(
      settings.mpi_comm ? callers_communicator(*settings.mpi_comm) : MPI_COMM_WORLD,
      settings.timeout_seconds, services);
}

}  // namespace
}  // namespace dfft::mpi

const dfft::Module* dfft_module_entry() {
  static constexpr dfft::Module kModule = {dfft::kModuleVersion.data(), dfft::mpi::check,
                                           dfft::mpi::open};
  return &kModule;
}
