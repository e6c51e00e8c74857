#include "plan/planner.hpp"

#include <algorithm>

#include "plan/autotune.hpp"
#include "plan/distributed/distributed_fft.hpp"
#include "plan/distributed/redistribution.hpp"
#include "plan/geometry/cover.hpp"
#include "plan/scripted_transform.hpp"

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

Plan::Summary outline_of(const FftProblem& problem, RankAndSize placement,
                         const Decomposition& parts) {
  return {concat("fft ", problem.describe()),
          placement,
          {problem.shape, parts.signal.layout},
          {problem.spectrum_shape(), parts.spectrum.layout},
          problem.in_place};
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

auto Planner::gather(const ArrayProblem& problem) -> GatheredArguments {
  GatheredArguments all{.boxes = {}, .tile_bytes = resources_.device().tile_bytes()};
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

auto Planner::plan_fft(bool local, const FunctionRef<FftProblem()>& read_problem) -> Pointer {
  if (local || placement_.size == 1) return plan_alone(read_problem());
  Pointer plan;
  collectively([&] {
    FftProblem problem;
    agree([&] {
      problem = read_problem();
      if (splits_batch(problem, placement_.size)) {
        plan = cache_.find_or_make(problem, [&] {
          return make_local(problem, placement_, decompose(problem, placement_, {}));
        });
      }
      return concat("dfft_plan_fft ", problem.describe());
    });
    if (!plan) plan = plan_across(std::move(problem));
  });
  return plan;
}

auto Planner::plan_alone(const FftProblem& problem) -> Pointer {
  return cache_.find_or_make(problem, [&] {
    const GivenBoxes given{own_box(problem.signal), own_box(problem.spectrum)};
    std::string cover_error =
        given.signal ? find_cover_error(*given.signal, problem.shape, 0, "signal") : "";
    if (cover_error.empty() && given.spectrum) {
      cover_error = find_cover_error(*given.spectrum, problem.spectrum_shape(), 0, "spectrum");
    }
    if (!cover_error.empty()) fail(DFFT_ERROR_ARGUMENT, cover_error);
    return make_local(problem, {}, decompose(problem, {}, {}));
  });
}

auto Planner::plan_across(FftProblem problem) -> Pointer {
  const GatheredArguments gathered = gather(problem);
  problem.others = gathered.digest;
  if (Pointer plan = cached_on_all(problem)) return plan;
  require_cover(gathered.boxes.signal, problem.shape, "signal");
  require_cover(gathered.boxes.spectrum, problem.spectrum_shape(), "spectrum");
  Pointer plan = make_fft(problem, gathered);
  if (problem.measure && plan->is_collective() && !dry_run_) {
    plan = fastest_plan(problem, plan, resources_, [&](const ArrayProblem& variant) {
      FftProblem candidate = problem;
      static_cast<ArrayProblem&>(candidate) = variant;
      return make_fft(candidate, gathered);
    });
  }
  cache_.insert(problem, plan);
  return plan;
}

// Caches differ between ranks, since local plans push others out.
auto Planner::cached_on_all(const FftProblem& problem) -> Pointer {
  Pointer plan = cache_.find(problem);
  if (dry_run_) return plan;
  const std::string own = plan ? comm::to_record(comm::Digest::of(plan->title())) : "";
  const std::vector<std::string> all = resources_.group().allgather(own);
  return std::ranges::count(all, own) == std::ssize(all) ? plan : nullptr;
}

auto Planner::make_local(const FftProblem& problem, RankAndSize placement,
                         const Decomposition& parts) -> Pointer {
  Plan::Summary outline = outline_of(problem, placement, parts);
  TransformSpec spec{.signal = parts.signal.layout,
                     .spectrum = parts.spectrum.layout,
                     .axes = problem.axes,
                     .lengths = problem.lengths,
                     .in_place = problem.in_place,
                     .forward_scale = problem.scale(Direction::forward),
                     .inverse_scale = problem.scale(Direction::inverse)};
  outline.one_transform = true;
  outline.facts["flops"] = nominal_flops(spec);
  return logged(fastest_fusion(problem, resources_, [&](const FusionSettings& fusion) {
    spec.fusion = fusion;
    return std::make_shared<const Plan>(outline, resources_.device().plan(spec));
  }));
}

auto Planner::make_fft(const FftProblem& problem, const GatheredArguments& gathered) -> Pointer {
  Decomposition parts;
  Pointer local;
  agree([&] {
    parts = decompose(problem, placement_, gathered.boxes);
    if (parts.is_local) local = make_local(problem, placement_, parts);
    return "dfft_plan_fft";
  });
  if (local) return local;
  return make_scripted(problem, gathered, [&](const ExchangeSettings& settings, Scripts& scripts) {
    Plan::Summary outline = outline_of(problem, placement_, parts);
    scripts = write_fft(problem, parts, settings);
    return outline;
  });
}

auto Planner::plan_commission(bool local, const FunctionRef<Commission()>& read_commission)
    -> Pointer {
  local = local || placement_.size == 1;
  Commission commission;
  const auto find_or_make = [&](const GatheredArguments& gathered, const Pointer& transform) {
    const Index tile_bytes = commission.problem.tile_bytes;
    PlanningContext context{
        resources_,     logger_,         local ? RankAndSize{} : placement_,
        gathered.boxes, gathered.digest, tile_bytes > 0 ? tile_bytes : gathered.tile_bytes,
        transform};
    const auto make_with = [&](const FusionSettings& fusion) {
      context.fusion = fusion;
      return commission.make(context);
    };
    const auto make = [&] {
      return logged(fastest_fusion(commission.problem, resources_, make_with));
    };
    // Ranks may measure a transform to different ends from one time to the next.
    if (!commission.key || (transform && transform->is_collective())) return make();
    FftProblem key = commission.problem;
    key.others = gathered.digest;
    key.commission = *commission.key;
    return cache_.find_or_make(key, make);
  };
  if (local) {
    commission = read_commission();
    const FftProblem& problem = commission.problem;
    // It only gives its boxes, and never runs.
    if (commission.transform) commission.transform->fuse = Fuse::never;
    return find_or_make({{own_box(problem.signal), own_box(problem.spectrum)}},
                        commission.transform ? plan_alone(*commission.transform) : nullptr);
  }
  Pointer plan;
  collectively([&] {
    agree([&] {
      commission = read_commission();
      return concat("dfft_plan_", commission.title);
    });
    const GatheredArguments gathered = gather(commission.problem);
    if (commission.transform && splits_batch(*commission.transform, placement_.size))
      commission.transform->fuse = Fuse::never;
    const Pointer transform = commission.transform ? plan_across(*commission.transform) : nullptr;
    agree([&] {
      plan = find_or_make(gathered, transform);
      return "a plan's steps";
    });
  });
  return plan;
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
    const GatheredArguments gathered = gather(problem);
    require_cover(gathered.boxes.signal, problem.shape, "signal");
    const std::string cover_error =
        problem.halo ? "it fills halos"
                     : first_cover_error(gathered.boxes.spectrum, problem.shape, "spectrum");
    plan =
        make_scripted(problem, gathered, [&](const ExchangeSettings& settings, Scripts& scripts) {
          const Decomposition parts = decompose(problem, placement_, gathered.boxes);
          Plan::Summary outline{problem.describe(),
                                placement_,
                                {problem.shape, parts.signal.layout},
                                {problem.shape, parts.spectrum.layout},
                                problem.in_place};
          outline.no_inverse = cover_error;
          outline.writes_all = cover_error.empty();
          scripts = write_redistribution(problem, parts, cover_error.empty(), settings);
          return outline;
        });
  });
  return plan;
}

