// An allreduce or a broadcast of many buffers in place, coalesced or compressed.
#pragma once

#include <map>

#include "comm/group.hpp"

namespace dfft::comm {

class GpuGroup;

struct ListEntry {
  std::byte* data;
  Index count;
  DType dtype;

  Index bytes() const { return count * bytes_of(dtype); }
};

// What is done to every buffer of a list.
class ListSettings {
 public:
  // Of `arguments`, the pattern, the operation and the root count.
  ListSettings(const CollectiveArguments& arguments, const Options& options, const Options& tuning,
               int rank, int size);
  // A call's own, for a list that holds just its buffer.
  explicit ListSettings(const Collective& call) : model_(call) {}

  const Collective& model() const { return model_; }
  bool coalesces() const { return coalesces_; }
  Index bucket_bytes() const { return bucket_bytes_; }

  // Fails for a buffer that cannot be treated so.
  ListEntry checked_entry(void* data, Index count, dfft_dtype dtype) const;

 private:
  Collective model_;
  bool coalesces_ = true;
  Index bucket_bytes_ = kMaxMessageBytes;
};

// Finds buffers that would be reduced twice.
class OverlapChecker {
 public:
  // Fails if the buffer overlaps one that was claimed before.
  void insert(const ListEntry& buffer);
  void clear() { ends_.clear(); }

 private:
  std::map<const std::byte*, const std::byte*> ends_;
};

// The messages that a list travels in.
class Buckets {
 public:
  // Gets all the memory that the run needs. With `gpus`, every rank's buffers are on its GPU, and
  // are not to be compressed.
  Buckets(Group& group, const ListSettings& settings, std::span<const ListEntry> buffers,
          GpuGroup* gpus = nullptr);

  // Collective, and compares nothing. If `source` is given, the one buffer's input lies there.
  void run(const std::byte* source = nullptr) const;

 private:
  // Buffers, or pieces of them, that make one message.
  struct Bucket {
    DType dtype;
    bool compressed;
    std::vector<ListEntry> pieces = {};
    Index bytes = 0;

    bool is_copied() const { return compressed || pieces.size() > 1; }
  };

  void add(const ListEntry& buffer, const ListSettings& settings,
           std::map<DType, std::size_t>& open);
  void perform_agreed(const Collective& call) const;
  void run(const Bucket& bucket, const std::byte* source) const;

  Group& group_;
  GpuGroup* gpus_;
  Collective model_;
  std::vector<Bucket> buckets_;
  std::shared_ptr<std::byte> staging_;
};

// Collective. `name` is that of the call, and any "key=value" words that ranks must also share.
void perform_list(Group& group, const std::string& name, const ListSettings& settings,
                  std::span<const ListEntry> buffers, GpuGroup* gpus = nullptr);

// Collective. As Group::perform, for a call that may be compressed.
void perform(Group& group, const Collective& call);

}  // namespace dfft::comm
