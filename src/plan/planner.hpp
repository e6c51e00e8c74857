// Makes a context's plans: the steps in which ranks agree on one, and the plan cache.
#pragma once

#include <memory>

#include "core/function_ref.hpp"
#include "core/lru_cache.hpp"
#include "core/os/log.hpp"
#include "plan/plan.hpp"
#include "plan/plan_tiles.hpp"
#include "plan/problem.hpp"

namespace dfft {

// What a planning call asks for.
struct PlanningCall {
  FftProblem problem;
  // The planner, for that problem or a variant of it.
  PlanWriter write;
  std::string title = {};  // the same on every rank; empty for a plain transform
  bool cacheable = true;   // the problem tells the plan from any other
  // Its boxes are a plain transform's: they cover the array, and the option measure may vary them.
  bool is_transform = true;
};

class Planner {
 public:
  using Pointer = std::shared_ptr<const Plan>;

  // In a dry run, `placement` is pretended: the group is not asked, and such plans never exchange.
  Planner(RankAndSize placement, bool dry_run, Device& device, comm::Group& group,
          DeviceCollectives collectives, CacheLimits limits, const Logger& logger)
      : placement_(placement),
        dry_run_(dry_run),
        logger_(logger),
        resources_(group, device, std::move(collectives)),
        cache_(limits) {}

  // Collective unless `local`. The arguments are read inside the call, so that one rank's bad one
  // can fail it on every rank.
  Pointer plan(bool local, const FunctionRef<PlanningCall()>& read_call);
  Pointer plan_redistribution(const FunctionRef<RedistributionProblem()>& read_problem);

  PlanResources& resources() { return resources_; }
  CacheStats cache_stats() const { return cache_.stats(); }
  // Lets go of what surviving plans do not need.
  void close();

 private:
  using Write = std::function<PlanDraft(PlanningContext&)>;

  void collectively(const FunctionRef<void()>& work);
  void agree(const FunctionRef<std::string()>& describe);
  PlanningContext gather(const ArrayProblem& problem);

  Write writer_of(const PlanningCall& call, const FftProblem& variant) const;
  Pointer plan_alone(const PlanningCall& call, RankAndSize placement);
  Pointer plan_across(PlanningCall call);
  Pointer cached_on_all(const FftProblem& problem);
  std::shared_ptr<Plan> compile(const ArrayProblem& problem, PlanningContext context,
                                const Write& write);
  Pointer make_together(const ArrayProblem& problem, PlanningContext context, const Write& write);
  Pointer logged(Pointer plan) const;

  RankAndSize placement_;
  bool dry_run_;
  const Logger& logger_;
  PlanResources resources_;
  LruCache<FftProblem, Plan> cache_;
};

}  // namespace dfft
