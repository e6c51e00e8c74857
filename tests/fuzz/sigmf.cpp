// The metadata of a SigMF recording, whose data has 48 bytes.
#include <cmath>

#include "memory_file.hpp"

namespace dfft::fuzz {
namespace {

bool run_sigmf(std::string_view input) {
  constexpr cli::Index kDataBytes = 48;
  std::optional<cli::SignalArray> recording;
  if (!command_accepts([&] {
        recording = cli::open_sigmf(memory_file(std::string(kDataBytes, '\1')), memory_file(input),
                                    cli::InputSettings({}));
      })) {
    return false;
  }
  const cli::SignalArray& signals = *recording;
  require(cli::product(signals.shape) <= kDataBytes, "the samples fit into the file");
  require(signals.sample_rate.value_or(1) > 0, "the sample rate is positive");
  require(std::isfinite(signals.center_frequency), "the center frequency is a number");
  require(is_sentence(signals.description), "the description is printable");
  read_all(*recording);
  return true;
}

}  // namespace

Parser sigmf_parser() {
  const auto metadata = [](const std::string& global, const std::string& captures = "") {
    return R"({"global": {"core:datatype": )" + global + R"(}, "captures": [)" + captures + "]}";
  };
  return {
      "sigmf",
      run_sigmf,
      {metadata(R"("cf32_le", "core:sample_rate": 2.4e6)",
                R"({"core:frequency": 1e8, "core:sample_start": 0})"),
       metadata(R"("ru16_be", "core:num_channels": 3, "core:trailing_bytes": 6, "core:offset": 2)"),
       metadata(R"("ci8")", R"({"core:header_bytes": 4}, {"core:sample_start": 3})")},
      {"[]", metadata(R"("cf16_le")"), metadata(R"("cf64_le", "core:num_channels": 2)"),
       metadata(R"("ri8", "core:sample_rate": -1)"),
       metadata(R"("ri8")", R"({"core:sample_start": 48})"),
       metadata(R"("ci8")", R"({"core:frequency": 1}, {"core:frequency": 2})")}};
}

}  // namespace dfft::fuzz