auto Planner::make_scripted(const ArrayProblem& problem, const GatheredArguments& gathered,
                            const Writer& write) -> Pointer {
  const bool shared = dry_run_
                          ? problem.exchange == ExchangeMethod::shared
                          : problem.exchange != ExchangeMethod::messages && resources_.can_share();
  const ExchangeSettings settings{
      placement_, shared, problem.tile_bytes > 0 ? problem.tile_bytes : gathered.tile_bytes};
  Pointer plan;
  ScriptedTransform* body = nullptr;
  agree([&] {
    if (problem.exchange == ExchangeMethod::shared && !shared && placement_.size > 1) {
      fail(DFFT_ERROR_UNAVAILABLE, "option exchange is shared, but the transport is ",
           resources_.group().transport_name(), " on ", resources_.device().describe(),
           "; use exchange=auto");
    }
    Scripts scripts;
    Plan::Summary outline = write(settings, scripts);
    if (problem.gives_boxes()) outline.title += concat(" boxes=", gathered.digest);
    auto scripted =
        std::make_unique<ScriptedTransform>(std::move(scripts), concat("plan=", outline.title),
                                            placement_.size, resources_, problem.fusion());
    body = scripted.get();
    const ExecutionCosts& costs = body->forward_costs();
    outline.collective = true;
    outline.facts = {{"exchanges", costs.exchanges},
                     {"messages", costs.messages},
                     {"sent_bytes", costs.sent_bytes},
                     {"shared_bytes", body->window_bytes()},
                     {"flops", costs.flops}};
    if (const comm::AlgorithmSelector& selector = resources_.group().selector();
        selector.topology().size() == placement_.size) {
      outline.facts["message_seconds"] = selector.predict(placement_.rank, costs.by_peer);
    }
    plan = std::make_shared<const Plan>(std::move(outline), std::move(scripted));
    return "a plan's steps";
  });
  try {
    if (!dry_run_) body->prepare();
  } catch (const comm::AgreedError& error) {
    // A limit on shared memory need not stop messages.
    if (!shared || problem.exchange == ExchangeMethod::shared) throw;
    logger_.log(LogLevel::warn,
                "a plan exchanges messages, which is slower than shared memory: ", error.what());
    ArrayProblem by_messages = problem;
    by_messages.exchange = ExchangeMethod::messages;
    return make_scripted(by_messages, gathered,
                         [&](const ExchangeSettings& other, Scripts& scripts) {
                           Plan::Summary outline = write(other, scripts);
                           outline.title += " shared_memory=refused";
                           return outline;
                         });
  }
  return logged(std::move(plan));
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
