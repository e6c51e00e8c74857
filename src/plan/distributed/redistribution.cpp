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
std::vector<PeriodicImage> images_of(const Box& box, const Dims& shape, const Dims& periodic) {
  if (box.empty() || Box::whole(shape).empty()) return {};
  std::vector<PeriodicImage> images = {{box, box}};
  for (const Index axis : all_axes(shape.size())) {
    const Index period = shape[axis];
    Range range = range_of(box, axis);
    if (periodic[axis] == 0) {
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

Index message_bytes(const PlanningContext& context, const DistributedArray& from,
                    const DistributedArray& to) {
  const Index share =
      std::max(largest_volume(from.boxes), largest_volume(to.boxes)) * bytes_of(from.view.dtype);
  const Index tile = context.ample_tile_bytes(share).value_or(context.tile_bytes);
  return std::max(2 * tile / context.placement.size, std::min(tile, kShortMessageBytes));
}

class RedistributionWriter {
 public:
  RedistributionWriter(Program& program, const PlanningContext& context,
                       const DistributedArray& from, const DistributedArray& to,
                       const Dims& periodic)
      : program_(program),
        from_(from),
        to_(to),
        periodic_(periodic),
        placement_(context.placement),
        held_(from.boxes[placement_.rank]),
        order_(all_axes(from.shape.size())),
        elements_(message_bytes(context, from, to) / bytes_of(from.view.dtype)) {}

  void write() {
    const Index earlier_messages = program_.costs.messages;
    for (const auto& [box, original] : images_of(to_.view.box, from_.shape, periodic_)) {
      wanted_.push_back({to_.view.within(box), original});
    }
    for (int step = 1; step < placement_.size; ++step) {
      list_messages((placement_.rank + step) % placement_.size);
    }

    std::deque<PackedExchange> under_way;
    for (std::size_t round = 0; round <= rounds_.size(); ++round) {
      if (round < rounds_.size()) {
        PackedExchange& exchange = under_way.emplace_back(program_, static_cast<int>(round % 2),
                                                          order_, StoreMode::cached);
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
    program_.collective = true;
    program_.costs.exchanges += placement_.size > 1 ? 1 : 0;
    program_.add(CommentStep{concat("exchange to ", describe(to_.view.box), ": ",
                                    program_.costs.messages - earlier_messages, " messages sent")});
  }

 private:
  struct PeerMessage {
    comm::SendOrReceive way;
    int peer;
    std::vector<MessagePart> items;
  };

  void copy_own() {
    Copies copies;
    add_copies(copies, {&from_.view, 1}, wanted_, held_);
    std::erase_if(copies, [](const Copy& copy) { return copy.from == copy.to; });
    program_.add(std::move(copies));
  }

  void list_messages(int peer) {
    std::vector<MessagePart> sent;
    for (const PeriodicImage& image : images_of(to_.boxes[peer], from_.shape, periodic_)) {
      sent.push_back({intersection(image.original, held_), {&from_.view, 1}});
    }
    assign_to_rounds(comm::SendOrReceive::send, peer, sent);
    std::vector<MessagePart> received;
    for (const ArrayView& piece : wanted_) {
      received.push_back({intersection(piece.box, from_.boxes[peer]), {&piece, 1}});
    }
    assign_to_rounds(comm::SendOrReceive::receive, peer, received);
  }

  // Long items are cut, and short ones share a message.
  void assign_to_rounds(comm::SendOrReceive way, int peer, const std::vector<MessagePart>& items) {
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

  Program& program_;
  const DistributedArray& from_;
  const DistributedArray& to_;
  const Dims& periodic_;
  RankAndSize placement_;
  Box held_;
  Dims order_;
  Index elements_;                 // in a message
  std::vector<ArrayView> wanted_;  // the images of this rank's target, as their originals
  std::vector<std::vector<PeerMessage>> rounds_;
};

Decomposition decompose(const RedistributionProblem& problem, RankAndSize placement,
                        const GivenBoxes& given) {
  const Dims axes = all_axes(problem.shape.size());
  const ProcessGrid grid = choose_grid(problem, {}, placement.size);
  const Partition by_grid = split(Box::whole(problem.shape), grid.axes, grid.sides);
  const Partition read = given.signal.value_or(by_grid);
  const auto layout_of = [&](const Box& box, const RequestedBox& request) {
    return Layout{problem.dtype, box, request.strides.value_or(packed_strides(box.extent))};
  };
  if (!problem.halo) {
    const Partition written = given.spectrum.value_or(by_grid);
    return {SideDistribution{read, layout_of(read[placement.rank], problem.signal)},
            {written, layout_of(written[placement.rank], problem.spectrum)}};
  }
  const Partition written = read.with_each([&](Box box, int) {
    if (box.empty()) return box;
    for (const Index axis : axes) {
      box.lower[axis] -= (*problem.halo)[axis];
      box.extent[axis] += 2 * (*problem.halo)[axis];
    }
    return box;
  });
  const Layout grown = layout_of(written[placement.rank], problem.signal);
  return {SideDistribution{read, grown}, {written, grown}};
}

}  // namespace

void add_redistribution(Program& program, const PlanningContext& context,
                        const DistributedArray& from, const DistributedArray& to,
                        const Dims& periodic) {
  RedistributionWriter(program, context, from, to, periodic).write();
}

PlanDraft plan_redistribution(const RedistributionProblem& problem, const PlanningContext& context,
                              const std::string& no_inverse) {
  const Decomposition parts = decompose(problem, context.placement, context.boxes);
  PlanDraft draft{PlanArray(problem.shape, parts.signal.layout),
                  PlanArray(problem.shape, parts.spectrum.layout),
                  no_inverse,
                  {{"flops", 0}},
                  problem.describe()};
  draft.writes_all = no_inverse.empty();
  const auto write = [&](Direction direction, const Partition& from, const Partition& to) {
    Program& program = draft.program_for(direction);
    ArrayView source = draft.input(direction);
    if (problem.in_place) source.first.buffer = buffer::kOut;
    if (problem.in_place && !problem.halo) {
      const ArrayView aside = program.scratch(source.box, source.dtype);
      program.add(copy_of(source, aside));
      source = aside;
    }
    add_redistribution(program, context, {problem.shape, from, source},
                       {problem.shape, to, draft.output(direction)}, problem.periodic);
  };
  write(Direction::forward, parts.signal.boxes, parts.spectrum.boxes);
  if (no_inverse.empty()) write(Direction::inverse, parts.spectrum.boxes, parts.signal.boxes);
  return draft;
}

}  // namespace dfft
