// The channels of a sound file, as rows, through libsndfile.
//
// libsndfile reads a file that was cut as a shorter one. So each file is opened a second time with
// a far greater size, and libsndfile then tells the length that the header promises.
#include <ogg/ogg.h>
#include <sndfile.h>

#include <cstring>

#include "input/byte_order.hpp"
#include "input/file_array.hpp"
#include "support/failure.hpp"
#include "support/text.hpp"

namespace dfft::cli {
namespace {

constexpr Index kSamplesPerRead = 64 * kKiB;
constexpr Index kClaimedBytes = Index{1} << 44;
constexpr Range kRf64Length{28, 36};  // where that format counts the bytes of its samples

// libsndfile on the `bytes` of a file, which may reach beyond its end.
class SoundDecoder {
 public:
  // `raw` describes samples that have no header.
  SoundDecoder(const File& file, Range bytes, SF_INFO raw = {})
      : info(raw), file_(file.duplicate()), bytes_(bytes) {
    const std::uint64_t length =
        decode_unsigned(file.read_text(kRf64Length.begin, kRf64Length.size()));
    open_rf64_ =
        bytes.begin == 0 && file.read_text(0, 4) == "RF64" && (length == 0 || ~length == 0);
    static constexpr auto kSelf = [](void* user) { return static_cast<SoundDecoder*>(user); };
    SF_VIRTUAL_IO io{
        .get_filelen = [](void* user) -> sf_count_t { return kSelf(user)->bytes_.size(); },
        .seek = [](sf_count_t distance, int whence, void* user) -> sf_count_t {
          SoundDecoder& self = *kSelf(user);
          Index to = whence == SEEK_SET ? 0 : whence == SEEK_CUR ? self.offset : self.bytes_.size();
          if (__builtin_add_overflow(to, distance, &to) || to < 0) return -1;
          return self.offset = to;
        },
        .read = [](void* out, sf_count_t count, void* user) -> sf_count_t {
          return kSelf(user)->read_bytes(out, count);
        },
        .write = nullptr,
        .tell = [](void* user) -> sf_count_t { return kSelf(user)->offset; }};
    handle.reset(sf_open_virtual(&io, SFM_READ, &info, this));
    if (read_failure_) std::rethrow_exception(read_failure_);
  }
  SoundDecoder(const SoundDecoder&) = delete;
  SoundDecoder& operator=(const SoundDecoder&) = delete;

  int container() const { return info.format & SF_FORMAT_TYPEMASK; }
  int encoding() const { return info.format & SF_FORMAT_SUBMASK; }

  // Of a frame; 0 unless all have one size, so that any of them is found without decoding.
  Index frame_bytes() const {
    if (container() == SF_FORMAT_FLAC || info.seekable == 0) return 0;
    const std::map<int, Index> sizes = {
        {SF_FORMAT_PCM_S8, 1}, {SF_FORMAT_PCM_U8, 1}, {SF_FORMAT_ULAW, 1},
        {SF_FORMAT_ALAW, 1},   {SF_FORMAT_PCM_16, 2}, {SF_FORMAT_PCM_24, 3},
        {SF_FORMAT_PCM_32, 4}, {SF_FORMAT_FLOAT, 4},  {SF_FORMAT_DOUBLE, 8}};
    return sizes.contains(encoding()) ? sizes.at(encoding()) * info.channels : 0;
  }

  // Writes up to `frames` interleaved frames, scaled to ±1. Returns fewer only at the end.
  Index read(Dtype dtype, std::byte* out, Index frames) {
    const Index count = dtype == Dtype::float32
                            ? sf_readf_float(handle.get(), reinterpret_cast<float*>(out), frames)
                            : sf_readf_double(handle.get(), reinterpret_cast<double*>(out), frames);
    if (read_failure_) std::rethrow_exception(read_failure_);
    if (sf_error(handle.get()) != SF_ERR_NO_ERROR) {
      fail(file_.name(), " is truncated or damaged: ", printable(sf_strerror(handle.get()), 200));
    }
    return count;
  }

