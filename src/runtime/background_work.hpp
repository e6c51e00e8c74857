// A context's work in the background, from its start until the caller has heard how it went. So no
// failure is lost, whatever becomes of the handle that stood for the work.
#pragma once

#include <atomic>
#include <functional>
#include <list>
#include <map>
#include <memory>

#include "core/os/fork.hpp"
#include "core/os/worker.hpp"

namespace dfft {

// Thread-safe. A forked child hears nothing of its parent's work.
class BackgroundWork {
 public:
  struct Entry {
    const char* subject;             // starts the sentence about a failure
    const void* source = nullptr;    // the handle whose state the work uses, if any
    const void* variable = nullptr;  // the caller's, which its request was written to
    bool overwritten = false;        // by a later request
    std::shared_ptr<const WorkResult> outcome = {};  // once the work has started
    std::function<void()> check = {};                // throws the failure, in place of an outcome
    std::uint32_t generation = fork_generation();
  };
  using EntryRef = std::list<Entry>::iterator;

  // The entry stays until one of forget() and detach().
  EntryRef add(Entry entry);
  void started(EntryRef entry_ref, std::shared_ptr<const WorkResult> outcome) noexcept;
  // The caller has heard.
  void forget(EntryRef entry_ref) noexcept;
  // The caller will not ask.
  void detach(EntryRef entry_ref) noexcept;

  bool has_detached() const noexcept { return has_detached_.load(std::memory_order_relaxed); }
  bool has_pending(const void* source) const noexcept;

  // Forgets the detached work that is over, and throws the first failure among it.
  void report_detached();
  // When no work is pending: the same, and then for checks, and for requests that were overwritten.
  // Any other request can still be waited for.
  void report_all();

 private:
  void move_to(std::list<Entry>& entries, EntryRef entry_ref) noexcept;

  mutable ForkSafeMutex mutex_;
  std::list<Entry> attached_;
  std::list<Entry> detached_;
  std::map<const void*, EntryRef> by_variable_;  // the newest that is attached
  std::atomic<bool> has_detached_ = false;
};

}  // namespace dfft
