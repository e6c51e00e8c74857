#include "plan/distributed/reshape.hpp"

#include <algorithm>
#include <deque>
#include <set>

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

bool changes_hands(const Partition& regions, const DistributedView& view) {
  return !std::ranges::all_of(view.layers,
                              [&](const Partition& layer) { return regions.contains_each(layer); });
}

std::optional<ArrayView> lying_in(const Pieces& pieces, const Box& tile) {
  for (const ArrayView& piece : pieces) {
    if (contains(piece.box, tile) && piece.has_layout()) return piece.within(tile);
  }
  return std::nullopt;
}

// The ranks of which some Box meets one of `boxes`.
std::set<int> ranks_meeting(std::span<const Partition> layers, std::span<const Box> boxes) {
  std::set<int> ranks;
  for (const Partition& layer : layers) {
    for (const Box& box : boxes) {
      for (const int rank : layer.ranks_meeting(box)) ranks.insert(rank);
    }
  }
  return ranks;
}

// Each rank starts with its successor, so that they do not all turn to one at once.
std::vector<int> peers_of(int rank, const std::set<int>& ranks) {
  std::vector<int> peers(ranks.upper_bound(rank), ranks.end());
  peers.insert(peers.end(), ranks.begin(), ranks.lower_bound(rank));
  return peers;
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
        own_boxes(view.boxes_of(placement.rank)) {
    const Partition regions = stretched(reshape.regions, reshape.whole, form.shape);
    exchanges = changes_hands(regions, view);
    if (!exchanges) return;
    holders =
        peers_of(placement.rank, ranks_meeting(view.layers, std::array{regions[placement.rank]}));
    workers = peers_of(placement.rank, ranks_meeting({&regions, 1}, own_boxes));
  }

  bool gathers;
  const DistributedView& view;
  const TileFormat& form;
  std::vector<Box> own_boxes;
  bool exchanges;            // on any rank
  std::vector<int> holders;  // other ranks that hold parts of this one's tiles
  std::vector<int> workers;  // other ranks of whose tiles this one holds parts
  StoreMode store = StoreMode::cached;
  // Round r uses slot first_slot + r % slots.
  Index first_slot = 0;
  Index slots = 1;
  std::deque<PackedExchange> under_way;
  std::map<Index, Pieces> in_messages;  // by round, the parts of a tile that are left there
};

