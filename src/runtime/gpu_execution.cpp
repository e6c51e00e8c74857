#include "runtime/gpu_execution.hpp"

#include "core/buffer.hpp"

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

// Memory on the GPU in the place of a buffer, if that is on the host.
class StandIn {
 public:
  StandIn() = default;
  StandIn(Gpu& gpu, std::byte* buffer, Range bytes) : buffer_(buffer), first_(buffer) {
    if (buffer == nullptr || !gpu.locate(buffer).on_host()) return;
    require_waiting(gpu, "an array is on the host");
    const Index lead = round_up(-bytes.begin, kCacheLineBytes);
    memory_ = gpu.borrow(lead + bytes.end);
    first_ = memory_.get() + lead;
  }

  std::byte* first() const { return first_; }

  void upload(Gpu& gpu, Range bytes) const {
    if (memory_) gpu.copy(buffer_ + bytes.begin, first_ + bytes.begin, bytes.size(), {});
  }

  // What lies between the elements is not the plan's to write, so such an array lands elsewhere.
  void prepare_download(const PlanArray& array, Device& host) {
    if (!memory_ || packed_bytes(array.layout) == array.touched.size()) return;
    incoming_ = HostBuffer(array.touched.size());
    scatter_ = host.plan(Copies{
        {array.layout.box.extent, operand_of(array.layout, 0), operand_of(array.layout, 1)}});
  }

  // `wait` waits for the stream, under the deadline, as a copy to pageable memory would not.
  void download(Gpu& gpu, Range bytes, const std::function<void()>& wait) const {
    if (!memory_) return;
    wait();
    gpu.copy(first_ + bytes.begin, scatter_ ? incoming_.data() : buffer_ + bytes.begin,
             bytes.size(), {});
    gpu.finish();
    if (scatter_) scatter_->run(std::array{incoming_.data() - bytes.begin, buffer_});
  }

 private:
  std::byte* buffer_ = nullptr;
  std::byte* first_ = nullptr;
  std::shared_ptr<std::byte> memory_;
  HostBuffer incoming_;
  std::unique_ptr<Kernel> scatter_;
};

// For a plan of several steps, which takes whole arrays on the GPU.
void run_steps(GpuQueue& gpus, const ExecCall& execution) {
  const Plan& plan = execution.plan;
  Gpu& gpu = gpus.gpu_set().first();
  const PlanArray& input = input_of(execution);
  const PlanArray& output = output_of(execution);
  std::byte* const in = if_used(execution.in, input);
  std::byte* const out = if_used(execution.out, output);
  StandIn source;
  StandIn target;
  std::shared_ptr<std::byte> workspace;
  const auto prepare = [&] {
    if (plan.is_collective()) gpus.group().require_waiting_or_direct();
    if (plan.is_in_place()) {
      target = StandIn(gpu, out != nullptr ? out : in,
                       {std::min(input.touched.begin, output.touched.begin),
                        std::max(input.touched.end, output.touched.end)});
    } else {
      source = StandIn(gpu, in, input.touched);
      target = StandIn(gpu, out, output.touched);
    }
    target.prepare_download(output, gpus.gpu_set().host());
    // Runs in different streams must not share one, unless they are collective and so in order.
    if (execution.workspace == nullptr && !plan.is_collective() && plan.workspace_bytes() > 0) {
      workspace = gpu.borrow(plan.workspace_bytes());
    }
  };
  plan.is_collective() ? gpus.group().group().prepare_or_refuse(prepare) : prepare();
  const StandIn& read = plan.is_in_place() ? target : source;
  read.upload(gpu, input.touched);
  if (!plan.writes_all()) target.upload(gpu, output.touched);
  plan.run(execution.direction, read.first(), target.first(),
           workspace ? workspace.get() : execution.workspace);
  target.download(gpu, output.touched,
                  [&] { plan.is_collective() ? gpus.group().end() : gpu.finish(); });
}

}  // namespace

GpuQueue::Submission submission_of(const ExecCall& execution, const GpuQueue& gpus,
                                   const Options& options) {
  const GpuQueue::BufferOwner owner = gpus.owner_of(
      {if_used(execution.in, input_of(execution)), if_used(execution.out, output_of(execution))});
  if (owner.position != 0 && execution.plan.executor().only_transform() == nullptr) {
    fail(DFFT_ERROR_ARGUMENT,
         "the arrays lie on cuda:", gpus.gpu_set()[owner.position].gpu->ordinal(),
         ", but a plan of several steps runs on the context's first GPU, cuda:",
         gpus.gpu_set().first().ordinal(), "; put them there, or on the host");
  }
  return gpus.submission_for_plan(options, execution.plan.is_collective(), owner);
}

void run_on(GpuQueue& gpus, const ExecCall& execution) {
  ExecCall checked = execution;
  Gpu& gpu = *gpus.gpu_set()[gpus.gpu_set().current()].gpu;
  const Plan& plan = execution.plan;
  if (plan.workspace_bytes() == 0 || !gpu.locate(execution.workspace).serves(gpu.ordinal()))
    checked.workspace = nullptr;
  const bool runs_as_it_is = plan.executor().only_transform() != nullptr ||
                             (gpu.scope()->resident && !plan.is_collective());
  runs_as_it_is ? checked() : run_steps(gpus, checked);
}

}  // namespace dfft
