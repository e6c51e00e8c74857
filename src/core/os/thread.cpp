#include "core/os/thread.hpp"

#include <pthread.h>

#include <csignal>
#include <system_error>

#include "core/error.hpp"

namespace dfft {
namespace {

// A new thread inherits its creator's mask.
class SignalsBlocked {
 public:
  SignalsBlocked() {
    sigset_t blocked;
    sigfillset(&blocked);
    for (const int fault : {SIGSEGV, SIGBUS, SIGFPE, SIGILL}) sigdelset(&blocked, fault);
    pthread_sigmask(SIG_BLOCK, &blocked, &before_);
  }
  ~SignalsBlocked() { pthread_sigmask(SIG_SETMASK, &before_, nullptr); }

 private:
  sigset_t before_{};
};

}  // namespace

std::thread start_thread(const char* name, std::function<void()> body) {
  const SignalsBlocked blocked;
  try {
    return std::thread([name, run = std::move(body)] {
      pthread_setname_np(pthread_self(), name);
      run();
    });
  } catch (const std::system_error& error) {
    fail(DFFT_ERROR_MEMORY, "cannot start a thread: ", error.what(),
         "; raise the limits on threads and memory, or lower the option threads");
  }
}

}  // namespace dfft
