// MP3 and the other layers of MPEG audio, a frame at a time through libmpg123. libsndfile would
// stop at an estimate of the length, and take any file that starts like a frame for one.
#include <mpg123.h>
#include <unistd.h>

#include "input/formats.hpp"

namespace dfft::cli {
namespace {

constexpr Index kFramesOfProof = 4;  // so many do not follow each other by chance

class MpegFrames {
 public:
  explicit MpegFrames(const File& file) : handle_(mpg123_new(nullptr, nullptr)) {
    // Without a look at the end, the only length that it knows is that of a Xing or Info frame.
    mpg123_param(get(), MPG123_ADD_FLAGS,
                 MPG123_QUIET | MPG123_FORCE_FLOAT | MPG123_NO_PEEK_END | MPG123_FORCE_SEEKABLE |
                     MPG123_SKIP_ID3V2,
                 0);
    if (lseek(file.descriptor(), 0, SEEK_SET) != 0 ||
        mpg123_open_fd(get(), file.descriptor()) != MPG123_OK) {
      fail_with_errno("read", file.name);
    }
  }

  mpg123_handle* get() const { return handle_.get(); }

  // Returns false at the end, and at layer I of free format, which quiet 16-bit samples resemble.
  bool next() {
    const int status = mpg123_framebyframe_next(get());
    unsigned long header = 0;
    std::size_t body_bytes = 0;
    if ((status != MPG123_OK && status != MPG123_NEW_FORMAT) ||
        mpg123_framedata(get(), &header, nullptr, &body_bytes) != MPG123_OK ||
        (header & 0x6f000) == 0x60000) {
      return false;
    }
    const Index begin = mpg123_framepos(get());
    run = begin == end && status == MPG123_OK ? run + 1 : 1;
    end = begin + 4 + static_cast<Index>(body_bytes);
    return true;
  }

  Index run = 0;  // of frames of one format without a gap, up to this one
  Index end = 0;  // of this frame, in bytes

 private:
  UniqueHandle<mpg123_handle*, mpg123_delete> handle_;
};

}  // namespace

std::optional<SignalArray> open_mpeg(const File& file) {
  MpegFrames frames(file);
  long rate = 0;
  int channels = 0;
  int encoding = 0;
  if (!frames.next() || mpg123_getformat(frames.get(), &rate, &channels, &encoding) != MPG123_OK)
    return std::nullopt;
  const Index promised = mpg123_length(frames.get());

  const File scratch = File::scratch();
  Index count = 0;
  Index end = 0;
  for (bool more = true; more && frames.run > count; more = frames.next()) {
    off_t number = 0;
    unsigned char* samples = nullptr;
    std::size_t size = 0;
    if (mpg123_framebyframe_decode(frames.get(), &number, &samples, &size) != MPG123_OK) {
      fail(file.name, " is damaged at byte ", end, ": ", mpg123_strerror(frames.get()));
    }
    scratch.append(samples, static_cast<Index>(size));
    end = frames.end;
    ++count;
  }
  if (count < kFramesOfProof && end != file.size() && promised <= 0) return std::nullopt;

  // Tags and padding may follow the frames, but no further stream.
  mpg123_param(frames.get(), MPG123_RESYNC_LIMIT, -1, 0);
  while (frames.next()) {
    if (frames.run < kFramesOfProof) continue;
    fail(file.name, " is damaged at byte ", end,
         ", or is several MPEG streams in a row; encode it as one");
  }
  SignalArray signals = interleaved_array(scratch, {0, scratch.size()}, {Dtype::float32}, channels);
  check_not_truncated(file, promised, signals.length(), "samples");
  const std::string rest = file.read_text(end, 2);
  if (rest.starts_with('\xff') &&
      (rest.size() == 1 || ((rest[1] & 0xe0) == 0xe0 && rest[1] != '\xff'))) {
    fail(file.name, " is truncated: it ends inside an MPEG frame");
  }
  signals.description = "MPEG audio";
  signals.sample_rate = rate;
  if (end < file.size())
    signals.skipped = {concat(file.size() - end, " bytes after the last frame")};
  return signals;
}

}  // namespace dfft::cli
