#include "program/executor.hpp"

#include <algorithm>
#include <utility>

#include "core/os/floating_point.hpp"
#include "device/generic_kernels.hpp"

namespace dfft {

// Turns the steps of one Program into calls, and adds up what they need.
class Executor::Compiler {
 public:
  Compiler(Executor& owner, const FusionSettings& fusion, std::string_view direction)
      : owner_(owner), device_(owner.resources_.device()), fusion_(fusion), direction_(direction) {}

  CompiledProgram compile(Program program) && {
    for (Program::Step& step : program.steps)
      std::visit([this](auto& chosen) { add(std::move(chosen)); }, step);
    std::array<Index, buffer::kFirstWindow + 1>& offsets = result_.offsets;
    for (int part = buffer::kScratch; part < buffer::kFirstWindow; ++part)
      offsets[part + 1] = offsets[part] + round_up(program.reserved[part], kCacheLineBytes);
    result_.default_operand = program.default_operand;
    const Index bytes = offsets.back() + step_bytes_;
    result_.workspace_bytes = bytes > 0 ? bytes + kCacheLineBytes : 0;
    if (program.window_bytes > 0) result_.shared_sent_bytes = program.costs.sent_bytes;
    owner_.window_bytes_ = std::max(owner_.window_bytes_, program.window_bytes);
    owner_.kept_bytes_ += static_cast<Index>(sizeof(Call) * result_.calls.size());
    return std::move(result_);
  }

 private:
  // A kernel keeps about this much for each of its copies.
  static constexpr Index kBytesPerCopy = 256;

  void add(std::unique_ptr<Kernel> kernel) {
    result_.launches += kernel->launches();
    result_.calls.emplace_back(std::move(kernel));
  }

  void add(const Operation& operation) {
    const Copies* copies = std::get_if<Copies>(&operation);
    owner_.kept_bytes_ += kBytesPerCopy * (copies != nullptr ? std::ssize(*copies) : 1);
    add(device_.plan(operation));
  }

  void add(const StageStep& step) { add(stage_kernel(device_, step.stage, step.job, step.rows)); }

  void add(const ReduceStep& step) {
    add(reduction_kernel(device_, step.reduction, step.parts, step.parts.front(), step.count));
  }

  // Most tiles are alike and share a transform, as do the two directions of a local plan.
  void add(TransformStep step) {
    step.spec.fusion = fusion_;
    std::list<PlannedTransform>& known = owner_.transforms_;
    auto planned = std::ranges::find(known, step.spec, &PlannedTransform::spec);
    if (planned == known.end()) {
      std::unique_ptr<const Transform> transform = device_.plan(step.spec);
      owner_.kept_bytes_ += transform->table_bytes();
      planned = known.insert(planned, {std::move(step.spec), std::move(transform)});
    }
    step_bytes_ = std::max(step_bytes_, planned->transform->workspace_bytes());
    result_.launches += planned->transform->launches(step.direction);
    result_.calls.emplace_back(TransformCall{&*planned, step.direction, step.from, step.to});
  }

  void add(const PipelineStep& step) {
    std::shared_ptr<const PipelineKernel>& kernel = pipelines_[step.pipeline.get()];
    if (!kernel) {
      RowPipeline pipeline = *step.pipeline;
      pipeline.fusion = fusion_;
      kernel = device_.compile(pipeline);
      add(CommentStep{concat(pipeline.name, ": ", kernel->describe())});
      step_bytes_ = std::max(step_bytes_, kernel->workspace_bytes());
      owner_.kept_bytes_ += kernel->table_bytes();
    }
    result_.launches += kernel->launches();
    result_.calls.emplace_back(PipelineCall{kernel, step.buffers});
  }

  void add(PostStep step) {
    owner_.most_messages_ = std::max(owner_.most_messages_, step.messages.size());
    owner_.kept_bytes_ += static_cast<Index>(sizeof(PlannedMessage) * step.messages.size());
    result_.calls.emplace_back(std::move(step));
  }

