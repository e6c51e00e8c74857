#include "runtime/context.hpp"

#include <algorithm>

#include "comm/tuning/tuning_file.hpp"
#include "core/error.hpp"
#include "core/look_up.hpp"
#include "core/os/cgroup.hpp"
#include "core/os/files.hpp"
#include "cpu/cpu_device.hpp"
#include "cpu/isa.hpp"
#include "runtime/bootstrap/location.hpp"
#include "runtime/bootstrap/thread_rendezvous.hpp"
#include "runtime/modules.hpp"

namespace dfft {
namespace {

// For the calls that settle by themselves who the ranks are.
void refuse_rendezvous_options(const Options& options) {
  for (const Key key : {Key::rendezvous, Key::rank, Key::size, Key::mpi_comm}) {
    if (!options.has(key)) continue;
    fail(DFFT_ERROR_ARGUMENT, "option ", spec_of(key).name,
         " is set, but this call makes its own ranks; leave it out");
  }
}

RankAndSize placement_of(const Options& options, const comm::Rendezvous& ranks) {
  if (!is_dry_run(options)) return {ranks.rank(), ranks.size()};
  return {static_cast<int>(options.integer(Key::rank)),
          static_cast<int>(options.integer(Key::size))};
}

DeviceCollectives collectives_of(comm::Group& group, GpuSubmitter* gpus) {
  if (gpus == nullptr)
    return {std::bind_front(&comm::Group::perform, &group), [](const auto& work) { work(); }};
  return {std::bind_front(&comm::GpuGroup::perform, &gpus->group()),
          std::bind_front(&comm::GpuGroup::complete, &gpus->group())};
}

int threads_of(const Options& options, const RankEnvironment& environment) {
  if (!options.has(Key::threads)) return std::max(static_cast<int>(environment.cpus), 1);
  const auto asked = static_cast<int>(options.integer(Key::threads));
  return environment.bound_cpus > 0 ? std::min(asked, environment.bound_cpus) : asked;
}

CacheLimits plan_cache_limits(const Options& options) {
  Index bytes = options.integer(Key::plan_cache_bytes);
  if (!options.has(Key::plan_cache_bytes))
    bytes = std::min(bytes, MemoryLimit::of_this_process().bytes() / 8);
  return {options.integer(Key::plan_cache_entries), bytes};
}

// The cost model gets the ranks of a dry run, on a host each unless they are described.
void pretend(comm::Group& group, const Options& options, int size) {
  group.progress().retire("it is a dry run, which only plans");
  group.selector().rearrange(comm::Topology(comm::read_locations(
      options.has(Key::topology) ? options.text(Key::topology) : concat(size, "x1"), size)));
  group.selector().adopt(comm::read_tuning(group, options, true));
}

struct SplitRequest {
  std::int32_t color;
  std::int32_t key;
};

comm::RankSubset subset_of(int rank, const std::vector<std::string>& requests) {
  const auto request_of = [&](int other) {
    return comm::from_record<SplitRequest>(requests[other]);
  };
  std::vector<int> ranks;
  for (int other = 0; other < std::ssize(requests); ++other) {
    if (request_of(other).color == request_of(rank).color) ranks.push_back(other);
  }
  std::ranges::stable_sort(ranks, {}, [&](int other) { return request_of(other).key; });
  return comm::RankSubset::of(std::move(ranks), rank);
}

}  // namespace

std::shared_ptr<Context> Context::start(const Options& options) {
  const Options merged = options.with_environment();
  reserve_standard_descriptors();
  const Bootstrap bootstrap = start_bootstrap(merged);
  const auto join = [&] {
    auto context = std::make_shared<Context>(merged, *bootstrap.ranks, bootstrap.inherited);
    if (const auto reason = why_alone_by_accident(merged))
      context->group_.progress().retire(*reason);
    return context;
  };
  return bootstrap.progress ? bootstrap.progress->in_step(join) : join();
}

std::shared_ptr<Context> Context::start(const CallersGroup& group,
                                        const FunctionRef<const Options&()>& read_options) {
  std::shared_ptr<Context> context;
  join_through_callback(group, [&](comm::Rendezvous& ranks) {
    Options merged;
    comm::all_or_none(ranks, [&] {
      refuse_rendezvous_options(read_options());
      merged = read_options().with_environment();
      return "";
    });
    context = std::make_shared<Context>(merged, ranks, InheritedSettings{});
  });
  return context;
}

std::vector<std::shared_ptr<Context>> Context::start_threads(const Options& options, int size) {
  refuse_rendezvous_options(options);
  const Options merged = options.with_environment();
  const InheritedSettings inherited;
  std::vector<std::shared_ptr<Context>> contexts(size);
  join_as_threads(size, [&](comm::Rendezvous& ranks) {
    contexts[ranks.rank()] = std::make_shared<Context>(merged, ranks, inherited);
  });
  return contexts;
}

Context::Context(Options options, comm::Rendezvous& ranks, const InheritedSettings& inherited,
                 const RankEnvironment& environment)
    : options_(std::move(options)),
      inherited_{inherited.mappings, inherited.mpi, environment.cpus,
                 environment.locations[ranks.rank()], environment.host_rank},
      placement_(placement_of(options_, ranks)),
      logger_(options_.choice<LogLevel>(Key::log), placement_.rank),
      isa_(cpu::resolve_isa(options_.choice<Isa>(Key::isa))),
      threads_(threads_of(options_, environment)),
      cpu_(cpu::make_device(isa_, threads_)),
      gpu_set_(open_gpus(ranks, options_, environment.host_rank, *cpu_)),
      group_(make_transport(ranks, environment.topology),
             {.topology = environment.topology,
              .arrangement = comm::Topology(environment.locations),
              .wait_policy = {options_.number(Key::timeout), environment.cpus < 1},
              .check = options_.flag(Key::check),
              .timers = options_.flag(Key::timers),
              .logger = logger_,
              .mappings = inherited_.mappings},
             *cpu_, worker_),
      gpus_(gpu_set_ ? std::make_unique<GpuSubmitter>(*gpu_set_, group_, worker_) : nullptr),
      planner_(placement_, is_dry_run(options_), device(), group_,
               collectives_of(group_, gpus_.get()), plan_cache_limits(options_), logger_) {
  if (gpu_set_) {
    const bool settled = inherited.location || options_.has(Key::topology);
    const std::vector<comm::RankLocation> locations =
        with_peers(ranks, environment.locations, settled ? "" : gpu_set_->first().peer_group());
    inherited_.location = locations[ranks.rank()];
    group_.selector().rearrange(comm::Topology(locations));
  }
  // A failure before the exchange is told by the rendezvous, and one after it by the group. Once
  // the tuning is shared, no rank needs the rendezvous any more.
  group_.run([&] {
    ranks.exchange("");
    comm::share_tuning(group_, options_);
  });
  if (options_.has(Key::threads) && options_.integer(Key::threads) > threads_) {
    logger_.log(LogLevel::warn, "option threads is ", options_.integer(Key::threads),
                ", but this process is bound to ", threads_, threads_ == 1 ? " CPU" : " CPUs",
                ", and uses no more threads than that; give mpirun --bind-to none or --map-by "
                "slot:PE=N, or srun --cpus-per-task=N");
    options_.set(spec_of(Key::threads), concat(threads_));  // so that no sub-group warns again
  }
  if (is_dry_run(options_)) pretend(group_, options_, size());
  logger_.log(LogLevel::info, "started on ", device().describe(), ", as one of ", size(),
              " with transport ", group_.transport_name());
}

std::unique_ptr<comm::Transport> Context::make_transport(comm::Rendezvous& ranks,
                                                         const comm::Topology& topology) {
  auto host = connect(ranks, options_, inherited_, topology, *cpu_, logger_);
  if (!gpu_set_) return host;
  return connect_gpus(ranks, options_, std::move(host), gpu_set_->first(), logger_);
}

Index Context::query(std::string_view key) const {
  const CacheStats cache = planner_.cache_stats();
  const comm::RankSubset host = group_.topology().neighbours(group_.rank());
  std::map<std::string_view, Index> numbers = group_.counter_values();
  if (key.ends_with("_ns") && !options_.flag(Key::timers)) {
    fail(DFFT_ERROR_STATE, "key is '", key, "', but no times are kept; pass timers=1 to dfft_init");
  }
  const comm::Topology& arrangement = group_.selector().topology();
  const bool of_launcher = key.starts_with("launcher_");  // which is slow
  const std::optional<Launcher> launcher = of_launcher ? Launcher::find() : std::nullopt;
  numbers.insert({{"threads", threads_},
                  {"memory", MemoryLimit::of_this_process().bytes()},
                  {"launcher_rank", launcher ? launcher->rank : 0},
                  {"launcher_size", launcher ? launcher->size : 1},
                  {"launcher_store", of_launcher && wants_store(options_) ? 1 : 0},
                  {"gpus", gpu_set_ ? gpu_set_->size() : 0},
                  {"gpu", gpu_set_ ? gpu_set_->first().ordinal() : -1},
                  {"hosts", group_.topology().host_count()},
                  {"racks", arrangement.count(comm::TopologyLevel::rack)},
                  {"domains", arrangement.count(comm::TopologyLevel::domain)},
                  {"host_rank", host.me},
                  {"host_size", host.size()},
                  {"plan_cache_hits", cache.hits},
                  {"plan_cache_misses", cache.misses},
                  {"plan_cache_evictions", cache.evictions},
                  {"plan_cache_entries", cache.entries},
                  {"plan_cache_bytes", cache.bytes}});
  return look_up("key", key, numbers);
}

std::string Context::query_text(std::string_view key) const {
  if (key == "warnings") return logger_.warnings();  // bindings ask often, and the rest is slow
  std::vector<std::string_view> isas;
  for (const Isa isa : cpu::supported_isas()) isas.push_back(choice_name(Key::isa, isa));
  const comm::AlgorithmSelector& selector = group_.selector();
  return look_up<std::string>(
      "key", key,
      {{"topology", selector.topology().describe()},
       {"tuning",
        key == "tuning" ? comm::to_text(selector.tuning(), comm::identity_of(group_)) : ""},
       {"isa", std::string(choice_name(Key::isa, isa_))},
       {"isas", join(isas, ",")},
       {"devices", device().describe()},
       {"modules", module_names()},
       {"cuda", key == "cuda" ? cuda_version_text(load_module("cuda").toolkit) : ""},
       {"warnings", ""},
       {"transport", group_.transport_name()}});
}

std::shared_ptr<Context> Context::split(int color, int key,
                                        const FunctionRef<const Options&()>& read_options) {
  std::shared_ptr<Context> part;
  group_.run([&] {
    Options options;
    group_.agree([&] {
      refuse_rendezvous_options(read_options());
      // These two describe the whole group, and do not fit a part of it.
      options = options_;
      options.unset(Key::topology);
      options.unset(Key::tuning_file);
      options = read_options().over(options);
      return "dfft_split";
    });
    const std::vector<std::string> requests =
        group_.allgather(comm::to_record(SplitRequest{color, key}));
    if (color < 0) return;
    comm::SubsetRendezvous ranks(group_.progress(), subset_of(rank(), requests));
    part = std::make_shared<Context>(options, ranks, inherited_);
  });
  return part;
}

void Context::fail_for_detached(bool shared) {
  try {
    background_.report_detached();
  } catch (...) {
    // Without checks, the other ranks cannot learn that this one leaves the call out.
    if (shared && !group_.checks() && size() > 1) group_.abort();
    throw;
  }
}

void Context::note_reported_failure() const noexcept {
  if (group_.progress().has_given_up()) fault_is_known_ = true;
}

void Context::close() {
  group_.close();
  planner_.close();
  inherited_.mpi.reset();
  if (!fault_is_known_) background_.report_all();
}

}  // namespace dfft
