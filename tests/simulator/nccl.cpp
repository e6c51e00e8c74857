// NCCL, among threads of one process.
//
// A group first connects its rank to the peers that are new to it, which waits for their hosts. It
// then is one kernel, and a communicator's kernels run one after another. NCCL runs a group's
// operations in an order of its own, so only ranks whose groups match are sure to go on; here no
// others do. A kernel may end before its data has arrived, and an abort then drops that.
#include <unistd.h>

#include <algorithm>
#include <atomic>
#include <cstring>
#include <map>
#include <thread>
#include <utility>

#include "simulator/nccl_clique.hpp"

namespace simulator::nccl {
namespace {

struct Identifier {
  pid_t process;
  int number;
};

int stalled_gpu = -1;
int delayed_gpu = -1;
int last_identifier = 0;
int version = NCCL_VERSION_CODE;
std::atomic<bool> aborts_held = false;

}  // namespace
}  // namespace simulator::nccl

struct ncclComm {
  std::shared_ptr<simulator::nccl::Clique> clique;
  int rank;
  ncclResult_t error = ncclSuccess;
  // What was left in progress, and tells whether it has ended; and the thread that left it.
  std::function<bool()> in_progress = nullptr;
  std::thread::id caller = {};
  simulator::Point last = {};
  bool blocks = false;
  bool launching = false;  // is what is in progress

  simulator::nccl::Rank& self() const { return clique->ranks[rank]; }
};

