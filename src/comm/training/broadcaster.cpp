#include "comm/training/broadcaster.hpp"

#include <cstring>
#include <utility>

#include "core/checked.hpp"

namespace dfft::comm {
namespace {

// What the root tells the others. They offer zeros, and all take the greatest of each word.
struct BroadcastDecision {
  enum Kind : Index { refused, needless, changes, whole };

  Kind kind = refused;
  Index changed = 0;
  Index gap_bytes = 0;
  Index sends = 0;
  // From every rank, so that the greatest and the least come out.
  Index stamp = 0;
  Index negated_stamp = 0;
  Index ndim = 0;
  Index shape[DFFT_MAX_DIMS] = {};

  void offer(const std::optional<SparseDelta>& found) {
    kind = found ? changes : whole;
    changed = found ? found->count : 0;
    gap_bytes = found ? std::ssize(found->gaps) : 0;
  }

  void share(Group& group, bool with_shape) {
    const Collective maximum{.pattern = Pattern::allreduce, .reduction = {.op = Op::max}};
    const Index bytes = with_shape ? sizeof(BroadcastDecision) : offsetof(BroadcastDecision, ndim);
    group.perform_agreed(maximum.on(reinterpret_cast<std::byte*>(this), bytes / 8, DType::int64));
  }
};

// One broadcast of `count` elements, for which all ranks have found the memory.
class PreparedBroadcast {
 public:
  // They land in `buffer`, or else in memory of its own, after `extra_bytes` others.
  PreparedBroadcast(Group& group, const Collective& call, std::byte* buffer, Index count,
                    Index extra_bytes = 0) {
    group.agree([&] {
      const Index offset = round_up(extra_bytes, kCacheLineBytes);
      if (buffer == nullptr) {
        memory_ = group.borrow(offset + count * call.element_bytes());
        buffer = memory_.get() + offset;
      }
      values_ = buffer;
      buckets_.emplace(group, ListSettings(call),
                       std::array{ListEntry{buffer, count, call.reduction.dtype}});
      return "dfft_broadcast";
    });
  }

  std::byte* extra() const { return memory_.get(); }
  std::byte* values() const { return values_; }
  void run() const { buckets_->run(); }

