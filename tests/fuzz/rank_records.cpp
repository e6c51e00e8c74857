// The records that rank 0 of 3 finds at a file rendezvous, and after a '!' another's list of ranks.
#include "runtime/bootstrap/rank_records.hpp"
#include "parser.hpp"

namespace dfft::fuzz {
namespace {

constexpr RankRecord kOwnCard{0, 3};
constexpr const char* kOwnToken = "own";
constexpr std::uint64_t kSeen = 7;
constexpr const char* kCardPath = "caf\xe9";  // a path need not be UTF-8

bool run_rank_records(std::string_view input) {
  std::map<std::string, RankRecord> present{{kOwnToken, kOwnCard}};
  for (std::string_view texts = take_field(input, '!'); !texts.empty();) {
    const std::optional<RankRecord> rank_record = read_rank_record(take_field(texts, '|'), {kSeen});
    if (!rank_record) continue;
    const std::optional<RankRecord> again =
        read_rank_record(record_text(*rank_record, kSeen), {kSeen});
    require(again && again->rank == rank_record->rank && again->size == rank_record->size,
            "a card reads back the same");
    present.emplace(concat(present.size()), *rank_record);
  }
  RankList rank_list;
  if (!library_accepts([&] { rank_list = list_ranks(kOwnCard, present, kCardPath); })) return false;
  require(std::ssize(present) + std::ssize(rank_list.missing) == kOwnCard.size,
          "each rank has one card or is missing");
  if (!rank_list.missing.empty()) return true;
  for (int rank = 0; rank < kOwnCard.size; ++rank) {
    require(present.at(rank_list.tokens.at(rank)).rank == rank,
            "the roll is in the order of ranks");
  }
  const bool same = library_accepts([&] { check_same_ranks(rank_list.tokens, input, kCardPath); });
  require(same == (input == comm::pack(rank_list.tokens)), "only the same roll is accepted");
  return same;
}

}  // namespace

Parser rank_records_parser() {
  const auto rank_record = [](int rank, int size) {
    return record_text({rank, size}, kSeen) + "|";
  };
  const auto rank_list = [](const std::vector<std::string>& tokens) {
    return "!" + comm::pack(tokens);
  };
  const std::string both = rank_record(2, 3) + rank_record(1, 3);
  return {
      "rank_records",
      run_rank_records,
      {both + rank_list({kOwnToken, "2", "1"}), rank_record(1, 3) + record_text({2, 9}, kSeen + 1)},
      {rank_record(1, 4), rank_record(0, 3), both + rank_list({kOwnToken, "1", "2"}),
       both + rank_record(-1, 3), rank_record(3, 3), both + rank_list({kOwnToken, "2", "1", "3"})}};
}

}  // namespace dfft::fuzz
