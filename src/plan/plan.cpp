#include "plan/plan.hpp"

#include <algorithm>
#include <cmath>
#include <cstdint>

#include "core/checked.hpp"
#include "core/look_up.hpp"
#include "core/overlap.hpp"

namespace dfft {
namespace {

std::string_view name_of(Side side) { return side == Side::signal ? "signal" : "spectrum"; }

[[noreturn]] void refuse_aliased(const PlanArray& array, Side side) {
  fail(DFFT_ERROR_ARGUMENT, "option ", name_of(side), "_strides is ", array.layout.strides,
       ", which makes elements of extent ", array.layout.box.extent,
       " alias, so that side cannot be an output; give each element its own address");
}

// Whether two byte ranges, each relative to its own pointer, meet.
bool ranges_overlap(const void* a, Range a_bytes, const void* b, Range b_bytes) {
  const auto at = [](const void* base, Index offset) {
    return reinterpret_cast<std::uintptr_t>(base) + offset;
  };
  return a_bytes.size() > 0 && b_bytes.size() > 0 && at(a, a_bytes.begin) < at(b, b_bytes.end) &&
         at(b, b_bytes.begin) < at(a, a_bytes.end);
}

// A box without elements can lie anywhere, but callers index the global array with it.
void keep_empty_box_within(PlanArray& array) {
  Box& box = array.layout.box;
  if (!box.empty()) return;
  for (std::size_t axis = 0; axis < array.shape.size(); ++axis) {
    box.lower[axis] = std::clamp<Index>(box.lower[axis], 0, array.shape[axis]);
    box.extent[axis] = std::min(box.extent[axis], array.shape[axis] - box.lower[axis]);
  }
}

std::array<PlanArray, 2> checked_sides(PlanArray signal, PlanArray spectrum, bool in_place) {
  keep_empty_box_within(signal);
  keep_empty_box_within(spectrum);
  // One aliased side is still a fine input, as overlapping frames are.
  if (spectrum.aliased && (signal.aliased || in_place)) refuse_aliased(spectrum, Side::spectrum);
  if (signal.aliased && in_place) refuse_aliased(signal, Side::signal);
  checked_add(signal.touched.size(), spectrum.touched.size(), "the size of both sides in bytes");
  return {std::move(signal), std::move(spectrum)};
}

PlanFacts with_costs(PlanFacts facts, const ExecutionCosts& costs, const PlanResources& resources,
                     RankAndSize placement) {
  if (costs.exchanges == 0) return facts;
  facts.insert({{"exchanges", costs.exchanges},
                {"messages", costs.messages},
                {"sent_bytes", costs.sent_bytes}});
  facts["message_seconds"] = resources.group().selector().predict(placement.rank, costs.by_peer);
  return facts;
}

}  // namespace

PlanArray::PlanArray(Dims global_shape, Layout own)
    : shape(std::move(global_shape)),
      layout(std::move(own)),
      touched(layout.byte_range()),
      aliased(may_alias(layout)) {}

Plan::Plan(PlanDraft draft, RankAndSize placement, bool in_place, PlanResources& resources,
           const FusionSettings& fusion)
    : title_(std::move(draft.title)),
      placement_(placement),
      arrays_(checked_sides(std::move(draft.signal), std::move(draft.spectrum), in_place)),
      in_place_(in_place),
      writes_all_(draft.writes_all),
      no_inverse_(std::move(draft.no_inverse)),
      facts_(with_costs(std::move(draft.facts), draft.forward.costs, resources, placement)),
      axes_(std::move(draft.axes)),
      response_(std::move(draft.response)),
      response_bytes_(draft.response_bytes),
      only_inverse_takes_response_(draft.only_inverse_takes_response),
      signal_sizes_(std::move(draft.signal_sizes)),
      tiles_(std::move(draft.tiles)),
      fusion_(fusion),
      alignments_{bytes_of(real_type(array(Side::signal).layout.dtype)),
                  bytes_of(real_type(array(Side::spectrum).layout.dtype))},
      quick_check_(make_quick_check()),
      executor_(std::move(draft.forward), std::move(draft.inverse), title_, resources, fusion),
      body_(executor_.only_transform() != nullptr ? executor_.only_transform()->transform.get()
                                                  : &executor_) {}

Plan::BufferQuickCheck Plan::make_quick_check() const {
  const auto& [signal, spectrum] = arrays_;
  return {{!spectrum.aliased, !signal.aliased && no_inverse_.empty()},
          static_cast<std::uintptr_t>(std::ranges::max(alignments_) - 1),
          std::max(signal.touched.end - spectrum.touched.begin,
                   spectrum.touched.end - signal.touched.begin)};
}

Index Plan::buffer_bytes(Side side) const {
  if (!in_place_) return array(side).touched.size();
  const auto& [signal, spectrum] = arrays_;
  return std::max(signal.touched.end, spectrum.touched.end) -
         std::min(signal.touched.begin, spectrum.touched.begin);
}

Index Plan::bytes() const {
  // The layouts, facts, steps and their descriptions, which no table counts. By the heap's
  // statistics they take 3 KiB for a transform, and 11 KiB for an STFT with its inverse.
  const Index small_objects = body_ != &executor_ ? 4 * kKiB : 16 * kKiB;
  return static_cast<Index>(sizeof(Plan) + title().capacity()) + small_objects +
         executor_.table_bytes();
}

double Plan::query(std::string_view key) const {
  std::map<std::string_view, double> answers = {
      {"exchanges", 0},
      {"messages", 0},
      {"message_seconds", 0},
      {"sent_bytes", 0},
      {"shared_bytes", executor_.window_bytes()},
      {"takes_response", response_ ? 1 : 0},
      {"table_bytes", executor_.table_bytes()},
      {"launches", executor_.launches(Direction::forward)}};
  for (const auto& [name, value] : facts_) answers[name] = value;
  return look_up("key", key, answers);
}

std::string Plan::describe() const {
  const auto exchanges = static_cast<Index>(query("exchanges"));
  std::string text = concat(title(), "\nrank ", placement_.rank, " of ", placement_.size, ", ",
                            exchanges == 0 ? "no" : concat(exchanges),
                            exchanges > 1 ? " exchanges\n" : " exchange\n");
  for (const Side side : {Side::signal, Side::spectrum}) {
    const Layout& layout = array(side).layout;
    text += concat(name_of(side), ": ", dfft::name_of(layout.dtype), ", lower ", layout.box.lower,
                   ", extent ", layout.box.extent, ", strides ", layout.strides, "\n");
  }
  return concat(text, executor_.describe(), "workspace: ", workspace_bytes(),
                " bytes; shared: ", executor_.window_bytes(),
                " bytes; tables: ", executor_.table_bytes(), " bytes\n");
}

void Plan::check_pointer(const void* pointer, Side side, const char* name) const {
  if (array(side).touched.size() == 0) return;
  if (pointer == nullptr) {
    fail(DFFT_ERROR_ARGUMENT, name, " is NULL; pass this rank's ", name_of(side), " of ",
         buffer_bytes(side), " bytes");
  }
  const Index alignment = alignments_[static_cast<std::size_t>(side)];
  if ((reinterpret_cast<std::uintptr_t>(pointer) & (alignment - 1)) != 0) {
    fail(DFFT_ERROR_ARGUMENT, name, " is misaligned; its address must be a multiple of ",
         alignment);
  }
}

void Plan::check_buffers(Direction direction, const void* in, const void* out,
                         const void* workspace) const {
  if (direction == Direction::inverse && !no_inverse_.empty()) {
    fail(DFFT_ERROR_ARGUMENT,
         "direction is DFFT_INVERSE, but the plan runs forward only: ", no_inverse_);
  }
  const Side read = read_side(direction);
  const Side written = written_side(direction);
  const PlanArray& input = array(read);
  const PlanArray& output = array(written);
  check_pointer(in, read, "in");
  check_pointer(out, written, "out");
  if (output.aliased) refuse_aliased(output, written);

  if (in_place_) {
    if (in != out && input.touched.size() > 0 && output.touched.size() > 0) {
      fail(DFFT_ERROR_ARGUMENT, "in and out differ, but the plan has in_place=1; pass one buffer");
    }
  } else if (ranges_overlap(in, input.touched, out, output.touched)) {
    if (in == out) {
      fail(DFFT_ERROR_ARGUMENT, "in and out are the same buffer; plan with in_place=1");
    }
    const Index distance = static_cast<const char*>(out) - static_cast<const char*>(in);
    if (may_overlap(input.layout, output.layout, distance)) {
      fail(DFFT_ERROR_ARGUMENT, "in and out partly overlap (out is ", distance,
           " bytes from in); pass separate buffers, or one buffer and in_place=1");
    }
  }

  if (workspace == nullptr) return;
  const Range scratch{0, workspace_bytes()};
  if (ranges_overlap(workspace, scratch, in, input.touched) ||
      ranges_overlap(workspace, scratch, out, output.touched)) {
    fail(DFFT_ERROR_ARGUMENT, "option workspace overlaps in or out; give it ", scratch.end,
         " bytes of its own");
  }
}

void Plan::check_response(Direction direction, const void* response, const void* out) const {
  if (!response_ || (only_inverse_takes_response_ && direction == Direction::forward)) {
    if (response == nullptr) return;
    fail(DFFT_ERROR_ARGUMENT, "option response is set, but this plan takes none",
         response_ ? " going forward" : "", "; leave it out");
  }
  if (response_->layout.box.empty()) return;
  const Index alignment = bytes_of(real_type(response_->layout.dtype));
  if (response == nullptr) {
    fail(DFFT_ERROR_ARGUMENT, "option response is not set; point it at this rank's ",
         response_bytes_, " bytes of ", dfft::name_of(response_->layout.dtype));
  }
  if (reinterpret_cast<std::uintptr_t>(response) % alignment != 0)
    fail(DFFT_ERROR_ARGUMENT, "option response is misaligned; its address must be a multiple of ",
         alignment);
  if (ranges_overlap(response, {0, response_bytes_}, out, array(written_side(direction)).touched))
    fail(DFFT_ERROR_ARGUMENT, "option response overlaps out; give it ", response_bytes_,
         " bytes of its own");
}

std::vector<SignalSize> Plan::signal_sizes(const Dims& lengths) const {
  if (signal_sizes_) return signal_sizes_(lengths);
  fail(DFFT_ERROR_ARGUMENT, "option signal_lengths is set, but the plan was made without it; ",
       "give an STFT or Welch's method some lengths at planning, or leave it out");
}

void Plan::write_wavenumbers(Index axis, double spacing, double* wavenumbers) const {
  const Box& box = (response_ ? *response_ : array(Side::spectrum)).layout.box;
  const auto spec =
      std::ranges::find(axes_, axis < 0 ? axis + std::ssize(box.extent) : axis, &AxisSpec::axis);
  if (spec == axes_.end()) {
    fail(DFFT_ERROR_ARGUMENT, "axis is ", axis,
         ", but the plan has no spectrum along it; pass one of the axes of ",
         "dfft_plan_fft, dfft_plan_dct, dfft_plan_dst or dfft_plan_filter");
  }
  const Range bins = range_of(box, spec->axis);
  if (wavenumbers == nullptr && bins.size() > 0)
    fail(DFFT_ERROR_ARGUMENT, "wavenumbers is NULL; pass room for ", bins.size(), " numbers");
  for (Index bin = bins.begin; bin < bins.end; ++bin)
    wavenumbers[bin - bins.begin] = spec->wavenumber(bin) / spacing;
}

}  // namespace dfft