namespace simulator::nccl {
namespace {

struct Group {
  int depth = 0;
  ncclComm_t comm = nullptr;
  cudaStream_t stream = nullptr;
  Tasks tasks;
  ncclResult_t error = ncclSuccess;  // of one of its calls, which cancels them all
};
thread_local Group group;

std::set<ncclComm_t>& live() {
  static auto& all = *new std::set<ncclComm_t>;
  return all;
}

void require_idle(ncclComm_t comm) {
  require(live().contains(comm), "a communicator is used that does not exist");
  require(!comm->in_progress, "a communicator is used while a call is in progress");
}

ncclResult_t leave_in_progress(ncclComm_t comm, std::function<bool()> rest) {
  comm->in_progress = std::move(rest);
  comm->caller = std::this_thread::get_id();
  return ncclInProgress;
}

// Before 2.27, the state of a call that is in progress is its thread's.
void require_its_caller(ncclComm_t comm) {
  require(version >= NCCL_VERSION(2, 27, 0) || !comm->in_progress ||
              comm->caller == std::this_thread::get_id(),
          "a call of an NCCL before 2.27 is ended by another thread");
}

// An aborted kernel ends a while later, and uses its memory until then.
bool wind_down(const Tasks& tasks, Clock::time_point aborted) {
  if (Clock::now() - aborted < std::chrono::milliseconds(20)) return false;
  for (const Task& task : tasks) task.access.while_open([] {});
  return true;
}

// Either kernel may hold what the other needs of the GPU, while another GPU has them the other way
// round.
void require_sole_kernel(const Clique& clique, int gpu) {
  for (ncclComm_t other : live()) {
    require(other->clique.get() == &clique || other->self().gpu != gpu ||
                other->clique->running[other->rank].empty(),
            "kernels of two communicators are not ordered on one GPU");
  }
}

// Gives whether it has ended.
bool run_kernel(Clique& clique, int rank, const Tasks& tasks, bool& started) {
  Rank& self = clique.ranks[rank];
  if (self.aborted) return wind_down(tasks, *self.aborted);
  if (self.gpu == stalled_gpu) return false;
  if (!std::exchange(started, true)) {
    require_sole_kernel(clique, self.gpu);
    clique.running[rank] = tasks;
    const std::vector<int> met = meeting_of(clique.running, rank, "moving data");
    if (!met.empty()) move_data(clique, met);
  }
  const auto has_aborted = [&](int sender) { return clique.ranks[sender].aborted.has_value(); };
  return clique.running[rank].empty() && self.gpu != delayed_gpu &&
         std::ranges::none_of(self.senders, has_aborted);
}

void start_connecting(ncclComm_t comm, const Tasks& tasks) {
  Waiting& connecting = comm->clique->connecting;
  for (const Task& task : tasks) {
    const auto connection =
        task.is_message() ? std::pair(task.kind, task.other) : std::pair(Kind::allreduce, 0);
    if (comm->self().connected.insert(connection).second) connecting[comm->rank].push_back(task);
  }
  if (connecting[comm->rank].empty()) return;
  if (const int code = injected_failure("NCCL's connection")) {
    comm->error = static_cast<ncclResult_t>(code);
    return;
  }
  for (const int rank : meeting_of(connecting, comm->rank, "connecting")) connecting[rank].clear();
}

// The kernel may get into its stream only later, while the caller asks for errors.
ncclResult_t end_group() {
  const Group ended = std::exchange(group, {});
  if (ended.error != ncclSuccess || ended.tasks.empty()) return ended.error;
  require(ended.tasks.size() == 1 || std::ranges::all_of(ended.tasks, &Task::is_message),
          "only groups of messages are simulated");
  ncclComm_t comm = ended.comm;
  start_connecting(comm, ended.tasks);
  return leave_in_progress(comm, [comm, queue = queue_of(ended.stream), tasks = ended.tasks] {
    if (!comm->clique->connecting[comm->rank].empty()) return false;
    comm->launching = !comm->blocks && one_in(2);
    if (comm->launching) return false;
    ++usage(queue->gpu).nccl_kernels;
    auto kernel = [clique = comm->clique, rank = comm->rank, tasks, started = false]() mutable {
      const bool over = run_kernel(*clique, rank, tasks, started);
      if (over) --usage(clique->ranks[rank].gpu).nccl_kernels;
      return over;
    };
    comm->last = enqueue(queue, {{comm->last}, kernel});
    return true;
  });
}

ncclResult_t state_of(ncclComm_t comm) {
  if (comm->in_progress && comm->in_progress()) comm->in_progress = nullptr;
  return comm->error == ncclSuccess && comm->in_progress ? ncclInProgress : comm->error;
}

// What a call returns that has given `result` under the lock. One that blocks waits here.
ncclResult_t conclude(ncclComm_t comm, ncclResult_t result) {
  while (result == ncclInProgress) {
    Lock lock = lock_machine();
    result = state_of(comm);
    if (!comm->blocks) break;
    lock.unlock();
    if (result == ncclInProgress) usleep(100);
  }
  return result;
}

// The sizes of both buffers are in parts of `count` elements.
ncclResult_t add_task(const char* name, Task task, std::size_t parts_read,
                      std::size_t parts_written, ncclComm_t comm, cudaStream_t stream) {
  const auto result = call<ncclResult_t>(name, [&] {
    require_idle(comm);
    const int gpu = comm->self().gpu;
    require(queue_of(stream)->gpu == gpu, "NCCL is given a stream of another GPU");
    require(task.count > 0, "an empty operation of NCCL may vanish");
    require(task.other >= 0 && task.other < std::ssize(comm->clique->ranks),
            "a peer or root is out of range");
    require(group.tasks.empty() || (group.comm == comm && group.stream == stream),
            "only groups with one communicator and stream are simulated");
    const auto part = static_cast<std::ptrdiff_t>(task.bytes());
    const auto read_bytes = part * static_cast<std::ptrdiff_t>(parts_read);
    const auto written_bytes = part * static_cast<std::ptrdiff_t>(parts_written);
    if (parts_read > 0) task.access.add(task.from, read_bytes, gpu);
    if (parts_written > 0) task.access.add(task.to, written_bytes, gpu);
    const auto distance =
        reinterpret_cast<std::ptrdiff_t>(task.to) - reinterpret_cast<std::ptrdiff_t>(task.from);
    const std::ptrdiff_t in_place =
        comm->rank * part * ((parts_read > parts_written) - (parts_read < parts_written));
    require(parts_read * parts_written == 0 || distance == in_place || distance >= read_bytes ||
                distance <= -written_bytes,
            "NCCL's buffers overlap, but not as it defines in place");
    ++(task.is_message() ? usage(gpu).nccl_messages : usage(gpu).nccl_collectives);
    group.comm = comm;
    group.stream = stream;
    group.tasks.push_back(std::move(task));
    return group.depth > 0 ? ncclSuccess : end_group();
  });
  if (group.depth > 0 && result != ncclSuccess) group.error = result;
  return conclude(comm, result);
}

ncclResult_t join(ncclComm_t* comm, int size, const ncclUniqueId& id, int rank, bool blocks) {
  static auto& cliques = *new std::map<int, std::shared_ptr<Clique>>;
  Identifier identifier{};
  std::memcpy(&identifier, id.internal, sizeof identifier);
  if (identifier.process != getpid()) return ncclSystemError;
  std::shared_ptr<Clique>& clique = cliques[identifier.number];
  if (!clique) clique = std::make_shared<Clique>(size);
  require(std::ssize(clique->ranks) == size && clique->ranks.at(rank).gpu < 0,
          "an id serves two communicators");
  require(std::ranges::count(clique->ranks, current_gpu(), &Rank::gpu) == 0,
          "two ranks of NCCL share a GPU");
  clique->ranks[rank].gpu = current_gpu();
  *comm = new ncclComm{clique, rank};
  const char* forced = std::getenv("NCCL_COMM_BLOCKING");
  (*comm)->blocks = forced != nullptr ? std::atoi(forced) == 1 : blocks;
  live().insert(*comm);
  return leave_in_progress(
      *comm, [clique] { return std::ranges::count(clique->ranks, -1, &Rank::gpu) == 0; });
}

// Both ways to end a communicator may wait for the other ranks of the host.
ncclResult_t release(const char* name, ncclComm_t comm, const std::function<void()>& last_steps) {
  const auto result = call<ncclResult_t>(name, [&] {
    require(live().contains(comm), "a communicator is ended that does not exist");
    require(current_gpu() == comm->self().gpu, "a communicator is ended from another GPU");
    last_steps();
    live().erase(comm);
    delete comm;
  });
  while (aborts_held) usleep(1000);
  return result;
}

}  // namespace
}  // namespace simulator::nccl

