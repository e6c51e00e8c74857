// A radio's samples without a header: raw IQ, and SigMF, which describes them in a file of JSON.
#include <jansson.h>

#include "input/file_array.hpp"
#include "support/failure.hpp"
#include "support/text.hpp"

namespace dfft::cli {
namespace {

constexpr Index kMaxMetadataBytes = 64 * kMiB;
constexpr Index kMaxChannels = 65536;

// `bytes` are those of the file that hold samples.
std::unique_ptr<SignalArray> open_samples(File file, Range bytes, const std::string& type,
                                          Index channels, const InputSettings& settings) {
  const std::optional<SampleEncoding> elements = sigmf_encoding(type, settings.iq_zero);
  if (!elements)
    fail(file.name(), " has the datatype '", printable(type), "', which SigMF does not define");
  const Index frame_bytes = channels * elements->stored_bytes;
  if (bytes.size() < 0 || bytes.size() % frame_bytes != 0) {
    fail(file.name(), " is truncated, or is not ", type, ": its ", bytes.size(),
         " bytes are not whole samples of ", frame_bytes);
  }
  auto array =
      std::make_unique<FileArray>(std::move(file), bytes.begin, *elements,
                                  shape_of_channels(channels, bytes.size() / frame_bytes), true);
  array->format.kind = FileKind::radio;
  array->format.description = "raw IQ of " + type;
  return array;
}

}  // namespace

std::string iq_type(std::string_view name) {
  if (is_one_of(name, {"cf32", "fc32", "cfile"})) return "cf32";
  if (is_one_of(name, {"ci16", "cs16", "sc16"})) return "ci16";
  if (is_one_of(name, {"ci8", "cs8", "sc8"})) return "ci8";
  return name == "cu8" ? "cu8" : "";
}

std::unique_ptr<SignalArray> open_iq(File file, const std::string& type,
                                     const InputSettings& settings) {
  const Range all{0, file.size()};
  return open_samples(std::move(file), all, type, 1, settings);
}

std::unique_ptr<SignalArray> open_sigmf(File data, const File& metadata,
                                        const InputSettings& settings) {
  const std::string& name = metadata.name();
  if (metadata.size() > kMaxMetadataBytes)
    fail(name, " is longer than the limit of ", kMaxMetadataBytes / kMiB, " MiB");
  const std::string text = replaced(metadata.read_text(0, metadata.size()), "\ufeff", "");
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
              (rate == 0 || (rate >= 1 / kMaxSampleRate && rate <= kMaxSampleRate)),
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
  std::unique_ptr<SignalArray> signals =
      open_samples(std::move(data), bytes, type, channels, settings);
  SignalFormat& format = signals->format;
  if (last_start > offset && last_start - offset >= format.length()) {
    fail(name, " has a capture from sample ", last_start, ", but its data is truncated at ",
         format.length());
  }
  format.description = concat("SigMF of ", type);
  if (rate > 0) format.sample_rate = rate;
  format.rate_source = "core:sample_rate";
  if (is_complex(format.dtype)) format.center_frequency = center;
  return signals;
}

}  // namespace dfft::cli
