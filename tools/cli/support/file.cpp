#include "support/file.hpp"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

namespace dfft::cli {
namespace {

struct stat status_of(const File& file) {
  struct stat status {};
  if (fstat(file.descriptor(), &status) != 0) fail_with_errno("read", file.name);
  return status;
}

}  // namespace

File::File(int descriptor, const char* action, const std::string& file_name) : name(file_name) {
  if (descriptor < 0) fail_with_errno(action, name);
  descriptor_.reset(new int(descriptor), [](const int* owned) {
    close(*owned);
    delete owned;
  });
}

File File::open_to_read(const std::string& path) {
  // Without O_NONBLOCK, opening a named pipe would wait for a writer.
  File file(open(path.c_str(), O_RDONLY | O_NONBLOCK | O_CLOEXEC), "read", path);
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
  File file(mkostemp(path.data(), O_CLOEXEC), "create", name);
  unlink(path.c_str());
  return file;
}

Index File::size() const { return status_of(*this).st_size; }

Index File::read_some(Index offset, void* data, Index bytes) const {
  Index done = 0;
  for (Index step = 1; done < bytes && step > 0; done += step) {
    void* const rest = static_cast<char*>(data) + done;
    step = TEMP_FAILURE_RETRY(pread(descriptor(), rest, bytes - done, offset + done));
    if (step < 0) fail_with_errno("read", name);
  }
  return done;
}

std::string File::read_text(Index offset, Index bytes) const {
  std::string text(bytes, '\0');
  text.resize(read_some(offset, text.data(), bytes));
  return text;
}

std::uint64_t File::read_unsigned(Index offset, Index bytes, std::endian order) const {
  std::string text = read_text(offset, bytes);
  if (order == std::endian::little) std::ranges::reverse(text);
  std::uint64_t value = 0;
  for (const char byte : text) value = value << 8 | static_cast<unsigned char>(byte);
  return value;
}

void File::read(Index offset, void* data, Index bytes) const {
  if (read_some(offset, data, bytes) < bytes) fail(name, " became shorter while it was read");
}

void File::write(Index offset, const void* data, Index bytes) const {
  for (Index done = 0, step = 0; done < bytes; done += step) {
    const void* const rest = static_cast<const char*>(data) + done;
    step = TEMP_FAILURE_RETRY(pwrite(descriptor(), rest, bytes - done, offset + done));
    if (step < 0) fail_with_errno("write", name);
  }
}

}  // namespace dfft::cli
