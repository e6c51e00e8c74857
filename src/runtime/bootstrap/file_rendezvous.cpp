// Each process makes up a random token, and writes a record under it: its rank, the size, and a
// digest of the tokens in the folder, which it keeps up to date. A record with a digest that this
// process has had too was written after this process came, so its owner is not left over from a
// crashed run; and no clock or lock is needed to tell. Once every rank has such a record, each
// round of records is one more file for each token.
#include "runtime/bootstrap/file_rendezvous.hpp"

#include <dirent.h>
#include <sys/stat.h>

#include <algorithm>
#include <cstdio>
#include <filesystem>
#include <map>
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

class FileRendezvous final : public comm::Rendezvous {
 public:
  explicit FileRendezvous(const FileRendezvousSettings& settings)
      : path_(settings.path),
        own_record_{settings.rank, settings.size},
        timeout_seconds_(settings.timeout_seconds) {
    const std::string& path = settings.path;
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

  void gather(double seconds, std::string_view remedy) {
    wait(seconds, remedy, [this] {
      update_own_record(list());
      read_rank_records();
      RankList rank_list = list_ranks(own_record_, present_, path_);
      rank_list_ = std::move(rank_list.tokens);
      return rank_list.missing;
    });
    // Two processes with one rank may each have been seen by some.
    const std::string own_list = comm::pack(rank_list_);
    const std::string digest = comm::to_record(comm::Digest::of(own_list));
    if (std::ranges::count(exchange(digest), digest) != size()) {
      for (const std::string& record : exchange(own_list))
        check_same_ranks(rank_list_, record, path_);
    }
    if (rank() == 0) remove_leftovers();
  }

  std::vector<std::string> exchange(std::string_view record) override {
    return exchange_files(record, [this](const std::string& name) { return read(name); });
  }

  std::vector<std::string> exchange_each(std::span<const std::string> records) override {
    return exchange_files(join(records, ""), [&](const std::string& name) {
      std::optional<std::string> part = records.front();
      const FileDescriptor file(open(path_of(name).c_str(), O_RDONLY | O_CLOEXEC));
      const Index bytes = std::ssize(*part);
      return pread(file.get(), part->data(), bytes, rank() * bytes) == bytes ? part : std::nullopt;
    });
  }

 private:
  std::vector<std::string> exchange_files(
      std::string_view record,
      const std::function<std::optional<std::string>(const std::string&)>& read_record) {
    const std::string suffix = concat(".", rounds_++);
    write(token_ + suffix, record);
    std::vector<std::optional<std::string>> records(size());
    wait(timeout_seconds_, "check that every rank is alive, or raise the option timeout", [&] {
      const std::set<std::string> names = list();
      if (rounds_ == 1) update_own_record(names);  // others may still be gathering
      std::vector<int> missing;
      for (int r = 0; r < size(); ++r) {
        if (!records[r] && names.contains(rank_list_[r] + suffix))
          records[r] = read_record(rank_list_[r] + suffix);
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

  std::string path_of(const std::string& name) const { return concat(folder_, "/", stem_, name); }

  [[noreturn]] void refuse_path(const char* action) const {
    fail(DFFT_ERROR_ARGUMENT, "the rendezvous is at file:", escaped(path_), ", but the folder ",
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

  void update_own_record(const std::set<std::string>& names) {
    std::set<std::string> tokens = {token_};
    for (const std::string& name : names) tokens.insert(name.substr(0, kTokenLetters));
    if (tokens == listed_) return;
    listed_ = std::move(tokens);
    write(token_, record_text(own_record_, *digests_.insert(digest_of(listed_)).first));
  }

  void read_rank_records() {
    for (const std::string& token : listed_) {
      seen_.insert(token);
      if (present_.contains(token)) continue;
      if (const auto rank_record = read_rank_record(read(token).value_or(""), digests_))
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
  void wait(double seconds, std::string_view remedy,
            const std::function<std::vector<int>()>& look) const {
    const Clock::time_point start = Clock::now();
    for (std::vector<int> missing = look(); !missing.empty(); missing = look()) {
      const Clock::duration waited = Clock::now() - start;
      if (seconds > 0 && std::chrono::duration<double>(waited).count() > seconds) {
        fail(DFFT_ERROR_TIMEOUT, comm::name_ranks(missing), " of ", size(),
             " did not come to the rendezvous at ", escaped(path_), " within ", seconds, " s; ",
             remedy);
      }
      std::this_thread::sleep_for(comm::backoff_time(waited, 100ms));
    }
  }

  std::string path_;
  RankRecord own_record_;
  double timeout_seconds_;
  std::string folder_;
  std::string stem_;
  std::string token_ = comm::random_token(kTokenLetters);
  int exceptions_at_start_ = std::uncaught_exceptions();

  std::set<std::string> listed_;     // tokens, at the last look
  std::set<std::uint64_t> digests_;  // of those, at every look
  std::set<std::string> seen_;       // until the list of ranks was complete
  std::map<std::string, RankRecord> present_;
  std::vector<std::string> rank_list_;  // tokens by rank
  int rounds_ = 0;
  std::set<std::string> written_;
};

}  // namespace

std::unique_ptr<comm::Rendezvous> make_file_rendezvous(const FileRendezvousSettings& settings) {
  auto rendezvous = std::make_unique<FileRendezvous>(settings);
  rendezvous->gather(settings.arrival_seconds, settings.remedy);
  return rendezvous;
}

// Anyone may have taken the name, so the owner counts. No later job has the name of one that was
// killed, so its files go by their age.
std::string private_folder() {
  namespace fs = std::filesystem;
  for (const char* parent : {"/tmp", "/dev/shm"}) {
    std::string folder = concat(parent, "/dfft-", geteuid());
    mkdir(folder.c_str(), S_IRWXU);
    struct stat status {};
    if (lstat(folder.c_str(), &status) != 0 || !S_ISDIR(status.st_mode) ||
        status.st_uid != geteuid() || (status.st_mode & (S_IRWXG | S_IRWXO)) != 0) {
      continue;
    }
    std::error_code failed;
    const auto stale = fs::file_time_type::clock::now() - std::chrono::weeks(1);
    for (fs::directory_iterator file(folder, failed), end; file != end; file.increment(failed)) {
      if (file->last_write_time(failed) < stale && !failed) fs::remove(*file, failed);
    }
    return folder;
  }
  fail(DFFT_ERROR_UNAVAILABLE, "neither /tmp nor /dev/shm has room for a private folder dfft-",
       geteuid(), "; set the option rendezvous_folder to one that every rank can write to");
}

}  // namespace dfft
