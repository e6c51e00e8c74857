// Each process makes up a random token, and writes a record under it: its rank, the size, and every
// token that it has seen. A record that lists this process's token was written after this process
// came, so its owner is not left over from a crashed run; and no clock or lock is needed to tell.
// Once every rank has such a record, each round of records is one more file for each token.
#include "runtime/bootstrap/file_rendezvous.hpp"

#include <dirent.h>
#include <sys/stat.h>

#include <algorithm>
#include <cstdio>
#include <map>
#include <random>
#include <set>
#include <thread>

#include "comm/transport.hpp"
#include "core/os/files.hpp"
#include "runtime/bootstrap/rank_records.hpp"

namespace dfft {
namespace {

using namespace std::chrono_literals;
using comm::Clock;

constexpr std::size_t kTokenLetters = 16;
constexpr std::string_view kHexDigits = "0123456789abcdef";
// After a failure the files stay for this long, so that the other ranks see the cause too.
constexpr Clock::duration kLingerTime = 500ms;

std::string random_token() {
  std::random_device random;
  std::string token(kTokenLetters, '0');
  for (char& letter : token) letter = kHexDigits[random() % kHexDigits.size()];
  return token;
}

class FileRendezvous final : public comm::Rendezvous {
 public:
  FileRendezvous(const std::string& path, RankRecord rank_record, double timeout_seconds)
      : path_(path), own_record_(rank_record), timeout_seconds_(timeout_seconds) {
    struct stat status {};
    const bool is_folder = stat(path.c_str(), &status) == 0 && S_ISDIR(status.st_mode);
    const std::size_t name = is_folder ? path.size() : path.rfind('/') + 1;
    folder_ = name == 0 ? "." : path.substr(0, name);
    stem_ = is_folder ? "dfft-" : path.substr(name) + ".dfft-";
  }

  ~FileRendezvous() override {
    if (written_.empty()) return;
    if (std::uncaught_exceptions() > exceptions_at_start_) std::this_thread::sleep_for(kLingerTime);
    for (const std::string& file : written_) unlink(file.c_str());
  }

  int rank() const override { return own_record_.rank; }
  int size() const override { return own_record_.size; }

  void gather() {
    wait([this] {
      read_rank_records();
      RankList rank_list = list_ranks(own_record_, present_, path_);
      rank_list_ = std::move(rank_list.tokens);
      return rank_list.missing;
    });
    // Two processes with one rank may each have been seen by some.
    for (const std::string& record : exchange(comm::pack(rank_list_))) {
      check_same_ranks(rank_list_, record, path_);
    }
    if (rank() == 0) remove_leftovers();
  }

  std::vector<std::string> exchange(std::string_view record) override {
    const std::string suffix = concat(".", rounds_++);
    write(token_ + suffix, record);
    std::vector<std::optional<std::string>> records(size());
    wait([&] {
      const std::set<std::string> names = list();
      std::vector<int> missing;
      for (int r = 0; r < size(); ++r) {
        if (!records[r] && names.contains(rank_list_[r] + suffix))
          records[r] = read(rank_list_[r] + suffix);
        if (records[r]) continue;
        if (!names.contains(rank_list_[r]) && !read(rank_list_[r])) {
          fail(DFFT_ERROR_PEER, "rank ", r, " gave up the rendezvous at ", escaped(path_),
               "; see its error");
        }
        missing.push_back(r);
      }
      return missing;
    });
    std::vector<std::string> all(size());
    std::ranges::transform(records, all.begin(), [](auto& one) { return std::move(*one); });
    return all;
  }

 private:
  std::string path_of(const std::string& name) const { return concat(folder_, "/", stem_, name); }

  [[noreturn]] void refuse_path(const char* action) const {
    fail(DFFT_ERROR_ARGUMENT, "option rendezvous is file:", escaped(path_), ", but the folder ",
         escaped(folder_), " cannot be ", action, ": ", system_reason(),
         "; use one that every rank can write to");
  }

  std::optional<std::string> read(const std::string& name) const {
    return read_file(path_of(name));
  }

  // Others see the whole file or none.
  void write(const std::string& name, std::string_view bytes) {
    const std::string draft = path_of(token_ + ".draft");
    written_.insert({draft, path_of(name)});
    if (!write_file(draft, bytes, kOwnersFile) ||
        rename(draft.c_str(), path_of(name).c_str()) != 0) {
      refuse_path("written");
    }
  }

  // The names of the rendezvous's files, from the token on.
  std::set<std::string> list() const {
    const std::unique_ptr<DIR, int (*)(DIR*)> folder(opendir(folder_.c_str()), closedir);
    if (!folder) refuse_path("read");
    std::set<std::string> names;
    while (const dirent* entry = readdir(folder.get())) {
      std::string_view name = entry->d_name;
      if (!name.starts_with(stem_)) continue;
      name.remove_prefix(stem_.size());
      if (std::min(name.find_first_not_of(kHexDigits), name.size()) == kTokenLetters &&
          (name.size() == kTokenLetters || name[kTokenLetters] == '.')) {
        names.emplace(name);
      }
    }
    return names;
  }

  void read_rank_records() {
    const std::size_t known = seen_.size();
    seen_.insert(token_);
    for (const std::string& name : list()) seen_.insert(name.substr(0, kTokenLetters));
    if (seen_.size() > known) write(token_, record_text(own_record_, seen_));
    for (const std::string& token : seen_) {
      if (present_.contains(token)) continue;
      if (const auto rank_record = read_rank_record(read(token).value_or(""), token_))
        present_[token] = *rank_record;
    }
  }

  // Only what was there before the list of ranks was complete: newer files may be the next
  // rendezvous's.
  void remove_leftovers() const {
    for (const std::string& name : list()) {
      const std::string token = name.substr(0, kTokenLetters);
      if (seen_.contains(token) && !present_.contains(token)) unlink(path_of(name).c_str());
    }
  }

  // `look` gives the ranks that are still missing.
  void wait(const std::function<std::vector<int>()>& look) const {
    const Clock::time_point start = Clock::now();
    for (std::vector<int> missing = look(); !missing.empty(); missing = look()) {
      const Clock::duration waited = Clock::now() - start;
      if (timeout_seconds_ > 0 &&
          std::chrono::duration<double>(waited).count() > timeout_seconds_) {
        fail(DFFT_ERROR_TIMEOUT, comm::name_ranks(missing), " of ", size(),
             " did not come to the rendezvous at ", escaped(path_), " within ", timeout_seconds_,
             " s; start every rank with that path, or raise the option timeout");
      }
      std::this_thread::sleep_for(comm::backoff_time(waited, 100ms));
    }
  }

  std::string path_;
  RankRecord own_record_;
  double timeout_seconds_;
  std::string folder_;
  std::string stem_;
  std::string token_ = random_token();
  int exceptions_at_start_ = std::uncaught_exceptions();

  std::set<std::string> seen_;
  std::map<std::string, RankRecord> present_;
  std::vector<std::string> rank_list_;  // tokens by rank
  int rounds_ = 0;
  std::set<std::string> written_;
};

}  // namespace

std::unique_ptr<comm::Rendezvous> make_file_rendezvous(const std::string& path, int rank, int size,
                                                       double timeout_seconds) {
  auto rendezvous = std::make_unique<FileRendezvous>(path, RankRecord{rank, size}, timeout_seconds);
  rendezvous->gather();
  return rendezvous;
}

}  // namespace dfft
