#include "plan/distributed/reshape.hpp"

#include <algorithm>
#include <deque>

#include "core/text.hpp"
#include "plan/distributed/packed_exchange.hpp"

namespace dfft {
namespace {

// Shorter messages are mostly latency, and shorter runs waste what the memory fetches.
constexpr Index kSmallestMessageBytes = 32 * kKiB;
constexpr Index kShortestRunBytes = 2 * kCacheLineBytes;
// A pass needs up to six tiles, which should be less than a rank's share unless that is tiny.
constexpr Index kFewestRounds = 8;
constexpr Index kTinyTileBytes = 16 * kKiB;
// Bounds the length of a program.
constexpr Index kMostRounds = 2048;

Box region_of(const Reshape& reshape, const TileFormat& form, int rank) {
  return stretched(reshape.regions[rank], reshape.whole, form.shape);
}

bool changes_hands(const Reshape& reshape, const DistributedView& view, const TileFormat& form) {
  for (int rank = 0; rank < std::ssize(reshape.regions); ++rank) {
    const Box region = region_of(reshape, form, rank);
    const auto stays = [&](const Box& box) { return contains(region, box); };
    if (!std::ranges::all_of(view.boxes[rank], stays)) return true;
  }
  return false;
}

std::optional<ArrayView> lying_in(const DistributedView& view, const Box& tile) {
  for (const ArrayView& piece : view.own) {
    if (contains(piece.box, tile) && piece.has_layout()) return piece.within(tile);
  }
  return std::nullopt;
}

bool any_intersects(const std::vector<Box>& boxes, const Box& region) {
  return std::ranges::any_of(boxes, [&](const Box& box) { return intersects(box, region); });
}

std::vector<MessagePart> items_of(const std::vector<Box>& boxes, const Box& tile,
                                  std::span<const ArrayView> pieces) {
  std::vector<MessagePart> items;
  for (const Box& box : boxes) {
    if (intersects(box, tile)) items.push_back({intersection(box, tile), pieces});
  }
  return items;
}

// The gathering or the scattering of tiles.
struct GatherOrScatter {
  GatherOrScatter(const Reshape& reshape, bool is_gathering, RankAndSize placement)
      : gathers(is_gathering),
        view(gathers ? reshape.source : reshape.target),
        form(gathers ? reshape.in : reshape.out),
        exchanges(changes_hands(reshape, view, form)) {
    const Box region = region_of(reshape, form, placement.rank);
    // Each rank starts with its successor, so that they do not all turn to one at once.
    for (int step = 1; exchanges && step < placement.size; ++step) {
      const int peer = (placement.rank + step) % placement.size;
      if (any_intersects(view.boxes[peer], region)) holders.push_back(peer);
      if (any_intersects(view.boxes[placement.rank], region_of(reshape, form, peer))) {
        workers.push_back(peer);
      }
    }
  }

  bool gathers;
  const DistributedView& view;
  const TileFormat& form;
  bool exchanges;            // on any rank
  std::vector<int> holders;  // other ranks that hold parts of this one's tiles
  std::vector<int> workers;  // other ranks of whose tiles this one holds parts
  StoreMode store = StoreMode::cached;
  // Round r uses slot first_slot + r % slots.
  Index first_slot = 0;
  Index slots = 1;
  std::deque<PackedExchange> under_way;
};

class ReshapeWriter {
 public:
  ReshapeWriter(Program& program, const Reshape& reshape, const PlanningContext& context)
      : program_(program),
        reshape_(reshape),
        rank_(context.placement.rank),
        in_(reshape, true, context.placement),
        out_(reshape, false, context.placement),
        shared_(context.shared && (in_.exchanges || out_.exchanges)) {
    cut_tiles(context.tile_bytes);
    assign_slots();
    const Box region = region_of(reshape, reshape.out, rank_);
    const bool returns = !reshape.source.own.empty() && !reshape.target.own.empty() &&
                         reshape.source.own[0].first.buffer == reshape.target.own[0].first.buffer;
    if (!returns && volume(region) * bytes_of(reshape.out.dtype) >= kStreamedBytes) {
      out_.store = StoreMode::streaming;
    }
  }