  void add(AllreduceStep step) { result_.calls.emplace_back(step); }
  void add(AwaitStep step) { result_.calls.emplace_back(step); }
  void add(BarrierStep step) { result_.calls.emplace_back(step); }

  void add(const CommentStep& step) {
    owner_.description_ += concat(direction_, ", ", step.text, "\n");
  }

  Executor& owner_;
  Device& device_;
  FusionSettings fusion_;
  std::string_view direction_;
  CompiledProgram result_;
  std::map<const RowPipeline*, std::shared_ptr<const PipelineKernel>> pipelines_;
  Index step_bytes_ = 0;  // transforms and pipelines take turns in it
};

// The state of one execution.
class Executor::Run {
 public:
  Run(const Executor& owner, const CompiledProgram& program, const void* in, void* out,
      std::byte* workspace, const void* operand = nullptr)
      : resources_(owner.resources_), program_(program), collective_(owner.collective_) {
    const std::span<std::byte*> buffers = owner.window_bytes_ > 0 ? resources_.buffers() : own_;
    workspace += -reinterpret_cast<std::uintptr_t>(workspace) % kCacheLineBytes;
    buffers[buffer::kIn] = static_cast<std::byte*>(const_cast<void*>(in));
    buffers[buffer::kOut] = static_cast<std::byte*>(out);
    buffers[buffer::kTables] = owner.tables_.get();
    for (int part = buffer::kScratch; part < buffer::kFirstWindow; ++part)
      buffers[part] = workspace + program.offsets[part];
    if (operand == nullptr && program.default_operand)
      operand = locate(buffers, *program.default_operand);
    buffers[buffer::kOperand] = static_cast<std::byte*>(const_cast<void*>(operand));
    buffers_ = buffers;
    scratch_ = workspace + program.offsets.back();
  }

  void execute() const {
    const NonStopFloatingPoint non_stop;
    try {
      for (const Call& call : program_.calls)
        std::visit([this](const auto& chosen) { perform(chosen); }, call);
    } catch (const comm::AgreedError&) {
      throw;
    } catch (...) {
      if (collective_) resources_.abort();
      throw;
    }
    if (program_.shared_sent_bytes > 0)
      resources_.group().counters().native.sent.add_in_turn(program_.shared_sent_bytes);
  }

 private:
  void perform(const std::unique_ptr<Kernel>& kernel) const { kernel->run(buffers_); }

  void perform(const PipelineCall& call) const {
    std::array<std::byte*, RowPipeline::kBuffers> buffers{};
    for (std::size_t i = 0; i < buffers.size(); ++i) buffers[i] = locate(buffers_, call.buffers[i]);
    call.kernel->run(buffers, scratch_);
  }

  void perform(const TransformCall& call) const {
    call.planned->transform->run(call.direction, locate(buffers_, call.from),
                                 locate(buffers_, call.to), scratch_);
  }

  void perform(const AllreduceStep& step) const {
    const comm::Collective call{.pattern = comm::Pattern::allreduce, .reduction = step.reduction};
    resources_.perform(call.on(locate(buffers_, step.data), step.count, step.reduction.dtype));
  }

  void perform(const PostStep& step) const {
    const ScopedTimer timer(Activity::communicating);
    comm::Transport& transport = resources_.group().progress().transport();
    auto message = resources_.messages(step.slot).begin();
    for (const auto& [way, peer, data, bytes] : step.messages) {
      std::byte* const address = locate(buffers_, data);
      transport.post(*message++, {way, peer, comm::Channel::collective, address, bytes,
                                  StoreMode::cached, resources_.owner_of(address)});
    }
    transport.end_round();
  }

  void perform(AwaitStep step) const {
    for (const comm::Message& message : resources_.messages(step.slot))
      resources_.group().progress().await(message);
  }

  void perform(BarrierStep /*step*/) const { resources_.group().barrier(); }

