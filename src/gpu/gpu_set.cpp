#include "gpu/gpu_set.hpp"

#include <algorithm>
#include <map>
#include <mutex>

#include "core/error.hpp"

namespace dfft {
namespace {

class GpuSetTransform final : public Transform {
 public:
  // An array that is too large for a GPU may still come from the host, a tile at a time.
  GpuSetTransform(const TransformSpec& spec, GpuSet& gpu_set) : spec_(spec), gpu_set_(gpu_set) {
    try {
      for (int i = 0; i < gpu_set.size(); ++i) resident_.push_back(gpu_set[i].gpu->plan(spec));
    } catch (const Error& error) {
      const Dims batch = other_axes(spec.spectrum.strides.size(), spec.axes);
      const auto has_several = [&](Index axis) { return spec.spectrum.box.extent[axis] != 1; };
      if (error.status() != DFFT_ERROR_MEMORY || std::ranges::none_of(batch, has_several)) throw;
      resident_.clear();
      too_large_ = error.what();
    }
    spec_.fusion.may_compile = false;
  }

  void run(Direction direction, const void* in, void* out, void* workspace) const override {
    const bool forward = direction == Direction::forward;
    if ((forward ? spec_.spectrum : spec_.signal).box.empty()) return;
    if (resident_.empty()) return planned_late().run(direction, in, out, nullptr);
    resident_[gpu_set_.current()]->run(direction, in, out, workspace);
  }

  Index workspace_bytes() const override {
    Index most = 0;
    for (const auto& one : resident_) most = std::max(most, one->workspace_bytes());
    return most;
  }
  Index table_bytes() const override {
    return resident_.empty() ? 0 : resident_[0]->table_bytes() * std::ssize(resident_);
  }
  Index launches(Direction direction) const override {
    return resident_.empty() ? 0 : resident_[0]->launches(direction);
  }
  std::string describe() const override {
    return resident_.empty() ? concat("planned when it first runs, because ", too_large_, "\n")
                             : resident_[0]->describe();
  }

 private:
  // There may be room by now.
  const Transform& planned_late() const {
    const std::lock_guard lock(mutex_);
    std::unique_ptr<const Transform>& transform = late_[gpu_set_.current()];
    Gpu& gpu = *gpu_set_[gpu_set_.current()].gpu;
    if (!transform) require_waiting(gpu, "the GPU had no room for the plan when it was made");
    if (!transform) transform = gpu.plan(spec_);
    return *transform;
  }

  TransformSpec spec_;  // for what a run plans
  GpuSet& gpu_set_;
  std::vector<std::unique_ptr<Transform>> resident_;
  std::string too_large_;
  mutable std::mutex mutex_;
  mutable std::map<int, std::unique_ptr<const Transform>> late_;
};

}  // namespace

GpuSet::Member::Member(std::unique_ptr<Gpu> opened)
    : gpu(std::move(opened)), request_stream(gpu->make_stream()) {
  for (std::shared_ptr<void>& stream : tile_streams) stream = gpu->make_stream();
}

GpuSet::GpuSet(std::vector<std::unique_ptr<Gpu>> gpus, Device& host, Index tile_memory)
    : host_(host), tile_memory_(tile_memory) {
  for (auto& gpu : gpus) members_.push_back(std::make_unique<Member>(std::move(gpu)));
}

int GpuSet::position_of(int ordinal, std::string_view what) const {
  for (int position = 0; position < size(); ++position) {
    if (members_[position]->gpu->ordinal() == ordinal) return position;
  }
  fail(DFFT_ERROR_ARGUMENT, what, " cuda:", ordinal, ", but the context has only ", describe(),
       "; name that GPU in the option devices");
}

int GpuSet::current() const {
  for (int position = 1; position < size(); ++position) {
    if (members_[position]->gpu->scope() != nullptr) return position;
  }
  return 0;
}

std::string GpuSet::describe() const {
  std::vector<std::string> names(size());
  for (int position = 0; position < size(); ++position)
    names[position] = members_[position]->gpu->describe();
  return join(names, ", ");
}

void GpuSet::complete(const std::function<void()>& work) {
  const Gpu::Scope scope(first(), members_[0]->request_stream.get());
  work();
  first().finish();
}

std::unique_ptr<Transform> GpuSet::plan(const TransformSpec& spec) {
  return std::make_unique<GpuSetTransform>(spec, *this);
}

}  // namespace dfft
