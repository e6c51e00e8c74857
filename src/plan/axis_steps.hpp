// The steps that transform some axes of an array which a rank holds whole along them.
#pragma once

#include "plan/geometry/distributed_view.hpp"
#include "plan/planning.hpp"

namespace dfft {

// What a round trip multiplies by.
struct Response {
  std::vector<ArrayView> terms;  // each holds this rank's box of the spectrum; see Multiply
  TermCombination combination = {};
  bool aligned = false;
  // For a round trip along one axis, as in LoadLines and StoreLines.
  std::optional<Address> load_factors = {};
  std::optional<Address> store_factors = {};
};

// Going forward, cosine and sine axes come first, while a real signal is still real. Then comes the
// halved axis, and the others from the innermost on. Each step works only on the modes that the
// earlier ones have kept.
class AxisSteps {
 public:
  AxisSteps(Program& program, const FftProblem& problem, const PlanningContext& context)
      : program_(program), problem_(problem), context_(context) {}

  // If the arrays overlap, each line along the axes overwrites only itself.
  void add(Direction direction, const Dims& axes, const ArrayView& from, const ArrayView& to);
  // The last step goes there and back at once.
  void add_round_trip(const Dims& axes, const Response& response, const ArrayView& from,
                      const ArrayView& to);
  // The same two for arrays in pieces, which the kernels read and write where they lie. Where the
  // device cannot do that, they add nothing and give false.
  bool add(Direction direction, const Dims& axes, const Pieces& from, const Pieces& to);
  bool add_round_trip(const Dims& axes, const Response& response, const Pieces& from,
                      const Pieces& to);

  // Whether add() writes one TransformStep for these axes.
  bool is_one_transform(const Dims& axes, Direction direction) const;
  // What the FFTs along them multiply by.
  double scale_of(const Dims& axes, Direction direction) const;

 private:
  // The axes of one step, outermost first: one cosine or sine axis, or FFT axes.
  using Group = std::vector<AxisSpec>;
  enum class Action { forward, inverse, round_trip, multiply };
  using Chain = std::vector<std::pair<Group, Action>>;

  // An array, which lies in the pieces if there are any.
  struct StepArray : ArrayView {
    Pieces pieces = {};
    Index cut_axis = 0;  // along which they follow each other
  };
  static std::optional<StepArray> joined(Pieces pieces);

  // Only if `plain` may all the FFTs be one TransformStep.
  std::vector<Group> groups_of(const Dims& axes, bool round_trip, bool plain) const;
  bool widens(const Group& group) const;
  bool is_plain(const Group& group) const;
  bool weighs_ends(const Dims& axes, Direction direction) const;
  // A TransformStep can do neither.
  bool weighs_or_converts(const Dims& axes, Direction direction, const ArrayView& from,
                          const ArrayView& to) const;
  static Chain chain_of(Direction direction, std::vector<Group> groups);
  Chain round_trip_of(const Dims& axes, const Response& response) const;
  bool add_chain_or_nothing(const Chain& chain, const Response* response, const StepArray& from,
                            const StepArray& to);
  // These two give false if the device cannot take the pieces.
  bool add_chain(const Chain& chain, const Response* response, const StepArray& from,
                 const StepArray& to);
  bool add_step(const Group& group, Action action, const Response* response, const StepArray& from,
                const StepArray& to);
  RowPipeline::Step transform_of(const Group& group, Direction direction, bool round_trip) const;

  Program& program_;
  const FftProblem& problem_;
  const PlanningContext& context_;
  std::vector<std::shared_ptr<const RowPipeline>> pipelines_;  // which tiles that are alike share
};

}  // namespace dfft