  SF_INFO info;
  Index offset = 0;  // at first, that of the samples

 private:
  Index read_bytes(void* out, Index wanted) noexcept {
    Index count = 0;
    try {
      if (offset >= bytes_.size()) return 0;
      count = file_.read_some(bytes_.begin + offset, out, std::min(wanted, bytes_.size() - offset));
    } catch (...) {
      read_failure_ = std::current_exception();
      return 0;
    }
    for (Index at = std::max(offset, kRf64Length.begin);
         open_rf64_ && at < std::min(offset + count, kRf64Length.end); ++at) {
      static_cast<char*>(out)[at - offset] =
          static_cast<char>(kClaimedBytes >> 8 * (at - kRf64Length.begin));
    }
    // A read that meets the true end also meets a claimed one, or libsndfile would parse on
    // forever.
    offset = count < wanted ? bytes_.size() : offset + count;
    return count;
  }

  File file_;
  Range bytes_;
  bool open_rf64_;  // libsndfile would refuse its length, and is shown kClaimedBytes
  std::exception_ptr read_failure_;  // waits here, since it cannot pass through libsndfile

 public:
  UniqueHandle<SNDFILE*, sf_close>
      handle;  // null if the file is refused; it is closed before the file
};

class SoundSignals final : public SignalArray {
 public:
  SoundSignals(std::unique_ptr<SoundDecoder> decoder, std::string name)
      : decoder_(std::move(decoder)),
        name_(std::move(name)),
        channels_(decoder_->info.channels),
        frames_per_read_(divide_up(kSamplesPerRead, channels_)) {
    const int encoding = decoder_->encoding();  // a float holds 24 bits
    const bool wide = encoding == SF_FORMAT_PCM_32 || encoding == SF_FORMAT_DOUBLE ||
                      encoding == SF_FORMAT_ALAC_32;
    format = {.dtype = wide ? Dtype::float64 : Dtype::float32,
              .shape = shape_of_channels(channels_, decoder_->info.frames),
              .sample_rate = decoder_->info.samplerate,
              .interleaved = channels_ > 1};
    frames_ = buffer_.at_least(frames_per_read_ * channels_ * bytes_of(format.dtype));
  }

  void read(const Box& box, std::byte* out) override {
    const Range all = box.last();
    const Range channels = channels_ == 1 ? Range{0, 1} : box.along(0);
    const bool found = sf_seek(decoder_->handle.get(), all.begin, SEEK_SET) == all.begin;
    all.in_pieces(frames_per_read_, [&](Range piece) {
      if (!found || decoder_->read(format.dtype, frames_, piece.size()) < piece.size()) {
        fail(name_, " is truncated: it promises ", format.length(), " samples");
      }
      with_real_type(format.dtype, [&]<class Real>(Real) {
        for (Index channel = channels.begin; channel < channels.end; ++channel) {
          Real* const row = reinterpret_cast<Real*>(out) + (channel - channels.begin) * all.size() +
                            (piece.begin - all.begin);
          for (Index i = 0; i < piece.size(); ++i)
            row[i] = reinterpret_cast<Real*>(frames_)[i * channels_ + channel];
        }
      });
    });
  }

  // A compressed stream may not seek, and its header may have no count or a wrong one.
  std::unique_ptr<SignalArray> decoded() {
    File scratch = File::scratch();
    const Index frame_bytes = channels_ * bytes_of(format.dtype);
    Index present = 0;
    while (const Index count = decoder_->read(format.dtype, frames_, frames_per_read_)) {
      scratch.write(present * frame_bytes, frames_, count * frame_bytes);
      present += count;
    }
    if (present < format.length() && format.length() != SF_COUNT_MAX) {
      fail(name_, " is truncated or damaged: it promises ", format.length(),
           " samples, but libsndfile decodes ", present);
    }
    auto array = std::make_unique<FileArray>(std::move(scratch), 0, native_encoding(format.dtype),
                                             shape_of_channels(channels_, present), true);
    array->format.sample_rate = format.sample_rate;
    return array;
  }

