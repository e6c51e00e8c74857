// One rank of a group: its device, worker, connections and plan cache.
#pragma once

#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "comm/group.hpp"
#include "core/function_ref.hpp"
#include "core/options/options.hpp"
#include "core/os/log.hpp"
#include "core/os/worker.hpp"
#include "device/device.hpp"
#include "plan/planner.hpp"
#include "runtime/background_work.hpp"
#include "runtime/bootstrap/callback_rendezvous.hpp"
#include "runtime/bootstrap/connect.hpp"
#include "runtime/gpus.hpp"

namespace dfft {

class Context {
 public:
  // Collective. Joins the ranks that the option rendezvous leads to.
  static std::shared_ptr<Context> start(const Options& options);
  // Collective. Joins the ranks of the caller's group. The options are read inside the call, so
  // that a failure there reaches the other ranks.
  static std::shared_ptr<Context> start(const CallersGroup& group,
                                        const FunctionRef<const Options&()>& read_options);
  // All the ranks of a group within this process, by rank.
  static std::vector<std::shared_ptr<Context>> start_threads(const Options& options, int size);

  // Collective. `options` already hold what the environment adds.
  Context(const Options& options, comm::Rendezvous& ranks, const InheritedSettings& inherited)
      : Context(options, ranks, inherited, gather_environment(ranks, options, inherited)) {}

  int rank() const { return placement_.rank; }
  int size() const { return placement_.size; }
  const Options& options() const { return options_; }
  const Logger& logger() const { return logger_; }
  Worker& worker() { return worker_; }
  comm::Group& group() { return group_; }
  BackgroundWork& background() { return background_; }
  Planner& planner() { return planner_; }
  Device& cpu() const { return *cpu_; }
  // Where plans run.
  Device& device() const { return gpu_set_ ? *gpu_set_ : *cpu_; }
  // NULL for a context on the CPU.
  GpuSubmitter* gpus() const { return gpus_.get(); }

  Index query(std::string_view key) const;
  std::string query_text(std::string_view key) const;

  // Collective. The ranks of one colour, ordered by key; nothing for a negative colour. The
  // options, read inside the call for the same reason, go over this context's.
  std::shared_ptr<Context> split(int color, int key,
                                 const FunctionRef<const Options&()>& read_options);

  // The last of a call's checks: fails it for detached work that has failed. `shared` says that
  // other ranks make the call too.
  void report_detached(bool shared) {
    if (background_.has_detached()) fail_for_detached(shared);
  }
  // The caller has been told of a failure, or has aborted. If the group is broken by now, that
  // explains whatever else fails.
  void note_reported_failure() const noexcept;

  // Waits for this rank's pending work, and lets go of what surviving plans do not need. Then
  // throws a failure that the caller has not been told of.
  void close();

 private:
  Context(Options options, comm::Rendezvous& ranks, const InheritedSettings& inherited,
          const RankEnvironment& environment);

  std::unique_ptr<comm::Transport> make_transport(comm::Rendezvous& ranks,
                                                  const comm::Topology& topology);

  void fail_for_detached(bool shared);

  Options options_;
  InheritedSettings inherited_;
  RankAndSize placement_;
  Logger logger_;
  Isa isa_;
  int threads_;
  std::unique_ptr<Device> cpu_;
  std::unique_ptr<GpuSet> gpu_set_;
  Worker worker_;
  comm::Group group_;
  std::unique_ptr<GpuSubmitter> gpus_;
  Planner planner_;
  BackgroundWork background_;
  mutable std::atomic<bool> fault_is_known_ = false;
};

}  // namespace dfft