  void write() {
    const Index lead = in_.exchanges ? 1 : 0;
    const Index lag = out_.exchanges ? 1 : 0;
    const auto exists = [this](Index round) { return round >= 0 && round < rounds_; };
    for (Index round = -lead; round < rounds_ + lag; ++round) {
      if (shared_) program_.add(BarrierStep{});
      if (lead > 0 && exists(round + 1)) start(in_, round + 1);
      if (lead > 0 && exists(round)) finish(in_, round);
      if (exists(round)) work(round);
      if (lag > 0 && exists(round - 1)) finish(out_, round - 1);
    }
    program_.costs.exchanges += lead + lag;
    const char* how = shared_ ? " in shared memory" : " by messages";
    program_.add(CommentStep{
        concat(reshape_.name, " of ", describe(region_of(reshape_, reshape_.in, rank_)), " in ",
               rounds_, rounds_ == 1 ? " tile" : " tiles", lead > 0 ? ", gathered" : "",
               lag > 0 ? ", scattered" : "", lead + lag > 0 ? how : "")});
  }

 private:
  Index bytes_in(const Box& box, const TileFormat& form) const {
    return volume(stretched(box, reshape_.whole, form.shape)) * bytes_of(form.dtype);
  }

  // Every rank must come to the same size, so it goes by the largest region.
  Index choose_tile_bytes(Index wanted, const TileFormat& form) const {
    const Box& largest = *std::ranges::max_element(
        reshape_.regions, {}, [&](const Box& box) { return bytes_in(box, form); });
    const Index share = bytes_in(largest, form);
    for (const GatherOrScatter* transfer : {&in_, &out_}) {
      const Box region = stretched(largest, reshape_.whole, transfer->form.shape);
      const Index peers = std::ranges::count_if(
          transfer->view.boxes, [&](const auto& boxes) { return any_intersects(boxes, region); });
      if (!shared_ && wanted >= kSmallestMessageBytes) {
        wanted = std::max(wanted, peers * kSmallestMessageBytes);
      }
    }
    const Index most = std::max(share / kFewestRounds, kTinyTileBytes);
    return std::max(std::min(wanted, most), share / kMostRounds);
  }

  void cut_tiles(Index wanted_bytes) {
    const Box all = Box::whole(reshape_.in.shape);
    const TileFormat& form =
        bytes_in(all, reshape_.in) > bytes_in(all, reshape_.out) ? reshape_.in : reshape_.out;
    const Index elements = choose_tile_bytes(wanted_bytes, form) / bytes_of(form.dtype);
    Dims free = reshape_.in.order;
    std::erase_if(free, [this](Index axis) { return is_listed(reshape_.whole, axis); });
    if (reshape_.is_one_step(rank_)) free.clear();
    const bool cuts_runs = !free.empty() && free.back() == reshape_.in.order.back();
    const Index granule = cuts_runs ? kShortestRunBytes / bytes_of(reshape_.in.dtype) : 1;
    for (int rank = 0; rank < std::ssize(reshape_.regions); ++rank) {
      tilings_.emplace_back(region_of(reshape_, form, rank), free, elements, granule);
      rounds_ = std::max(rounds_, tilings_.back().count());
    }
  }

  // A tile keeps its slot from when it is first written until it is last read.
  void assign_slots() {
    const auto depth = [this](Index transfers) {
      return std::clamp<Index>(rounds_, 1, 1 + transfers);
    };
    if (reshape_.in == reshape_.out) {
      in_.slots = out_.slots = depth(Index{in_.exchanges} + Index{out_.exchanges});
    } else {
      out_.first_slot = in_.slots = depth(in_.exchanges);
      out_.slots = depth(out_.exchanges);
    }
    if (!shared_) return;
    Index largest = 0;
    for (int rank = 0; rank < std::ssize(tilings_); ++rank) {
      for (const GatherOrScatter* transfer : {&in_, &out_}) {
        // Staggering adds less than a sixteenth to each stride, whichever it falls on.
        const Box first = tile(*transfer, rank, 0);
        Index bytes = volume(first) * bytes_of(transfer->form.dtype);
        for (const Index extent : first.extent) bytes += extent > 1 ? bytes / 16 : 0;
        largest = std::max(largest, bytes);
      }
    }
    slot_bytes_ = round_up(largest, 4 * kKiB);
    program_.window_bytes =
        std::max(program_.window_bytes, (out_.first_slot + out_.slots) * slot_bytes_);
  }

  Box tile(const GatherOrScatter& transfer, int rank, Index round) const {
    return stretched(tilings_[rank][round], reshape_.whole, transfer.form.shape);
  }