 private:
  std::unique_ptr<SoundDecoder> decoder_;
  std::string name_;
  Index channels_;
  Index frames_per_read_;
  AlignedBuffer buffer_;
  std::byte* frames_;
};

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
        fail(file.name(), " is truncated or damaged: it has a broken Ogg page");
      if (status < 0) continue;
      if (ended && ogg_page_bos(&page) != 0) {
        fail(file.name(), " is a chain of several Ogg streams; split it, or encode it as one");
      }
      ended = ogg_page_eos(&page) != 0;
    }
  });
  if (!ended) fail(file.name(), " is truncated or damaged: its Ogg stream has no last page");
}

// What recorders write as the length when they cannot go back to the header, in whole frames:
// SoX in AIFF and in WAV, and others the largest number of 31 or 32 bits.
bool is_placeholder(Index frames, Index frame_bytes) {
  if (frames > kClaimedBytes / 2 / frame_bytes) return true;
  const auto is_mark = [&](Index mark) {
    return std::abs(frames * frame_bytes - mark) <= frame_bytes + 64;
  };
  return std::ranges::any_of(Shape{0x7f000000, 0x7ffff000, 0x80000000, 0x100000000}, is_mark);
}

// For W64, 8SVX and NIST, libsndfile goes by the file's size, and logs or drops the header's count.
// In a compressed WAV, it counts a part of the last block as a whole one.
void check_stated_size(const File& file, const SoundDecoder& decoder) {
  std::uint64_t promised = 0;
  if (decoder.container() == SF_FORMAT_W64) promised = decode_unsigned(file.read_text(16, 8));
  if (decoder.container() == SF_FORMAT_SVX)
    promised = 8 + decode_unsigned(file.read_text(4, 4), std::endian::big);
  if (file.read_text(0, 4) == "RIFF" && decoder.frame_bytes() == 0) {
    const std::uint64_t size = decode_unsigned(file.read_text(4, 4));
    if (size < 0x7f000000) promised = 7 + size;  // no placeholder, less a byte of padding
  }
  if (decoder.container() == SF_FORMAT_NIST) {
    const std::string header = file.read_text(0, kKiB);
    const std::size_t key = std::min(header.find("sample_count -i "), header.size());
    std::istringstream(header.substr(key)).ignore(16) >> promised;
    promised = promised * decoder.frame_bytes() + decoder.offset;
  }
  if (promised > static_cast<std::uint64_t>(file.size()) && promised < kClaimedBytes) {
    fail(file.name(), " is truncated: its header promises ", promised, " bytes, but it has ",
         file.size());
  }
}

// Whether a name and a length that fits are at `offset`, as of tags that follow the samples.
bool starts_chunk(const File& file, Index offset) {
  const auto is_name = [](char letter) { return g_ascii_isalnum(letter) || letter == ' '; };
  const std::string length = file.read_text(offset + 4, 4);
  const std::uint64_t bytes =
      std::min(decode_unsigned(length), decode_unsigned(length, std::endian::big));
  return std::ranges::all_of(file.read_text(offset, 4), is_name) &&
         static_cast<Index>(bytes) <= file.size() - offset - 8;
}

