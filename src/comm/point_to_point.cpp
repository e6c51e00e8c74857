#include "comm/point_to_point.hpp"

#include <algorithm>
#include <cstring>
#include <list>
#include <map>
#include <utility>

namespace dfft::comm {

// One transfer under way. An end that could still be cancelled follows its terms with a decision,
// as soon as it has the other's terms or is cancelled. If it was, the other end starts again.
class PointToPoint::ActiveTransfer {
 public:
  ActiveTransfer(const Transfer& transfer, ProgressEngine& progress, bool check, bool cancellable)
      : transfer_(transfer),
        rank_(progress.rank()),
        compares_(check),
        own_{transfer.count, static_cast<dfft_dtype>(transfer.dtype), transfer.refused,
             cancellable},
        theirs_(own_),
        message_(progress.transport()),
        answer_(progress.transport()),
        decision_(progress.transport()) {}

  const std::shared_ptr<WorkResult>& outcome() const { return outcome_; }
  int peer() const { return transfer_.peer; }
  SendOrReceive way() const { return transfer_.way; }

  bool ready() const { return !transfer_.staging || transfer_.staging->ready(); }
  bool has_begun() const { return phase_ != Phase::queued; }

  // Does what can be done now, and tells whether the transfer is over.
  bool advance() {
    const bool knows_theirs = phase_ == Phase::deciding && !answer_.pending();
    if (knows_theirs && they_withdrew_ && cancelled_) conclude_early(cancellation());
    while (ready() && !message_.pending() && !answer_.pending() && !decision_.pending()) {
      switch (phase_) {
        case Phase::queued:
          if (cancelled_) return true;
          begin();
          break;
        case Phase::comparing:
          if (own_.undecided && !withdrawn_) tell(decision_, withdrawn_);
          if (theirs_.undecided) hear(they_withdrew_);
          if (theirs_.refused && !withdrawn_) conclude_early(conclude());
          phase_ = Phase::deciding;
          break;
        case Phase::deciding:
          if (withdrawn_) return true;
          phase_ = std::exchange(they_withdrew_, false) ? Phase::queued : Phase::moving;
          if (phase_ == Phase::moving) cancelled_ = false;
          break;
        case Phase::moving:
          if (!agreed() || moved_ == bytes()) return true;
          move_piece();
      }
    }
    return false;
  }

  // For one that has begun.
  void cancel() {
    cancelled_ = phase_ != Phase::moving;
    if (phase_ != Phase::comparing) return;
    withdrawn_ = true;
    tell(decision_, withdrawn_);
    conclude_early(cancellation());
  }

  static std::exception_ptr cancellation() {
    return std::make_exception_ptr(AgreedError(DFFT_ERROR_STATE, "the request was cancelled"));
  }

  // Both ends are this rank.
  void hand_over(ActiveTransfer& receive) {
    theirs_ = receive.own_;
    receive.theirs_ = own_;
    if (agreed() && bytes() > 0) std::memmove(receive.transfer_.data, transfer_.data, bytes());
  }

  // Concludes a transfer that is over. Gives why it failed, if it did.
  std::exception_ptr conclude() {
    if (cancelled_) return cancellation();
    if (transfer_.staging) transfer_.staging->end(agreed());
    if (agreed() || transfer_.refused) return nullptr;
    if (theirs_.refused) {
      return std::make_exception_ptr(
          AgreedError(DFFT_ERROR_PEER, concat("the matching call failed on rank ", peer())));
    }
    const auto side = [](int rank, bool sends, const TransferHeader& terms) {
      return concat("rank ", rank, sends ? " sends" : " receives", " count=", terms.count,
                    " dtype=", name_of(to_dtype(terms.dtype)));
    };
    return std::make_exception_ptr(
        AgreedError(DFFT_ERROR_MISMATCH,
                    concat("ranks disagree: ", side(rank_, way() == SendOrReceive::send, own_),
                           "; ", side(peer(), way() != SendOrReceive::send, theirs_),
                           "; pass the same at both ends")));
  }

 private:
  enum class Phase { queued, comparing, deciding, moving };

  struct TransferHeader {
    Index count;
    dfft_dtype dtype;
    bool refused;
    bool undecided;
    std::uint16_t padding = 0;
  };

  template <class Record>
  void tell(ScopedMessage& message, const Record& record) {
    const Channel channel = way() == SendOrReceive::send ? Channel::transfer : Channel::reply;
    message.post(SendOrReceive::send, peer(), channel, &record, sizeof record);
  }
  template <class Record>
  void hear(Record& record) {
    const Channel channel = way() == SendOrReceive::send ? Channel::reply : Channel::transfer;
    answer_.post(SendOrReceive::receive, peer(), channel, &record, sizeof record);
  }

  // The other end may not be listening, so the caller need not wait for what is left to say.
  void conclude_early(std::exception_ptr failure) {
    auto unheeded = std::make_shared<WorkResult>();
    transfer_.staging.reset();
    std::exchange(outcome_, std::move(unheeded))->finish(std::move(failure));
  }

  void begin() {
    phase_ = compares_ ? Phase::comparing : Phase::moving;
    if (!compares_) return;
    hear(theirs_);
    tell(message_, own_);
  }

  void move_piece() {
    const Index piece = std::min(bytes() - moved_, kMaxMessageBytes);
    message_.post(way(), peer(), Channel::transfer, transfer_.data + moved_, piece);
    moved_ += piece;
  }

