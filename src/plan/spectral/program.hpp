// One direction of a spectral plan: its tables, its scratch, and passes that run one after another.
#pragma once

#include <array>
#include <functional>
#include <optional>

#include "device/tables.hpp"
#include "plan/planner.hpp"

namespace dfft::spectral {

// The buffers that a Program addresses. Its pipelines take turns in kWorkspace.
enum Place : int { kIn, kOut, kTables, kScratch, kWorkspace, kPlaces };
static_assert(kWorkspace == RowPipeline::kBuffers);
using Places = std::array<std::byte*, kPlaces>;

class Program {
 public:
  using Action = std::function<void(const Places&)>;

  Program(Device& device, const FusionSettings& fusion) : device_(&device), fusion_(fusion) {}

  Device& device() const { return *device_; }
  const FusionSettings& fusion() const { return fusion_; }

  template <class T>
  Address table(const std::vector<T>& values) {
    return host_tables_.add(values);
  }
  // Rounded to the precision of `dtype`. Each is repeated `repeats` times.
  Address reals(const std::vector<double>& values, DType dtype, Index repeats = 1) {
    return host_tables_.add_reals(values, dtype, repeats);
  }
  // Transforms a table in place, once, when it has reached the device.
  void transform_table(TransformSpec spec, Address table);
  // Lasts for the whole run.
  Address scratch(Index bytes);

  void add(RowPipeline pipeline);
  void add(const Operation& operation);
  void add(const Stage& stage, const RowJob& job, Index rows);
  // Where the reduction of arrays of `count` reals will be, which is in the first.
  Address combine(const std::vector<Address>& parts, Index count, DType dtype, Op op);

  // Collective passes, which all ranks of the site add alike.
  void allreduce(const PlanningContext& context, Address data, Index count, DType dtype, Op op);
  void exchange(const PlanningContext& context, std::string description, Action pass,
                Index table_bytes, Index launches);

  // Nothing is added after this.
  void seal();
  // `agree` is called, if given, once nothing can fail on this rank alone.
  void run(const void* in, void* out, void* workspace,
           const std::function<void()>& agree = {}) const;

  Index workspace_bytes() const;
  Index launches() const { return launches_; }
  Index exchanges() const { return exchanges_; }
  comm::Group* group() const { return group_; }
  Index table_bytes() const { return kept_bytes_; }
  std::string describe(std::string_view prefix) const;

 private:
  void add(const std::shared_ptr<const Kernel>& kernel);

  Device* device_;
  FusionSettings fusion_;
  comm::Group* group_ = nullptr;  // if it exchanges
  Index exchanges_ = 0;
  TableBuilder host_tables_{kTables};
  std::vector<std::pair<TransformSpec, Address>> table_transforms_;
  std::shared_ptr<std::byte> tables_;
  std::vector<Action> passes_;
  std::vector<std::string> descriptions_;
  Index scratch_bytes_ = 0;
  Index pipeline_bytes_ = 0;
  Index launches_ = 0;
  Index kept_bytes_ = 0;
};

// If either Program exchanges, `identity` has "key=value" words that differ between any two plans
// that do not go together.
std::unique_ptr<Transform> make_body(Program forward, std::optional<Program> inverse,
                                     const std::string& identity);

}  // namespace dfft::spectral
