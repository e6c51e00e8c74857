// Intel's IPP, which transforms one contiguous row at a time, on one thread.
#include "peers.hpp"

namespace dfft::bench {
namespace {

// As ipptypes.h numbers them.
constexpr int kUnscaled = 8;
constexpr int kNoHint = 0;

Contender plan_ipp(void* ipp, const Trial& trial) {
  const LocalCase& job = trial.job;
  const Sides& sides = trial.sides;
  if (trial.threads > 1 || job.in_place || job.shape.size() != 2 || job.axes != std::vector{1} ||
      sides.in.strides[1] != 1 || sides.out.strides[1] != 1)
    return {};
  const std::string type =
      std::string(job.is_single() ? "_32f" : "_64f") + (job.is_real() ? "" : "c");
  const std::string domain = (job.is_real() ? "_R" : "_C") + type;
  const std::string direction = job.inverse ? (job.is_real() ? "Inv_CCSToR" : "Inv_CToC")
                                            : (job.is_real() ? "Fwd_RToCCS" : "Fwd_CToC");
  const auto get_sizes =
      function_in<int(int, int, int, int*, int*, int*)>(ipp, ("ippsDFTGetSize" + domain).c_str());
  const auto start =
      function_in<int(int, int, int, void*, void*)>(ipp, ("ippsDFTInit" + domain).c_str());
  const auto transform = function_in<int(const void*, void*, const void*, void*)>(
      ipp, ("ippsDFT" + direction + type).c_str());

  const auto length = static_cast<int>(job.shape[1]);
  int plan_bytes = 0;
  int start_bytes = 0;
  int scratch_bytes = 0;
  if (get_sizes(length, kUnscaled, kNoHint, &plan_bytes, &start_bytes, &scratch_bytes) != 0)
    return {};
  const std::shared_ptr<std::byte> plan = allocate(plan_bytes);
  const std::shared_ptr<std::byte> scratch = allocate(scratch_bytes);
  if (start(length, kUnscaled, kNoHint, plan.get(), allocate(start_bytes).get()) != 0) return {};
  const auto pitch_of = [&](const Sides::Side& side) {
    return side.strides[0] * (job.is_single() ? 4 : 8) * (side.complex ? 2 : 1);
  };
  return timed([=, rows = job.shape[0], in = static_cast<std::byte*>(trial.in),
                out = static_cast<std::byte*>(trial.out), in_pitch = pitch_of(sides.in),
                out_pitch = pitch_of(sides.out)] {
    for (std::int64_t row = 0; row < rows; ++row)
      transform(in + row * in_pitch, out + row * out_pitch, plan.get(), scratch.get());
  });
}

}  // namespace

std::optional<Peer> ipp_peer(const std::string& folder) {
  void* ipp = dlopen((folder + "/ipp/libipps.so.12").c_str(), RTLD_NOW | RTLD_LOCAL);
  if (ipp == nullptr) return std::nullopt;
  return Peer{"IPP", [ipp](const Trial& trial) { return plan_ipp(ipp, trial); }};
}

}  // namespace dfft::bench
