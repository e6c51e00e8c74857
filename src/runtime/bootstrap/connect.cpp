#include "runtime/bootstrap/connect.hpp"

#include <sys/stat.h>
#include <sys/utsname.h>
#include <unistd.h>

#include <set>

#include "comm/routed_transport.hpp"
#include "core/os/files.hpp"
#include "cpu/isa.hpp"
#include "runtime/bootstrap/cpu_share.hpp"
#include "runtime/bootstrap/location.hpp"
#include "runtime/gpus.hpp"
#include "runtime/modules.hpp"
#include "transport/shm/shm_transport.hpp"

namespace dfft {
namespace {

// Ranks are on one host if they can see each other's processes, and have not been named apart.
std::string host_label(const CpuAllowance& allowance) {
  utsname system{};
  uname(&system);
  struct stat processes {};
  stat("/proc/self/ns/pid", &processes);
  return concat(system.nodename, " ", allowance.machine, " ", processes.st_ino, " ", geteuid());
}

void check_options(const Options& options, const InheritedSettings& inherited, int size) {
  cpu::resolve_isa(options.choice<Isa>(Key::isa));
  const auto transport = options.choice<TransportKind>(Key::transport);
  if (!wants_gpus(options) && transport == TransportKind::nccl) {
    fail(DFFT_ERROR_ARGUMENT,
         "option transport is nccl, which connects GPUs; set devices=cuda, or use auto");
  }
  if (transport == TransportKind::mpi && !inherited.mpi && size > 1) {
    fail(DFFT_ERROR_ARGUMENT,
         "option transport is mpi, but MPI did not start these ranks; use rendezvous=mpi under "
         "mpirun, or another transport");
  }
}

std::unique_ptr<comm::Transport> connect_gloo(comm::Rendezvous& ranks, const Options& options,
                                              const comm::Topology& topology) {
  std::shared_ptr<comm::TransportLibrary> gloo;
  comm::all_or_none(ranks, [&] {
    gloo = open_transport_library(
        "gloo", {.timeout_seconds = options.number(Key::timeout),
                 .one_host = topology.host_count() == 1,
                 .ranks_on_host = topology.neighbours(ranks.rank()).size(),
                 .interface = options.has(Key::interface) ? options.text(Key::interface) : ""});
    return "";
  });
  return gloo->connect(ranks);
}

// A launcher's local ranks also count the processes outside this group. They are of no use where
// one of its tasks has become several ranks.
int host_rank_of(const comm::RankSubset& neighbours, const std::vector<int>& local_ranks) {
  std::set<int> distinct;
  for (const int rank : neighbours.ranks) distinct.insert(local_ranks[rank]);
  const bool usable = std::ssize(distinct) == neighbours.size() && *distinct.begin() >= 0;
  return usable ? local_ranks[neighbours[neighbours.me]] : neighbours.me;
}

}  // namespace

RankEnvironment gather_environment(comm::Rendezvous& ranks, const Options& options,
                                   const InheritedSettings& inherited) {
  reserve_standard_descriptors();
  const std::vector<std::string> records = comm::all_or_none(ranks, [&] {
    check_options(options, inherited, ranks.size());
    const CpuAllowance allowance = CpuAllowance::of_this_thread();
    const std::string terms = concat(
        "dfft_init version=", DFFT_RELEASE,
        " transport=", choice_name(Key::transport, options.choice<TransportKind>(Key::transport)),
        " check=", options.integer(Key::check), " devices=", wants_gpus(options) ? "cuda" : "cpu");
    const std::string host = host_label(allowance);
    const comm::RankLocation found = inherited.location.value_or(
        comm::RankLocation{"", host, concat(numa_node_of(allowance.cpus).value_or(-1))});
    const std::optional<Launcher> launcher = Launcher::find();
    return comm::pack(
        std::array{terms, host, allowance.to_record(),
                   comm::pack(locate_rank(options, found, ranks.rank(), ranks.size())),
                   comm::to_record(launcher ? launcher->local_rank : -1)});
  });
  std::vector<std::string> terms;
  std::vector<std::string> hosts;
  std::vector<CpuAllowance> allowances;
  std::vector<comm::RankLocation> locations;
  std::vector<int> local_ranks;
  for (const std::string& record : records) terms.push_back(comm::unpack(record).at(0));
  comm::require_same_call(terms);
  for (const std::string& record : records) {
    const std::vector<std::string> fields = comm::unpack(record);
    hosts.push_back(fields.at(1));
    allowances.push_back(CpuAllowance::from_record(fields.at(2)));
    const std::vector<std::string> labels = comm::unpack(fields.at(3));
    locations.push_back({labels.at(0), labels.at(1), labels.at(2)});
    local_ranks.push_back(comm::from_record<int>(fields.at(4)));
  }
  const comm::Topology topology(hosts);
  // A sub-group's ranks keep their GPUs, and still share their CPUs with those of the others.
  return {
      topology, inherited.cpus > 0 ? inherited.cpus : cpu_share(allowances, ranks.rank()),
      std::move(locations),
      inherited.host_rank.value_or(host_rank_of(topology.neighbours(ranks.rank()), local_ranks)),
      allowances[ranks.rank()].bound_cpus()};
}

std::unique_ptr<comm::Transport> connect(comm::Rendezvous& ranks, const Options& options,
                                         const InheritedSettings& inherited,
                                         const comm::Topology& topology, Device& device,
                                         const Logger& logger) {
  if (ranks.size() == 1) return comm::single_rank_transport();
  const auto wanted = options.choice<TransportKind>(Key::transport);
  if (wanted == TransportKind::shm && topology.host_count() > 1) {
    throw comm::AgreedError(
        DFFT_ERROR_ARGUMENT,
        concat("option transport is shm, but ranks 0 and ", topology.leaders()[1],
               " differ in host, container or user; use auto"));
  }
  std::unique_ptr<comm::Transport> near;
  const bool chooses = wanted == TransportKind::automatic || wanted == TransportKind::nccl;
  if (wanted == TransportKind::shm || (chooses && topology.host_count() < ranks.size())) {
    try {
      near = shm::connect(ranks, topology, *inherited.mappings, device);
    } catch (const comm::AgreedError& error) {
      if (wanted == TransportKind::shm) throw;
      logger.log(LogLevel::warn, "going on without shared memory: ", error.what());
    }
  }
  if (near && topology.host_count() == 1) return near;
  auto far = inherited.mpi && wanted != TransportKind::gloo
                 ? inherited.mpi->connect(ranks)
                 : connect_gloo(ranks, options, topology);
  return near ? comm::route_by_host(std::move(near), std::move(far), topology) : std::move(far);
}

}  // namespace dfft
