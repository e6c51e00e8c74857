#include "plan/planner.hpp"

#include <algorithm>
#include <bit>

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

// Of a dry run, each rank's; and else one.
std::optional<Partition> listed_boxes(const RequestedBox& request, int count,
                                      std::string_view side) {
  if (!request.lower) return std::nullopt;
  if (request.lower->size() != count * request.ndim) {
    fail(DFFT_ERROR_ARGUMENT, "option ", side, "_lower has ", request.lower->size(),
         " values; it needs ",
         count == 1 ? "ndim" : "ndim for each rank of a dry run, one rank after another",
         ", which is ", count * request.ndim);
  }
  Partition::Builder boxes(count, request.ndim);
  for (int rank = 0; rank < count; ++rank) boxes.set(rank, request.box_at(rank));
  return std::move(boxes).finish();
}

GivenBoxes listed_boxes(const ArrayProblem& problem, int count) {
  return {listed_boxes(problem.signal, count, "signal"),
          listed_boxes(problem.spectrum, count, "spectrum")};
}

bool splits_batch(const FftProblem& problem, int ranks) {
  const auto is_transformed = [&](Index axis) { return problem.transforms(axis); };
  return !problem.gives_boxes() &&
         std::ranges::none_of(choose_grid(problem, problem.axes, ranks).axes, is_transformed);
}

// All ranks have the same boxes, and so come to the same end.
template <class Failure>
void require_cover(const std::optional<Partition>& boxes, const Dims& shape,
                   std::string_view side) {
  const std::string cover_error = boxes ? find_cover_error(*boxes, shape, side) : "";
  if (!cover_error.empty()) throw Failure(DFFT_ERROR_ARGUMENT, cover_error);
}

template <class Failure>
void require_covers(const GivenBoxes& boxes, const FftProblem& problem) {
  require_cover<Failure>(boxes.signal, problem.shape, "signal");
  require_cover<Failure>(boxes.spectrum, problem.spectrum_shape(), "spectrum");
}

// A share in one round takes two arrays and two tiles of its size, and the caller may still have to
// allocate both sides. It is a power of two so that plans seldom differ in it.
Index ample_share_bytes(Index free_bytes) {
  return static_cast<Index>(std::bit_floor<std::uint64_t>(free_bytes / 6));
}

constexpr Index kOneRoundBytes = Index{1} << 50;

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
    all.boxes = listed_boxes(problem, placement_.size);
    return all;
  }
  std::string own = to_bytes({resources_.free_bytes(), all.tile_bytes});
  for (const RequestedBox* side : {&problem.signal, &problem.spectrum}) {
    if (side->lower) own += to_bytes(*side->lower) + to_bytes(*side->extent);
  }
  std::vector<std::string> records = resources_.group().allgather(own);
  std::vector<std::string_view> unread(records.begin(), records.end());
  const auto least = [&] {
    Index result = std::numeric_limits<Index>::max();
    for (std::string_view& record : unread) result = std::min(result, take_numbers(record, 1)[0]);
    return result;
  };
  all.ample_share_bytes = ample_share_bytes(least());
  all.digest = comm::Digest::of(join(unread, "")).call;
  all.tile_bytes = least();
  const auto take_boxes = [&](const RequestedBox& side) -> std::optional<Partition> {
    if (!side.lower) return std::nullopt;
    Partition::Builder boxes(placement_.size, side.ndim);
    for (int rank = 0; rank < placement_.size; ++rank) {
      Dims lower = take_numbers(unread[rank], side.ndim);
      boxes.set(rank, {std::move(lower), take_numbers(unread[rank], side.ndim)});
    }
    return std::move(boxes).finish();
  };
  all.boxes = {take_boxes(problem.signal), take_boxes(problem.spectrum)};
  // NCCL is at its fastest with few, large messages.
  if (resources_.group().progress().traits().in_rounds) all.unbounded_tile_bytes = kOneRoundBytes;
  return all;
}

auto Planner::plan(bool local, const FunctionRef<PlanningCall()>& read_call) -> Pointer {
  if (local || placement_.size == 1) return plan_alone(read_call(), {});
  Pointer plan;
  collectively([&] {
    PlanningCall call;
    agree([&] {
      call = read_call();
      if (!dry_run_) listed_boxes(call.problem, 1);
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
    Device& device = resources_.device();
    context.longest_fused_row = device.longest_fused_row(variant.dtype, variant.fusion());
    context.takes_split_complex = device.takes_split_complex();
    context.streams_host_arrays = device.streams_host_arrays();
    context.plane_bytes = device.lanes().plane_bytes;
    if (context.longest_fused_row > 0) {
      context.fuses = [&device, fusion = variant.fusion()](RowPipeline pipeline) {
        pipeline.fusion = fusion;
        return device.fuses(pipeline);
      };
    }
    PlanDraft draft = call.write(variant, context);
    complete_tiles(draft, variant, context, call.write);
    return draft;
  };
}

// Involves no other rank.
auto Planner::plan_alone(const PlanningCall& call, RankAndSize placement) -> Pointer {
  const FftProblem& problem = call.problem;
  const auto make = [&] {
    PlanningContext context{placement, listed_boxes(problem, 1)};
    if (call.is_transform) {
      require_covers<Error>(context.boxes, problem);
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
  if (call.is_transform) require_covers<comm::AgreedError>(context.boxes, problem);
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
      if (!dry_run_) listed_boxes(problem, 1);
      return concat("dfft_plan_", problem.describe());
    });
    const PlanningContext context = gather(problem);
    require_cover<comm::AgreedError>(context.boxes.signal, problem.shape, "signal");
    const std::optional<Partition>& written = context.boxes.spectrum;
    const std::string no_inverse = problem.halo ? "it fills halos"
                                   : written ? find_cover_error(*written, problem.shape, "spectrum")
                                             : "";
    plan = logged(make_together(problem, context, [&](const PlanningContext& given) {
      return dfft::plan_redistribution(problem, given, no_inverse);
    }));
  });
  return plan;
}

// Involves no other rank. Only a collective plan is still to be prepared.
std::shared_ptr<Plan> Planner::compile(const ArrayProblem& problem, PlanningContext context,
                                       const Write& write) {
  if (problem.tile_bytes > 0)
    context.tile_bytes = context.unbounded_tile_bytes = problem.tile_bytes;
  PlanDraft draft = write(context);
  if (!draft.warning.empty()) logger_.log(LogLevel::warn, draft.warning);
  if (problem.gives_boxes() && context.placement.size > 1)
    draft.title += concat(" boxes=", context.digest);
  if (context.ample_share_bytes > 0 && draft.forward.collective)
    draft.title += concat(" ample_share_bytes=", context.ample_share_bytes);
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
