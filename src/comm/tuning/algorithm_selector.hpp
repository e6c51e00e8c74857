// Chooses a call's algorithm and segment: as measured if the group has been tuned, and else by the
// cost model. Ranks with the same call get the same selection.
#pragma once

#include <map>
#include <mutex>

#include "comm/transport.hpp"
#include "comm/tuning/cost.hpp"
#include "core/os/fork.hpp"

namespace dfft::comm {

constexpr int kMostModelledRanks = 1 << 20;

struct AlgorithmChoice {
  Algorithm algorithm = Algorithm::automatic;
  Index segment_bytes = 0;  // 0: the model's
};

// Sizes are alike if they round up to the same power of two. This is its exponent.
int size_class_of(Index bytes);

struct Tuning {
  LinkSpeeds links;
  // The quickest for each pattern and size class, where automatic means the untuned choice.
  std::map<std::pair<Pattern, int>, AlgorithmChoice> measured = {};
};

struct Selection {
  ScheduleKey method;
  Index segment_bytes;
};

struct Prediction {
  Algorithm algorithm;
  Index segment_bytes;
  double seconds;
};

class AlgorithmSelector {
 public:
  AlgorithmSelector(Topology topology, const LinkSpeeds& links)
      : topology_(std::move(topology)), tuning_{links} {}

  // As the algorithms see it, which may be as the user has described it.
  const Topology& topology() const { return topology_; }
  const Tuning& tuning() const { return tuning_; }
  // While no collective runs.
  void adopt(Tuning tuning);
  // Before the first Schedule is made.
  void rearrange(Topology topology) {
    topology_ = std::move(topology);
    adopt(tuning_);
  }

  // Whether some Schedule has been measured to beat the transport's own collective.
  bool prefers_schedule(const Collective& call) const {
    return !tuning_.measured.empty() && measured(call).algorithm != Algorithm::automatic;
  }
  // From any thread, as is predict().
  Selection select(const Collective& call);
  Prediction predict(Collective call);
  // The seconds that `rank` takes to send that, while the others on its host send as much.
  double predict(int rank, const std::map<int, MessageTotals>& by_peer) const;

 private:
  AlgorithmChoice measured(const Collective& call) const;
  AlgorithmChoice modelled(ScheduleKey method, int size_class);
  const ScheduleCost& cost(const ScheduleKey& method);

  Topology topology_;
  Tuning tuning_;
  ForkSafeMutex mutex_;
  std::map<ScheduleKey, ScheduleCost> costs_;
  std::map<std::pair<ScheduleKey, int>, AlgorithmChoice> choices_;
};

}  // namespace dfft::comm
