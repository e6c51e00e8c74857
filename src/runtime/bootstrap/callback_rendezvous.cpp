// An exchange is two all-gathers: of headers, and then of the records, padded to the longest. Every
// rank ends with a header that says how its start went. That of a rank which has failed midway
// meets the others' next, and so stops them.
#include "runtime/bootstrap/callback_rendezvous.hpp"

#include <algorithm>

#include "comm/collective.hpp"
#include "comm/transport.hpp"

namespace dfft {
namespace {

class CallbackRendezvous final : public comm::Rendezvous {
 public:
  explicit CallbackRendezvous(const CallersGroup& group) : group_(group), headers_(group.size) {}

  int rank() const override { return group_.rank; }
  int size() const override { return group_.size; }

  std::vector<std::string> exchange(std::string_view record) override {
    const Index longest = exchange_headers(std::ssize(record));
    over_ = true;  // the others are in the second all-gather, where no header can reach them
    std::string padded(record);
    padded.resize(longest);
    std::string all(longest * size(), '\0');
    if (longest > 0) allgather(padded.data(), all.data(), longest);
    over_ = false;
    std::vector<std::string> records(size());
    for (int other = 0; other < size(); ++other)
      records[other] = all.substr(other * longest, headers_[other].bytes);
    return records;
  }

  void conclude() { exchange_headers(0); }

  // While handling this rank's failure, which is the one to report.
  void give_up() noexcept try {
    if (!over_) exchange_headers(kFailed);
  } catch (const std::exception&) {  // NOLINT(bugprone-empty-catch)
  }

 private:
  static constexpr Index kFailed = -1;

  struct Header {
    std::int32_t rank;
    std::int32_t size;
    Index bytes;
  };

  void allgather(const void* own, void* all, Index bytes) const {
    if (const std::int32_t result = group_.allgather(own, all, bytes, group_.user); result != 0) {
      fail(DFFT_ERROR_PEER, "the allgather callback returned ", result, " on rank ", rank(),
           "; see the error of the group that it uses");
    }
  }

  // Gives the greatest length.
  Index exchange_headers(Index bytes) {
    over_ = true;
    const Header own{rank(), size(), bytes};
    std::ranges::fill(headers_, Header{-1, -1, 0});
    allgather(&own, headers_.data(), sizeof own);
    for (int other = 0; other < size(); ++other) {
      const Header& header = headers_[other];
      if (header.rank != other || header.size != size() || header.bytes > comm::kMaxMessageBytes) {
        fail(DFFT_ERROR_MISMATCH, "the allgather callback put rank ", header.rank, " of ",
             header.size, " where rank ", other, " of ", size(),
             " belongs; pass the rank and size of its group, and gather in the order of the ranks");
      }
      if (header.bytes < 0)
        fail(DFFT_ERROR_PEER, "rank ", other, " could not start; see its error");
    }
    over_ = false;
    return std::ranges::max(headers_, {}, &Header::bytes).bytes;
  }

  CallersGroup group_;
  std::vector<Header> headers_;
  bool over_ = false;  // no further all-gather would find the other ranks
};

}  // namespace

void join_through_callback(const CallersGroup& group,
                           const std::function<void(comm::Rendezvous&)>& join) {
  if (group.allgather == nullptr) fail(DFFT_ERROR_ARGUMENT, "allgather is NULL; pass a function");
  if (group.size < 1) fail(DFFT_ERROR_ARGUMENT, "size is ", group.size, "; it must be at least 1");
  CallbackRendezvous ranks(group);
  try {
    comm::check_rank(group.rank, group.size, "rank");
    join(ranks);
    ranks.conclude();
  } catch (...) {
    ranks.give_up();
    throw;
  }
}

}  // namespace dfft
