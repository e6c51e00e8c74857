#include "runtime/background_work.hpp"

#include <algorithm>
#include <iterator>
#include <utility>

#include "core/error.hpp"

namespace dfft {
namespace {

using Entry = BackgroundWork::Entry;

bool is_pending(const Entry& entry) { return entry.outcome && !entry.outcome->ready(); }

void report_first_failure(const std::list<Entry>& entries) {
  for (const Entry& entry : entries) {
    if (entry.generation != fork_generation() || is_pending(entry)) continue;
    try {
      if (entry.outcome) entry.outcome->get();
      if (entry.check) entry.check();
    } catch (...) {
      const Failure failure = current_failure();
      if (entry.check) fail(failure.status, entry.subject, ": ", failure.message);
      fail(failure.status, "an earlier ", entry.subject,
           " failed, and its request was not waited for: ", failure.message);
    }
  }
}

}  // namespace

auto BackgroundWork::add(Entry entry) -> EntryRef {
  std::list<Entry> added;
  const auto entry_ref = added.insert(added.end(), std::move(entry));
  const std::lock_guard lock(mutex_);
  if (entry_ref->variable != nullptr) {
    const auto [known, is_new] = by_variable_.try_emplace(entry_ref->variable, entry_ref);
    if (!is_new) std::exchange(known->second, entry_ref)->overwritten = true;
  }
  attached_.splice(attached_.end(), added);
  return entry_ref;
}

void BackgroundWork::move_to(std::list<Entry>& entries, EntryRef entry_ref) noexcept {
  if (!entry_ref->overwritten) by_variable_.erase(entry_ref->variable);
  entries.splice(entries.end(), attached_, entry_ref);
}

void BackgroundWork::started(EntryRef entry_ref,
                             std::shared_ptr<const WorkResult> outcome) noexcept {
  const std::lock_guard lock(mutex_);
  entry_ref->outcome = std::move(outcome);
}

void BackgroundWork::forget(EntryRef entry_ref) noexcept {
  std::list<Entry> forgotten;
  const std::lock_guard lock(mutex_);
  move_to(forgotten, entry_ref);
}

void BackgroundWork::detach(EntryRef entry_ref) noexcept {
  const std::lock_guard lock(mutex_);
  move_to(detached_, entry_ref);
  has_detached_ = true;
}

bool BackgroundWork::has_pending(const void* source) const noexcept {
  const auto uses_it = [&](const Entry& entry) {
    return entry.source == source && is_pending(entry);
  };
  const std::lock_guard lock(mutex_);
  return std::ranges::any_of(attached_, uses_it) || std::ranges::any_of(detached_, uses_it);
}

void BackgroundWork::report_detached() {
  std::list<Entry> over;
  {
    const std::lock_guard lock(mutex_);
    for (auto next = detached_.begin(); next != detached_.end();) {
      const auto entry = next++;
      if (!is_pending(*entry)) over.splice(over.end(), detached_, entry);
    }
    has_detached_ = !detached_.empty();
  }
  report_first_failure(over);
}

void BackgroundWork::report_all() {
  report_detached();
  std::list<Entry> open;
  {
    const std::lock_guard lock(mutex_);
    std::ranges::copy_if(attached_, std::back_inserter(open),
                         [](const Entry& entry) { return entry.check || entry.overwritten; });
  }
  report_first_failure(open);
}

}  // namespace dfft
