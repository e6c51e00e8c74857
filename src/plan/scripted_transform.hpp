// The body of a plan that exchanges data: a Script for each direction, and the tables that they
// use.
#pragma once

#include <optional>
#include <string>

#include "plan/script_runner.hpp"

namespace dfft {

// Collective, so unlike other Transforms it runs on one thread at a time.
class ScriptedTransform final : public Transform {
 public:
  // `identity` is "name=value" words that differ between any two plans that do not go together.
  // Involves no other rank.
  ScriptedTransform(Scripts scripts, std::string identity, int ranks, PlanResources& resources,
                    const FusionSettings& fusion);

  // Collective, once, before any run. Gets the window and computes the tables.
  void prepare();

  // A run that fails after the ranks have agreed breaks the group, and may have written.
  void run(Direction direction, const void* in, void* out, void* workspace) const override;

  Index workspace_bytes() const override;
  Index table_bytes() const override;
  Index launches(Direction direction) const override;
  std::string describe() const override;

  Index window_bytes() const;
  const ExecutionCosts& forward_costs() const { return ways_[0].runner->costs(); }

 private:
  struct Way {
    std::string name;
    std::unique_ptr<ScriptRunner> runner;
    comm::Digest digest;
  };

  std::string describe_call(const Way& way) const;
  void compute(Table& table);

  PlanResources& resources_;
  std::string identity_;
  std::array<Way, 2> ways_;
  std::vector<Table> tables_;  // until prepare()
  Index table_bytes_;
  std::shared_ptr<std::byte> table_memory_;
};

}  // namespace dfft