  bool agreed() const {
    return own_.count == theirs_.count && own_.dtype == theirs_.dtype && !own_.refused &&
           !theirs_.refused;
  }
  Index bytes() const { return transfer_.count * bytes_of(transfer_.dtype); }

  Transfer transfer_;
  int rank_;
  bool compares_;
  Phase phase_ = Phase::queued;
  TransferHeader own_;
  TransferHeader theirs_;
  bool cancelled_ = false;      // and not yet known to be too late
  bool withdrawn_ = false;      // this end's decision
  bool they_withdrew_ = false;  // the other's
  Index moved_ = 0;
  ScopedMessage message_;
  ScopedMessage answer_;
  ScopedMessage decision_;
  std::shared_ptr<WorkResult> outcome_ = std::make_shared<WorkResult>();
};

struct PointToPoint::TransferQueues {
  using Queue = std::list<ActiveTransfer>;

  // The caller may reuse its buffer once the outcome is known, so the messages go first.
  static void finish(Queue& queue, Queue::iterator active, std::exception_ptr failure) {
    const std::shared_ptr<WorkResult> outcome = active->outcome();
    queue.erase(active);
    outcome->finish(std::move(failure));
  }
  static void finish_first(Queue& queue, std::exception_ptr failure) {
    finish(queue, queue.begin(), std::move(failure));
  }

  std::mutex mutex;
  std::map<std::pair<int, SendOrReceive>, Queue> queues;
};

PointToPoint::PointToPoint(ProgressEngine& progress, bool check, Timers* timers)
    : progress_(progress), check_(check), timers_(timers) {}

PointToPoint::~PointToPoint() = default;

std::shared_ptr<const WorkResult> PointToPoint::start(const Transfer& transfer, bool cancellable) {
  progress_.require_usable();
  TransferQueues& queues = queues_.get();
  const std::lock_guard lock(queues.mutex);
  return queues.queues[{transfer.peer, transfer.way}]
      .emplace_back(transfer, progress_, check_, cancellable)
      .outcome();
}

void PointToPoint::advance() {
  TransferQueues& queues = queues_.get();
  const std::lock_guard lock(queues.mutex);
  for (auto& [route, queue] : queues.queues) {
    if (route.first != progress_.rank()) {
      while (!queue.empty() && queue.front().advance()) {
        TransferQueues::finish_first(queue, queue.front().conclude());
      }
    } else if (const auto receives = queues.queues.find({route.first, SendOrReceive::receive});
               route.second == SendOrReceive::send && receives != queues.queues.end()) {
      while (!queue.empty() && !receives->second.empty() && queue.front().ready() &&
             receives->second.front().ready()) {
        queue.front().hand_over(receives->second.front());
        for (TransferQueues::Queue* end : {&queue, &receives->second}) {
          TransferQueues::finish_first(*end, end->front().conclude());
        }
      }
    }
  }
  std::erase_if(queues.queues, [](const auto& entry) { return entry.second.empty(); });
}

// Whoever waits for one transfer advances them all. A fault ends them all.
void PointToPoint::drive(int peer, const WorkResult& outcome) noexcept {
  const ScopedTimer timer(timers_, Activity::communicating);
  try {
    progress_.await(peer, [&] {
      advance();
      return outcome.ready();
    });
    progress_.transport().progress();  // for a refusal that has just come to the front
  } catch (...) {
    progress_.abort();
    TransferQueues& queues = queues_.get();
    const std::lock_guard lock(queues.mutex);
    for (auto& entry : queues.queues) {
      while (!entry.second.empty())
        TransferQueues::finish_first(entry.second, std::current_exception());
    }
  }
}

void PointToPoint::run(const Transfer& transfer) {
  const std::shared_ptr<const WorkResult> outcome = start(transfer, false);
  drive(transfer.peer, *outcome);
  outcome->get();
}

std::shared_ptr<const WorkResult> PointToPoint::submit(const Transfer& transfer) {
  std::shared_ptr<const WorkResult> outcome = start(transfer, true);
  try {
    worker_.submit([this, outcome, peer = transfer.peer] { drive(peer, *outcome); });
  } catch (...) {
    drive(transfer.peer, *outcome);  // started, so it must be seen through
  }
  return outcome;
}

void PointToPoint::refuse(SendOrReceive way, int peer) {
  start({.way = way, .peer = peer, .refused = true}, false);
  advance();
  progress_.transport().progress();
}

void PointToPoint::cancel(const WorkResult& outcome) {
  TransferQueues& queues = queues_.get();
  const std::lock_guard lock(queues.mutex);
  const auto is_it = [&](const ActiveTransfer& active) {
    return active.outcome().get() == &outcome;
  };
  for (auto& [route, queue] : queues.queues) {
    const auto active = std::ranges::find_if(queue, is_it);
    if (active == queue.end()) continue;
    if (!active->has_begun())
      return TransferQueues::finish(queue, active, ActiveTransfer::cancellation());
    // Without terms to compare, the data itself is already on its way.
    if (!check_) return progress_.abort();
    active->cancel();
    progress_.transport().progress();
    return;
  }
}

void PointToPoint::close() noexcept {
  if (const auto last = worker_.newest()) progress_.wait(*last);
  if (TransferQueues* queues = queues_.find()) queues->queues.clear();
}

}  // namespace dfft::comm
