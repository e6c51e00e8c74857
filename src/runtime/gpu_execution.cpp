#include "runtime/gpu_execution.hpp"

#include "gpu/host_streamer.hpp"

namespace dfft {
namespace {

const PlanArray& input_of(const ExecCall& execution) {
  return execution.plan.array(read_side(execution.direction));
}

const PlanArray& output_of(const ExecCall& execution) {
  return execution.plan.array(written_side(execution.direction));
}

// The pointer of a side that is empty may be anything.
std::byte* if_used(const void* pointer, const PlanArray& array) {
  return array.touched.size() > 0 ? static_cast<std::byte*>(const_cast<void*>(pointer)) : nullptr;
}

// A Program of one direction, on any device.
TileWork compiled(Program program, Device& device, comm::Group& group, FusionSettings fusion) {
  struct Compiled {
    PlanResources resources;
    std::optional<Executor> executor = {};
  };
  const auto own = std::make_shared<Compiled>(Compiled{PlanResources(group, device, {})});
  fusion.may_compile = false;
  Executor& executor =
      own->executor.emplace(std::move(program), std::nullopt, "", own->resources, fusion);
  executor.prepare();
  return {executor.workspace_bytes(),
          [own, &executor](const std::byte* in, std::byte* out, std::byte* workspace,
                           const std::byte* operand) {
            executor.run(Direction::forward, in, out, workspace, {operand});
          }};
}

StreamedWork work_of(const ExecCall& execution, GpuSubmitter& gpus) {
  const Plan& plan = execution.plan;
  const Direction direction = execution.direction;
  const bool forward = direction == Direction::forward;
  StreamedWork work{input_of(execution).layout, output_of(execution).layout, plan.is_in_place(),
                    plan.writes_all(), plan.workspace_bytes()};
  const PlanTiles& tiles = plan.tiles();
  if (!tiles.can_cut(direction)) return work;
  const std::optional<TimeTiles>& time = tiles.time(direction);
  comm::Group& group = gpus.group().group();
  work.batch = tiles.batch;
  if (time) work.time = time->axis;
  work.operand_bytes = execution.operand_bytes;
  if (work.operand_bytes > 0) work.operand_strides = tiles.operand_strides;
  work.plan_tile = [&, direction, forward](const Layout& in, const Layout& out,
                                           std::optional<Range> part, Gpu& gpu) {
    Program program =
        part ? Program{} : tiles.write(direction, forward ? in : out, forward ? out : in);
    if (part) {
      time->write(program, *part, ArrayView::of(in, {buffer::kIn}),
                  ArrayView::of(out, {buffer::kOut}));
    }
    return compiled(std::move(program), gpu, group, plan.fusion());
  };
  if (!time || !time->finish) return work;
  work.plan_finish = [&, out = ArrayView::of(work.output, {buffer::kOut})](Index parts) {
    Program program;
    time->finish(program, parts, out);
    return compiled(std::move(program), gpus.gpu_set().host(), group, {});
  };
  return work;
}

// A plan's. Where the arrays lie is known only when it runs, so the first such run plans the tiles.
class HostStreamers {
 public:
  const HostStreamer& find(const ExecCall& execution, GpuSubmitter& gpus) {
    GpuSet& gpu_set = gpus.gpu_set();
    const std::byte* in = if_used(execution.in, input_of(execution));
    const std::byte* out = if_used(execution.out, output_of(execution));
    const Memory target = gpu_set.first().locate(out != nullptr ? out : in).memory;
    const HostStreamer::ArrayMemories memories{
        in != nullptr && in != out ? gpu_set.first().locate(in).memory : target, target};
    const std::lock_guard lock(mutex_);
    auto& streamer = streamers_[{execution.direction, memories, gpu_set.current()}];
    if (!streamer)
      streamer = std::make_unique<HostStreamer>(work_of(execution, gpus), memories, gpu_set);
    return *streamer;
  }

 private:
  std::mutex mutex_;
  std::map<std::tuple<Direction, HostStreamer::ArrayMemories, int>,
           std::unique_ptr<const HostStreamer>>
      streamers_;
};

}  // namespace

GpuSubmitter::Submission submission_of(ExecCall& execution, const GpuSubmitter& gpus,
                                       const Options& options) {
  if (execution.operand_bytes > 0 && !execution.sizes &&
      gpus.owner_of({execution.operand.data}).position != 0) {
    fail(DFFT_ERROR_ARGUMENT,
         "option response lies on another GPU than the context's first; put it there, or on the "
         "host");
  }
  const GpuSubmitter::BufferOwner owner = gpus.owner_of(
      {if_used(execution.in, input_of(execution)), if_used(execution.out, output_of(execution))});
  if (owner.position != 0 && execution.plan.executor().only_transform() == nullptr) {
    fail(DFFT_ERROR_ARGUMENT,
         "the arrays lie on cuda:", gpus.gpu_set()[owner.position].gpu->ordinal(),
         ", but a plan of several steps runs on the context's first GPU, cuda:",
         gpus.gpu_set().first().ordinal(), "; put them there, or on the host");
  }
  execution.on_host = !owner.has_all;
  return gpus.submission_for_plan(options, execution.plan.is_collective(), owner);
}

void run_on(GpuSubmitter& gpus, ExecCall execution) {
  const Plan& plan = execution.plan;
  const bool collective = plan.is_collective();
  if (!collective && output_of(execution).layout.box.empty()) return;
  Gpu& gpu = *gpus.gpu_set()[gpus.gpu_set().current()].gpu;
  std::optional<HostStreamer::Execution> streaming;
  std::shared_ptr<std::byte> operand;
  const auto prepare = [&] {
    if (collective) gpus.group().require_waiting_or_direct();
    const std::vector<SignalSize>& planned_sizes = plan.tiles().default_operand;
    const bool in_tiles = execution.on_host && plan.tiles().can_cut(execution.direction);
    if (in_tiles && execution.operand_bytes == 0) {
      execution.operand.data = planned_sizes.data();
      execution.operand_bytes = std::ssize(std::as_bytes(std::span(planned_sizes)));
    }
    if (!in_tiles && execution.operand_bytes > 0 && gpu.locate(execution.operand.data).on_host()) {
      require_waiting(gpu, execution.sizes ? "the option signal_lengths is on the host"
                                           : "the option response is on the host");
      operand = gpu.borrow(execution.operand_bytes);
      gpu.copy(static_cast<const std::byte*>(execution.operand.data), operand.get(),
               execution.operand_bytes, {});
      execution.operand.data = operand.get();
    }
    if (!execution.on_host) return;
    require_waiting(gpu, "an array is on the host");
    streaming.emplace(plan.attachment<HostStreamers>().find(execution, gpus));
  };
  collective ? gpus.group().group().prepare_or_refuse(prepare) : prepare();
  if (streaming) {
    const ScopedTimer timer(execution.timers, Activity::computing);
    const auto whole = [&](const std::byte* in, std::byte* out, std::byte* workspace) {
      plan.run(execution.direction, in, out, workspace, execution.operand);
      // A download to pageable memory would wait without a deadline.
      if (collective) gpus.group().end();
    };
    return streaming->run(
        {static_cast<const std::byte*>(execution.in), static_cast<std::byte*>(execution.out),
         static_cast<const std::byte*>(execution.operand.data)},
        std::cref(whole));
  }
  if (plan.workspace_bytes() == 0 || !gpu.locate(execution.workspace).serves(gpu.ordinal()))
    execution.workspace = nullptr;
  execution();
}

}  // namespace dfft
