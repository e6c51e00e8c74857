#include "plan/script_runner.hpp"

#include <algorithm>
#include <cstdint>
#include <tuple>
#include <utility>

namespace dfft {
namespace {

// A step and its kernel take about this much for each copy or message.
constexpr Index kBytesPerEntry = 256;

auto fields_of(const TransformSpec& spec) {
  return std::tie(spec.signal.dtype, spec.signal.box, spec.signal.strides, spec.spectrum.box,
                  spec.spectrum.strides, spec.axes, spec.lengths, spec.in_place, spec.forward_scale,
                  spec.inverse_scale, spec.only);
}

}  // namespace

ScriptRunner::ScriptRunner(Script script, int ranks, PlanResources& resources,
                           const FusionSettings& fusion)
    : resources_(resources),
      fusion_(fusion),
      script_(std::move(script)),
      buffers_(buffer::kFirstWindow + ranks) {
  for (Step& step : std::exchange(script_.steps, {})) {
    calls_.push_back(std::visit([this](auto& chosen) { return bind(chosen); }, step));
    bytes_ += static_cast<Index>(sizeof(Call));
  }
  for (Index& bytes : script_.reserved) {
    bytes = round_up(bytes, kCacheLineBytes);
    workspace_bytes_ += bytes;
  }
  if (workspace_bytes_ > 0) workspace_bytes_ += kCacheLineBytes;
}

auto ScriptRunner::bind(const Operation& operation) -> Call {
  const Copies* copies = std::get_if<Copies>(&operation);
  bytes_ += kBytesPerEntry * (copies != nullptr ? std::ssize(*copies) : 1);
  std::unique_ptr<Kernel> kernel = resources_.device().plan(operation);
  launches_ += kernel->launches();
  return kernel;
}

// Most tiles are alike, and share a transform.
auto ScriptRunner::bind(const TransformStep& step) -> Call {
  auto known = std::ranges::find_if(transforms_, [&](const auto& entry) {
    return fields_of(entry.first) == fields_of(step.spec);
  });
  if (known == transforms_.end()) {
    TransformSpec spec = step.spec;
    spec.fusion = fusion_;
    known = transforms_.emplace(known, spec, resources_.device().plan(spec));
    workspace_bytes_ = std::max(workspace_bytes_, known->second->workspace_bytes());
    bytes_ += known->second->table_bytes();
  }
  launches_ += known->second->launches(*step.spec.only);
  return TransformCall{known->second.get(), *step.spec.only, step.from, step.to};
}

auto ScriptRunner::bind(Post& post) -> Call {
  std::deque<comm::Message>& messages = messages_[post.slot];
  while (messages.size() < post.messages.size()) messages.emplace_back();
  bytes_ += static_cast<Index>(sizeof(PlannedMessage) * post.messages.size());
  return std::move(post);
}

void ScriptRunner::run(const void* in, void* out, std::byte* tables, std::byte* workspace) {
  buffers_[buffer::kIn] = static_cast<std::byte*>(const_cast<void*>(in));
  buffers_[buffer::kOut] = static_cast<std::byte*>(out);
  buffers_[buffer::kTables] = tables;
  scratch_ = workspace + -reinterpret_cast<std::uintptr_t>(workspace) % kCacheLineBytes;
  for (int part = buffer::kFirstArray; part < buffer::kFirstWindow; ++part) {
    buffers_[part] = std::exchange(scratch_, scratch_ + script_.reserved[part]);
  }
  for (int rank = 0; script_.window_bytes > 0 && rank < resources_.group().size(); ++rank) {
    buffers_[buffer::kFirstWindow + rank] = resources_.window_of(rank);
  }
  try {
    for (const Call& call : calls_)
      std::visit([this](const auto& chosen) { perform(chosen); }, call);
  } catch (...) {
    abandon();
    throw;
  }
  if (script_.window_bytes > 0)
    resources_.group().counters().native.sent.add_in_turn(script_.costs.sent_bytes);
}

void ScriptRunner::perform(const TransformCall& call) {
  call.transform->run(call.direction, locate(buffers_, call.from), locate(buffers_, call.to),
                      scratch_);
}

void ScriptRunner::perform(const Post& post) {
  const ScopedTimer timer(Activity::communicating);
  comm::Transport& transport = resources_.group().progress().transport();
  auto message = messages_[post.slot].begin();
  for (const auto& [way, peer, data, bytes] : post.messages) {
    std::byte* const address = locate(buffers_, data);
    transport.post(*message++, {way, peer, comm::Channel::collective, address, bytes,
                                StoreMode::cached, resources_.owner_of(address)});
  }
  transport.end_round();
}

void ScriptRunner::perform(Await await) {
  for (const comm::Message& message : messages_[await.slot])
    resources_.group().progress().await(message);
}

// A rank that stops halfway, for whatever reason, is out of step for good.
void ScriptRunner::abandon() noexcept {
  comm::ProgressEngine& progress = resources_.group().progress();
  progress.abort();
  for (std::deque<comm::Message>& messages : messages_) {
    for (comm::Message& message : messages) {
      if (message.pending()) progress.transport().withdraw(message);
    }
  }
}

}  // namespace dfft
