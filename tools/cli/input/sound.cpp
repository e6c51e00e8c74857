// The channels of a sound file, as rows, once it is known to be whole.
#include <ogg/ogg.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include "input/formats.hpp"
#include "input/sound_decoder.hpp"

namespace dfft::cli {
namespace {

using SharedDecoder = std::shared_ptr<SoundDecoder>;

constexpr Index kSamplesPerRead = 64 * kKiB;
constexpr Index kLeastPlaceholder = 0x7f000000;

// Ogg and FLAC have their own checks. SDS counts its blocks up to the size that it is told.
bool can_claim_size(const SoundDecoder& decoder) {
  return decoder.container() != SF_FORMAT_OGG && decoder.container() != SF_FORMAT_FLAC &&
         decoder.container() != SF_FORMAT_SDS;
}

// On some damaged lengths libsndfile 1.2 loops without reading, where no callback could stop it.
// So a child with a second of processor time parses the header first.
void check_parsing_ends(const File& file) {
  std::unique_lock no_opening(SoundDecoder::opening);  // the child would never get it
  const pid_t child = fork();
  no_opening.unlock();
  if (child < 0) fail_with_errno("start a process to read", file.name);
  if (child == 0) {
    const rlimit second{1, 1};
    setrlimit(RLIMIT_CPU, &second);
    try {
      const SoundDecoder decoder(file, {0, file.size()});
      if (decoder.get() && can_claim_size(decoder)) SoundDecoder(file, {0, kClaimedBytes}).get();
    } catch (...) {
      _exit(kExitFailure);  // the parent meets the same failure, and reports it
    }
    _exit(0);
  }
  int status = 0;
  TEMP_FAILURE_RETRY(waitpid(child, &status, 0));
  if (WIFSIGNALED(status)) fail(file.name, " is damaged: libsndfile cannot get through its header");
}

// libsndfile reads only the first of a chain of streams, and passes over lost pages.
void check_ogg_pages(const File& file) {
  ogg_sync_state state{};
  const UniqueHandle<ogg_sync_state*, ogg_sync_clear> owner(&state);
  bool ended = false;
  Range{0, file.size()}.in_pieces(kSamplesPerRead, [&](Range piece) {
    char* const room = ogg_sync_buffer(&state, piece.size());
    if (room == nullptr) throw std::bad_alloc();
    file.read(piece.begin, room, piece.size());
    ogg_sync_wrote(&state, piece.size());
    ogg_page page{};
    while (const int status = ogg_sync_pageout(&state, &page)) {
      if (status < 0 && !ended)
        fail(file.name, " is truncated or damaged: it has a broken Ogg page");
      if (status < 0) continue;
      if (ended && ogg_page_bos(&page) != 0) {
        fail(file.name, " is a chain of several Ogg streams; split it, or encode it as one");
      }
      ended = ogg_page_eos(&page) != 0;
    }
  });
  if (!ended) fail(file.name, " is truncated or damaged: its Ogg stream has no last page");
}

// What recorders write as the length when they cannot go back to the header, in whole frames:
// SoX in AIFF and in WAV, and others the largest number of 31 or 32 bits.
bool is_placeholder(Index frames, Index frame_bytes) {
  if (frames > kClaimedBytes / 2 / frame_bytes) return true;
  const auto is_mark = [&](Index mark) {
    return std::abs(frames * frame_bytes - mark) <= frame_bytes + 64;
  };
  return std::ranges::any_of(Shape{kLeastPlaceholder, 0x7ffff000, 0x80000000, 0x100000000},
                             is_mark);
}

// The size of the file by its header, or 0, where libsndfile goes by the true size instead, or
// counts a part of the last compressed block as a whole one.
std::uint64_t stated_size(const File& file, const SoundDecoder& decoder) {
  constexpr std::endian kBig = std::endian::big;
  const auto after_header = [&](std::uint64_t frames) {
    return decoder.offset + frames * decoder.frame_bytes();
  };
  switch (decoder.container()) {
    case SF_FORMAT_W64:
      return file.read_unsigned(16, 8);
    case SF_FORMAT_SVX:
      return 8 + file.read_unsigned(4, 4, kBig);
    case SF_FORMAT_AVR:
      return after_header(file.read_unsigned(26, 4, kBig));
    case SF_FORMAT_WVE:
      return after_header(file.read_unsigned(18, 4, kBig));
    case SF_FORMAT_MPC2K:
      return after_header(file.read_unsigned(30, 4));
    case SF_FORMAT_MAT5:  // which has its byte order at the end of its text
      return decoder.offset +
             file.read_unsigned(decoder.offset - 4, 4,
                                file.read_text(126, 2) == "MI" ? kBig : std::endian::little);
    case SF_FORMAT_SDS:  // packets of 127 bytes, 120 of which hold 7 bits of a sample each
      return 21 +
             127 * divide_up(decoder.info.frames * divide_up(file.read_unsigned(6, 1), 7), 120);
    case SF_FORMAT_NIST: {
      const Strings count = Regex(R"(sample_count -i (\d{1,18}))").search(file.read_text(0, kKiB));
      return count.empty() ? 0 : after_header(std::stoull(count[1]));
    }
    default:
      if (decoder.frame_bytes() > 0) return 0;
  }
  const std::string magic = file.read_text(0, 4);
  std::uint64_t size = 0;  // for RIFF and AIFF, less a byte of padding
  if (magic == "RIFF") size = 7 + file.read_unsigned(4, 4);
  if (magic == "RIFX" || magic == "FORM") size = 7 + file.read_unsigned(4, 4, kBig);
  if (magic == ".snd") size = file.read_unsigned(4, 4, kBig) + file.read_unsigned(8, 4, kBig);
  if (magic == "caff") {
    size = 52;  // with the description, which is not among the chunks
    SF_CHUNK_INFO chunk{};
    for (auto* at = sf_get_chunk_iterator(decoder.get(), nullptr); at != nullptr;
         at = sf_next_chunk_iterator(at)) {
      if (sf_get_chunk_size(at, &chunk) == 0) size += 12 + std::uint64_t{chunk.datalen};
    }
  }
  return size < kLeastPlaceholder ? size : 0;
}

// libsndfile takes all that follows the header of a VOC block of type 9 for its samples. The length
// has 24 bits, and SoX leaves 8 bytes out of it; a last byte ends the file.
void check_voc_block(const File& file, const SoundDecoder& decoder) {
  const Index block = decoder.offset - 16;
  if (block < 26 || file.read_unsigned(block, 1) != 9) return;
  if ((file.size() - block - 4 - file.read_unsigned(block + 1, 3)) % (1 << 24) > 9) {
    fail(file.name, " is truncated, or has several VOC blocks, which libsndfile cannot tell apart");
  }
}

// Whether a name and a length that fits are at `offset`, as of tags that follow the samples.
bool starts_chunk(const File& file, Index offset) {
  const auto is_name = [](char letter) { return g_ascii_isalnum(letter) || letter == ' '; };
  const std::uint64_t bytes = std::min(file.read_unsigned(offset + 4, 4),
                                       file.read_unsigned(offset + 4, 4, std::endian::big));
  return std::ranges::all_of(file.read_text(offset, 4), is_name) &&
         static_cast<Index>(bytes) <= file.size() - offset - 8;
}

// Fails if the file was cut. If its recorder left the length open, the samples are read to its end.
SharedDecoder whole_decoder(const File& file, SharedDecoder decoder) {
  if (decoder->container() == SF_FORMAT_OGG) check_ogg_pages(file);
  if (decoder->container() == SF_FORMAT_VOC) check_voc_block(file, *decoder);
  if (const std::uint64_t size = stated_size(file, *decoder); size < kClaimedBytes)
    check_not_truncated(file, static_cast<Index>(size), file.size(), "bytes");
  if (!can_claim_size(*decoder)) return decoder;
  const SoundDecoder header(file, {0, kClaimedBytes});
  const Index promised = header.get() ? header.info.frames : 0;
  const Index present = decoder->info.frames;
  const Index frame_bytes = decoder->frame_bytes();
  const bool open_ended =
      frame_bytes > 0 ? is_placeholder(promised, frame_bytes) : promised > Index{1} << 30;
  if (!open_ended) check_not_truncated(file, promised, present, "samples");

  // Into a pipe, libsndfile writes its header again before the samples, and once more after them.
  Range samples{std::min(decoder->offset, file.size()), file.size()};
  const auto is_header = [&](Index at) { return file.read_text(at, 16) == file.read_text(0, 16); };
  const bool repeats = samples.begin > 0 && is_header(samples.begin);
  if (repeats) samples = {2 * samples.begin, samples.end - samples.begin};
  if (repeats && (samples.size() < 0 || !is_header(samples.end)))
    fail(file.name, " is truncated: its closing header is missing");
  const bool ends_early = (present == 0 || (open_ended && present == promised)) &&
                          !starts_chunk(file, samples.begin + present * frame_bytes);
  if (frame_bytes == 0 || !(ends_early || repeats)) return decoder;

  SF_INFO raw = decoder->info;
  const bool swapped = sf_command(decoder->get(), SFC_RAW_DATA_NEEDS_ENDSWAP, nullptr, 0) != 0;
  const bool big = swapped != (std::endian::native == std::endian::big);
  raw.format = SF_FORMAT_RAW | decoder->encoding() | (big ? SF_ENDIAN_BIG : SF_ENDIAN_LITTLE);
  const auto rest = std::make_shared<SoundDecoder>(file, samples, raw);
  return rest->get() ? rest : decoder;
}

// Short frames of one size are read where they lie. Others go to a scratch file first: a compressed
// stream may not seek, and its header may have no count or a wrong one.
SignalArray read_channels(const File& file, const SharedDecoder& decoder) {
  const Index length = decoder->info.frames;
  const Index channels = decoder->info.channels;
  const Index bytes = channels * bytes_of(decoder->dtype());
  if (decoder->frame_bytes() > 0 && bytes < kShortFrameBytes) {
    const auto read_frames = [=](const Box& box, void* out) {
      const Index first = box.lower[0];
      const Index count =
          sf_seek(decoder->get(), first, SEEK_SET) == first ? decoder->read(out, box.extent[0]) : 0;
      if (count < box.extent[0]) check_not_truncated(file, length, first + count, "samples");
    };
    const Shape shape = channels == 1 ? Shape{length} : Shape{length, channels};
    return transposed({decoder->dtype(), shape, read_frames}, {1, 0});
  }
  const File scratch = File::scratch();
  const Index frames = divide_up(kSamplesPerRead, channels);
  std::vector<std::byte> piece(frames * bytes);
  while (const Index count = decoder->read(piece.data(), frames))
    scratch.append(piece.data(), count * bytes);
  if (length != SF_COUNT_MAX) check_not_truncated(file, length, scratch.size() / bytes, "samples");
  return interleaved_array(scratch, {0, scratch.size()}, {decoder->dtype()}, channels);
}

std::string format_name(int format) {
  SF_FORMAT_INFO info{format, "", nullptr};
  sf_command(nullptr, SFC_GET_FORMAT_INFO, &info, sizeof info);
  return info.name != nullptr ? info.name : "";
}

}  // namespace

std::optional<SignalArray> open_sound(const File& file) {
  const std::string start = file.read_text(0, 3);
  if (start == "ID3" || start.starts_with('\xff') || extension_of(file.name) == "mp3") {
    std::optional<SignalArray> mpeg = open_mpeg(file);
    if (mpeg || start.starts_with('\xff')) return mpeg;  // other formats may follow a tag
  }
  check_parsing_ends(file);
  const auto decoder = std::make_shared<SoundDecoder>(file, Range{0, file.size()});
  if (!decoder->damage().empty())
    fail(file.name, " is a damaged or unsupported sound file: ", printable(decoder->damage(), 200));
  if (!decoder->get() || decoder->container() == SF_FORMAT_MPEG) return std::nullopt;
  if (decoder->encoding() == SF_FORMAT_MPEG_LAYER_III) return open_mpeg(file);
  SignalArray signals = read_channels(file, whole_decoder(file, decoder));
  signals.description = format_name(decoder->container()) + ", " + format_name(decoder->encoding());
  signals.sample_rate = decoder->info.samplerate;
  return signals;
}

}  // namespace dfft::cli
