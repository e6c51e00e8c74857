#include "plan/spectral/program.hpp"

#include <algorithm>

#include "device/generic_kernels.hpp"

namespace dfft::spectral {
namespace {

class Body final : public Transform {
 public:
  Body(Program forward, std::optional<Program> inverse, const std::string& identity)
      : forward_(std::move(forward)),
        inverse_(std::move(inverse)),
        group_(forward_.group() != nullptr || !inverse_ ? forward_.group() : inverse_->group()),
        calls_{concat("dfft_exec direction=forward plan=", identity),
               concat("dfft_exec direction=inverse plan=", identity)},
        digests_{comm::Digest::of(calls_[0]), comm::Digest::of(calls_[1])} {
    forward_.seal();
    if (inverse_) inverse_->seal();
  }

  void run(Direction direction, const void* in, void* out, void* workspace) const override {
    const std::size_t way = direction == Direction::forward ? 0 : 1;
    const Program& program = way == 0 ? forward_ : inverse_.value();
    if (group_ == nullptr) return program.run(in, out, workspace);
    bool agreeing = false;
    const auto agree = [&] {
      agreeing = true;
      if (group_->checks()) group_->agree(digests_[way], [this, way] { return calls_[way]; });
    };
    try {
      program.run(in, out, workspace, std::cref(agree));
    } catch (const comm::AgreedError&) {
      throw;
    } catch (...) {
      if (!agreeing && group_->checks()) group_->refuse(std::current_exception());
      throw;
    }
  }

  Index workspace_bytes() const override {
    return std::max(forward_.workspace_bytes(), inverse_ ? inverse_->workspace_bytes() : 0);
  }
  Index table_bytes() const override {
    return forward_.table_bytes() + (inverse_ ? inverse_->table_bytes() : 0);
  }
  Index launches(Direction direction) const override {
    return direction == Direction::forward ? forward_.launches()
           : inverse_                      ? inverse_->launches()
                                           : 0;
  }
  std::string describe() const override {
    return forward_.describe("forward, ") + (inverse_ ? inverse_->describe("inverse, ") : "");
  }

 private:
  Program forward_;
  std::optional<Program> inverse_;
  comm::Group* group_;
  std::array<std::string, 2> calls_;  // by direction
  std::array<comm::Digest, 2> digests_;
};

}  // namespace

void Program::transform_table(TransformSpec spec, Address table) {
  spec.fusion.fuse = Fuse::never;  // one run does not repay a compilation
  table_transforms_.emplace_back(std::move(spec), table);
}

Address Program::scratch(Index bytes) { return take_scratch(kScratch, scratch_bytes_, bytes); }

void Program::add(RowPipeline pipeline) {
  pipeline.fusion = fusion_;
  const std::shared_ptr<const PipelineKernel> kernel = device().compile(pipeline);
  descriptions_.push_back(concat(pipeline.name, ": ", kernel->describe(), "\n"));
  passes_.emplace_back([kernel](const Places& places) {
    kernel->run(Buffers(places).first(RowPipeline::kBuffers), places[kWorkspace]);
  });
  pipeline_bytes_ = std::max(pipeline_bytes_, kernel->workspace_bytes());
  kept_bytes_ += kernel->table_bytes();
  launches_ += kernel->launches();
}

void Program::add(const std::shared_ptr<const Kernel>& kernel) {
  passes_.emplace_back([kernel](const Places& places) { kernel->run(places); });
  launches_ += kernel->launches();
}

void Program::add(const Operation& operation) { add(device().plan(operation)); }

void Program::add(const Stage& stage, const RowJob& job, Index rows) {
  if (rows > 0) add(stage_pass(device(), stage, job, rows));
}

Address Program::combine(const std::vector<Address>& parts, Index count, DType dtype, Op op) {
  add(reduction_pass(device(), {dtype, op}, parts, parts.front(), count));
  return parts.front();
}

void Program::allreduce(const PlanningContext& context, Address data, Index count, DType dtype,
                        Op op) {
  const auto pass = [&resources = context.resources, data, count, dtype, op](const Places& places) {
    std::byte* buffer = locate(places, data);
    const comm::Group& group = resources.group();
    resources.perform(comm::Collective::from_arguments(
        {comm::Pattern::allreduce, buffer, buffer, count, static_cast<dfft_dtype>(dtype),
         static_cast<dfft_op>(op)},
        Options::none(), Options::none(), group.rank(), group.size()));
  };
  exchange(context, concat("allreduce of ", count, " ", name_of(dtype), "\n"), pass, 0, 0);
}

void Program::exchange(const PlanningContext& context, std::string description, Action pass,
                       Index table_bytes, Index launches) {
  descriptions_.push_back(std::move(description));
  passes_.push_back(std::move(pass));
  kept_bytes_ += table_bytes;
  launches_ += launches;
  group_ = &context.resources.group();
  ++exchanges_;
}

void Program::seal() {
  tables_ = upload(device(), host_tables_.bytes());
  for (const auto& [spec, table] : table_transforms_) {
    std::byte* data = tables_.get() + table.offset;
    device().plan(spec)->run(Direction::forward, data, data, nullptr);
  }
  device().finish();
  kept_bytes_ += std::ssize(host_tables_.bytes());
  host_tables_ = TableBuilder(kTables);
}

Index Program::workspace_bytes() const {
  const Index bytes = scratch_bytes_ + pipeline_bytes_;
  return bytes > 0 ? bytes + kCacheLineBytes : 0;
}

void Program::run(const void* in, void* out, void* workspace,
                  const std::function<void()>& agree) const {
  const std::shared_ptr<std::byte> lent =
      workspace == nullptr && workspace_bytes() > 0 ? device().borrow(workspace_bytes()) : nullptr;
  auto* scratch = static_cast<std::byte*>(workspace != nullptr ? workspace : lent.get());
  scratch += -reinterpret_cast<std::uintptr_t>(scratch) % kCacheLineBytes;
  if (agree) agree();
  // No pass writes to kIn, unless it is the output's buffer too.
  const Places places = {static_cast<std::byte*>(const_cast<void*>(in)),
                         static_cast<std::byte*>(out), tables_.get(), scratch,
                         scratch + scratch_bytes_};
  for (const Action& pass : passes_) pass(places);
}

std::string Program::describe(std::string_view prefix) const {
  std::string text;
  for (const std::string& description : descriptions_) text += concat(prefix, description);
  return text;
}

std::unique_ptr<Transform> make_body(Program forward, std::optional<Program> inverse,
                                     const std::string& identity) {
  return std::make_unique<Body>(std::move(forward), std::move(inverse), identity);
}

}  // namespace dfft::spectral
