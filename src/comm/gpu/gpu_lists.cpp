#include "comm/gpu/gpu_lists.hpp"

namespace dfft::comm {
namespace {

GpuGroup::BufferAccess use_of(const std::byte* buffer, Index bytes, bool written) {
  return {buffer, bytes > 0 ? std::vector{Range{0, bytes}} : std::vector<Range>{}, true, written};
}

// work(buffer, per_call), both in the host's reach.
template <class Work>
void broadcast_on_host(GpuGroup& gpus, const Collective& call, BroadcastOptions per_call,
                       const Work& work) {
  const bool reads_mask = per_call.mask && gpus.group().rank() == call.root;
  gpus.on_host({use_of(call.output, call.bytes(), true),
                use_of(per_call.mask.value_or(nullptr), reads_mask ? call.count : 0, false)},
               "the root decides on the host what to send",
               [&](std::span<std::byte* const> buffers) {
                 if (per_call.mask) per_call.mask = buffers[1];
                 work(buffers[0], per_call);
               });
}

// Collective.
bool all_agree(Group& group, const std::string& name, bool own) {
  if (group.checks()) group.agree([&] { return name; });
  std::byte vote{own};
  group.perform_agreed(Collective{.pattern = Pattern::allreduce, .reduction = {.op = Op::min}}.on(
      &vote, 1, DType::uint8));
  return vote != std::byte{0};
}

}  // namespace

void perform_list(GpuGroup& gpus, const std::string& name, const ListSettings& settings,
                  std::span<const ListEntry> buffers) {
  Gpu& gpu = gpus.gpu();
  const auto can_stay_on_gpu = [&](const ListEntry& one) {
    if (settings.model().on(one.data, one.count, one.dtype).widens()) return false;
    return one.count == 0 || gpu.locate(one.data).serves(gpu.ordinal());
  };
  if (gpus.is_direct() && all_agree(gpus.group(), name,
                                    settings.model().compression == Compression::none &&
                                        std::ranges::all_of(buffers, can_stay_on_gpu))) {
    return perform_list(gpus.group(), name, settings, buffers, &gpus);
  }
  std::vector<GpuGroup::BufferAccess> uses;
  uses.reserve(buffers.size());
  for (const ListEntry& one : buffers) uses.push_back(use_of(one.data, one.bytes(), true));
  gpus.on_host(uses, GpuGroup::kUsualReason, [&](std::span<std::byte* const> places) {
    std::vector<ListEntry> moved(buffers.begin(), buffers.end());
    for (std::size_t i = 0; i < moved.size(); ++i) moved[i].data = places[i];
    perform_list(gpus.group(), name, settings, moved);
  });
}

void broadcast_once(GpuGroup& gpus, const Collective& call, const BroadcastOptions& per_call) {
  broadcast_on_host(gpus, call, per_call, [&](std::byte* buffer, const BroadcastOptions& moved) {
    broadcast_once(gpus.group(), call.on(buffer, call.count, call.reduction.dtype), moved);
  });
}

void update(GpuGroup& gpus, Broadcaster& broadcaster, const BroadcastOptions& per_call) {
  broadcast_on_host(gpus, broadcaster.call(), per_call,
                    [&](std::byte* buffer, const BroadcastOptions& moved) {
                      broadcaster.update(gpus.group(), moved, buffer);
                    });
}

}  // namespace dfft::comm
