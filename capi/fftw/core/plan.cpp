// Making and running plans.
#include <algorithm>
#include <array>
#include <cstdio>
#include <cstdlib>
#include <map>
#include <memory>
#include <stdexcept>

#include "problem.hpp"
#include "report.hpp"
#include "shared.hpp"

namespace dfft::fftw {
namespace {

constexpr int kMostThreads = 4096;  // of the option threads
std::array<std::atomic<int>, 2> planner_threads = {1, 1};

// Local plans with the same number of threads share a context, and so its threads and its cache.
struct Contexts {
  std::map<int, std::shared_ptr<const Context>> by_threads;
};

// The lock is not held while dfft takes its own, for which a fork also waits.
std::shared_ptr<const Context> local_context(int threads) {
  if (auto known = Shared<Contexts>()->by_threads[threads]) return known;
  const auto made = std::make_shared<const Context>(
      Options{{"rendezvous", "none"}, {"threads", std::min(threads, kMostThreads)}});
  const Shared<Contexts> contexts;
  std::shared_ptr<const Context>& slot = contexts->by_threads[threads];
  return slot ? slot : slot = made;
}

[[noreturn]] void give_up(const char* reason) {
  std::fprintf(stderr, "dfft fftw: a transform failed, and FFTW's interface cannot say so: %s\n",
               reason);
  std::abort();
}

class BoundPlan {
 public:
  BoundPlan(const Call& call, Problem problem, const Distribution* distribution)
      : problem_(std::move(problem)), arrays_(call.arrays), placement_(Placement::of(arrays_)) {
    const int threads = planner_threads[call.precision];
    if (distribution == nullptr) {
      local_ = local_context(threads);
      problem_.refuse_aliased_output(context());
    } else {
      ranks_.reset(distribution->join(distribution->communicator, std::min(threads, kMostThreads)));
      if (!ranks_) throw std::runtime_error(dfft_last_error());
      placement_.in_place = is_in_place_on_all(arrays_);
    }
    plan_ = problem_.plan(context(), placement_);
    if (is_reporting())
      usage_ = &usage_of(name() + (threads > 1 ? ":threads=" + std::to_string(threads) : ""));
  }

  void execute(const Arrays* given) const {
    const Arrays& arrays = given != nullptr ? *given : arrays_;
    if (usage_ == nullptr && !ranks_ && Placement::of(arrays) == placement_)
      return run(plan_, arrays.in, arrays.out);
    try {
      const Clock::time_point start = Clock::now();
      run_anywhere(arrays);
      if (usage_ != nullptr) usage_->running.add_call(start);
    } catch (const std::exception& error) {
      give_up(error.what());
    }
  }

  Usage* usage() const { return usage_; }
  double flops() const { return problem_.flops(); }
  std::string describe() const { return name() + "\n" + plan_.describe(); }

 private:
  dfft_context context() const { return ranks_ ? ranks_->context : local_->get(); }
  std::string name() const { return problem_.name(placement_.in_place); }

  // This is also a barrier in MPI. Without one, a rank could wait in dfft's shared memory while
  // another still needs it to advance a message of the program's own.
  bool is_in_place_on_all(const Arrays& arrays) const {
    return ranks_->all(ranks_.get(), arrays.in == arrays.out || problem_.holds_nothing());
  }

  void run(const Plan& plan, const void* in, void* out) const {
    if (dfft_exec(plan.get(), problem_.direction(), in, out, nullptr, nullptr) != DFFT_OK)
      give_up(dfft_last_error());
  }

  // FFTW's manual wants new arrays to lie as the planner's did, but programs get away with less.
  // Their plans come from the context's cache.
  void run_anywhere(const Arrays& arrays) const {
    Placement placement = Placement::of(arrays);
    if (ranks_) placement.in_place = is_in_place_on_all(arrays);
    const Plan other = placement == placement_ ? Plan() : problem_.plan(context(), placement);
    const Plan& plan = other ? other : plan_;
    if (placement.in_place || arrays.in != arrays.out) return run(plan, arrays.in, arrays.out);
    // Only some ranks work in place.
    const Layout& read = problem_.direction() == DFFT_FORWARD ? plan.signal() : plan.spectrum();
    const auto* first = static_cast<const std::byte*>(arrays.in);
    run(plan, std::vector(first, first + read.count * bytes_of(read.dtype)).data(), arrays.out);
  }

