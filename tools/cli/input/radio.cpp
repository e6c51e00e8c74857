// A radio's samples without a header: raw IQ, and SigMF, which describes them in a file of JSON.
#include <jansson.h>

#include "input/formats.hpp"

namespace dfft::cli {

std::string iq_type(std::string_view name) {
  if (is_one_of(name, {"cf32", "fc32", "cfile"})) return "cf32";
  if (is_one_of(name, {"ci16", "cs16", "sc16"})) return "ci16";
  if (is_one_of(name, {"ci8", "cs8", "sc8"})) return "ci8";
  return name == "cu8" ? "cu8" : "";
}

SignalArray open_iq(const File& file, Range bytes, const std::string& type, Index channels,
                    const InputSettings& settings) {
  const std::optional<SampleEncoding> encoding = sigmf_encoding(type, settings.iq_zero);
  if (!encoding)
    fail(file.name, " has the datatype '", printable(type), "', which SigMF does not define");
  const Index frame_bytes = channels * encoding->bytes;
  if (bytes.size() < 0 || bytes.size() % frame_bytes != 0) {
    fail(file.name, " is truncated, or is not ", type, ": its ", bytes.size(),
         " bytes are not whole samples of ", frame_bytes);
  }
  SignalArray signals = interleaved_array(file, bytes, *encoding, channels);
  signals.kind = FileKind::radio;
  signals.description = "raw IQ of " + type;
  return signals;
}

SignalArray open_sigmf(const File& data, const File& metadata, const InputSettings& settings) {
  constexpr Index kMaxChannels = 65536;
  const std::string& name = metadata.name;
  if (metadata.size() > 64 * kMiB) fail(name, " is longer than the limit of 64 MiB");
  const Index mark = metadata.read_text(0, 3) == "\ufeff" ? 3 : 0;
  const std::string text = metadata.read_text(mark, metadata.size());
  json_error_t error{};
  const UniqueHandle<json_t*, json_decref> root(json_loadb(text.data(), text.size(), 0, &error));
  const auto require = [&](bool holds, const char* cause) {
    if (!holds) fail(name, " is not valid SigMF: ", printable(cause, 200));
  };
  const char* type = nullptr;
  double rate = 0;
  json_int_t channels = 1;
  json_int_t offset = 0;
  json_int_t trailing = 0;
  json_t* captures = nullptr;
  require(root && json_unpack_ex(root.get(), &error, 0, "{s:{s:s, s?F, s?I, s?I, s?I}, s?o}",
                                 "global", "core:datatype", &type, "core:sample_rate", &rate,
                                 "core:num_channels", &channels, "core:offset", &offset,
                                 "core:trailing_bytes", &trailing, "captures", &captures) == 0,
          error.text);
  require(channels >= 1 && channels <= kMaxChannels && trailing >= 0 && offset >= 0 &&
              (rate == 0 || is_sample_rate(rate)),
          "its sample rate or one of its counts is out of range");
  if (!iq_type(settings.iq).empty() &&
      !is_one_of(type, {iq_type(settings.iq), iq_type(settings.iq) + "_le"})) {
    fail("--iq is ", settings.iq, ", but ", name, " says ", printable(type));
  }

  Range bytes{0, data.size() - std::min<Index>(trailing, data.size())};
  double center = 0;
  json_int_t last_start = 0;
  for (std::size_t i = 0; i < json_array_size(captures); ++i) {
    double frequency = center;
    json_int_t header = 0;
    require(json_unpack_ex(json_array_get(captures, i), &error, 0, "{s?F, s?I, s?I}",
                           "core:frequency", &frequency, "core:header_bytes", &header,
                           "core:sample_start", &last_start) == 0,
            error.text);
    if (header < 0 || (header > 0 && i > 0))
      fail(name, " has headers between its captures; split the recording");
    if (i > 0 && frequency != center && !settings.center_frequency) {
      fail(name,
           " has captures at several frequencies; choose one with --start and --duration, and give "
           "its --center-frequency");
    }
    bytes.begin += header;
    center = frequency;
  }
  SignalArray signals = open_iq(data, bytes, type, channels, settings);
  if (last_start > offset && last_start - offset >= signals.length()) {
    fail(name, " has a capture from sample ", last_start, ", but its data is truncated at ",
         signals.length());
  }
  signals.description = concat("SigMF of ", type);
  if (rate > 0) signals.sample_rate = rate;
  signals.rate_source = "core:sample_rate";
  if (is_complex(signals.dtype)) signals.center_frequency = center;
  return signals;
}

}  // namespace dfft::cli
