#include "plan/planner.hpp"

#include <algorithm>

#include "plan/autotune.hpp"
#include "plan/distributed/redistribution.hpp"
#include "plan/geometry/cover.hpp"

namespace dfft {
namespace {

std::string to_bytes(const Dims& numbers) {
  return {reinterpret_cast<const char*>(numbers.data()), numbers.size() * sizeof(Index)};
}

// Takes `count` numbers off the front.
Dims take_numbers(std::string_view& record, std::size_t count) {
  Dims numbers(count);
  for (Index& number : numbers) {
    number = comm::from_record<Index>(record.substr(0, sizeof number));
    record.remove_prefix(sizeof number);
  }
  return numbers;
}

std::optional<Partition> own_box(const RequestedBox& request) {
  if (!request.lower) return std::nullopt;
  return Partition{{*request.lower, *request.extent}};
}

bool splits_batch(const FftProblem& problem, int ranks) {
  const auto is_transformed = [&](Index axis) { return problem.transforms(axis); };
  return !problem.gives_boxes() &&
         std::ranges::none_of(choose_grid(problem, problem.axes, ranks).axes, is_transformed);
}

void require_own_cover(const std::optional<Partition>& box, const Dims& shape,
                       std::string_view side) {
  const std::string cover_error = box ? find_cover_error(*box, shape, 0, side) : "";
  if (!cover_error.empty()) fail(DFFT_ERROR_ARGUMENT, cover_error);
}

}  // namespace

void Planner::collectively(const FunctionRef<void()>& work) {
  if (dry_run_) return work();
  resources_.group().run(work);
}

void Planner::agree(const FunctionRef<std::string()>& describe) {
  if (dry_run_) {
    describe();
  } else {
    resources_.group().agree(describe);
  }
}

PlanningContext Planner::gather(const ArrayProblem& problem) {
  PlanningContext all{.placement = placement_, .tile_bytes = resources_.device().tile_bytes()};
  if (dry_run_) {
    if (!problem.gives_boxes()) return all;
    fail(DFFT_ERROR_ARGUMENT,
         "a dry run cannot know the other ranks' boxes; leave out signal_lower ",
         "and spectrum_lower");
  }
  std::string own = to_bytes({all.tile_bytes});
  for (const RequestedBox* side : {&problem.signal, &problem.spectrum}) {
    if (side->lower) own += to_bytes(*side->lower) + to_bytes(*side->extent);
  }
  const std::vector<std::string> records = resources_.group().allgather(own);
  all.digest = comm::Digest::of(comm::pack(records)).call;
  if (problem.signal.lower) all.boxes.signal.emplace();
  if (problem.spectrum.lower) all.boxes.spectrum.emplace();
  for (std::string_view record : records) {
    all.tile_bytes = std::min(all.tile_bytes, take_numbers(record, 1).front());
    for (std::optional<Partition>* boxes : {&all.boxes.signal, &all.boxes.spectrum}) {
      if (!*boxes) continue;
      const std::size_t ndim =
          (boxes == &all.boxes.signal ? problem.signal : problem.spectrum).lower->size();
      Dims lower = take_numbers(record, ndim);
      (*boxes)->push_back({std::move(lower), take_numbers(record, ndim)});
    }
  }
  return all;
}

std::string Planner::first_cover_error(const std::optional<Partition>& boxes, const Dims& shape,
                                       std::string_view side) {
  if (!boxes) return "";
  for (std::string& cover_error :
       resources_.group().allgather(find_cover_error(*boxes, shape, placement_.rank, side))) {
    if (!cover_error.empty()) return std::move(cover_error);
  }
  return "";
}

void Planner::require_cover(const std::optional<Partition>& boxes, const Dims& shape,
                            std::string_view side) {
  const std::string cover_error = first_cover_error(boxes, shape, side);
  if (!cover_error.empty()) throw comm::AgreedError(DFFT_ERROR_ARGUMENT, cover_error);
}

auto Planner::plan(bool local, const FunctionRef<PlanningCall()>& read_call) -> Pointer {
  if (local || placement_.size == 1) return plan_alone(read_call(), {});
  Pointer plan;
  collectively([&] {
    PlanningCall call;
    agree([&] {
      call = read_call();
      if (call.is_transform && splits_batch(call.problem, placement_.size))
        plan = plan_alone(call, placement_);
      return concat("dfft_plan_",
                    call.title.empty() ? "fft " + call.problem.describe() : call.title);
    });
    if (!plan) plan = plan_across(std::move(call));
  });
  return plan;
}

auto Planner::writer_of(const PlanningCall& call, const FftProblem& variant) const -> Write {
  return [this, &call, &variant](PlanningContext& context) {
    context.longest_fused_row =
        resources_.device().longest_fused_row(variant.dtype, variant.fusion());
    context.takes_split_complex = resources_.device().takes_split_complex();
    context.plane_bytes = resources_.device().lanes().plane_bytes;
    return call.write(variant, context);
  };
}

// Involves no other rank.
auto Planner::plan_alone(const PlanningCall& call, RankAndSize placement) -> Pointer {
  const FftProblem& problem = call.problem;
  const auto make = [&] {
    PlanningContext context{placement, {own_box(problem.signal), own_box(problem.spectrum)}};
    if (call.is_transform) {
      require_own_cover(context.boxes.signal, problem.shape, "signal");
      require_own_cover(context.boxes.spectrum, problem.spectrum_shape(), "spectrum");
      context.boxes = {};
    }
    const auto make_variant = [&](const FftProblem& variant) -> Pointer {
      return compile(variant, context, writer_of(call, variant));
    };
    return logged(autotune(problem, make_variant(problem), resources_, make_variant));
  };
  return call.cacheable ? cache_.find_or_make(problem, make) : make();
}

auto Planner::plan_across(PlanningCall call) -> Pointer {
  FftProblem& problem = call.problem;
  const PlanningContext context = gather(problem);
  problem.others = context.digest;
  if (Pointer plan = call.cacheable ? cached_on_all(problem) : nullptr) return plan;
  if (call.is_transform) {
    require_cover(context.boxes.signal, problem.shape, "signal");
    require_cover(context.boxes.spectrum, problem.spectrum_shape(), "spectrum");
  }
  Pointer plan = make_together(problem, context, writer_of(call, problem));
  if (problem.measure && !plan->is_collective()) {
    agree([&] {
      plan = autotune(problem, plan, resources_, [&](const FftProblem& variant) -> Pointer {
        return compile(variant, context, writer_of(call, variant));
      });
      return "the timing of a plan";
    });
  } else if (call.is_transform && !dry_run_) {
    plan = autotune(problem, plan, resources_, [&](const FftProblem& variant) {
      return make_together(variant, context, writer_of(call, variant));
    });
  }
  if (call.cacheable) cache_.insert(problem, plan);
  return logged(std::move(plan));
}

// Caches differ between ranks, since local plans push others out. And measuring may have led to
// another plan each time.
auto Planner::cached_on_all(const FftProblem& problem) -> Pointer {
  Pointer plan = cache_.find(problem);
  if (dry_run_) return plan;
  const std::string own = !plan                   ? ""
                          : plan->is_collective() ? comm::to_record(comm::Digest::of(plan->title()))
                                                  : "local";
  const std::vector<std::string> all = resources_.group().allgather(own);
  return std::ranges::count(all, own) == std::ssize(all) ? plan : nullptr;
}

auto Planner::plan_redistribution(const FunctionRef<RedistributionProblem()>& read_problem)
    -> Pointer {
  Pointer plan;
  collectively([&] {
    RedistributionProblem problem;
    agree([&] {
      problem = read_problem();
      return concat("dfft_plan_", problem.describe());
    });
    const PlanningContext context = gather(problem);
    require_cover(context.boxes.signal, problem.shape, "signal");
    const std::string no_inverse =
        problem.halo ? "it fills halos"
                     : first_cover_error(context.boxes.spectrum, problem.shape, "spectrum");
    plan = logged(make_together(problem, context, [&](const PlanningContext& given) {
      return dfft::plan_redistribution(problem, given, no_inverse);
    }));
  });
  return plan;
}

// Involves no other rank. Only a collective plan is still to be prepared.
std::shared_ptr<Plan> Planner::compile(const ArrayProblem& problem, PlanningContext context,
                                       const Write& write) {
  if (problem.tile_bytes > 0) context.tile_bytes = problem.tile_bytes;
  PlanDraft draft = write(context);
  if (!draft.warning.empty()) logger_.log(LogLevel::warn, draft.warning);
  if (problem.gives_boxes() && context.placement.size > 1)
    draft.title += concat(" boxes=", context.digest);
  auto plan = std::make_shared<Plan>(std::move(draft), context.placement, problem.in_place,
                                     resources_, problem.fusion());
  if (!plan->is_collective()) plan->prepare();
  return plan;
}

// Collective.
auto Planner::make_together(const ArrayProblem& problem, PlanningContext context,
                            const Write& write) -> Pointer {
  const bool wants_shared = problem.exchange == ExchangeMethod::shared;
  context.shared = dry_run_
                       ? wants_shared
                       : problem.exchange != ExchangeMethod::messages && resources_.can_share();
  std::shared_ptr<Plan> plan;
  agree([&] {
    plan = compile(problem, context, write);
    if (wants_shared && !context.shared && plan->is_collective() && placement_.size > 1) {
      fail(DFFT_ERROR_UNAVAILABLE, "option exchange is shared, but the transport is ",
           resources_.group().transport_name(), " on ", resources_.device().describe(),
           "; use exchange=auto");
    }
    return "a plan's steps";
  });
  try {
    if (plan->is_collective() && !dry_run_) plan->prepare();
  } catch (const comm::AgreedError& error) {
    // A limit on shared memory need not stop messages.
    if (plan->executor().window_bytes() == 0 || wants_shared) throw;
    logger_.log(LogLevel::warn,
                "a plan exchanges messages, which is slower than shared memory: ", error.what());
    ArrayProblem by_messages = problem;
    by_messages.exchange = ExchangeMethod::messages;
    return make_together(by_messages, context, [&](PlanningContext& given) {
      PlanDraft draft = write(given);
      draft.title += " shared_memory=refused";
      return draft;
    });
  }
  return plan;
}

auto Planner::logged(Pointer plan) const -> Pointer {
  if (logger_.enabled(LogLevel::debug)) {
    logger_.log(LogLevel::debug, "planned ", trim(plan->describe()));
  }
  return plan;
}

void Planner::close() {
  cache_.clear();
  resources_.close();
}

}  // namespace dfft
