// A tuning file without its checksum, which no mutation would get right.
#include "comm/tuning/tuning_file.hpp"
#include "parser.hpp"

namespace dfft::fuzz {
namespace {

constexpr const char* kIdentity = "ranks 4\nhosts 2\n";

bool run_tuning(std::string_view input) {
  const std::string signed_text = concat(input, "checksum ", comm::Digest::of(input).call, "\n");
  library_accepts([&] { comm::from_text(input, "", "the file"); });
  comm::Tuning tuning{};
  if (!library_accepts([&] { tuning = comm::from_text(signed_text, kIdentity, "the file"); })) {
    return false;
  }
  for (int distance = 0; distance < 3; ++distance) {
    require(tuning.links.latency[distance] >= 0 && tuning.links.bandwidth[distance] > 0,
            "the speeds are in range");
  }
  for (const auto& [call, choice] : tuning.measured) {
    const std::span<const Algorithm> known = comm::algorithms_for(call.first, false);
    require(choice.algorithm == Algorithm::automatic ||
                std::ranges::find(known, choice.algorithm) != known.end(),
            "a collective has the algorithm that is chosen for it");
  }
  const std::string text = comm::to_text(tuning, kIdentity);
  require(comm::to_text(comm::from_text(text, kIdentity, "the copy"), kIdentity) == text,
          "a tuning reads back the same");
  return true;
}

}  // namespace

Parser tuning_parser() {
  const std::string top = concat("dfft tuning 1\n", kIdentity);
  const std::string speeds =
      top + "link_latency 900,4000,5000\nlink_bandwidth 8000,3000,1\nreduce_bandwidth 0\n";
  return {"tuning",
          run_tuning,
          {speeds, speeds + "allreduce 1024 ring auto\nbroadcast 16777216 tree 65536\n",
           speeds + "alltoall 8 auto 1024\nreduce_scatter 9223372036854775807 direct auto\n"},
          {"dfft tuning 2\n", "dfft tuning 1\nranks 5\n", speeds + "gather 8 torus auto\n",
           "dfft tuning 123456789012345678901234567\u00e9\n", "dfft tuning 1\nranks \xff\n",
           speeds + "\xff 8 ring auto\n", speeds + "allreduce 8k ring auto\n", top,
           top + "allreduce 8 ring auto\n", speeds + "allreduce 8 ring auto"}};
}

}  // namespace dfft::fuzz
