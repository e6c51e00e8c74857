// One rank's part of a plan that exchanges data, as a plain list of steps. Writing one touches no
// device and no other rank.
#pragma once

#include <array>
#include <functional>
#include <map>
#include <optional>
#include <string>
#include <variant>
#include <vector>

#include "comm/transport.hpp"
#include "device/transform.hpp"
#include "plan/geometry/distributed_view.hpp"

namespace dfft {

// The buffers that a Script addresses.
namespace buffer {

constexpr int kIn = 0;
constexpr int kOut = 1;  // in place, also the input
constexpr int kTables = 2;
// Parts of the workspace, each as large as the Script has reserved.
constexpr int kFirstArray = 3;              // three, for a rank's share of an array between passes
constexpr int kEdge = kFirstArray + 3;      // what a real output has no room for
constexpr int kSpare = kEdge + 1;           // between the steps on one tile
constexpr int kFirstTile = kSpare + 1;      // four
constexpr int kFirstPost = kFirstTile + 4;  // two for each Post that may be pending
constexpr int kPendingPosts = 4;
// By rank, the memory that ranks on one host share.
constexpr int kFirstWindow = kFirstPost + 2 * kPendingPosts;

}  // namespace buffer

struct TransformStep {
  TransformSpec spec;  // in one direction only
  Address from;
  Address to;
};

struct PlannedMessage {
  comm::SendOrReceive way;
  int peer;
  Address data;
  Index bytes;
};

// Starts messages, which travel during the steps up to the Await of the same slot.
struct Post {
  int slot;
  std::vector<PlannedMessage> messages;
};
struct Await {
  int slot;
};
// Orders every rank's use of the windows.
struct Barrier {};

using Step = std::variant<Operation, TransformStep, Post, Await, Barrier>;

// What one execution asks of a rank.
struct ExecutionCosts {
  Index exchanges = 0;  // times that data is dealt out anew, the same on all ranks
  Index messages = 0;   // sent, or pieces written for others in shared memory
  Index sent_bytes = 0;
  std::map<int, comm::MessageTotals> by_peer;  // of those in messages
  double flops = 0;  // by the convention of 5 n log2 n for a complex transform
};

double nominal_flops(const TransformSpec& spec);

struct Script {
  std::vector<Step> steps;
  std::array<Index, buffer::kFirstWindow> reserved = {};  // bytes, by buffer
  Index window_bytes = 0;                                 // the same on all ranks
  ExecutionCosts costs;
  std::vector<std::string> summary;  // a line for each pass

  void reserve(const ArrayView& piece);
  // A new, packed ArrayView at the start of a buffer of the workspace.
  ArrayView make_piece(Box box, DType dtype, int buffer, const Dims& order);

  void add(Copies copies);
  // The pieces differ in extent only along `axes`, which mean what they do in a TransformSpec. If
  // they overlap, they start at one address.
  void add_transform(const ArrayView& from, const ArrayView& to, Dims axes, Dims lengths,
                     Direction direction, double scale);
};

// Numbers that a plan keeps, at `offset` in buffer::kTables.
struct Table {
  Index offset;
  Index filled_bytes;
  std::function<void(std::byte*)> fill;  // on the host
  // Collective. If there is one, it turns what was filled, as its input, into the table.
  std::optional<Script> script = {};
};

struct Scripts {
  std::optional<Script> forward;
  std::optional<Script> inverse;
  std::vector<Table> tables = {};
  Index table_bytes = 0;

  // Makes room for a table.
  Address place_table(Index bytes);
};

// What all ranks have settled on, besides the problem itself.
struct ExchangeSettings {
  RankAndSize placement;
  bool shared;  // tiles lie in windows, and no messages are sent
  Index tile_bytes;
};

}  // namespace dfft