using namespace simulator;
using namespace simulator::nccl;

void simulator::stall_nccl(int gpu) {
  const Lock lock = lock_machine();
  stalled_gpu = gpu;
}

void simulator::delay_nccl(int gpu) {
  const Lock lock = lock_machine();
  delayed_gpu = gpu;
}

void simulator::hold_nccl_aborts(bool held) { aborts_held = held; }

void simulator::set_nccl_version(int pretended) {
  const Lock lock = lock_machine();
  version = pretended != 0 ? pretended : NCCL_VERSION_CODE;
}

void simulator::break_nccl(int gpu) {
  const Lock lock = lock_machine();
  for (ncclComm_t comm : live()) {
    if (comm->self().gpu == gpu) comm->error = ncclRemoteError;
  }
}

int simulator::nccl_communicators() {
  const Lock lock = lock_machine();
  return static_cast<int>(live().size());
}

const char* ncclGetErrorString(ncclResult_t /*result*/) { return "a simulated error"; }
const char* ncclGetLastError(ncclComm_t /*comm*/) { return ""; }

ncclResult_t ncclGetVersion(int* number) {
  return call<ncclResult_t>(__func__, [&] { *number = version; });
}

ncclResult_t ncclGetUniqueId(ncclUniqueId* id) {
  return call<ncclResult_t>(__func__, [&] {
    const Identifier made{getpid(), ++last_identifier};
    std::memcpy(id->internal, &made, sizeof made);
  });
}

ncclResult_t ncclCommInitRankConfig(ncclComm_t* comm, int size, ncclUniqueId id, int rank,
                                    ncclConfig_t* config) {
  const auto result = call<ncclResult_t>(
      __func__, [&] { return join(comm, size, id, rank, config->blocking != 0); });
  return conclude(*comm, result);
}

ncclResult_t ncclCommInitRank(ncclComm_t* comm, int size, ncclUniqueId id, int rank) {
  ncclConfig_t config = NCCL_CONFIG_INITIALIZER;
  return ncclCommInitRankConfig(comm, size, id, rank, &config);
}

