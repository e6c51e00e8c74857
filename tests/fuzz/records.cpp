// Packed records, one from each rank: a status, and then a CpuAllowance or a message.
#include <algorithm>

#include "comm/rendezvous.hpp"
#include "parser.hpp"
#include "runtime/bootstrap/cpu_share.hpp"

namespace dfft::fuzz {
namespace {

// Rank 0, whose peers have sent these.
class Replay final : public comm::Rendezvous {
 public:
  explicit Replay(std::vector<std::string> records) : records_(std::move(records)) {}
  int rank() const override { return 0; }
  int size() const override { return static_cast<int>(records_.size()); }
  std::vector<std::string> exchange(std::string_view /*record*/) override { return records_; }

 private:
  std::vector<std::string> records_;
};

// A peer's own words are passed on as they are, so only the statuses are checked.
bool ranks_agree(const std::function<void()>& agree) {
  try {
    agree();
    return true;
  } catch (const Error& error) {
    if (error.status() != DFFT_ERROR_PEER && error.status() != DFFT_ERROR_MISMATCH) throw;
    return false;
  }
}

bool run_records(std::string_view input) {
  std::vector<std::string> records;
  if (!library_accepts([&] { records = comm::unpack(input); })) return false;
  require(comm::pack(records) == input, "records pack to the same bytes");
  require(ranks_agree([&] { comm::require_same_call(records); }) ==
              (std::ranges::adjacent_find(records, std::not_equal_to{}) == records.end()),
          "only equal calls agree");

  const auto is_ok = [](const std::string& record) { return record.starts_with('\0'); };
  const bool all_ok = std::ranges::all_of(records, is_ok);
  Replay ranks(records);
  require(ranks_agree([&] { records = comm::all_or_none(ranks, [] { return ""; }); }) == all_ok,
          "one rank's failure is everyone's");
  std::vector<CpuAllowance> allowances;
  if (!all_ok || !library_accepts([&] {
        for (const std::string& record : records)
          allowances.push_back(CpuAllowance::from_record(record));
      })) {
    return false;
  }
  for (int rank = 0; rank < ranks.size(); ++rank) {
    require(allowances[rank].to_record() == records[rank], "a claim packs to the same bytes");
    const double share = cpu_share(allowances, rank);
    require(share > 0 && share < static_cast<double>(allowances[rank].cpus.size()) + 1e-6,
            "a share is of the rank's own CPUs");
  }
  return true;
}

}  // namespace

Parser records_parser() {
  const auto pack = [](const std::vector<std::string>& records) { return comm::pack(records); };
  const auto sent = [](const CpuAllowance& allowance) { return '\0' + allowance.to_record(); };
  const std::string plain = sent({"boot", "0111", "", 0});
  return {"records",
          run_records,
          {pack({plain, plain}), pack({sent({"boot", "11", "7", 1.5}), plain, sent({})})},
          {pack({plain, ""}), pack({plain, "\5ranks disagree", "\1bad"}), pack({plain}) + "\1",
           pack({"dfft_init a=1 b=2", "dfft_init a=1 b=3", "dfft_split"}), pack({plain + "x"})}};
}

}  // namespace dfft::fuzz
