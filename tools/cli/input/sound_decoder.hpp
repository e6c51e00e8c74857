// libsndfile on a file, or on a part of one.
#pragma once

#include <sndfile.h>

#include <map>
#include <mutex>

#include "support/file.hpp"

namespace dfft::cli {

// libsndfile reads a file that was cut as a shorter one. If it is told that the file has this size,
// it tells the length that the header promises.
constexpr Index kClaimedBytes = Index{1} << 44;

class SoundDecoder {
 public:
  // Held while a file is opened, since libsndfile keeps the cause of a refusal in a global.
  static inline std::mutex opening;

  // The `bytes` may reach beyond the end of the file. `raw` describes samples that have no header.
  SoundDecoder(const File& file, Range bytes, SF_INFO raw = {})
      : info(raw), file_(file), bytes_(bytes) {
    const std::uint64_t length = file.read_unsigned(kRf64Length.begin, kRf64Length.size());
    open_rf64_ =
        bytes.begin == 0 && file.read_text(0, 4) == "RF64" && (length == 0 || ~length == 0);
    static constexpr auto kSelf = [](void* user) { return static_cast<SoundDecoder*>(user); };
    SF_VIRTUAL_IO io{
        [](void* user) { return kSelf(user)->bytes_.size(); },
        [](Index distance, int whence, void* user) { return kSelf(user)->seek(distance, whence); },
        [](void* out, Index count, void* user) { return kSelf(user)->read_bytes(out, count); },
        nullptr, [](void* user) { return kSelf(user)->offset; }};
    const std::lock_guard lock(opening);
    handle_.reset(sf_open_virtual(&io, SFM_READ, &info, this));
    if (!handle_ && sf_error(nullptr) != SF_ERR_UNRECOGNISED_FORMAT) damage_ = sf_strerror(nullptr);
    if (read_failure_) std::rethrow_exception(read_failure_);
  }
  SoundDecoder(const SoundDecoder&) = delete;

  SNDFILE* get() const { return handle_.get(); }  // null if the file is refused
  // Why, unless its format is unknown.
  const std::string& damage() const { return damage_; }
  int container() const { return info.format & SF_FORMAT_TYPEMASK; }
  int encoding() const { return info.format & SF_FORMAT_SUBMASK; }

  // A float holds 24 bits.
  Dtype dtype() const {
    const bool wide = encoding() == SF_FORMAT_PCM_32 || encoding() == SF_FORMAT_DOUBLE ||
                      encoding() == SF_FORMAT_ALAC_32;
    return wide ? Dtype::float64 : Dtype::float32;
  }

  // Of a frame; 0 unless all have one size, so that any of them is found without decoding.
  Index frame_bytes() const {
    if (container() == SF_FORMAT_FLAC || info.seekable == 0) return 0;
    std::map<int, Index> sizes = {
        {SF_FORMAT_PCM_S8, 1}, {SF_FORMAT_PCM_U8, 1}, {SF_FORMAT_ULAW, 1},
        {SF_FORMAT_ALAW, 1},   {SF_FORMAT_PCM_16, 2}, {SF_FORMAT_PCM_24, 3},
        {SF_FORMAT_PCM_32, 4}, {SF_FORMAT_FLOAT, 4},  {SF_FORMAT_DOUBLE, 8}};
    return sizes[encoding()] * info.channels;
  }

  // Writes up to `frames` interleaved frames, scaled to ±1. Returns fewer only at the end.
  Index read(void* out, Index frames) {
    const Index count = is_single(dtype())
                            ? sf_readf_float(get(), static_cast<float*>(out), frames)
                            : sf_readf_double(get(), static_cast<double*>(out), frames);
    if (read_failure_) std::rethrow_exception(read_failure_);
    if (sf_error(get()) == SF_ERR_NO_ERROR) return count;
    fail(file_.name, " is truncated or damaged: ", printable(sf_strerror(get()), 200));
  }

  SF_INFO info;
  Index offset = 0;  // at first, that of the samples

 private:
  static constexpr Range kRf64Length{28, 36};  // where that format counts the bytes of its samples

  Index seek(Index distance, int whence) noexcept {
    Index to = whence == SEEK_SET ? 0 : whence == SEEK_CUR ? offset : bytes_.size();
    return __builtin_add_overflow(to, distance, &to) || to < 0 ? -1 : offset = to;
  }

  Index read_bytes(void* out, Index wanted) noexcept try {
    if (offset >= bytes_.size()) return 0;
    const Index count =
        file_.read_some(bytes_.begin + offset, out, std::min(wanted, bytes_.size() - offset));
    const Range patched = kRf64Length.within({offset, offset + count});
    for (Index at = patched.begin; open_rf64_ && at < patched.end; ++at) {
      static_cast<char*>(out)[at - offset] =
          static_cast<char>(kClaimedBytes >> 8 * (at - kRf64Length.begin));
    }
    // A read that meets the true end also meets a claimed one, or libsndfile would parse on.
    offset = count < wanted ? bytes_.size() : offset + count;
    return count;
  } catch (...) {
    read_failure_ = std::current_exception();
    return 0;
  }

  File file_;
  Range bytes_;
  bool open_rf64_;  // libsndfile would refuse its length, and is shown kClaimedBytes
  std::exception_ptr read_failure_;  // waits here, since it cannot pass through libsndfile
  std::string damage_;
  UniqueHandle<SNDFILE*, sf_close> handle_;
};

}  // namespace dfft::cli
