// Makes a context's plans: the steps in which ranks agree on one, and the plan cache.
#pragma once

#include <memory>

#include "core/function_ref.hpp"
#include "core/lru_cache.hpp"
#include "core/os/log.hpp"
#include "plan/geometry/decomposition.hpp"
#include "plan/plan.hpp"
#include "plan/plan_resources.hpp"
#include "plan/script.hpp"

namespace dfft {

// Where a commissioned plan will run, and what the ranks have told each other.
struct PlanningContext {
  PlanResources& resources;
  const Logger& logger;
  RankAndSize placement;
  GivenBoxes boxes;
  std::uint64_t digest;  // of all ranks' boxes
  Index tile_bytes;
  std::shared_ptr<const Plan> transform;  // if the commission has one
  FusionSettings fusion = {};
};

// A plan whose body another layer makes.
struct Commission {
  FftProblem problem;
  std::string title;                    // the same on every rank
  std::optional<std::string> key;       // with the problem, for the cache; none to stay out of it
  std::optional<FftProblem> transform;  // to be planned first
  // Involves no other rank.
  std::function<std::shared_ptr<const Plan>(const PlanningContext&)> make;
};

class Planner {
 public:
  using Pointer = std::shared_ptr<const Plan>;

  // In a dry run, `placement` is pretended: the group is not asked, and such plans never exchange.
  Planner(RankAndSize placement, bool dry_run, PlanResources resources, CacheLimits limits,
          const Logger& logger)
      : placement_(placement),
        dry_run_(dry_run),
        logger_(logger),
        resources_(std::move(resources)),
        cache_(limits) {}

  // Collective unless `local`. A problem is read inside the call, so that one rank's bad argument
  // can fail it on every rank.
  Pointer plan_fft(bool local, const FunctionRef<FftProblem()>& read_problem);
  Pointer plan_commission(bool local, const FunctionRef<Commission()>& read_commission);
  Pointer plan_redistribution(const FunctionRef<RedistributionProblem()>& read_problem);

  CacheStats cache_stats() const { return cache_.stats(); }
  // Lets go of what surviving plans do not need.
  void close();

 private:
  // What the ranks learn of each other's arguments.
  struct GatheredArguments {
    GivenBoxes boxes;
    Index tile_bytes = 0;
    std::uint64_t digest = 0;
  };
  // Writes the Scripts of a plan, and gives its Summary.
  using Writer = std::function<Plan::Summary(const ExchangeSettings&, Scripts&)>;

  void collectively(const FunctionRef<void()>& work);
  void agree(const FunctionRef<std::string()>& describe);
  GatheredArguments gather(const ArrayProblem& problem);
  std::string first_cover_error(const std::optional<Partition>& boxes, const Dims& shape,
                                std::string_view side);
  void require_cover(const std::optional<Partition>& boxes, const Dims& shape,
                     std::string_view side);

  Pointer plan_alone(const FftProblem& problem);
  Pointer plan_across(FftProblem problem);
  Pointer cached_on_all(const FftProblem& problem);
  Pointer make_local(const FftProblem& problem, RankAndSize placement, const Decomposition& parts);
  Pointer make_fft(const FftProblem& problem, const GatheredArguments& gathered);
  // Collective.
  Pointer make_scripted(const ArrayProblem& problem, const GatheredArguments& gathered,
                        const Writer& write);
  Pointer logged(Pointer plan) const;

  RankAndSize placement_;
  bool dry_run_;
  const Logger& logger_;
  PlanResources resources_;
  LruCache<FftProblem, Plan> cache_;
};

}  // namespace dfft