class ReshapeWriter {
 public:
  ReshapeWriter(Program& program, const Reshape& reshape, const PlanningContext& context)
      : program_(program),
        reshape_(reshape),
        rank_(context.placement.rank),
        in_(reshape, true, context.placement),
        out_(reshape, false, context.placement),
        shared_(context.shared && (in_.exchanges || out_.exchanges)),
        in_pieces_(reshape.work_on_pieces && !shared_) {
    cut_tiles(context);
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
      if (lead > 0 && exists(round + 1)) start_gathering(round + 1);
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
  // Every rank must come to the same size, so it goes by the largest region.
  Index choose_tile_bytes(const PlanningContext& context, const Partition& regions,
                          DType dtype) const {
    Box largest = regions[0];
    for (const Box& box : regions) {
      if (volume(box) > volume(largest)) largest = box;
    }
    const Index share = volume(largest) * bytes_of(dtype);
    if (const std::optional<Index> bytes = context.ample_tile_bytes(share))
      return std::max(*bytes, share / kMostRounds);
    Index wanted = context.tile_bytes;
    for (const GatherOrScatter* transfer : {&in_, &out_}) {
      if (shared_ || !transfer->exchanges || wanted < kSmallestMessageBytes) continue;
      const std::array region = {stretched(largest, reshape_.whole, transfer->form.shape)};
      const Index peers = std::ssize(ranks_meeting(transfer->view.layers, region));
      wanted = std::max(wanted, peers * kSmallestMessageBytes);
    }
    const Index most = std::max(share / kFewestRounds, kTinyTileBytes);
    return std::max(std::min(wanted, most), share / kMostRounds);
  }

  void cut_tiles(const PlanningContext& context) {
    const auto bytes_in = [](const TileFormat& form) {
      return product_of(form.shape) * bytes_of(form.dtype);
    };
    const TileFormat& form =
        bytes_in(reshape_.in) > bytes_in(reshape_.out) ? reshape_.in : reshape_.out;
    regions_ = stretched(reshape_.regions, reshape_.whole, form.shape);
    tile_elements_ = choose_tile_bytes(context, regions_, form.dtype) / bytes_of(form.dtype);
    if (!reshape_.is_one_step(rank_)) cut_axes_ = reshape_.in.order;
    std::erase_if(cut_axes_, [this](Index axis) { return is_listed(reshape_.whole, axis); });
    std::set<Dims> extents;
    for (const Box& region : regions_) {
      if (extents.insert(region.extent).second)
        rounds_ = std::max(rounds_, tiling_of(region).count());
    }
  }

  BoxTiling tiling_of(Box region) const {
    const bool cuts_runs = !cut_axes_.empty() && cut_axes_.back() == reshape_.in.order.back();
    return {std::move(region), cut_axes_, tile_elements_,
            cuts_runs ? kShortestRunBytes / bytes_of(reshape_.in.dtype) : 1};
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
    for (int rank = 0; rank < regions_.size(); ++rank) {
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
    return stretched(tiling_of(regions_[rank])[round], reshape_.whole, transfer.form.shape);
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

  void count_sent(const std::vector<Box>& boxes, const Box& tile, DType dtype) {
    for (const MessagePart& item : items_of(boxes, tile, {})) {
      ++program_.costs.messages;
      program_.costs.sent_bytes += volume(item.box) * bytes_of(dtype);
    }
  }

  // In shared memory, whoever holds a part copies it, to or from the other rank's tile.
  void reach_into_tiles(const GatherOrScatter& transfer, Index round) {
    Copies copies;
    for (const int peer : transfer.workers) {
      const ArrayView tile = slot(transfer, peer, round);
      transfer.gathers
          ? add_copies(copies, transfer.view.own, {&tile, 1}, tile.box)
          : add_copies(copies, {&tile, 1}, transfer.view.own, tile.box, transfer.store);
    }
    program_.add(std::move(copies));
    for (const int peer : transfer.gathers ? transfer.workers : transfer.holders) {
      count_sent(transfer.view.boxes_of(transfer.gathers ? rank_ : peer),
                 tile(transfer, transfer.gathers ? peer : rank_, round), transfer.form.dtype);
    }
  }

  // Adds no step.
  void list_messages(GatherOrScatter& transfer, Index round) {
    using enum comm::SendOrReceive;
    PackedExchange& exchange = transfer.under_way.emplace_back(
        program_, static_cast<int>(round % 2) + (transfer.gathers ? 0 : 2), transfer.form.order,
        transfer.store);
    for (const int peer : transfer.workers) {
      exchange.add(transfer.gathers ? send : receive, peer,
                   items_of(transfer.own_boxes, tile(transfer, peer, round), transfer.view.own));
    }
    const Box box = tile(transfer, rank_, round);
    const Pieces own =
        transfer.holders.empty() || in_pieces_ ? Pieces{} : Pieces{slot(transfer, rank_, round)};
    for (const int peer : transfer.holders) {
      const comm::SendOrReceive way = transfer.gathers ? receive : send;
      const std::vector<MessagePart> items = items_of(transfer.view.boxes_of(peer), box, own);
      if (!in_pieces_) {
        exchange.add(way, peer, items);
        continue;
      }
      std::ranges::move(exchange.add_without_copies(way, peer, items, transfer.form.dtype),
                        std::back_inserter(transfer.in_messages[round]));
    }
  }

  void start_gathering(Index round) {
    if (shared_) return reach_into_tiles(in_, round);
    list_messages(in_, round);
    in_.under_way.back().start();
  }

  void finish(GatherOrScatter& transfer, Index round) {
    if (shared_) return transfer.gathers ? void() : reach_into_tiles(transfer, round);
    transfer.under_way.front().finish();
    transfer.under_way.pop_front();
  }

  // Of this rank's tile, all but those that are copied between its slot and other ranks.
  Pieces pieces_of(GatherOrScatter& transfer, Index round) const {
    Pieces pieces = pieces_within(transfer.view.own, tile(transfer, rank_, round));
    if (auto left = transfer.in_messages.extract(round))
      std::ranges::move(left.mapped(), std::back_inserter(pieces));
    return pieces;
  }

  ArrayView gather(const Pieces& sources, Index round) {
    ArrayView from = slot(in_, rank_, round);
    Copies copies;
    add_copies(copies, sources, {&from, 1}, from.box);
    for (const Box& box : reshape_.zeros) {
      const ArrayView part = from.within(box);
      if (!part.box.empty()) copies.push_back({part.box.extent, std::nullopt, part});
    }
    program_.add(std::move(copies));
    return from;
  }

  // Gives the copies that take the results on from the slot.
  Copies add_work(Index round) {
    if (round >= tiling_of(regions_[rank_]).count()) return {};
    const Pieces sources = pieces_of(in_, round);
    const Pieces targets = pieces_of(out_, round);
    const std::optional<ArrayView> from = lying_in(sources, tile(in_, rank_, round));
    std::optional<ArrayView> to = lying_in(targets, tile(out_, rank_, round));
    if (in_pieces_ && !(from && to) && reshape_.work_on_pieces(sources, targets)) return {};
    Copies scattered;
    if (!to) {
      to = slot(out_, rank_, round);
      add_copies(scattered, {&*to, 1}, targets, to->box, out_.store);
    }
    reshape_.work(from ? *from : gather(sources, round), *to);
    return scattered;
  }

  void work(Index round) {
    const bool sends = out_.exchanges && !shared_;
    if (sends) list_messages(out_, round);
    Copies scattered = add_work(round);
    // Copies that fill no message run while those travel.
    if (in_pieces_) program_.add(std::exchange(scattered, {}));
    if (sends) out_.under_way.back().start();
    program_.add(std::move(scattered));
  }

  Program& program_;
  const Reshape& reshape_;
  int rank_;
  GatherOrScatter in_;
  GatherOrScatter out_;
  bool shared_;
  bool in_pieces_;
  Partition regions_;  // in the format that takes more bytes
  Dims cut_axes_;
  Index tile_elements_ = 0;
  Index rounds_ = 0;
  Index slot_bytes_ = 0;  // in a window
};

}  // namespace

bool Reshape::is_one_step(int rank) const {
  const auto stays = [&](const DistributedView& view, const TileFormat& form) {
    return lying_in(view.own, region_of(*this, form, rank)) &&
           !changes_hands(stretched(regions, whole, form.shape), view);
  };
  return work_needs_no_tiles && stays(source, in) && stays(target, out);
}

void add_reshape(Program& program, const Reshape& reshape, const PlanningContext& context) {
  ReshapeWriter(program, reshape, context).write();
}

}  // namespace dfft
