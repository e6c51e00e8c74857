// State that all threads of the process share.
#pragma once

#include <pthread.h>

#include <cstring>
#include <mutex>
#include <string>

namespace dfft::fftw {

// Holds the one T of the process, and locks it. That is never destroyed, since programs use FFTW
// from their exit handlers; and a fork waits for the lock, so that the child finds it free.
template <class T>
class Shared {
 public:
  T* operator->() const { return &instance().value; }

 private:
  struct Instance {
    Instance() {
      const auto unlock = [] { instance().mutex.unlock(); };
      pthread_atfork([] { instance().mutex.lock(); }, unlock, unlock);
    }
    std::mutex mutex;
    T value;
  };
  static Instance& instance() {
    static auto* const made = new Instance;
    return *made;
  }

  std::lock_guard<std::mutex> lock_{instance().mutex};
};

// A copy of make() that C can free, or NULL if memory has run out.
template <class Make>
char* text_for_c(const Make& make) noexcept {
  try {
    return strdup(std::string(make()).c_str());
  } catch (const std::exception&) {
    return nullptr;
  }
}

}  // namespace dfft::fftw