// Fails if the file was cut. If its recorder left the length open, the samples are read to its end.
std::unique_ptr<SoundDecoder> whole_decoder(const File& file,
                                            std::unique_ptr<SoundDecoder> decoder) {
  if (decoder->container() == SF_FORMAT_OGG) check_ogg_pages(file);
  if (decoder->container() == SF_FORMAT_OGG || decoder->container() == SF_FORMAT_FLAC)
    return decoder;
  check_stated_size(file, *decoder);
  const SoundDecoder header(file, {0, kClaimedBytes});
  const Index promised = header.handle ? header.info.frames : 0;
  const Index present = decoder->info.frames;
  const Index frame_bytes = decoder->frame_bytes();
  const bool open_ended =
      frame_bytes > 0 ? is_placeholder(promised, frame_bytes) : promised > Index{1} << 30;
  if (promised > present && !open_ended) {
    fail(file.name(), " is truncated: its header promises ", promised, " samples, but it has ",
         present);
  }
  // Into a pipe, libsndfile writes its header again before the samples, and once more after them.
  Range samples{std::min(decoder->offset, file.size()), file.size()};
  const auto is_header = [&](Index at) { return file.read_text(at, 16) == file.read_text(0, 16); };
  const bool repeats = samples.begin > 0 && is_header(samples.begin);
  if (repeats) samples = {2 * samples.begin, samples.end - samples.begin};
  if (repeats && (samples.size() < 0 || !is_header(samples.end)))
    fail(file.name(), " is truncated: its closing header is missing");
  const bool ends_early = (present == 0 || (open_ended && present == promised)) &&
                          !starts_chunk(file, samples.begin + present * frame_bytes);
  if (frame_bytes == 0 || !(ends_early || repeats)) return decoder;

  SF_INFO raw = decoder->info;
  const bool swapped =
      sf_command(decoder->handle.get(), SFC_RAW_DATA_NEEDS_ENDSWAP, nullptr, 0) != 0;
  const bool big = swapped != (std::endian::native == std::endian::big);
  raw.format = SF_FORMAT_RAW | decoder->encoding() | (big ? SF_ENDIAN_BIG : SF_ENDIAN_LITTLE);
  auto rest = std::make_unique<SoundDecoder>(file, samples, raw);
  return rest->handle ? std::move(rest) : std::move(decoder);
}

std::string format_name(int format) {
  SF_FORMAT_INFO info{format, "", nullptr};
  sf_command(nullptr, SFC_GET_FORMAT_INFO, &info, sizeof info);
  return info.name != nullptr ? info.name : "";
}

std::unique_ptr<SignalArray> open_any_sound(const File& file) {
  const std::string start = file.read_text(0, 3);
  if (start == "ID3" || start.starts_with('\xff') || extension_of(file.name()) == "mp3") {
    std::unique_ptr<SignalArray> mpeg = open_mpeg(file);
    if (mpeg || start.starts_with('\xff')) return mpeg;  // other formats may follow a tag
  }
  auto decoder = std::make_unique<SoundDecoder>(file, Range{0, file.size()});
  if (!decoder->handle) {
    if (sf_error(nullptr) == SF_ERR_UNRECOGNISED_FORMAT) return nullptr;
    fail(file.name(),
         " is a damaged or unsupported sound file: ", printable(sf_strerror(nullptr), 200));
  }
  if (decoder->container() == SF_FORMAT_MPEG) return nullptr;
  if (decoder->encoding() == SF_FORMAT_MPEG_LAYER_III) return open_mpeg(file);
  const std::string description =
      concat(format_name(decoder->container()), ", ", format_name(decoder->encoding()));
  decoder = whole_decoder(file, std::move(decoder));
  const bool is_plain = decoder->frame_bytes() > 0;
  auto sound = std::make_unique<SoundSignals>(std::move(decoder), file.name());
  std::unique_ptr<SignalArray> signals = is_plain ? std::move(sound) : sound->decoded();
  signals->format.description = description;
  return signals;
}

}  // namespace

std::unique_ptr<SignalArray> open_sound(const File& file) {
  std::unique_ptr<SignalArray> signals = open_any_sound(file);
  if (!signals) return nullptr;
  signals->format.kind = FileKind::sound;
  signals->format.rate_source = "the header";
  return signals;
}

}  // namespace dfft::cli
