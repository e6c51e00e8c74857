#include "plan/scripted_transform.hpp"

#include <algorithm>
#include <utility>

#include "core/buffer.hpp"

namespace dfft {

ScriptedTransform::ScriptedTransform(Scripts scripts, std::string identity, int ranks,
                                     PlanResources& resources, const FusionSettings& fusion)
    : resources_(resources),
      identity_(std::move(identity)),
      tables_(std::move(scripts.tables)),
      table_bytes_(scripts.table_bytes) {
  const auto way_of = [&](const char* name, std::optional<Script>& script) {
    Way way{name, nullptr, {}};
    if (script)
      way.runner = std::make_unique<ScriptRunner>(std::move(*script), ranks, resources, fusion);
    way.digest = comm::Digest::of(describe_call(way));
    return way;
  };
  ways_ = {way_of("forward", scripts.forward), way_of("inverse", scripts.inverse)};
}

std::string ScriptedTransform::describe_call(const Way& way) const {
  return concat("dfft_exec direction=", way.name, " ", identity_);
}

void ScriptedTransform::prepare() {
  resources_.reserve_window(window_bytes());
  for (Table& table : std::exchange(tables_, {})) compute(table);
}

void ScriptedTransform::compute(Table& table) {
  Device& device = resources_.device();
  std::optional<ScriptRunner> runner;
  std::shared_ptr<std::byte> input;
  std::byte* workspace = nullptr;
  resources_.group().agree([&] {
    if (!table_memory_) table_memory_ = device.allocate(table_bytes_);
    const HostBuffer filled(table.filled_bytes);
    table.fill(filled.data());
    if (table.script) {
      runner.emplace(std::move(*table.script), resources_.group().size(), resources_,
                     FusionSettings{Fuse::never});
      workspace = resources_.workspace(runner->workspace_bytes());
      input = device.allocate(filled.bytes());
    }
    std::byte* to = runner ? input.get() : table_memory_.get() + table.offset;
    if (filled.bytes() > 0) device.copy(filled.data(), to, filled.bytes(), StoreMode::cached);
    return "a plan's table";
  });
  if (!runner) return;
  resources_.reserve_window(runner->window_bytes());
  resources_.complete([&] {
    runner->run(input.get(), table_memory_.get() + table.offset, table_memory_.get(), workspace);
  });
}

void ScriptedTransform::run(Direction direction, const void* in, void* out, void* workspace) const {
  const Way& way = ways_[direction == Direction::forward ? 0 : 1];
  comm::Group& group = resources_.group();
  group.prepare_or_refuse([&] {
    if (workspace == nullptr) workspace = resources_.workspace(way.runner->workspace_bytes());
  });
  if (group.checks()) group.agree(way.digest, [this, &way] { return describe_call(way); });
  way.runner->run(in, out, table_memory_.get(), static_cast<std::byte*>(workspace));
}

Index ScriptedTransform::workspace_bytes() const {
  Index bytes = 0;
  for (const Way& way : ways_)
    bytes = std::max(bytes, way.runner ? way.runner->workspace_bytes() : 0);
  return bytes;
}

Index ScriptedTransform::window_bytes() const {
  Index bytes = 0;
  for (const Way& way : ways_) bytes = std::max(bytes, way.runner ? way.runner->window_bytes() : 0);
  return bytes;
}

Index ScriptedTransform::table_bytes() const {
  Index bytes = table_bytes_;
  for (const Way& way : ways_) bytes += way.runner ? way.runner->bytes() : 0;
  return bytes;
}

Index ScriptedTransform::launches(Direction direction) const {
  return ways_[direction == Direction::forward ? 0 : 1].runner->launches();
}

std::string ScriptedTransform::describe() const {
  std::string text;
  for (const Way& way : ways_) {
    if (!way.runner) continue;
    for (const std::string& line : way.runner->summary())
      text += concat(way.name, ", ", line, "\n");
  }
  return text;
}

}  // namespace dfft
