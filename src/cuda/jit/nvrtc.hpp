// NVRTC, loaded at run time.
#pragma once

#include <memory>
#include <string>

namespace dfft::cuda {

// Thread-safe.
class Nvrtc {
 public:
  // Fails with DFFT_ERROR_UNAVAILABLE.
  explicit Nvrtc(int architecture);
  ~Nvrtc();

  // All that shapes the code, but a design's source.
  const std::string& identity() const { return identity_; }
  // The cubin of a design's source. Fails with DFFT_ERROR_UNAVAILABLE, and the compiler's words.
  std::string compile(const std::string& source) const;

 private:
  struct Functions;

  std::unique_ptr<const Functions> functions_;
  std::string architecture_;  // as an option
  std::string identity_;
};

}  // namespace dfft::cuda
