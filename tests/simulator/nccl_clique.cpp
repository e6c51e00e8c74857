#include "simulator/nccl_clique.hpp"

#include <algorithm>
#include <cmath>
#include <cstring>
#include <numeric>

namespace simulator::nccl {
namespace {

template <class Visit>
auto with_type(ncclDataType_t type, const Visit& visit) {
  if (type == ncclInt8) return visit(std::int8_t{});
  if (type == ncclUint8) return visit(std::uint8_t{});
  if (type == ncclInt32) return visit(std::int32_t{});
  if (type == ncclUint32) return visit(std::uint32_t{});
  if (type == ncclInt64) return visit(std::int64_t{});
  if (type == ncclUint64) return visit(std::uint64_t{});
  if (type == ncclFloat32) return visit(float{});
  require(type == ncclFloat64, "that type is not simulated");
  return visit(double{});
}

using Bytes = std::vector<std::byte>;

Bytes read(const Task& task, std::size_t bytes) {
  Bytes data(bytes);
  task.access.while_open([&] { std::memcpy(data.data(), task.from, bytes); });
  return data;
}

void write(const Task& task, const std::byte* data, std::size_t bytes) {
  task.access.while_open([&] { std::memcpy(task.to, data, bytes); });
}

// A minimum or maximum drops a NaN.
void combine(const Task& task, Bytes& result, const Bytes& next) {
  with_type(task.type, [&]<class T>(T) {
    using Wrapping = std::conditional_t<std::is_integral_v<T>, std::uint64_t, T>;
    for (std::size_t i = 0; i < result.size() / sizeof(T); ++i) {
      T& a = reinterpret_cast<T*>(result.data())[i];
      const T b = reinterpret_cast<const T*>(next.data())[i];
      if (task.op == ncclSum) a = static_cast<T>(static_cast<Wrapping>(a) + b);
      if (task.op == ncclProd) a = static_cast<T>(static_cast<Wrapping>(a) * b);
      if (task.op == ncclMin || task.op == ncclMax) {
        if (std::isnan(a) || (task.op == ncclMin ? b < a : a < b)) a = b;
      }
    }
  });
}

// Reductions go against the order of the ranks.
void run_collective(const Waiting& running) {
  const auto task_of = [&](std::size_t rank) -> const Task& { return running[rank].front(); };
  const Task& first = task_of(0);
  const std::size_t part = first.bytes();
  Bytes result;
  for (std::size_t rank = running.size(); rank-- > 0;) {
    require(task_of(rank).terms() == first.terms(), "the ranks' collectives differ");
    if (first.kind == Kind::broadcast && static_cast<int>(rank) != first.other) continue;
    const Bytes own =
        read(task_of(rank), first.kind == Kind::reduce_scatter ? part * running.size() : part);
    if (result.empty() || first.kind == Kind::allgather) {
      result.insert(result.begin(), own.begin(), own.end());
    } else {
      combine(first, result, own);
    }
  }
  for (std::size_t rank = 0; rank < running.size(); ++rank) {
    if (first.kind == Kind::reduce_scatter) {
      write(task_of(rank), &result[rank * part], part);
    } else if (first.kind != Kind::reduce || static_cast<int>(rank) == first.other) {
      write(task_of(rank), result.data(), result.size());
    }
  }
}

// Messages to one peer keep their order.
void deliver(const Waiting& running, int sender, int receiver) {
  auto receive = running[receiver].begin();
  for (const Task& send : running[sender]) {
    if (send.kind != Kind::send || send.other != receiver) continue;
    while (receive->kind != Kind::receive || receive->other != sender) ++receive;
    require(send.count == receive->count && send.type == receive->type,
            "a send and its receive differ");
    write(*receive++, read(send, send.bytes()).data(), send.bytes());
  }
}

// For each rank, how many operations its group has with each peer, by kind.
class Demands {
 public:
  explicit Demands(const Waiting& waiting) : size_(waiting.size()), counts_(size_ * size_) {
    for (std::size_t rank = 0; rank < size_; ++rank) {
      for (const Task& task : waiting[rank]) {
        if (task.kind == Kind::send) ++at(rank, task.other).sends;
        if (task.kind == Kind::receive) ++at(rank, task.other).receives;
        for (std::size_t peer = 0; !task.is_message() && peer < size_; ++peer)
          ++at(rank, peer).collectives;
      }
    }
  }

  bool are_linked(int a, int b) {
    const Counts& own = at(a, b);
    const Counts& other = at(b, a);
    return own.sends * other.receives + own.receives * other.sends +
               own.collectives * other.collectives >
           0;
  }

  // Whether `a` needs more of `b` than its present group has.
  bool lacks(int a, int b) {
    const Counts& own = at(a, b);
    const Counts& other = at(b, a);
    return own.sends > other.receives || own.receives > other.sends ||
           own.collectives > other.collectives;
  }

 private:
  struct Counts {
    int sends = 0;
    int receives = 0;
    int collectives = 0;
  };

  Counts& at(std::size_t rank, std::size_t peer) { return counts_[rank * size_ + peer]; }

  std::size_t size_;
  std::vector<Counts> counts_;
};

}  // namespace

std::size_t Task::bytes() const {
  return count * with_type(type, [](auto number) { return sizeof number; });
}

std::vector<int> meeting_of(const Waiting& waiting, int rank, const char* doing) {
  const int size = static_cast<int>(waiting.size());
  Demands demands(waiting);
  const auto linked_with = [&](int first) {
    std::vector<int> members = {first};
    std::vector<bool> found(size);
    found[first] = true;
    for (std::size_t i = 0; i < members.size(); ++i) {
      for (int peer = 0; peer < size; ++peer) {
        if (found[peer] || !demands.are_linked(members[i], peer)) continue;
        found[peer] = true;
        members.push_back(peer);
      }
    }
    return members;
  };
  // What a group lacks is in a later one of the peer's, so the present one must end first. Only a
  // chain of such needs that leads back to the newcomer is a new deadlock.
  const std::vector<int> own = linked_with(rank);
  std::vector<int> needing = own;
  std::vector<bool> needed(size);
  for (std::size_t i = 0; i < needing.size(); ++i) {
    for (int peer = 0; peer < size; ++peer) {
      if (needed[peer] || !demands.lacks(needing[i], peer)) continue;
      for (const int member : linked_with(peer)) {
        needed[member] = true;
        needing.push_back(member);
      }
    }
  }
  if (needed[rank]) {
    violation("NCCL would deadlock while " + std::string(doing) + ", with rank " +
              std::to_string(rank) + " of " + std::to_string(size));
  }
  return needing.size() == own.size() ? own : std::vector<int>{};
}

void move_data(Clique& clique, const std::vector<int>& met) {
  const bool collective = !clique.running[met[0]].front().is_message();
  if (collective) run_collective(clique.running);
  for (const int rank : met) {
    std::set<int> senders(met.begin(), collective ? met.end() : met.begin());
    for (const Task& task : clique.running[rank]) {
      if (task.kind == Kind::receive && senders.insert(task.other).second)
        deliver(clique.running, task.other, rank);
    }
    clique.ranks[rank].senders.assign(senders.begin(), senders.end());
  }
  for (const int rank : met) clique.running[rank].clear();
}

}  // namespace simulator::nccl
