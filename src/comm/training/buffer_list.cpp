#include "comm/training/buffer_list.hpp"

#include "comm/gpu/gpu_group.hpp"

namespace dfft::comm {
namespace {

// Compressed data goes this much at a time, so that the extra memory does not grow with it.
constexpr Index kCompressedBucketBytes = 4 * kMiB;

Index packed_bytes(CompressionFormat packing, Index numbers) {
  return ceil_div(numbers, CompressionFormat::kBlockNumbers) * packing.block_bytes();
}

Digest with_buffers(Digest digest, std::span<const ListEntry> buffers) {
  for (const ListEntry& buffer : buffers) {
    digest = digest.then(buffer.count).then(static_cast<std::uint64_t>(buffer.dtype));
  }
  return digest;
}

std::string describe(std::span<const ListEntry> buffers) {
  constexpr std::size_t kMostNamed = 2000;
  std::string text = concat(" buffers=", buffers.size());
  for (std::size_t i = 0; i < std::min(buffers.size(), kMostNamed); ++i) {
    text += concat(" buffer[", i, "]=", name_of(buffers[i].dtype), "[", buffers[i].count, "]");
  }
  if (buffers.size() <= kMostNamed) return text;
  return concat(text, " digest_of_the_rest=", with_buffers({}, buffers.subspan(kMostNamed)).call);
}

}  // namespace

ListSettings::ListSettings(const CollectiveArguments& arguments, const Options& options,
                           const Options& tuning, int rank, int size)
    : model_(Collective::outline(
          {arguments.pattern, nullptr, nullptr, 0, DFFT_FLOAT32, arguments.op, arguments.root},
          options, tuning, rank, size)),
      coalesces_(options.flag(Key::coalesce)),
      bucket_bytes_(
          (options.has(Key::bucket_bytes) ? options : tuning).integer(Key::bucket_bytes)) {
  for (const Key key : {Key::condition, Key::sent, Key::mask, Key::broadcast_shape}) {
    if (model_.pattern != Pattern::broadcast || !options.has(key)) continue;
    fail(DFFT_ERROR_ARGUMENT, "option ", spec_of(key).name,
         " is for the broadcast of one buffer; leave it out");
  }
  if (model_.pattern == Pattern::broadcast) options.refuse_unused({Key::threshold}, "a list");
}

ListEntry ListSettings::checked_entry(void* data, Index count, dfft_dtype dtype) const {
  const ListEntry buffer{static_cast<std::byte*>(data), count, to_dtype(dtype)};
  check_buffer(data, checked_bytes(count, buffer.dtype, "count"), "buffer");
  if (model_.reduces()) check_reduction(buffer.dtype, model_.reduction.op, model_.reduction.factor);
  return buffer;
}

void OverlapChecker::insert(const ListEntry& buffer) {
  if (buffer.count == 0) return;
  const std::byte* end = buffer.data + buffer.bytes();
  const auto after = ends_.lower_bound(end);
  if (after != ends_.begin() && std::less{}(buffer.data, std::prev(after)->second)) {
    fail(DFFT_ERROR_ARGUMENT,
         "the buffer overlaps an earlier one, and would be reduced twice; pass each once");
  }
  ends_.emplace_hint(after, buffer.data, end);
}

Buckets::Buckets(Group& group, const ListSettings& settings, std::span<const ListEntry> buffers,
                 GpuGroup* gpus)
    : group_(group), gpus_(gpus), model_(settings.model()) {
  std::map<DType, std::size_t> open;
  for (const ListEntry& buffer : buffers) add(buffer, settings, open);
  Index most = 0;
  for (const Bucket& bucket : buckets_)
    most = std::max(most, bucket.is_copied() ? bucket.bytes : 0);
  staging_ = gpus != nullptr ? gpus->gpu().borrow(most) : group.borrow(most);
}

// Each type fills a bucket of its own, but a broadcast moves whatever it does not compress as
// bytes. A compressed buffer starts a new block, so that its neighbours do not set its scale.
void Buckets::add(const ListEntry& buffer, const ListSettings& settings,
                  std::map<DType, std::size_t>& open) {
  const bool compressed = model_.compression != Compression::none && is_compressible(buffer.dtype);
  const DType dtype = compressed         ? real_type(buffer.dtype)
                      : model_.reduces() ? buffer.dtype
                                         : DType::uint8;
  const Index count = buffer.bytes() / bytes_of(dtype);
  const CompressionFormat packing{model_.compression, dtype};
  const Index room = std::min(settings.bucket_bytes(),
                              compressed ? kCompressedBucketBytes : settings.bucket_bytes());
  const Index step =
      compressed ? ceil_div(room, packing.block_bytes()) * CompressionFormat::kBlockNumbers : count;
  for (Index done = 0; done < count; done += step) {
    const ListEntry piece{buffer.data + done * bytes_of(dtype), std::min(step, count - done),
                          dtype};
    const Index bytes = compressed ? packed_bytes(packing, piece.count) : piece.bytes();
    const bool shares = settings.coalesces() && bytes < room;
    const auto last = open.find(dtype);
    const bool fits = shares && last != open.end() && buckets_[last->second].bytes + bytes <= room;
    if (shares && !fits) open[dtype] = buckets_.size();
    Bucket& bucket =
        fits ? buckets_[last->second] : buckets_.emplace_back(Bucket{dtype, compressed});
    bucket.pieces.push_back(piece);
    bucket.bytes += bytes;
  }
}

void Buckets::run(const std::byte* source) const {
  for (const Bucket& bucket : buckets_) run(bucket, source);
}

void Buckets::perform_agreed(const Collective& call) const {
  gpus_ != nullptr ? gpus_->perform_agreed(call) : group_.perform_agreed(call);
}

void Buckets::run(const Bucket& bucket, const std::byte* source) const {
  const CompressionFormat packing{model_.compression, bucket.dtype};
  Collective call =
      model_.on(bucket.is_copied() ? staging_.get() : bucket.pieces[0].data,
                bucket.bytes / (bucket.compressed ? packing.block_bytes() : bytes_of(bucket.dtype)),
                bucket.dtype);
  call.packed = bucket.compressed;
  if (!bucket.is_copied()) return perform_agreed(call);

  Device& device = gpus_ != nullptr ? gpus_->gpu() : group_.device();
  const auto for_each_piece = [&](const auto& move) {
    const ScopedTimer timer(bucket.compressed ? Activity::computing : Activity::communicating);
    std::byte* place = staging_.get();
    for (const ListEntry& piece : bucket.pieces) {
      move(piece, place);
      place += bucket.compressed ? packed_bytes(packing, piece.count) : piece.bytes();
    }
  };
  const bool sends = call.reduces() || call.is_root(group_.rank());
  if (sends) {
    for_each_piece([&](const ListEntry& piece, std::byte* place) {
      const std::byte* from =
          source != nullptr ? source + (piece.data - model_.output) : piece.data;
      if (bucket.compressed) return device.codec()->encode(packing, from, piece.count, place);
      device.copy(from, place, piece.bytes(), StoreMode::cached);
    });
  }
  perform_agreed(call);
  // A root that has compressed takes what the others got.
  if (!call.reduces() && sends && !bucket.compressed) return;
  for_each_piece([&](const ListEntry& piece, const std::byte* place) {
    if (bucket.compressed) return device.codec()->decode(packing, place, piece.count, piece.data);
    device.copy(place, piece.data, piece.bytes(), StoreMode::cached);
  });
}

void perform_list(Group& group, const std::string& name, const ListSettings& settings,
                  std::span<const ListEntry> buffers, GpuGroup* gpus) {
  const ScopedTimer timer(group.timers(), Activity::communicating);
  std::optional<Buckets> buckets;
  group.prepare_or_refuse([&] { buckets.emplace(group, settings, buffers, gpus); });
  if (group.checks()) {
    const Collective& model = settings.model();
    const Digest terms = Digest::of(name)
                             .then(model.digest(group.rank()).call)
                             .then(settings.coalesces() ? settings.bucket_bytes() : 0);
    group.agree(with_buffers(terms, buffers), [&] {
      return concat(name, model.describe_method(), " coalesce=", settings.coalesces() ? 1 : 0,
                    " bucket_bytes=", settings.bucket_bytes(), describe(buffers));
    });
  }
  buckets->run();
}

void perform(Group& group, const Collective& call) {
  if (call.compression == Compression::none) return group.perform(call);
  const ScopedTimer timer(group.timers(), Activity::communicating);
  std::optional<Buckets> buckets;
  group.prepare_or_refuse([&] {
    buckets.emplace(group, ListSettings(call),
                    std::array{ListEntry{call.output, call.count, call.reduction.dtype}});
  });
  if (group.checks()) group.agree(call.digest(group.rank()), [&] { return call.describe(); });
  buckets->run(call.input);
}

}  // namespace dfft::comm