 private:
  std::shared_ptr<std::byte> memory_;
  std::byte* values_ = nullptr;
  std::optional<Buckets> buckets_;
};

// What was sent is also written to `copy`, if that is given.
void send_changes(Group& group, const Collective& call, const BroadcastDecision& decision,
                  const std::optional<SparseDelta>& changes, std::byte* copy) {
  const DType dtype = call.reduction.dtype;
  const PreparedBroadcast delivery(group, call, nullptr, decision.changed, decision.gap_bytes);
  const std::span gaps(delivery.extra(), decision.gap_bytes);
  if (changes) {
    std::ranges::copy(changes->gaps, gaps.begin());
    gather_changes(gaps, call.output, delivery.values(), dtype);
  }
  group.perform_agreed(call.on(gaps.data(), decision.gap_bytes, DType::uint8));
  delivery.run();
  if (!changes || call.compression != Compression::none) {
    scatter_changes(gaps, delivery.values(), call.output, dtype);
  }
  if (copy != nullptr) scatter_changes(gaps, delivery.values(), copy, dtype);
}

// NumPy's rule: axes are matched from the last, and the root's may be 1 or missing.
Copy expansion(const Dims& from, const Dims& to, DType dtype) {
  const Index skipped = std::ssize(to) - std::ssize(from);
  const Dims packed = packed_strides(from);
  Copy copy{to, Operand{dtype, {0}, Dims(to.size())}, {dtype, {1}, packed_strides(to)}};
  for (Index axis = 0; axis < std::ssize(from); ++axis) {
    if (skipped < 0 || (from[axis] != 1 && from[axis] != to[skipped + axis])) {
      fail(DFFT_ERROR_ARGUMENT, "option broadcast_shape is ", to, ", to which the root's ", from,
           " cannot expand; from the last on, each of the root's axes must be equal or 1");
    }
    if (from[axis] != 1) copy.from->strides[skipped + axis] = packed[axis] * bytes_of(dtype);
  }
  for (Index& stride : copy.to.strides) stride *= bytes_of(dtype);
  return copy;
}

Index elements_in(const Dims& shape) {
  if (std::ranges::count(shape, 0) > 0) return 0;
  Index elements = 1;
  for (const Index extent : shape) {
    elements = checked_multiply(elements, extent, "the product of option broadcast_shape");
  }
  return elements;
}

void send_expanding(Group& group, const Collective& call, const Dims& from, const Dims& to) {
  const Index count = elements_in(from);
  std::unique_ptr<Kernel> expand;
  group.agree([&] {
    const Copy copy = expansion(from, to, call.reduction.dtype);
    if (call.count > count) expand = group.device().plan(Copies{copy});
    return "dfft_broadcast";
  });
  const PreparedBroadcast delivery(group, call, call.count == count ? call.output : nullptr, count);
  delivery.run();
  if (expand) expand->run(std::array{delivery.values(), call.output});
}

}  // namespace

BroadcastOptions BroadcastOptions::read(const Options& options, const Collective& call, int rank) {
  BroadcastOptions per_call;
  per_call.sent = static_cast<std::int32_t*>(options.pointer(Key::sent));
  if (options.has(Key::condition)) per_call.condition = options.flag(Key::condition);
  if (options.has(Key::mask)) {
    per_call.mask = static_cast<const std::byte*>(options.pointer(Key::mask));
    if (rank == call.root) check_buffer(*per_call.mask, call.count, "option mask");
  }
  if (options.has(Key::broadcast_shape)) {
    const Dims& shape = per_call.shape.emplace(options.integers(Key::broadcast_shape));
    if (shape.size() > DFFT_MAX_DIMS || elements_in(shape) != call.count) {
      fail(DFFT_ERROR_ARGUMENT, "option broadcast_shape is ", shape, "; give up to ", DFFT_MAX_DIMS,
           " axes whose product is the count, ", call.count);
    }
  }
  if (int{per_call.mask.has_value()} + int{per_call.shape.has_value()} + int{!call.roots.empty()} >
      1) {
    fail(DFFT_ERROR_ARGUMENT,
         "options mask, broadcast_shape and roots exclude each other; set one");
  }
  return per_call;
}

void broadcast_once(Group& group, const Collective& call, const BroadcastOptions& per_call) {
  const ScopedTimer timer(group.timers(), Activity::communicating);
  BroadcastDecision decision;
  std::optional<SparseDelta> changes;
  if (per_call.condition || per_call.mask || per_call.shape) {
    group.agree([&] {
      if (group.rank() == call.root && per_call.condition.value_or(true)) {
        if (per_call.mask)
          changes = changes_in_mask(*per_call.mask, call.count, call.reduction.dtype);
        decision.offer(changes);
        if (per_call.shape) {
          decision.ndim = std::ranges::copy(*per_call.shape, decision.shape).out - decision.shape;
        }
      }
      const Collective shared = per_call.shape ? call.on(nullptr, 0, call.reduction.dtype) : call;
      return concat(shared.describe(), per_call.condition ? " condition=set" : "",
                    per_call.mask ? " mask=set" : "", per_call.shape ? " broadcast_shape=set" : "");
    });
    decision.share(group, per_call.shape.has_value());
  } else {
    decision.kind = BroadcastDecision::whole;
  }
  if (decision.kind == BroadcastDecision::changes) {
    send_changes(group, call, decision, changes, nullptr);
  } else if (decision.kind == BroadcastDecision::whole && per_call.shape) {
    send_expanding(group, call, {decision.shape, decision.shape + decision.ndim}, *per_call.shape);
  } else if (decision.kind == BroadcastDecision::whole) {
    perform(group, call);
  }
  if (per_call.sent != nullptr)
    *per_call.sent = decision.kind == BroadcastDecision::refused ? 0 : 1;
}

Broadcaster::Broadcaster(Collective call, const Options& options) : call_(std::move(call)) {
  if (!call_.roots.empty() || BroadcastOptions::is_given(options)) {
    fail(DFFT_ERROR_ARGUMENT,
         "a broadcaster takes no roots or broadcast_shape, and takes condition, mask and sent at "
         "each update; leave them out here");
  }
  if (options.has(Key::threshold)) threshold_ = options.number(Key::threshold);
  last_sent_ = HostBuffer(call_.bytes());
}

void Broadcaster::update(Group& group, const BroadcastOptions& per_call, std::byte* buffer) {
  const ScopedTimer timer(group.timers(), Activity::communicating);
  const DType dtype = call_.reduction.dtype;
  const Collective call = call_.on(buffer, call_.count, dtype);
  BroadcastDecision decision;
  std::optional<SparseDelta> changes;
  group.agree([&] {
    if (per_call.shape) {
      fail(DFFT_ERROR_ARGUMENT, "a broadcaster takes no option broadcast_shape; leave it out");
    }
    const ScopedTimer comparing(Activity::computing);
    const std::byte* before = last_sent_.data();
    if (group.rank() != call.root) {
      // The root's changes would not undo this rank's own.
      if (stamp_ != 0 && call.count > 0 && std::memcmp(before, buffer, call.bytes()) != 0) reset();
    } else if (per_call.condition.value_or(true)) {
      decision.sends = sends_;
      decision.kind = BroadcastDecision::needless;
      if (stamp_ != 0 &&
          (!threshold_ || moved_beyond(*threshold_, before, buffer, call.count, dtype))) {
        changes = changes_between(before, buffer, call.count, dtype);
        if (!changes || changes->count > 0) decision.offer(changes);
      }
    }
    return concat("dfft_broadcaster_update count=", call.count, " dtype=", name_of(dtype),
                  call.describe_method());
  });
  decision.stamp = stamp_;
  decision.negated_stamp = -stamp_;
  decision.share(group, false);

  const bool some_are_behind = decision.stamp == 0 || decision.stamp != -decision.negated_stamp;
  if (decision.kind != BroadcastDecision::refused && some_are_behind)
    decision.kind = BroadcastDecision::whole;
  if (decision.kind == BroadcastDecision::changes) {
    send_changes(group, call, decision, changes, last_sent_.data());
  } else if (decision.kind == BroadcastDecision::whole) {
    perform(group, call);
    if (last_sent_.bytes() > 0) std::memcpy(last_sent_.data(), call.output, call.bytes());
  }
  const bool sent = decision.kind >= BroadcastDecision::changes;
  if (sent) {
    stamp_ = group.new_stamp();
    version_ = sends_ = decision.sends + 1;
  }
  if (per_call.sent != nullptr) *per_call.sent = sent ? 1 : 0;
}

}  // namespace dfft::comm
