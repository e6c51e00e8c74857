#include "plan/distributed/redistribution.hpp"

#include <algorithm>
#include <deque>

#include "core/error.hpp"
#include "plan/distributed/packed_exchange.hpp"

namespace dfft {
namespace {

constexpr Index kMostImages = 65536;
constexpr Index kShortMessageBytes = 64 * kKiB;

// Part of a box, and the part of the array that it stands for.
struct PeriodicImage {
  Box box;
  Box original;
};

// What lies outside the array along an axis that is not periodic stands for nothing.
std::vector<PeriodicImage> images_of(const Box& box, const RedistributionProblem& problem) {
  if (box.empty() || Box::whole(problem.shape).empty()) return {};
  std::vector<PeriodicImage> images = {{box, box}};
  for (const Index axis : all_axes(problem.shape.size())) {
    const Index period = problem.shape[axis];
    Range range = range_of(box, axis);
    if (problem.periodic[axis] == 0) {
      range = {std::max<Index>(range.begin, 0), std::min(range.end, period)};
    }
    std::vector<PeriodicImage> cut;
    while (range.size() > 0) {
      const Index first = (range.begin % period + period) % period;
      const Index count = std::min(range.size(), period - first);
      for (const PeriodicImage& image : images) {
        cut.push_back({with_range(image.box, axis, {range.begin, range.begin + count}),
                       with_range(image.original, axis, {first, first + count})});
      }
      if (std::ssize(cut) > kMostImages) {
        fail(DFFT_ERROR_ARGUMENT, "the box ", describe(box), " wraps around the array more than ",
             kMostImages, " times; make it smaller");
      }
      range.begin += count;
    }
    images = std::move(cut);
  }
  return images;
}

class RedistributionWriter {
 public:
  RedistributionWriter(const RedistributionProblem& problem, const SideDistribution& from,
                       const SideDistribution& to, const ExchangeSettings& settings)
      : problem_(problem),
        from_(from),
        to_(to),
        placement_(settings.placement),
        order_(all_axes(problem.shape.size())),
        source_(ArrayView::of(from.layout, {problem.in_place ? buffer::kOut : buffer::kIn})),
        elements_(std::max(2 * settings.tile_bytes / placement_.size,
                           std::min(settings.tile_bytes, kShortMessageBytes)) /
                  bytes_of(problem.dtype)) {}

  Script write() && {
    if (problem_.in_place && !problem_.halo) copy_aside();
    const ArrayView target = ArrayView::of(to_.layout, {buffer::kOut});
    for (const auto& [box, original] : images_of(target.box, problem_)) {
      wanted_.push_back({target.within(box), original});
    }
    for (int step = 1; step < placement_.size; ++step) {
      list_messages((placement_.rank + step) % placement_.size);
    }

    std::deque<PackedExchange> under_way;
    for (std::size_t round = 0; round <= rounds_.size(); ++round) {
      if (round < rounds_.size()) {
        PackedExchange& exchange =
            under_way.emplace_back(script_, static_cast<int>(round % 2), order_, StoreMode::cached);
        for (const PeerMessage& message : rounds_[round]) {
          exchange.add(message.way, message.peer, message.items);
        }
        exchange.start();
      }
      if (round == 0) {
        copy_own();
      } else {
        under_way.front().finish();
        under_way.pop_front();
      }
    }
    script_.costs.exchanges = placement_.size > 1 ? 1 : 0;
    script_.summary.push_back(concat(script_.costs.messages, " messages sent"));
    return std::move(script_);
  }

 private:
  struct PeerMessage {
    comm::SendOrReceive way;
    int peer;
    std::vector<MessagePart> items;
  };

  const Box& held() const { return from_.boxes[placement_.rank]; }

  void copy_aside() {
    const ArrayView aside = script_.make_piece(held(), problem_.dtype, buffer::kFirstArray, order_);
    Copies copies;
    add_copies(copies, {&source_, 1}, {&aside, 1}, held());
    script_.add(std::move(copies));
    source_ = aside;
  }

  void copy_own() {
    Copies copies;
    add_copies(copies, {&source_, 1}, wanted_, held());
    std::erase_if(copies, [](const Copy& copy) { return copy.from == copy.to; });
    script_.add(std::move(copies));
  }

  void list_messages(int peer) {
    std::vector<MessagePart> sent;
    for (const PeriodicImage& image : images_of(to_.boxes[peer], problem_)) {
      sent.push_back({intersection(image.original, held()), {&source_, 1}});
    }
    deal_to_rounds(comm::SendOrReceive::send, peer, sent);
    std::vector<MessagePart> received;
    for (const ArrayView& piece : wanted_) {
      received.push_back({intersection(piece.box, from_.boxes[peer]), {&piece, 1}});
    }
    deal_to_rounds(comm::SendOrReceive::receive, peer, received);
  }

  // Long items are cut, and short ones share a message.
  void deal_to_rounds(comm::SendOrReceive way, int peer, const std::vector<MessagePart>& items) {
    std::size_t used = 0;
    Index room = 0;
    for (const auto& [box, pieces] : items) {
      const BoxTiling tiling(box, order_, elements_);
      for (Index i = 0; i < tiling.count(); ++i) {
        if (room < volume(tiling[i])) {
          rounds_.resize(std::max(rounds_.size(), ++used));
          rounds_[used - 1].push_back({way, peer, {}});
          room = elements_;
        }
        rounds_[used - 1].back().items.push_back({tiling[i], pieces});
        room -= volume(tiling[i]);
      }
    }
  }

  const RedistributionProblem& problem_;
  const SideDistribution& from_;
  const SideDistribution& to_;
  RankAndSize placement_;
  Dims order_;
  ArrayView source_;
  Index elements_;                 // in a message
  std::vector<ArrayView> wanted_;  // the images of this rank's target, as their originals
  std::vector<std::vector<PeerMessage>> rounds_;
  Script script_;
};

}  // namespace

Decomposition decompose(const RedistributionProblem& problem, RankAndSize placement,
                        const GivenBoxes& given) {
  const Dims axes = all_axes(problem.shape.size());
  const ProcessGrid grid = choose_grid(problem, {}, placement.size);
  const Partition by_grid = split(Box::whole(problem.shape), grid.axes, grid.sides);
  const Partition read = given.signal.value_or(by_grid);
  Partition written = problem.halo ? read : given.spectrum.value_or(by_grid);
  const auto layout_of = [&](const Box& box, const RequestedBox& request) {
    return Layout{problem.dtype, box, request.strides.value_or(packed_strides(box.extent))};
  };
  if (!problem.halo) {
    return {SideDistribution{read, layout_of(read[placement.rank], problem.signal)},
            {written, layout_of(written[placement.rank], problem.spectrum)}};
  }
  for (Box& box : written) {
    if (box.empty()) continue;
    for (const Index axis : axes) {
      box.lower[axis] -= (*problem.halo)[axis];
      box.extent[axis] += 2 * (*problem.halo)[axis];
    }
  }
  const Layout grown = layout_of(written[placement.rank], problem.signal);
  return {SideDistribution{read, grown}, {written, grown}};
}

Scripts write_redistribution(const RedistributionProblem& problem, const Decomposition& parts,
                             bool reversible, const ExchangeSettings& settings) {
  Scripts scripts;
  scripts.forward = RedistributionWriter(problem, parts.signal, parts.spectrum, settings).write();
  if (reversible)
    scripts.inverse = RedistributionWriter(problem, parts.spectrum, parts.signal, settings).write();
  return scripts;
}

}  // namespace dfft
