#include "comm/rendezvous.hpp"

#include <algorithm>
#include <cstdint>
#include <map>
#include <random>
#include <set>

namespace dfft::comm {
namespace {

// The words of `call` that not all of `calls` have; of different calls, just the name.
std::string distinguishing_words(std::string_view call, std::span<const std::string_view> calls) {
  constexpr std::size_t kWordsShown = 6;
  std::map<std::string_view, std::size_t> holders;
  for (const std::string_view other : calls) {
    const std::vector<std::string_view> words = split(other, ' ');
    for (const std::string_view word : std::set(words.begin(), words.end())) ++holders[word];
  }
  std::vector<std::string_view> words = split(call, ' ');
  const auto is_common = [&](std::string_view word) { return holders[word] == calls.size(); };
  if (!words.empty() && !is_common(words.front())) return concat("called ", words.front());
  std::erase_if(words, is_common);
  if (words.size() > kWordsShown) {
    words.resize(kWordsShown);
    words.emplace_back("and more");
  }
  return concat("passed ", words.empty() ? "none of these" : join(words, " "));
}

}  // namespace

std::vector<std::string> Rendezvous::exchange_each(std::span<const std::string> records) {
  const std::size_t bytes = records.front().size();
  std::vector<std::string> all = exchange(join(records, ""));
  for (std::string& theirs : all) {
    if (theirs.size() != bytes * size()) refuse_record();
    theirs = theirs.substr(rank() * bytes, bytes);
  }
  return all;
}

std::vector<std::string> all_or_none(Rendezvous& ranks,
                                     const std::function<std::string()>& make_record) {
  std::string report;
  try {
    report = static_cast<char>(DFFT_OK) + make_record();
  } catch (...) {
    const Failure failure = current_failure();
    report = static_cast<char>(failure.status) + std::string(failure.message);
  }
  std::vector<std::string> records = ranks.exchange(report);
  if (report[0] != DFFT_OK) throw AgreedError(report[0], report.substr(1));

  std::vector<int> failed;
  dfft_status status = DFFT_ERROR_PEER;
  for (int rank = 0; rank < ranks.size(); ++rank) {
    if (records[rank].empty()) refuse_record();
    if (records[rank][0] != DFFT_OK) failed.push_back(rank);
    if (records[rank][0] == DFFT_ERROR_MISMATCH) status = DFFT_ERROR_MISMATCH;
    records[rank].erase(0, 1);
  }
  if (failed.empty()) return records;
  const std::string whose = failed.size() > 1 ? concat("; on rank ", failed[0]) : "";
  throw AgreedError(
      status, concat("the call failed on ", name_ranks(failed), whose, ": ", records[failed[0]]));
}

void require_same_call(std::span<const std::string> calls) {
  constexpr std::size_t kCallsShown = 4;
  std::vector<std::string_view> distinct;
  for (const std::string& call : calls) {
    if (distinct.size() < kCallsShown && std::ranges::find(distinct, call) == distinct.end()) {
      distinct.emplace_back(call);
    }
  }
  if (distinct.size() <= 1) return;

  std::vector<std::string> sides;
  for (const std::string_view call : distinct) {
    std::vector<int> ranks;
    for (int rank = 0; rank < std::ssize(calls); ++rank) {
      if (calls[rank] == call) ranks.push_back(rank);
    }
    sides.push_back(concat(name_ranks(ranks), " ", distinguishing_words(call, distinct)));
  }
  throw AgreedError(DFFT_ERROR_MISMATCH, concat("ranks disagree: ", join(sides, "; "),
                                                "; make the same call on every rank"));
}

std::string name_ranks(std::span<const int> ranks) {
  constexpr std::size_t kRunsShown = 16;
  std::vector<std::string> runs;
  for (std::size_t first = 0; first < ranks.size();) {
    if (runs.size() == kRunsShown) {
      runs.push_back(concat("and ", ranks.size() - first, " more"));
      break;
    }
    std::size_t last = first;
    while (last + 1 < ranks.size() && ranks[last + 1] == ranks[last] + 1) ++last;
    runs.push_back(last > first ? concat(ranks[first], "-", ranks[last]) : concat(ranks[first]));
    first = last + 1;
  }
  return concat(ranks.size() == 1 ? "rank " : "ranks ", join(runs, ", "));
}

std::string random_token(std::size_t letters) {
  std::random_device random;
  std::string token(letters, '0');
  for (char& letter : token) letter = "0123456789abcdef"[random() % 16];
  return token;
}

std::string pack(std::span<const std::string> records) {
  std::string packed;
  for (const std::string& record : records) {
    packed += to_record<std::uint64_t>(record.size());
    packed += record;
  }
  return packed;
}

std::vector<std::string> unpack(std::string_view packed) {
  std::vector<std::string> records;
  while (!packed.empty()) {
    const auto bytes = from_record<std::uint64_t>(packed.substr(0, sizeof(std::uint64_t)));
    packed.remove_prefix(sizeof bytes);
    if (bytes > packed.size()) refuse_record();
    records.emplace_back(packed.substr(0, bytes));
    packed.remove_prefix(bytes);
  }
  return records;
}

void refuse_record() {
  fail(DFFT_ERROR_MISMATCH,
       "another rank sent a record that this one cannot read; run the same version of dfft, and "
       "the same calls, on every rank");
}

}  // namespace dfft::comm