  Problem problem_;
  Arrays arrays_;
  Placement placement_;
  std::shared_ptr<const Context> local_;
  std::unique_ptr<Ranks, decltype([](Ranks* ranks) { ranks->release(ranks); })> ranks_;
  Plan plan_;
  Usage* usage_ = nullptr;
};

const BoundPlan& unwrap(const void* plan) {
  if (plan == nullptr) give_up("the plan is NULL; DFFT_LOG=error tells why a planner gives that");
  return *static_cast<const BoundPlan*>(plan);
}

template <class Read>
void* make_plan(const Call& call, const Distribution* distribution, const Read& read_problem) {
  try {
    const Clock::time_point start = Clock::now();
    auto* plan = new BoundPlan(call, read_problem(), distribution);
    if (plan->usage() != nullptr) plan->usage()->planning.add_call(start);
    return plan;
  } catch (const std::exception& error) {
    return dfft_fftw_refuse(error.what());
  }
}

std::size_t checked_rank(int rank) {
  if (rank >= 0) return rank;
  throw std::invalid_argument("a rank is " + std::to_string(rank) + "; it cannot be negative");
}

std::vector<Axis> axes_of(const GuruAxes& guru) {
  std::vector<Axis> axes(checked_rank(guru.rank));
  for (std::size_t i = 0; i < axes.size(); ++i) {
    axes[i] = {guru.n[i * guru.step], guru.is[i * guru.step], guru.os[i * guru.step]};
  }
  return axes;
}

// Without an embedding, a half spectrum is packed, and real rows are padded to it if in place.
Problem advanced_problem(const Call& call, int rank, const int* n, int howmany, Embedding in,
                         Embedding out) {
  std::vector<Axis> axes(checked_rank(rank));
  const auto at = [&](const int* list, int axis) -> std::ptrdiff_t {
    return list[call.column_major ? rank - 1 - axis : axis];
  };
  const bool halves = call.family == kRealToComplex || call.family == kComplexToReal;
  const auto lay_out = [&](const Embedding& side, std::ptrdiff_t Axis::*stride, bool is_real) {
    std::ptrdiff_t step = side.stride;
    for (int axis = rank - 1; axis >= 0; --axis) {
      axes[axis].n = at(n, axis);
      axes[axis].*stride = step;
      std::ptrdiff_t extent = at(side.embed != nullptr ? side.embed : n, axis);
      if (side.embed == nullptr && halves && axis == rank - 1) {
        const std::ptrdiff_t bins = extent / 2 + 1;
        extent = !is_real ? bins : call.arrays.in == call.arrays.out ? 2 * bins : extent;
      }
      if (axis > 0 && __builtin_mul_overflow(step, extent, &step))
        throw std::invalid_argument("the array's size overflows 64 bits");
    }
  };
  lay_out(in, &Axis::is, call.family == kRealToComplex);
  lay_out(out, &Axis::os, call.family == kComplexToReal);
  return {call, axes, {{{howmany, in.distance, out.distance}}}, nullptr};
}

}  // namespace
}  // namespace dfft::fftw

using namespace dfft::fftw;

void* dfft_fftw_plan_many(Call call, int rank, const int* n, int howmany, Embedding in,
                          Embedding out) {
  return make_plan(call, nullptr,
                   [&] { return advanced_problem(call, rank, n, howmany, in, out); });
}

void* dfft_fftw_plan_guru(Call call, GuruAxes axes, GuruAxes batch) {
  return make_plan(call, nullptr,
                   [&] { return Problem(call, axes_of(axes), axes_of(batch), nullptr); });
}

void* dfft_fftw_plan_guru64(Call call, int rank, const void* axes, int batch_rank,
                            const void* batch, const Distribution* distribution) {
  return make_plan(call, distribution, [&] {
    return Problem(call, {static_cast<const Axis*>(axes), checked_rank(rank)},
                   {static_cast<const Axis*>(batch), checked_rank(batch_rank)}, distribution);
  });
}

// Without a context there is no log, and every plan will fail.
void* dfft_fftw_refuse(const char* reason) {
  try {
    const std::string message = std::string("an FFTW planner returns NULL: ") + reason;
    dfft_refuse(local_context(1)->get(), message.c_str());
  } catch (const std::exception& error) {
    std::fprintf(stderr, "dfft fftw: %s\n", error.what());
  }
  return nullptr;
}

void dfft_fftw_execute(const void* plan, const Arrays* arrays) { unwrap(plan).execute(arrays); }

void dfft_fftw_destroy(void* plan) { delete static_cast<BoundPlan*>(plan); }

double dfft_fftw_flops(const void* plan) { return unwrap(plan).flops(); }

char* dfft_fftw_describe(const void* plan) {
  return text_for_c([&] { return unwrap(plan).describe(); });
}

int dfft_fftw_threads(Precision precision) { return planner_threads[precision]; }

void dfft_fftw_set_threads(Precision precision, int threads) {
  planner_threads[precision] = std::max(threads, 1);
}

void dfft_fftw_clean_up(Precision precision) {
  dfft_fftw_forget_wisdom(precision);
  planner_threads[precision] = 1;
  decltype(Contexts::by_threads) released;
  Shared<Contexts>()->by_threads.swap(released);
}