ncclResult_t ncclCommGetAsyncError(ncclComm_t comm, ncclResult_t* state) {
  return call<ncclResult_t>(__func__, [&] {
    require(live().contains(comm), "a communicator is used that does not exist");
    require_its_caller(comm);
    *state = state_of(comm);
  });
}

// It lasts until the communicator is quiescent on all ranks.
ncclResult_t ncclCommFinalize(ncclComm_t comm) {
  const auto result = call<ncclResult_t>(__func__, [&] {
    require_idle(comm);
    return leave_in_progress(comm, [comm] {
      comm->self().finalized = poll(comm->last);
      return std::ranges::all_of(comm->clique->ranks,
                                 [](const Rank& rank) { return rank.finalized || rank.aborted; });
    });
  });
  return conclude(comm, result);
}

ncclResult_t ncclCommDestroy(ncclComm_t comm) {
  return release(__func__, comm, [&] {
    require_idle(comm);
    require(comm->self().finalized, "only destroying what has been finalised is simulated");
  });
}

// It comes too late for a launch that is in progress.
ncclResult_t ncclCommAbort(ncclComm_t comm) {
  return release(__func__, comm, [&] {
    require_its_caller(comm);
    while (comm->launching) comm->in_progress();
    comm->self().aborted = Clock::now();
    comm->clique->connecting[comm->rank].clear();
    comm->clique->running[comm->rank].clear();
  });
}

ncclResult_t ncclGroupStart() {
  return call<ncclResult_t>(__func__, [] { ++group.depth; });
}

ncclResult_t ncclGroupEnd() {
  ncclComm_t comm = group.comm;
  return conclude(comm, call<ncclResult_t>(__func__, [] {
                    require(group.depth > 0, "a group ends that never started");
                    return --group.depth > 0 ? ncclSuccess : end_group();
                  }));
}

ncclResult_t ncclSend(const void* from, size_t count, ncclDataType_t type, int peer,
                      ncclComm_t comm, cudaStream_t stream) {
  return add_task(__func__, {Kind::send, from, nullptr, count, type, ncclSum, peer}, 1, 0, comm,
                  stream);
}

ncclResult_t ncclRecv(void* to, size_t count, ncclDataType_t type, int peer, ncclComm_t comm,
                      cudaStream_t stream) {
  return add_task(__func__, {Kind::receive, nullptr, to, count, type, ncclSum, peer}, 0, 1, comm,
                  stream);
}

ncclResult_t ncclAllReduce(const void* from, void* to, size_t count, ncclDataType_t type,
                           ncclRedOp_t op, ncclComm_t comm, cudaStream_t stream) {
  return add_task(__func__, {Kind::allreduce, from, to, count, type, op}, 1, 1, comm, stream);
}

ncclResult_t ncclReduce(const void* from, void* to, size_t count, ncclDataType_t type,
                        ncclRedOp_t op, int root, ncclComm_t comm, cudaStream_t stream) {
  return add_task(__func__, {Kind::reduce, from, to, count, type, op, root}, 1, comm->rank == root,
                  comm, stream);
}

ncclResult_t ncclReduceScatter(const void* from, void* to, size_t count, ncclDataType_t type,
                               ncclRedOp_t op, ncclComm_t comm, cudaStream_t stream) {
  return add_task(__func__, {Kind::reduce_scatter, from, to, count, type, op},
                  comm->clique->ranks.size(), 1, comm, stream);
}

ncclResult_t ncclBroadcast(const void* from, void* to, size_t count, ncclDataType_t type, int root,
                           ncclComm_t comm, cudaStream_t stream) {
  return add_task(__func__, {Kind::broadcast, from, to, count, type, ncclSum, root},
                  comm->rank == root, 1, comm, stream);
}

ncclResult_t ncclAllGather(const void* from, void* to, size_t count, ncclDataType_t type,
                           ncclComm_t comm, cudaStream_t stream) {
  return add_task(__func__, {Kind::allgather, from, to, count, type}, 1, comm->clique->ranks.size(),
                  comm, stream);
}
