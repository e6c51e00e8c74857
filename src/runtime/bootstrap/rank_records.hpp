// What the records of a file rendezvous say, and the list of ranks that they add up to.
#pragma once

#include <algorithm>
#include <map>
#include <optional>
#include <set>

#include "comm/collective.hpp"
#include "comm/rendezvous.hpp"

namespace dfft {

struct RankRecord {
  int rank;
  int size;
};

// Stands for the tokens that a process sees in the folder.
inline std::uint64_t digest_of(const std::set<std::string>& tokens) {
  return comm::Digest::of(join(tokens, " ")).call;
}

inline std::string record_text(RankRecord rank_record, std::uint64_t seen) {
  return comm::to_record(rank_record) + comm::to_record(seen);
}

// Nothing unless its owner has seen the same tokens as this process has at some time.
inline std::optional<RankRecord> read_rank_record(std::string_view text,
                                                  const std::set<std::uint64_t>& seen) {
  if (text.size() != sizeof(RankRecord) + sizeof(std::uint64_t) ||
      !seen.contains(comm::from_record<std::uint64_t>(text.substr(sizeof(RankRecord)))))
    return std::nullopt;
  return comm::from_record<RankRecord>(text.substr(0, sizeof(RankRecord)));
}

// One of the two is empty.
struct RankList {
  std::vector<std::string> tokens;  // by rank
  std::vector<int> missing;         // some of the ranks that have not come
};

[[noreturn]] inline void refuse_duplicate_rank(int rank, std::string_view path) {
  fail(DFFT_ERROR_MISMATCH, "two processes came to the rendezvous at ", escaped(path), " as rank ",
       rank, "; give each process its own rank, and each job its own path");
}

inline RankList list_ranks(RankRecord own, const std::map<std::string, RankRecord>& by_token,
                           std::string_view path) {
  constexpr std::size_t kMostNamed = 65536;
  std::map<int, std::string> tokens;
  for (const auto& [token, rank_record] : by_token) {
    if (rank_record.size != own.size) {
      fail(DFFT_ERROR_MISMATCH, "ranks disagree: rank ", own.rank, " passed size=", own.size,
           "; rank ", rank_record.rank, " passed size=", rank_record.size,
           "; pass the same size to every rank");
    }
    if (rank_record.rank < 0 || rank_record.rank >= rank_record.size) comm::refuse_record();
    if (!tokens.emplace(rank_record.rank, token).second)
      refuse_duplicate_rank(rank_record.rank, path);
  }
  RankList rank_list;
  for (int rank = 0; rank < own.size && rank_list.missing.size() < kMostNamed; ++rank) {
    if (!tokens.contains(rank)) rank_list.missing.push_back(rank);
  }
  if (rank_list.missing.empty()) {
    for (const auto& entry : tokens) rank_list.tokens.push_back(entry.second);
  }
  return rank_list;
}

// `record` is another rank's tokens, packed.
inline void check_same_ranks(const std::vector<std::string>& tokens, std::string_view record,
                             std::string_view path) {
  const std::vector<std::string> theirs = comm::unpack(record);
  if (theirs.size() != tokens.size()) comm::refuse_record();
  const auto differing = std::ranges::mismatch(tokens, theirs).in1;
  if (differing != tokens.end()) {
    refuse_duplicate_rank(static_cast<int>(differing - tokens.begin()), path);
  }
}

}  // namespace dfft
