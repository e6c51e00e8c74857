// A cache that drops the least recently used entries to stay within a count and a size.
#pragma once

#include <functional>
#include <list>
#include <map>
#include <memory>
#include <mutex>

#include "core/index.hpp"
#include "core/os/fork.hpp"

namespace dfft {

struct CacheLimits {
  Index entries;
  Index bytes;
};

struct CacheStats {
  Index hits = 0;
  Index misses = 0;
  Index evictions = 0;
  Index entries = 0;
  Index bytes = 0;
};

// Thread-safe. Values are built and destroyed outside the lock, so one thread's slow miss does not
// stall another's hit. A Value tells its size through bytes(), and so does a Key that can be large.
template <class Key, class Value>
class LruCache {
 public:
  using Pointer = std::shared_ptr<const Value>;

  explicit LruCache(CacheLimits limits) : limits_(limits) {}

  template <class Make>
  Pointer find_or_make(const Key& key, const Make& make) {
    if (Pointer found = find(key)) return found;
    Pointer made = make();
    insert(key, made);
    return made;
  }

  Pointer find(const Key& key) {
    const std::lock_guard lock(mutex_);
    const auto found = index_.find(key);
    if (found == index_.end()) {
      ++stats_.misses;
      return nullptr;
    }
    ++stats_.hits;
    entries_.splice(entries_.begin(), entries_, found->second);
    return found->second->value;
  }

  // An entry that is there already stays.
  void insert(const Key& key, const Pointer& value) {
    Index bytes = value->bytes();
    if constexpr (requires { key.bytes(); }) bytes += key.bytes();
    // What can never fit must not push everything else out.
    if (bytes > limits_.bytes || limits_.entries == 0) return;
    Entries added;
    added.emplace_back(key, value, bytes);
    Entries dropped;
    const std::lock_guard lock(mutex_);
    if (!index_.emplace(added.front().key, added.begin()).second) return;
    entries_.splice(entries_.begin(), added);
    ++stats_.entries;
    stats_.bytes += bytes;
    while (stats_.entries > limits_.entries || stats_.bytes > limits_.bytes) {
      drop_oldest(dropped);
      ++stats_.evictions;
    }
  }

  void clear() {
    Entries dropped;
    const std::lock_guard lock(mutex_);
    while (!entries_.empty()) drop_oldest(dropped);
  }

  CacheStats stats() const {
    const std::lock_guard lock(mutex_);
    return stats_;
  }

 private:
  struct Entry {
    Entry(Key name, Pointer made, Index size)
        : key(std::move(name)), value(std::move(made)), bytes(size) {}

    Key key;
    Pointer value;
    Index bytes;
  };
  using Entries = std::list<Entry>;

  void drop_oldest(Entries& dropped) {
    index_.erase(entries_.back().key);
    --stats_.entries;
    stats_.bytes -= entries_.back().bytes;
    dropped.splice(dropped.end(), entries_, std::prev(entries_.end()));
  }

  CacheLimits limits_;
  mutable ForkSafeMutex mutex_;
  Entries entries_;  // most recently used first
  std::map<std::reference_wrapper<const Key>, typename Entries::iterator, std::less<Key>> index_;
  CacheStats stats_;
};

}  // namespace dfft
