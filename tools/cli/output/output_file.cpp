#include "output/output_file.hpp"

#include <fcntl.h>
#include <linux/limits.h>
#include <sys/stat.h>
#include <sys/xattr.h>
#include <unistd.h>

#include <atomic>
#include <csignal>
#include <filesystem>

namespace dfft::cli {
namespace {

namespace fs = std::filesystem;

constexpr int kMaxLinks = 40;  // as in Linux's own path lookup

std::array<std::atomic<const char*>, std::size_t{2} * kMostFilesAtOnce> remove_on_signal{};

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
  for (std::atomic<const char*>& slot : remove_on_signal) {
    if (const char* expected = earlier; slot.compare_exchange_strong(expected, later)) return;
  }
}

}  // namespace

OutputFile::OutputFile(const std::string& path, const std::string& token)
    : path_(path),
      target_(follow_links(path)),
      temporary_(fs::path(target_).replace_filename(".dfft-" + token + ".tmp")) {
  replace_in_slot(nullptr, temporary_.c_str());
  catch_fatal_signals();
}

OutputFile::~OutputFile() {
  unlink(temporary_.c_str());
  replace_in_slot(temporary_.c_str(), nullptr);
}

void OutputFile::create(Index bytes) {
  struct stat earlier {};
  const bool replaces = stat(path_.c_str(), &earlier) == 0;
  if (S_ISDIR(earlier.st_mode)) fail("cannot write ", path_, ": it is a folder");
  if (replaces && !S_ISREG(earlier.st_mode))
    fail("cannot write ", path_, ": it is a pipe or a device");
  if (access(path_.c_str(), W_OK) != 0 && errno != ENOENT) fail_with_errno("write", path_);
  const int descriptor = open(temporary_.c_str(), O_RDWR | O_CREAT | O_EXCL | O_CLOEXEC,
                              replaces ? S_IRUSR | S_IWUSR : DEFFILEMODE);
  if (descriptor < 0 && errno == ENOENT) {
    fail("cannot write ", path_, ": there is no folder ", fs::path(target_).parent_path().string());
  }
  file_.emplace(descriptor, "write", path_);
  if (replaces) copy_access(path_, earlier, descriptor);
  // A full disk is found before the work, wherever the file system can reserve space.
  if (fallocate(descriptor, 0, 0, bytes) != 0 &&
      (errno == ENOSPC || errno == EDQUOT || errno == EFBIG)) {
    fail_with_errno("write", concat(bytes, " bytes to ", path_));
  }
}

void OutputFile::join() {
  const int descriptor = open(temporary_.c_str(), O_RDWR | O_CLOEXEC);
  if (descriptor < 0 && errno == ENOENT) {
    fail("cannot write ", path_, ": its folder is not the one that rank 0 sees; ",
         "all ranks need one shared folder");
  }
  file_.emplace(descriptor, "write", path_);
}

// This is also where a network file system reports a failed write.
void OutputFile::sync() const {
  if (fsync(file_->descriptor()) != 0) fail_with_errno("write", path_);
}

void OutputFile::commit() const {
  sync();
  if (std::rename(temporary_.c_str(), target_.c_str()) != 0) fail_with_errno("write", path_);
}

}  // namespace dfft::cli