  PlanResources& resources_;
  const CompiledProgram& program_;
  std::array<std::byte*, buffer::kFirstWindow> own_{};
  Buffers buffers_;
  std::byte* scratch_;
  bool collective_;
};

Executor::Executor(Program forward, std::optional<Program> inverse, const std::string& identity,
                   PlanResources& resources, const FusionSettings& fusion)
    : resources_(resources),
      collective_(forward.collective || (inverse && inverse->collective)),
      kept_bytes_(forward.tables->bytes()),
      host_tables_(forward.tables) {
  const auto compile = [&](Program& program, std::string_view direction) {
    std::ranges::move(program.setups, std::back_inserter(setups_));
    CompiledProgram result = Compiler(*this, fusion, direction).compile(std::move(program));
    if (!collective_) return result;
    result.name = concat("dfft_exec direction=", direction, " plan=", identity);
    result.digest = comm::Digest::of(result.name);
    return result;
  };
  programs_[0] = compile(forward, "forward");
  if (inverse) programs_[1] = compile(*inverse, "inverse");
  only_ = find_only_transform();
}

auto Executor::find_only_transform() const -> const PlannedTransform* {
  const auto is_whole_transform = [](const CompiledProgram& program) {
    if (program.calls.size() != 1) return false;
    const auto* call = std::get_if<TransformCall>(&program.calls.front());
    return call != nullptr && !call->planned->spec.only;
  };
  return std::ranges::all_of(programs_, is_whole_transform) ? &transforms_.front() : nullptr;
}

void Executor::prepare() {
  // Setups are planned apart, so that the plan does not keep their transforms.
  std::list<Executor> setups;
  std::byte* workspace = nullptr;
  const auto get_memory = [&] {
    Device& device = resources_.device();
    tables_ = std::exchange(host_tables_, nullptr)->upload(device);
    Index bytes = 0;
    for (Program& program : std::exchange(setups_, {})) {
      // One run does not repay a compilation.
      Executor& setup = setups.emplace_back(std::move(program), std::nullopt, "", resources_,
                                            FusionSettings{Fuse::never});
      setup.tables_ = tables_;
      most_messages_ = std::max(most_messages_, setup.most_messages_);
      if (setup.collective_) {
        bytes = std::max(bytes, setup.workspace_bytes());
        continue;
      }
      setup.run(Direction::forward, nullptr, nullptr, nullptr);
      device.finish();
    }
    if (collective_) {
      resources_.reserve_messages(most_messages_);
      workspace = resources_.workspace(bytes);
    }
    return "a plan's tables";
  };
  if (!collective_) return void(get_memory());
  resources_.group().agree(get_memory);
  resources_.reserve_window(window_bytes_);
  for (const Executor& setup : setups) {
    if (!setup.collective_) continue;
    resources_.reserve_window(setup.window_bytes_);
    resources_.complete(
        [&] { Run(setup, setup.programs_[0], nullptr, nullptr, workspace).execute(); });
  }
}

void Executor::run(Direction direction, const void* in, void* out, void* workspace,
                   BoundOperand operand) const {
  if (only_ != nullptr) return only_->transform->run(direction, in, out, workspace);
  const CompiledProgram& program = compiled(direction);
  std::shared_ptr<std::byte> borrowed;
  if (collective_) {
    comm::Group& group = resources_.group();
    group.prepare_or_refuse([&] {
      if (workspace == nullptr) workspace = resources_.workspace(program.workspace_bytes);
    });
    const auto describe = [&] {
      return operand.digest == 0 ? program.name
                                 : concat(program.name, " signal_lengths=digest:", operand.digest);
    };
    if (group.checks())
      group.agree(operand.digest == 0 ? program.digest : program.digest.then(operand.digest),
                  std::cref(describe));
  } else if (workspace == nullptr && program.workspace_bytes > 0) {
    borrowed = resources_.device().borrow(program.workspace_bytes);
    workspace = borrowed.get();
  }
  Run(*this, program, in, out, static_cast<std::byte*>(workspace), operand.data).execute();
}

Index Executor::workspace_bytes() const {
  if (only_ != nullptr) return only_->transform->workspace_bytes();
  return std::max(programs_[0].workspace_bytes, programs_[1].workspace_bytes);
}

}  // namespace dfft
