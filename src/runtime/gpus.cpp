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
  if (devices == "cuda:all") return comm::RankSubset::everyone(0, usable).ranks;
  std::vector<int> ordinals = listed_gpus(devices);
  if (std::ranges::max(ordinals) >= count) {
    fail(DFFT_ERROR_UNAVAILABLE, "option devices is ", devices,
         ", but the last GPU here is cuda:", count - 1);
  }
  return ordinals;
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

std::unique_ptr<GpuSet> open_gpus(comm::Rendezvous& ranks, const Options& options, int host_rank,
                                  Device& host) {
  if (!wants_gpus(options)) return nullptr;
  std::unique_ptr<GpuSet> gpu_set;
  comm::all_or_none(ranks, [&] {
    const Module& cuda = load_module("cuda");
    const GpuSettings settings{
        options.choice<Fuse>(Key::fuse),
        options.has(Key::kernel_cache) ? options.text(Key::kernel_cache) : ""};
    std::vector<std::unique_ptr<Gpu>> gpus;
    for (const int ordinal : chosen_gpus(options, cuda.gpu_count(), host_rank))
      gpus.push_back(cuda.open_gpu(ordinal, settings));
    gpu_set =
        std::make_unique<GpuSet>(std::move(gpus), host, options.integer(Key::gpu_tile_memory));
    return "";
  });
  return gpu_set;
}

std::unique_ptr<comm::Transport> connect_gpus(comm::Rendezvous& ranks, const Options& options,
                                              std::unique_ptr<comm::Transport> host, Gpu& gpu,
                                              const Logger& logger) {
  const auto wanted = options.choice<TransportKind>(Key::transport);
  if (ranks.size() > 1 && (wanted == TransportKind::nccl || wanted == TransportKind::automatic)) {
    try {
      const Module* nccl = nullptr;
      comm::all_or_none(ranks, [&] {
        nccl = &load_module("nccl");
        comm::CallOrder::of(gpu)->drain();
        return "";
      });
      return nccl->connect_gpus(ranks, host, gpu, options.number(Key::timeout));
    } catch (const comm::AgreedError& error) {
      if (wanted == TransportKind::nccl) throw;
      logger.log(LogLevel::warn, "data will go between GPUs through host memory: ", error.what());
    }
  }
  return comm::stage_through(std::move(host), gpu);
}

auto GpuSubmitter::submission_at(const Options& options, bool collective, int position) const
    -> Submission {
  Submission submission{&gpu_set_[position], options.pointer(Key::stream),
                        options.choice<Completion>(Key::completion) == Completion::host,
                        collective};
  submission.capturing = submission.member->gpu->check_stream(submission.stream);
  return submission;
}

auto GpuSubmitter::read_submission(const Options& options, bool collective, int position) const
    -> Submission {
  const Submission submission = submission_at(options, collective, position);
  if (submission.capturing)
    refuse_capture("only dfft_exec of a local plan can be part of one",
                   "make this call before or after the capture");
  return submission;
}

auto GpuSubmitter::submission_for_plan(const Options& options, bool collective,
                                       const BufferOwner& owner) const -> Submission {
  Submission submission = collective ? read_submission(options, true, owner.position)
                                     : submission_at(options, false, owner.position);
  if (submission.capturing && submission.waits)
    refuse_capture("completion is host", "use completion=stream");
  return submission;
}

void GpuSubmitter::enter(std::optional<Gpu::Scope>& scope) const {
  scope.emplace(*gpu_set_[last_owner_.load(std::memory_order_relaxed)].gpu, nullptr, true,
                Gpu::Callers::this_gpu);
}

auto GpuSubmitter::owner_of(std::initializer_list<const void*> buffers) const -> BufferOwner {
  Gpu& gpu = *gpu_set_[gpu_set_.current()].gpu;
  const Gpu::Scope scope(gpu, nullptr, true, Gpu::Callers::this_gpu);
  std::optional<int> owner;
  bool has_all = true;
  for (const void* buffer : buffers) {
    if (buffer == nullptr) continue;
    const PointerAttributes found = gpu.locate(buffer);
    has_all = has_all && !found.on_host();
    if (found.memory != Memory::device) continue;
    if (owner && *owner != found.gpu) {
      fail(DFFT_ERROR_ARGUMENT, "the buffers lie on cuda:", *owner, " and on cuda:", found.gpu,
           "; put them on one GPU");
    }
    owner = found.gpu;
  }
  const int position = owner ? gpu_set_.position_of(*owner, "a buffer lies on") : 0;
  last_owner_.store(position, std::memory_order_relaxed);
  return {position, has_all};
}

std::shared_ptr<const Event> GpuSubmitter::record_event(const Submission& submission) {
  const Gpu::Scope scope(*submission.member->gpu, submission.stream);
  return submission.member->gpu->record_event();
}

comm::Transfer GpuSubmitter::staged(const comm::Transfer& transfer, const Options& options) {
  const Submission submission = read_submission(options, false);
  const Gpu::Scope scope(gpu_set_.first(), submission.stream, submission.waits);
  return gpu_group_.transfer(transfer);
}

void GpuSubmitter::perform(const Submission& submission, const std::function<void()>& work,
                           const Event* after) {
  Gpu& gpu = *submission.member->gpu;
  Gpu::Scope scope(gpu, submission.stream, submission.waits,
                   submission.collective ? Gpu::Callers::any : Gpu::Callers::this_gpu);
  scope.capturing = submission.capturing;
  const Gpu::ProfilerRange annotation(gpu, submission.name);
  try {
    if (after != nullptr) gpu.wait_event(*after);
    if (submission.collective) gpu_group_.begin();
    work();
    if (submission.collective) return gpu_group_.end();
  } catch (const comm::AgreedError&) {
    throw;  // before any work began
  } catch (...) {
    // What did begin must let go of the caller's buffers.
    if (submission.waits) gpu.finish();
    throw;
  }
  if (submission.waits) gpu.finish();
}

void GpuSubmitter::run(const Submission& submission, const std::function<void()>& work) {
  if (!submission.collective) return perform(submission, work, nullptr);
  group_.run([&] { perform(submission, work, nullptr); });
}

// The caller's stream may be gone, or another thread's, by the time a Worker comes to the work.
std::shared_ptr<const WorkResult> GpuSubmitter::submit(const Submission& submission,
                                                       std::function<void()> work) {
  if (submission.capturing)
    refuse_capture("no request can follow a graph's runs", "pass NULL as request");
  if (!submission.waits) run(submission, work);
  const std::shared_ptr<const Event> now = record_event(submission);
  if (!submission.waits) {
    return worker_.submit([this, now, collective = submission.collective] {
      now->wait();
      if (collective) gpu_group_.require_healthy();
    });
  }
  const Submission moved{submission.member, submission.member->request_stream.get(), true,
                         submission.collective, submission.name};
  auto later = [this, moved, now, own = std::move(work)] { perform(moved, own, now.get()); };
  return submission.collective ? group_.submit(std::move(later)) : worker_.submit(std::move(later));
}

}  // namespace dfft
