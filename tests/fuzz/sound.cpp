// Whether a sound file is whole. Its format is for libsndfile, libmpg123 and libogg to read.
#include "memory_file.hpp"

namespace dfft::fuzz {
namespace {

bool run_sound(std::string_view input) {
  std::optional<cli::SignalArray> sound;
  const bool accepted = command_accepts([&] {
    sound = cli::open_sound(memory_file(input));
    if (sound && cli::product(sound->shape) < cli::kMiB) read_all(*sound);
  });
  if (!accepted || !sound) return false;
  require(sound->length() >= 0 && sound->rows() > 0, "a sound has channels");
  require(sound->sample_rate > 0, "the sample rate is positive");
  return true;
}

}  // namespace

Parser sound_parser() {
  const auto little = [](std::uint64_t value, int bytes) { return encode_unsigned(value, bytes); };
  const auto big = [](std::uint64_t value) { return encode_unsigned(value, 4, std::endian::big); };
  const auto chunk = [&](const char* id, std::uint64_t length, const std::string& body = "") {
    return id + little(length, 4) + body;
  };
  // PCM of one channel, 8000 samples a second, and 16 bits.
  const std::string format = chunk(
      "fmt ", 16, little(0x10001, 4) + little(8000, 4) + little(16000, 4) + little(0x100002, 4));
  const std::string wav = chunk("RIFF", 0, "WAVE") + format;
  const std::string rf64 =
      chunk("RF64", 0, "WAVE") + chunk("ds64", 28, std::string(28, '\0')) + format;
  const auto au = [&](std::uint64_t length) {
    return ".snd" + big(24) + big(length) + big(3) + big(8000) + big(1) + "abcd";
  };
  const std::string frame = "\xff\xf3\x14\xc0" + std::string(20, '\0');
  const std::string mp3 = frame + frame + frame + frame + frame;
  return {"sound",
          run_sound,
          {wav + chunk("data", 4, "abcd"), wav + chunk("data", 0x7ffff000, "abcd"),
           wav + chunk("data", 0, little(1, 8)), wav + chunk("data", 0, chunk("LIST", 4, "INFO")),
           rf64 + chunk("data", 0xffffffff, "abcd"), wav + chunk("data", 2, "abINFO"), au(4),
           au(0xffffffff), "ID3\3" + little(0, 5) + "\1x" + mp3, mp3 + "TAG"},
          {wav + chunk("data", 6, "abcd"), au(6), "OggS" + std::string(40, '\0'), mp3 + "\xff",
           mp3 + "junk" + mp3 + mp3}};
}

}  // namespace dfft::fuzz
