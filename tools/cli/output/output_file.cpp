#include "output/output_file.hpp"

#include <fcntl.h>
#include <linux/limits.h>
#include <sys/random.h>
#include <sys/stat.h>
#include <sys/xattr.h>
#include <unistd.h>

#include <array>
#include <atomic>
#include <cerrno>
#include <csignal>
#include <cstdio>
#include <filesystem>

#include "support/failure.hpp"
#include "support/ranks.hpp"

namespace dfft::cli {
namespace {

namespace fs = std::filesystem;

constexpr int kMaxLinks = 40;  // as in Linux's own path lookup

std::array<std::atomic<const char*>, 2> remove_on_signal{};  // a result and its plot

void remove_and_die(int signal) {
  for (const auto& slot : remove_on_signal) {
    if (const char* path = slot.load()) unlink(path);
  }
  std::signal(signal, SIG_DFL);
  std::raise(signal);
}

// A signal that the caller ignores, as nohup does, stays ignored.
void catch_fatal_signals() {
  for (const int signal :
       {SIGHUP, SIGINT, SIGQUIT, SIGTERM, SIGPIPE, SIGALRM, SIGXCPU, SIGUSR1, SIGUSR2}) {
    struct sigaction current {};
    sigaction(signal, nullptr, &current);
    if (current.sa_handler == SIG_DFL) std::signal(signal, remove_and_die);
  }
}

// The last link may point to a file that does not exist yet.
fs::path follow_links(const std::string& path) {
  fs::path target = path;
  for (int links = 0; links < kMaxLinks; ++links) {
    std::error_code not_a_link;
    const fs::path next = fs::read_symlink(target, not_a_link);
    if (not_a_link) return target;
    target = target.parent_path() / next;
  }
  errno = ELOOP;
  fail_with_errno("write", path);
}

// Of the file that the output will replace, if there is one.
std::optional<struct stat> earlier_status(const std::string& path) {
  struct stat status {};
  if (stat(path.c_str(), &status) != 0) {
    if (errno != ENOENT) fail_with_errno("write", path);
    return std::nullopt;
  }
  if (S_ISDIR(status.st_mode)) fail("cannot write ", path, ": it is a folder");
  if (!S_ISREG(status.st_mode)) fail("cannot write ", path, ": it is a pipe or a device");
  if (access(path.c_str(), W_OK) != 0) fail_with_errno("write", path);
  return status;
}

// Nobody may read the new file who could not read the one at `path`. Only root can keep the owner.
void copy_access(const std::string& path, const struct stat& earlier, int descriptor) {
  constexpr const char* kAcl = "system.posix_acl_access";
  if (fchown(descriptor, earlier.st_uid, earlier.st_gid) != 0 &&
      fchown(descriptor, -1, earlier.st_gid) != 0) {
    fail_with_errno("keep the group of", path);
  }
  std::string acl(XATTR_SIZE_MAX, '\0');
  const ssize_t size = getxattr(path.c_str(), kAcl, acl.data(), acl.size());
  // Without one, the folder's default ACL must not stay either.
  const auto has_none = [] { return errno == ENODATA || errno == ENOTSUP; };
  const bool kept = size >= 0 ? fsetxattr(descriptor, kAcl, acl.data(), size, 0) == 0
                              : has_none() && (fremovexattr(descriptor, kAcl) == 0 || has_none());
  if (!kept) fail_with_errno("keep the ACL of", path);
  fchmod(descriptor, earlier.st_mode & ACCESSPERMS);  // refused where there are no permissions
}

void replace_in_slot(const char* earlier, const char* later) {
  const auto holds_earlier = [&](const auto& slot) { return slot.load() == earlier; };
  remove_on_signal.at(std::ranges::find_if(remove_on_signal, holds_earlier) -
                      remove_on_signal.begin()) = later;
}

std::uint64_t random_token(const std::string& path) {
  std::uint64_t token = 0;
  if (getrandom(&token, sizeof token, 0) < 0) fail_with_errno("name a temporary for", path);
  return token;
}

}  // namespace

TemporaryName::TemporaryName(std::string path) : path_(std::move(path)) {
  replace_in_slot(nullptr, path_.c_str());
  catch_fatal_signals();
}

TemporaryName::~TemporaryName() {
  unlink(path_.c_str());
  replace_in_slot(path_.c_str(), nullptr);
}

OutputFile::OutputFile(const std::string& path) : path_(path) {
  choose_name(random_token(path));
  create(0);
}

// Every rank knows the temporary name before the file exists, so any survivor can remove it.
OutputFile::OutputFile(const Context& context, const std::string& path, Index bytes) : path_(path) {
  std::uint64_t token = 0;
  on_first_rank(context, [&] { token = random_token(path); });
  context.broadcast({&token, 1}, 0);
  on_every_rank(context, [&] { choose_name(token); });
  on_first_rank(context, [&] { create(bytes); });
  on_every_rank(context, [&] {
    if (!file_) join();
  });
}

void OutputFile::choose_name(std::uint64_t token) {
  const fs::path target = follow_links(path_);
  target_ = target;
  temporary_.emplace(target.parent_path() / concat(".dfft-", std::hex, token, ".tmp"));
}

void OutputFile::create(Index bytes) {
  const std::optional<struct stat> earlier = earlier_status(path_);
  const int descriptor = open(temporary_->path(), O_RDWR | O_CREAT | O_EXCL | O_CLOEXEC,
                              earlier ? S_IRUSR | S_IWUSR : DEFFILEMODE);
  if (descriptor < 0 && errno == ENOENT) {
    fail("cannot write ", path_, ": there is no folder ", fs::path(target_).parent_path().string());
  }
  if (descriptor < 0) fail_with_errno("write", path_);
  file_.emplace(descriptor, path_);
  if (earlier) copy_access(path_, *earlier, descriptor);
  // A full disk is found before the work, wherever the file system can reserve space.
  if (fallocate(descriptor, 0, 0, bytes) != 0 &&
      (errno == ENOSPC || errno == EDQUOT || errno == EFBIG)) {
    fail_with_errno("write", concat(bytes, " bytes to ", path_));
  }
}

void OutputFile::join() {
  const int descriptor = open(temporary_->path(), O_RDWR | O_CLOEXEC);
  if (descriptor < 0 && errno == ENOENT) {
    fail("cannot write ", path_, ": its folder is not the one that rank 0 sees; ",
         "all ranks need one shared folder");
  }
  if (descriptor < 0) fail_with_errno("write", path_);
  file_.emplace(descriptor, path_);
}

void OutputFile::close() {
  if (file_ && fsync(file_->descriptor()) != 0) fail_with_errno("write", path_);
  if (file_) file_->close();
  file_.reset();
}

void OutputFile::commit() {
  close();
  if (std::rename(temporary_->path(), target_.c_str()) != 0) fail_with_errno("write", path_);
}

}  // namespace dfft::cli
