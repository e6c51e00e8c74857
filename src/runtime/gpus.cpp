#include "runtime/gpus.hpp"

#include <algorithm>
#include <charconv>

#include "runtime/modules.hpp"

namespace dfft {
namespace {

// The ordinals in a list such as "cuda:0,cuda:2".
std::vector<int> listed_gpus(std::string_view devices) {
  constexpr std::string_view kPrefix = "cuda:";
  std::vector<int> ordinals;
  for (const std::string_view name : split(devices, ',')) {
    const char* end = name.data() + name.size();
    int ordinal = -1;
    if (!name.starts_with(kPrefix) ||
        std::from_chars(name.data() + kPrefix.size(), end, ordinal).ptr != end || ordinal < 0 ||
        std::ranges::count(ordinals, ordinal) > 0) {
      ordinals.clear();
      break;
    }
    ordinals.push_back(ordinal);
  }
  if (ordinals.empty()) {
    fail(DFFT_ERROR_ARGUMENT, "option devices is '", devices,
         "'; it must be cpu, cuda, cuda:all, or a list of different GPUs such as cuda:0,cuda:1");
  }
  return ordinals;
}

std::vector<int> chosen_gpus(const Options& options, int count, int host_rank) {
  const std::string& devices = options.text(Key::devices);
  const int usable =
      options.has(Key::devices_per_host)
          ? static_cast<int>(std::min<Index>(options.integer(Key::devices_per_host), count))
          : count;
  if (devices == "cuda") return {host_rank % usable};
  if (devices == "cuda:all") return comm::Team::everyone(0, usable).ranks;
  std::vector<int> ordinals = listed_gpus(devices);
  if (std::ranges::max(ordinals) >= count) {
    fail(DFFT_ERROR_UNAVAILABLE, "option devices is ", devices,
         ", but the last GPU here is cuda:", count - 1);
  }
  return ordinals;
}

// Fails on all ranks unless NCCL can connect them.
const comm::Module& agree_on_nccl(comm::Rendezvous& ranks, const Gpu& gpu) {
  const comm::Module* nccl = nullptr;
  const std::vector<std::string> identities = comm::all_or_none(ranks, [&] {
    nccl = &load_module("nccl");
    return gpu.identity();
  });
  for (auto one = identities.begin(); one != identities.end(); ++one) {
    if (const auto same = std::find(identities.begin(), one, *one); same != one) {
      throw comm::AgreedError(
          DFFT_ERROR_UNAVAILABLE,
          concat("NCCL needs one GPU for each rank, but ranks ", same - identities.begin(), " and ",
                 one - identities.begin(), " share one; start fewer ranks on each host"));
    }
  }
  return *nccl;
}

[[noreturn]] void refuse_capture(std::string_view reason, std::string_view remedy) {
  fail(DFFT_ERROR_UNSUPPORTED, "option stream is being captured in a CUDA graph, but ", reason,
       "; ", remedy);
}

}  // namespace

bool wants_gpus(const Options& options) {
  const std::string& devices = options.text(Key::devices);
  return devices != "cpu" &&
         (devices == "cuda" || devices == "cuda:all" || !listed_gpus(devices).empty());
}

std::unique_ptr<Fleet> open_gpus(comm::Rendezvous& ranks, const Options& options, int host_rank,
                                 Device& host) {
  if (!wants_gpus(options)) return nullptr;
  std::unique_ptr<Fleet> fleet;
  comm::all_or_none(ranks, [&] {
    const comm::Module& cuda = load_module("cuda");
    const GpuSettings settings{
        options.choice<Fuse>(Key::fuse),
        options.has(Key::kernel_cache) ? options.text(Key::kernel_cache) : ""};
    std::vector<std::unique_ptr<Gpu>> gpus;
    for (const int ordinal : chosen_gpus(options, cuda.gpu_count(), host_rank))
      gpus.push_back(cuda.open_gpu(ordinal, settings));
    fleet = std::make_unique<Fleet>(std::move(gpus), host, options.integer(Key::gpu_tile_memory));
    return "";
  });
  return fleet;
}

std::unique_ptr<comm::Transport> connect_gpus(comm::Rendezvous& ranks, const Options& options,
                                              std::unique_ptr<comm::Transport> host, Gpu& gpu,
                                              const Logger& logger) {
  const auto wanted = options.choice<TransportKind>(Key::transport);
  if (ranks.size() > 1 && (wanted == TransportKind::nccl || wanted == TransportKind::automatic)) {
    try {
      return agree_on_nccl(ranks, gpu).connect_gpus(ranks, host, gpu, options.number(Key::timeout));
    } catch (const comm::AgreedError& error) {
      if (wanted == TransportKind::nccl) throw;
      logger.log(LogLevel::warn, "data will go between GPUs by way of the host: ", error.what());
    }
  }
  return comm::stage_through(std::move(host), gpu);
}

auto GpuQueue::order_at(const Options& options, bool collective, int position) const -> Order {
  Order order{&fleet_[position], options.pointer(Key::stream),
              options.choice<Completion>(Key::completion) == Completion::host, collective};
  order.capturing = order.member->gpu->check_stream(order.stream);
  return order;
}

auto GpuQueue::read_order(const Options& options, bool collective, int position) const -> Order {
  const Order order = order_at(options, collective, position);
  if (order.capturing)
    refuse_capture("only dfft_exec of a local plan can be part of one",
                   "make this call before or after the capture");
  return order;
}

auto GpuQueue::order_for_plan(const Options& options, bool collective, const Holder& holder) const
    -> Order {
  Order order = collective ? read_order(options, true, holder.position)
                           : order_at(options, false, holder.position);
  if (order.capturing && order.waits) refuse_capture("completion is host", "use completion=stream");
  order.resident = holder.has_all;
  return order;
}

void GpuQueue::enter(std::optional<Gpu::Scope>& scope) const {
  scope.emplace(*fleet_[last_holder_.load(std::memory_order_relaxed)].gpu, nullptr, true,
                Gpu::Callers::this_gpu);
}

auto GpuQueue::holder_of(std::initializer_list<const void*> buffers) const -> Holder {
  Gpu& gpu = *fleet_[fleet_.current()].gpu;
  const Gpu::Scope scope(gpu, nullptr, true, Gpu::Callers::this_gpu);
  std::optional<int> holder;
  bool has_all = true;
  for (const void* buffer : buffers) {
    if (buffer == nullptr) continue;
    const Residence found = gpu.locate(buffer);
    has_all = has_all && !found.on_host();
    if (found.memory != Memory::device) continue;
    if (holder && *holder != found.gpu) {
      fail(DFFT_ERROR_ARGUMENT, "the buffers lie on cuda:", *holder, " and on cuda:", found.gpu,
           "; put them on one GPU");
    }
    holder = found.gpu;
  }
  const int position = holder ? fleet_.position_of(*holder, "a buffer lies on") : 0;
  last_holder_.store(position, std::memory_order_relaxed);
  return {position, has_all};
}

std::shared_ptr<const Mark> GpuQueue::mark(const Order& order) {
  const Gpu::Scope scope(*order.member->gpu, order.stream);
  return order.member->gpu->mark();
}

comm::Transfer GpuQueue::staged(const comm::Transfer& transfer, const Options& options) {
  const Order order = read_order(options, false);
  const Gpu::Scope scope(fleet_.first(), order.stream, order.waits);
  return gpu_group_.transfer(transfer);
}

void GpuQueue::perform(const Order& order, const std::function<void()>& work, const Mark* after) {
  Gpu& gpu = *order.member->gpu;
  Gpu::Scope scope(gpu, order.stream, order.waits,
                   order.collective ? Gpu::Callers::any : Gpu::Callers::this_gpu);
  scope.capturing = order.capturing;
  scope.resident = order.resident;
  const Gpu::Annotation annotation(gpu, order.name);
  try {
    if (after != nullptr) gpu.follow(*after);
    if (order.collective) gpu_group_.begin();
    work();
    if (order.collective) return gpu_group_.end();
  } catch (const comm::AgreedError&) {
    throw;  // before any work began
  } catch (...) {
    // What did begin must let go of the caller's buffers.
    if (order.waits) gpu.finish();
    throw;
  }
  if (order.waits) gpu.finish();
}

void GpuQueue::run(const Order& order, const std::function<void()>& work) {
  if (!order.collective) return perform(order, work, nullptr);
  group_.run([&] { perform(order, work, nullptr); });
}

// The caller's stream may be gone, or another thread's, by the time a Worker comes to the work.
std::shared_ptr<const Outcome> GpuQueue::submit(const Order& order, std::function<void()> work) {
  if (order.capturing)
    refuse_capture("no request can follow a graph's runs", "pass NULL as request");
  if (!order.waits) run(order, work);
  const std::shared_ptr<const Mark> now = mark(order);
  if (!order.waits) {
    return worker_.submit([this, now, collective = order.collective] {
      now->wait();
      if (collective) gpu_group_.require_healthy();
    });
  }
  const Order moved{order.member, order.member->request_stream.get(), true, order.collective,
                    order.name};
  auto later = [this, moved, now, own = std::move(work)] { perform(moved, own, now.get()); };
  return order.collective ? group_.submit(std::move(later)) : worker_.submit(std::move(later));
}

}  // namespace dfft
