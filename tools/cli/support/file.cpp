#include "support/file.hpp"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>
#include <cstdlib>
#include <cstring>
#include <utility>

#include "support/failure.hpp"

namespace dfft::cli {
namespace {

struct stat status_of(const File& file) {
  struct stat status {};
  if (fstat(file.descriptor(), &status) != 0) fail_with_errno("read", file.name());
  return status;
}

}  // namespace

void fail_with_errno(const char* action, const std::string& name) {
  fail("cannot ", action, ' ', name, ": ", std::strerror(errno));
}

File File::open_to_read(const std::string& path) {
  // Without O_NONBLOCK, opening a named pipe would wait for a writer.
  const int descriptor = open(path.c_str(), O_RDONLY | O_NONBLOCK | O_CLOEXEC);
  if (descriptor < 0) fail_with_errno("read", path);
  File file(descriptor, path);
  const mode_t mode = status_of(file).st_mode;
  if (S_ISDIR(mode)) fail(path, " is a folder; name a file");
  if (!S_ISREG(mode)) fail(path, " is not a regular file; pipe its data to standard input");
  return file;
}

// /tmp comes last, since it often lives in memory.
File File::scratch() {
  const char* folder = std::getenv("TMPDIR");
  if (folder == nullptr || *folder == '\0') {
    folder = access("/var/tmp", W_OK) == 0 ? "/var/tmp" : "/tmp";
  }
  const std::string name = concat("a scratch file in ", folder, " (TMPDIR names the folder)");
  std::string path = concat(folder, "/dfft-XXXXXX");
  const int descriptor = mkostemp(path.data(), O_CLOEXEC);
  if (descriptor < 0) fail_with_errno("create", name);
  unlink(path.c_str());
  return {descriptor, name};
}

File::File(File&& other) noexcept
    : descriptor_(std::exchange(other.descriptor_, -1)), name_(std::move(other.name_)) {}

File::~File() {
  if (descriptor_ >= 0) ::close(descriptor_);
}

Index File::size() const { return status_of(*this).st_size; }

File File::duplicate() const {
  const int descriptor = fcntl(descriptor_, F_DUPFD_CLOEXEC, 0);
  if (descriptor < 0) fail_with_errno("open", name_);
  return {descriptor, name_};
}

Index File::read_some(Index offset, void* data, Index bytes) const {
  Index done = 0;
  while (done < bytes) {
    const Index step =
        pread(descriptor_, static_cast<char*>(data) + done, bytes - done, offset + done);
    if (step == 0) break;
    if (step < 0 && errno != EINTR) fail_with_errno("read", name_);
    done += std::max<Index>(step, 0);
  }
  return done;
}

std::string File::read_text(Index offset, Index bytes) const {
  std::string text(bytes, '\0');
  text.resize(read_some(offset, text.data(), bytes));
  return text;
}

std::string File::read_next(Index bytes) const {
  std::string text(bytes, '\0');
  Index done = 0;
  for (Index step = -1; done < bytes && step != 0; done += std::max<Index>(step, 0)) {
    step = ::read(descriptor_, text.data() + done, bytes - done);
    if (step < 0 && errno != EINTR) fail_with_errno("read", name_);
  }
  text.resize(done);
  return text;
}

void File::read(Index offset, void* data, Index bytes) const {
  if (read_some(offset, data, bytes) < bytes) fail(name_, " became shorter while it was read");
}

void File::write(Index offset, const void* data, Index bytes) const {
  for (Index done = 0; done < bytes;) {
    const Index step =
        pwrite(descriptor_, static_cast<const char*>(data) + done, bytes - done, offset + done);
    if (step < 0 && errno != EINTR) fail_with_errno("write", name_);
    done += std::max<Index>(step, 0);
  }
}

void File::resize(Index bytes) const {
  if (ftruncate(descriptor_, bytes) != 0) fail_with_errno("write", name_);
}

void File::close() {
  if (::close(std::exchange(descriptor_, -1)) != 0) fail_with_errno("write", name_);
}

}  // namespace dfft::cli
