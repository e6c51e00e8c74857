// One rank's part of a plan in one direction, as a plain list of steps. Writing one touches no
// device and no other rank.
#pragma once

#include <array>
#include <map>
#include <memory>
#include <string>
#include <variant>
#include <vector>

#include "comm/transport.hpp"
#include "device/stage.hpp"
#include "device/tables.hpp"
#include "device/transform.hpp"

namespace dfft {

// The buffers that a Program addresses.
namespace buffer {
constexpr int kIn = 0;   // no step writes it
constexpr int kOut = 1;  // in place, also the input
constexpr int kTables = 2;
constexpr int kScratch = 3;  // for arrays that last the whole run
constexpr int kOperand = 4;  // what an execution gives besides its input
// These and kScratch are parts of the workspace, each as large as the Program has reserved.
constexpr int kSignal = 5;  // these two for the sides of a transform that is part of a Program
constexpr int kSpectrum = 6;
constexpr int kFirstArray = 7;          // three, for a rank's share of an array between reshapes
constexpr int kEdge = kFirstArray + 3;  // what a real output has no room for
constexpr int kSpare = kEdge + 1;       // two, between the steps on one tile
constexpr int kFirstTile = kSpare + 2;  // four
constexpr int kFirstPost = kFirstTile + 4;  // two for each Post that may be pending
constexpr int kPendingPosts = 4;
// By rank, the memory that ranks on one host share.
constexpr int kFirstWindow = kFirstPost + 2 * kPendingPosts;

// Within a RowPipeline, the terms of a response follow kOperand, and then come these two.
constexpr int kReceived = kOperand + kMaxResponseTerms;
constexpr int kSent = kReceived + 1;
static_assert(kSent + 1 == RowPipeline::kBuffers);
}  // namespace buffer

struct TransformStep {
  TransformSpec spec;
  Direction direction;
  Address from;
  Address to;
};

// Steps may share a pipeline. Its buffers start at these addresses, by default the Program's own.
struct PipelineStep {
  std::shared_ptr<const RowPipeline> pipeline = {};
  std::array<Address, RowPipeline::kBuffers> buffers = {
      {{buffer::kIn}, {buffer::kOut}, {buffer::kTables}, {buffer::kScratch}, {buffer::kOperand}}};
};

// A stage on the first `rows` rows of its job.
struct StageStep {
  TileStage stage;
  RowJob job;
  Index rows;
};

// Reduces arrays of `count` elements into the first of them.
struct ReduceStep {
  Reduction reduction;
  std::vector<Address> parts;
  Index count;
};

// The same for one array of each rank.
struct AllreduceStep {
  Reduction reduction;
  Address data;
  Index count;
};

struct PlannedMessage {
  comm::SendOrReceive way;
  int peer;
  Address data;
  Index bytes;
};

// Starts messages, which travel during the steps up to the AwaitStep of the same slot.
struct PostStep {
  int slot;
  std::vector<PlannedMessage> messages;
};

struct AwaitStep {
  int slot;
};

// Orders every rank's use of the windows.
struct BarrierStep {};

// Does nothing, and is a line of the plan's description.
struct CommentStep {
  std::string text;
};

// What one execution asks of a rank.
struct ExecutionCosts {
  Index exchanges = 0;  // times that data is redistributed, the same on all ranks
  Index messages = 0;   // sent, or pieces written for others in shared memory
  Index sent_bytes = 0;
  std::map<int, comm::MessageTotals> by_peer;  // of those in messages
  double flops = 0;  // by the convention of 5 n log2 n for a complex transform
};

double nominal_flops(const TransformSpec& spec);

struct Program {
  using Step = std::variant<Operation, TransformStep, PipelineStep, StageStep, ReduceStep,
                            AllreduceStep, PostStep, AwaitStep, BarrierStep, CommentStep>;

  // The two directions of a plan, and their setups, share these.
  std::shared_ptr<TableBuilder> tables = std::make_shared<TableBuilder>(buffer::kTables);
  std::vector<Program> setups = {};  // run once, to transform tables that have reached the device
  std::vector<Step> steps = {};
  std::array<Index, buffer::kFirstWindow> reserved = {};  // bytes, by buffer
  std::optional<Address> default_operand = {};  // a table, for an execution that gives none
  // These two are the same on all ranks.
  Index window_bytes = 0;
  bool collective = false;
  ExecutionCosts costs = {};

  Program& add_setup() { return setups.emplace_back(Program{tables}); }

  Address scratch(Index bytes) {
    return take_scratch(buffer::kScratch, reserved[buffer::kScratch], bytes);
  }
  // A row-major array in that scratch.
  ArrayView scratch(Box box, DType dtype);
  void reserve(const ArrayView& view);
  // A new, packed array at the start of another buffer of the workspace.
  ArrayView make_array(Box box, DType dtype, int buffer, const Dims& order);

  void add(Step step) { steps.push_back(std::move(step)); }
  void add(RowPipeline pipeline) {
    add(PipelineStep{std::make_shared<const RowPipeline>(std::move(pipeline))});
  }
  // These two leave out a step that has nothing to do.
  void add(Copies copies);
  void add(const TileStage& stage, const RowJob& job, Index rows);
  // Of a tile. The arrays differ in extent only along `axes`, which mean what they do in a
  // TransformSpec. If they overlap, they start at one address.
  void add_transform(const ArrayView& from, const ArrayView& to, Dims axes, Dims lengths,
                     Direction direction, double scale);
  // Reduces this rank's `parts`, and with `across_ranks` those of all ranks, into the first.
  Address add_reduction(const Reduction& reduction, const std::vector<Address>& parts, Index count,
                        bool across_ranks);
};

}  // namespace dfft