  ArrayView slot(const GatherOrScatter& transfer, int rank, Index round) {
    const Index number = transfer.first_slot + round % transfer.slots;
    Box box = tile(transfer, rank, round);
    if (shared_) {
      return ArrayView::packed(std::move(box), transfer.form.dtype,
                               {buffer::kFirstWindow + rank, number * slot_bytes_},
                               transfer.form.order, true);
    }
    return program_.make_array(std::move(box), transfer.form.dtype,
                               buffer::kFirstTile + static_cast<int>(number), transfer.form.order);
  }

  // Between this rank's memory and a tile.
  static void add_moves(Copies& copies, const GatherOrScatter& transfer, const ArrayView& tile) {
    if (transfer.gathers) return add_copies(copies, transfer.view.own, {&tile, 1}, tile.box);
    add_copies(copies, {&tile, 1}, transfer.view.own, tile.box, transfer.store);
  }

  void count_sent(const std::vector<Box>& boxes, const Box& tile, DType dtype) {
    for (const MessagePart& item : items_of(boxes, tile, {})) {
      ++program_.costs.messages;
      program_.costs.sent_bytes += volume(item.box) * bytes_of(dtype);
    }
  }

  // In shared memory, whoever holds a part copies it, to or from the other rank's tile.
  void reach_into_tiles(const GatherOrScatter& transfer, Index round) {
    Copies copies;
    for (const int peer : transfer.workers)
      add_moves(copies, transfer, slot(transfer, peer, round));
    program_.add(std::move(copies));
    for (const int peer : transfer.gathers ? transfer.workers : transfer.holders) {
      count_sent(transfer.view.boxes[transfer.gathers ? rank_ : peer],
                 tile(transfer, transfer.gathers ? peer : rank_, round), transfer.form.dtype);
    }
  }

  void start(GatherOrScatter& transfer, Index round) {
    if (shared_) return transfer.gathers ? reach_into_tiles(transfer, round) : void();
    using enum comm::SendOrReceive;
    PackedExchange& exchange = transfer.under_way.emplace_back(
        program_, static_cast<int>(round % 2) + (transfer.gathers ? 0 : 2), transfer.form.order,
        transfer.store);
    for (const int peer : transfer.workers) {
      exchange.add(
          transfer.gathers ? send : receive, peer,
          items_of(transfer.view.boxes[rank_], tile(transfer, peer, round), transfer.view.own));
    }
    const std::vector<ArrayView> own = {transfer.holders.empty() ? ArrayView{}
                                                                 : slot(transfer, rank_, round)};
    for (const int peer : transfer.holders) {
      exchange.add(transfer.gathers ? receive : send, peer,
                   items_of(transfer.view.boxes[peer], own.front().box, own));
    }
    exchange.start();
  }

  void finish(GatherOrScatter& transfer, Index round) {
    if (shared_) return transfer.gathers ? void() : reach_into_tiles(transfer, round);
    transfer.under_way.front().finish();
    transfer.under_way.pop_front();
  }

  ArrayView gather_own(Index round) {
    ArrayView from = slot(in_, rank_, round);
    Copies copies;
    add_moves(copies, in_, from);
    for (const Box& box : reshape_.zeros) {
      const ArrayView part = from.within(box);
      if (!part.box.empty()) copies.push_back({part.box.extent, std::nullopt, part});
    }
    program_.add(std::move(copies));
    return from;
  }

  void work(Index round) {
    Copies scattered;
    if (round < tilings_[rank_].count()) {
      const std::optional<ArrayView> from = lying_in(reshape_.source, tile(in_, rank_, round));
      std::optional<ArrayView> to = lying_in(reshape_.target, tile(out_, rank_, round));
      if (!to) {
        to = slot(out_, rank_, round);
        add_moves(scattered, out_, *to);
      }
      reshape_.work(from ? *from : gather_own(round), *to);
    }
    if (out_.exchanges) start(out_, round);
    program_.add(std::move(scattered));
  }

  Program& program_;
  const Reshape& reshape_;
  int rank_;
  GatherOrScatter in_;
  GatherOrScatter out_;
  bool shared_;
  std::vector<BoxTiling> tilings_;  // by rank
  Index rounds_ = 0;
  Index slot_bytes_ = 0;  // in a window
};

}  // namespace

bool Reshape::is_one_step(int rank) const {
  return work_needs_no_tiles && lying_in(source, region_of(*this, in, rank)) &&
         lying_in(target, region_of(*this, out, rank)) && !changes_hands(*this, source, in) &&
         !changes_hands(*this, target, out);
}

void add_reshape(Program& program, const Reshape& reshape, const PlanningContext& context) {
  ReshapeWriter(program, reshape, context).write();
}

}  // namespace dfft
