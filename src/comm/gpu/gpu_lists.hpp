// Lists of buffers and conditional broadcasts on a GpuGroup, as buffer_list.hpp and broadcaster.hpp
// have them on a Group. Lists go from GPU to GPU. What compresses or compares runs on the host.
#pragma once

#include "comm/gpu/gpu_group.hpp"
#include "comm/training/broadcaster.hpp"

namespace dfft::comm {

inline void perform(GpuGroup& gpus, const Collective& call) { gpus.perform(call); }

void perform_list(GpuGroup& gpus, const std::string& name, const ListSettings& settings,
                  std::span<const ListEntry> buffers);

void broadcast_once(GpuGroup& gpus, const Collective& call, const BroadcastOptions& per_call);

void update(GpuGroup& gpus, Broadcaster& broadcaster, const BroadcastOptions& per_call);
inline void update(Group& group, Broadcaster& broadcaster, const BroadcastOptions& per_call) {
  broadcaster.update(group, per_call, broadcaster.call().output);
}

}  // namespace dfft::comm
