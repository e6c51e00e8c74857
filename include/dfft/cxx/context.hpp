// Part of dfft.hpp: a context, its collectives and its memory.
// SPDX-License-Identifier: BSD-3-Clause
#ifndef DFFT_CXX_CONTEXT_HPP
#define DFFT_CXX_CONTEXT_HPP

#include <algorithm>
#include <cstddef>
#include <exception>
#include <functional>
#include <limits>

#include "options.hpp"

namespace dfft {
inline namespace v1 {

// Each rank's part of a buffer, in elements. Without offsets, the parts lie end to end.
struct Parts {
  Shape counts;
  Shape offsets = {};
};

struct Prediction {
  double seconds;
  std::string algorithm;
  std::int64_t segment_bytes;
};

// One rank of a group. The same span as `send` and `recv` means in place, and a span that a rank
// does not use may be empty.
class Context : public detail::Handle<dfft_context, dfft_finalize> {
 public:
  using Handle::Handle;
  Context() : Context(Options()) {}
  explicit Context(const Options& options) { check(dfft_init(options.get(), &raw_)); }
  Context(std::initializer_list<Options::Entry> options) : Context(Options(options)) {}

  // All the ranks of a group, for a thread each.
  static std::vector<Context> threads(int count, const Options& options = {}) {
    std::vector<dfft_context> raw(std::max(count, 1));
    std::vector<Context> contexts;
    contexts.reserve(raw.size());
    check(dfft_init_threads(options.get(), count, raw.data()));
    for (dfft_context context : raw) contexts.emplace_back(context);
    return contexts;
  }
  // Collective. One rank of the caller's group: `allgather` puts every rank's `send` into `recv`,
  // in the order of the ranks. Both are of uint8. What it throws leaves this call.
  using Allgather = std::function<void(ConstSpan send, Span recv)>;
  static Context from_allgather(int rank, int size, const Allgather& allgather,
                                const Options& options = {}) {
    struct Call {
      const Allgather& allgather;
      int size;
      std::exception_ptr failure;
    } call{allgather, size, nullptr};
    const auto entry = [](const void* send, void* recv, std::int64_t bytes, void* user) {
      Call& own = *static_cast<Call*>(user);
      try {
        own.allgather({static_cast<const std::uint8_t*>(send), bytes},
                      {static_cast<std::uint8_t*>(recv), bytes * own.size});
      } catch (...) {
        own.failure = std::current_exception();
      }
      return std::int32_t{own.failure ? 1 : 0};
    };
    dfft_context raw = nullptr;
    const dfft_status status = dfft_init_allgather(rank, size, entry, &call, options.get(), &raw);
    if (call.failure) std::rethrow_exception(call.failure);
    check(status);
    return Context(raw);
  }
  // For a negative colour, the result is empty.
  Context split(int color, int key = 0, const Options& options = {}) const {
    return Context(detail::result_of<dfft_context>(dfft_split, raw_, color, key, options.get()));
  }

  int rank() const { return detail::result_of<std::int32_t>(dfft_rank, raw_); }
  int size() const { return detail::result_of<std::int32_t>(dfft_size, raw_); }
  std::int64_t query(const std::string& key) const {
    return detail::result_of<std::int64_t>(dfft_query, raw_, key.c_str());
  }
  std::string query_text(const std::string& key) const {
    return detail::result_of<const char*>(dfft_query_text, raw_, key.c_str());
  }
  void abort() const { check(dfft_abort(raw_)); }
  // As the destructor, but throws a failure in the background that no call has thrown.
  void close() { check(dfft_finalize(release())); }

  void copy(ConstSpan from, Span to, const Options& options = {}, Request* request = {}) const {
    detail::refuse_if(detail::misfit("to", to, from.dtype(), from.count()));
    run(dfft_copy, options, request, from.data(), to.data(), from.bytes());
  }

  void barrier(const Options& options = {}, Request* request = {}) const {
    run(dfft_barrier, options, request);
  }
  void allreduce(ConstSpan send, Span recv, Op op, const Options& options = {},
                 Request* request = {}) const {
    require("recv", recv, send.dtype(), send.count());
    run(dfft_allreduce, options, request, send.data(), recv.data(), send.count(), send.dtype(), op);
  }
  void allreduce(Span buffer, Op op, const Options& options = {}, Request* request = {}) const {
    allreduce(buffer, buffer, op, options, request);
  }
  void reduce(ConstSpan send, Span recv, Op op, int root, const Options& options = {},
              Request* request = {}) const {
    if (rank() == root) require("recv", recv, send.dtype(), send.count());
    run(dfft_reduce, options, request, send.data(), recv.data(), send.count(), send.dtype(), op,
        root);
  }
  void reduce_scatter(ConstSpan send, Span recv, Op op, const Options& options = {},
                      Request* request = {}) const {
    const std::int64_t count = share_of("send", send);
    require("recv", recv, send.dtype(), count);
    run(dfft_reduce_scatter, options, request, send.data(), recv.data(), count, send.dtype(), op);
  }
  void broadcast(Span buffer, int root, const Options& options = {}, Request* request = {}) const {
    run(dfft_broadcast, options, request, buffer.data(), buffer.count(), buffer.dtype(), root);
  }
  void allgather(ConstSpan send, Span recv, const Options& options = {},
                 Request* request = {}) const {
    run(dfft_allgather, options, request, send.data(), recv.data(), part_count(send, recv, true),
        send.dtype());
  }
  void allgather(ConstSpan send, Span recv, const Parts& parts, const Options& options = {},
                 Request* request = {}) const {
    require("recv", recv, send.dtype(), reach(parts));
    require("send", send, send.dtype(), parts.counts[rank()]);
    run(dfft_allgatherv, options, request, send.data(), recv.data(), parts.counts.data(),
        offsets(parts), send.dtype());
  }
  void gather(ConstSpan send, Span recv, int root, const Options& options = {},
              Request* request = {}) const {
    run(dfft_gather, options, request, send.data(), recv.data(),
        part_count(send, recv, rank() == root), send.dtype(), root);
  }
  void gather(ConstSpan send, Span recv, const Parts& parts, int root, const Options& options = {},
              Request* request = {}) const {
    const std::int64_t whole = reach(parts);
    require("recv", recv, send.dtype(), rank() == root ? whole : 0);
    require("send", send, send.dtype(), parts.counts[rank()]);
    run(dfft_gatherv, options, request, send.data(), recv.data(), parts.counts.data(),
        offsets(parts), send.dtype(), root);
  }
  void scatter(ConstSpan send, Span recv, int root, const Options& options = {},
               Request* request = {}) const {
    run(dfft_scatter, options, request, send.data(), recv.data(),
        part_count(recv, send, rank() == root), recv.dtype(), root);
  }
  void scatter(ConstSpan send, Span recv, const Parts& parts, int root, const Options& options = {},
               Request* request = {}) const {
    const std::int64_t whole = reach(parts);
    require("send", send, recv.dtype(), rank() == root ? whole : 0);
    require("recv", recv, recv.dtype(), parts.counts[rank()]);
    run(dfft_scatterv, options, request, send.data(), recv.data(), parts.counts.data(),
        offsets(parts), recv.dtype(), root);
  }
  void alltoall(ConstSpan send, Span recv, const Options& options = {},
                Request* request = {}) const {
    require("recv", recv, send.dtype(), send.count());
    run(dfft_alltoall, options, request, send.data(), recv.data(), share_of("send", send),
        send.dtype());
  }
  void alltoall(ConstSpan send, const Parts& send_parts, Span recv, const Parts& recv_parts,
                const Options& options = {}, Request* request = {}) const {
    require("send", send, send.dtype(), reach(send_parts));
    require("recv", recv, send.dtype(), reach(recv_parts));
    run(dfft_alltoallv, options, request, send.data(), send_parts.counts.data(),
        offsets(send_parts), recv.data(), recv_parts.counts.data(), offsets(recv_parts),
        send.dtype());
  }

  void send(ConstSpan buffer, int peer, const Options& options = {}, Request* request = {}) const {
    run(dfft_send, options, request, buffer.data(), buffer.count(), buffer.dtype(), peer);
  }
  void recv(Span buffer, int peer, const Options& options = {}, Request* request = {}) const {
    run(dfft_recv, options, request, buffer.data(), buffer.count(), buffer.dtype(), peer);
  }

  void allreduce_many(const std::vector<Span>& buffers, Op op, const Options& options = {},
                      Request* request = {}) const {
    run_list(dfft_allreduce_many, buffers, detail::raw(op), options, request);
  }
  void broadcast_many(const std::vector<Span>& buffers, int root, const Options& options = {},
                      Request* request = {}) const {
    run_list(dfft_broadcast_many, buffers, root, options, request);
  }

  void tune(std::int64_t max_bytes, const std::string& path = {}) const {
    check(dfft_tune(raw_, max_bytes, path.empty() ? nullptr : path.c_str()));
  }
  Prediction predict(const std::string& collective, std::int64_t count, Dtype dtype,
                     const Options& options = {}) const {
    Prediction prediction{};
    const char* algorithm = nullptr;
    check(dfft_predict(raw_, collective.c_str(), count, detail::raw(dtype), options.get(),
                       &prediction.seconds, &algorithm, &prediction.segment_bytes));
    prediction.algorithm = algorithm;
    return prediction;
  }

 private:
  template <class T>
  static auto plain(T argument) {
    if constexpr (std::is_enum_v<T>) {
      return detail::raw(argument);
    } else {
      return argument;
    }
  }

  template <class Call, class... Arguments>
  void run(Call call, const Options& options, Request* request, Arguments... arguments) const {
    check(call(raw_, plain(arguments)..., options.get(), Request::slot(request)));
  }

  template <class Call>
  void run_list(Call call, const std::vector<Span>& buffers, std::int32_t op_or_root,
                const Options& options, Request* request) const {
    std::vector<void*> pointers;
    Shape counts;
    std::vector<dfft_dtype> dtypes;
    for (const Span& buffer : buffers) {
      pointers.push_back(buffer.data());
      counts.push_back(buffer.count());
      dtypes.push_back(detail::raw(buffer.dtype()));
    }
    run(call, options, request, pointers.data(), counts.data(), dtypes.data(),
        static_cast<std::int64_t>(buffers.size()), op_or_root);
  }

  void require(const char* name, ConstSpan span, Dtype dtype, std::int64_t count) const {
    detail::refuse_if(detail::misfit(name, span, dtype, count), raw_);
  }

  std::int64_t share_of(const char* name, ConstSpan whole) const {
    if (whole.count() % size() != 0) {
      detail::refuse_if(std::string(name) + " has " + std::to_string(whole.count()) +
                            " elements; pass a multiple of the " + std::to_string(size()) +
                            " ranks",
                        raw_);
    }
    return whole.count() / size();
  }

  // The elements in each part of `whole`, on a rank that `has_whole` or not.
  std::int64_t part_count(ConstSpan part, ConstSpan whole, bool has_whole) const {
    if (!has_whole) return part.count();
    const bool in_place = part.data() == whole.data() && part.count() == whole.count();
    if (in_place) return share_of("the buffer", whole);
    require("the buffer of all parts", whole, part.dtype(), part.count() * size());
    return part.count();
  }

  // The elements that a buffer needs for `parts`. The library judges their values.
  std::int64_t reach(const Parts& parts) const {
    const auto ranks = static_cast<std::size_t>(size());
    if (parts.counts.size() != ranks || (!parts.offsets.empty() && parts.offsets.size() != ranks))
      detail::refuse_if("pass a count, and an offset or none, for each rank", raw_);
    std::int64_t end = 0, furthest = 0;
    for (std::size_t r = 0; r < ranks; ++r) {
      const std::int64_t start = parts.offsets.empty() ? end : parts.offsets[r];
      const std::int64_t count = parts.counts[r];
      if (start < 0 || count < 0 || count > std::numeric_limits<std::int64_t>::max() - start)
        return 0;
      end = start + count;
      if (count > 0) furthest = std::max(furthest, end);
    }
    return furthest;
  }

  static const std::int64_t* offsets(const Parts& parts) {
    return parts.offsets.empty() ? nullptr : parts.offsets.data();
  }
};

// Uninitialised elements in any kind of memory. It converts to a span.
template <class T>
class Buffer : public detail::Handle<dfft_buffer, dfft_buffer_destroy> {
 public:
  Buffer(const Context& context, Memory memory, std::int64_t count, const Options& options = {})
      : count_(count) {
    constexpr auto kBytes = static_cast<std::int64_t>(sizeof(T));
    if (count < 0 || count > std::numeric_limits<std::int64_t>::max() / kBytes)
      detail::refuse_if("a buffer cannot have " + std::to_string(count) + " elements");
    check(dfft_buffer_create(context.get(), detail::raw(memory), count * kBytes, options.get(),
                             &raw_));
  }

  T* data() const { return static_cast<T*>(detail::result_of<void*>(dfft_buffer_pointer, raw_)); }
  std::int64_t size() const { return count_; }

 private:
  std::int64_t count_;
};

}  // namespace v1
}  // namespace dfft

#endif  // DFFT_CXX_CONTEXT_HPP
