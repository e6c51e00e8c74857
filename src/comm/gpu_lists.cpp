#include "comm/gpu_lists.hpp"

namespace dfft::comm {
namespace {

GpuGroup::Use use_of(const std::byte* buffer, Index bytes, bool written) {
  return {buffer, bytes > 0 ? std::vector{Range{0, bytes}} : std::vector<Range>{}, true, written};
}

// work(buffer, occasion), both in the host's reach.
template <class Work>
void broadcast_on_host(GpuGroup& gpus, const Collective& call, Occasion occasion,
                       const Work& work) {
  const bool reads_mask = occasion.mask && gpus.group().rank() == call.root;
  gpus.on_host({use_of(call.output, call.bytes(), true),
                use_of(occasion.mask.value_or(nullptr), reads_mask ? call.count : 0, false)},
               "the root decides on the host what to send",
               [&](std::span<std::byte* const> buffers) {
                 if (occasion.mask) occasion.mask = buffers[1];
                 work(buffers[0], occasion);
               });
}

// Collective.
bool all_agree(Group& group, const std::string& name, bool own) {
  if (group.checks()) group.agree([&] { return name; });
  std::byte vote{own};
  group.carry_out(Collective{.pattern = Pattern::allreduce, .reduction = {.op = Op::min}}.on(
      &vote, 1, DType::uint8));
  return vote != std::byte{0};
}

}  // namespace

void perform_list(GpuGroup& gpus, const std::string& name, const Treatment& treatment,
                  std::span<const Listed> buffers) {
  Gpu& gpu = gpus.gpu();
  const auto can_stay_on_gpu = [&](const Listed& one) {
    if (treatment.model().on(one.data, one.count, one.dtype).widens()) return false;
    return one.count == 0 || gpu.locate(one.data).serves(gpu.ordinal());
  };
  if (gpus.is_direct() && all_agree(gpus.group(), name,
                                    treatment.model().compression == Compression::none &&
                                        std::ranges::all_of(buffers, can_stay_on_gpu))) {
    return perform_list(gpus.group(), name, treatment, buffers, &gpus);
  }
  std::vector<GpuGroup::Use> uses;
  uses.reserve(buffers.size());
  for (const Listed& one : buffers) uses.push_back(use_of(one.data, one.bytes(), true));
  gpus.on_host(uses, GpuGroup::kUsualReason, [&](std::span<std::byte* const> places) {
    std::vector<Listed> moved(buffers.begin(), buffers.end());
    for (std::size_t i = 0; i < moved.size(); ++i) moved[i].data = places[i];
    perform_list(gpus.group(), name, treatment, moved);
  });
}

void broadcast_once(GpuGroup& gpus, const Collective& call, const Occasion& occasion) {
  broadcast_on_host(gpus, call, occasion, [&](std::byte* buffer, const Occasion& moved) {
    broadcast_once(gpus.group(), call.on(buffer, call.count, call.reduction.dtype), moved);
  });
}

void update(GpuGroup& gpus, Broadcaster& broadcaster, const Occasion& occasion) {
  broadcast_on_host(gpus, broadcaster.call(), occasion,
                    [&](std::byte* buffer, const Occasion& moved) {
                      broadcaster.update(gpus.group(), moved, buffer);
                    });
}

}  // namespace dfft::comm
