#include "formats/file.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <atomic>
#include <cerrno>
#include <system_error>

#include "base/fail.h"

namespace spiketrace::formats {
namespace {

namespace fs = std::filesystem;

constexpr std::string_view kPartialPrefix = ".spiketrace-partial-";

bool write_parts(const Descriptor& file, const std::vector<std::span<const std::byte>>& parts) {
  std::uint64_t offset = 0;
  for (const std::span<const std::byte> part : parts) {
    if (!file.write_at(offset, part)) return false;
    offset += part.size();
  }
  return true;
}

/// The file that writing to `path` should replace, so that a symbolic link stays one.
fs::path destination_of(const fs::path& path) {
  std::error_code error;
  const fs::file_status status = fs::status(path, error);
  if (path.filename().empty() || (fs::exists(status) && !fs::is_regular_file(status))) {
    fail<FileError>("cannot write '{}': it is a folder or a device; name a file", path.string());
  }
  const fs::path resolved = fs::canonical(path, error);
  return error ? fs::absolute(path) : resolved;
}

}  // namespace

Descriptor::~Descriptor() {
  if (number_ >= 0) ::close(number_);
}

std::int64_t Descriptor::read_at(std::uint64_t offset, std::span<std::byte> bytes) const {
  std::int64_t count = 0;
  while (count < std::ssize(bytes)) {
    const ssize_t got = ::pread(number_, &bytes[count], bytes.size() - count, offset + count);
    if (got == 0) break;
    if (got < 0 && errno != EINTR) return -1;
    if (got > 0) count += got;
  }
  return count;
}

bool Descriptor::write_at(std::uint64_t offset, std::span<const std::byte> bytes) const {
  for (std::size_t count = 0; count < bytes.size();) {
    const ssize_t written = ::pwrite(number_, &bytes[count], bytes.size() - count, offset + count);
    if (written < 0 && errno != EINTR) return false;
    if (written > 0) count += written;
  }
  return true;
}

void fail_with_errno(std::string_view verb, const fs::path& path) {
  const int code = errno;
  fail<FileError>("cannot {} {}: {}{}", verb, path.string(), std::generic_category().message(code),
                  code == ENOENT ? "; check the path" : "");
}

// Without O_NONBLOCK, opening a pipe would wait for a writer.
InputFile::InputFile(const fs::path& path)
    : name_(path.string()), descriptor_(::open(path.c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK)) {
  struct stat status{};
  if (descriptor_.get() < 0 || ::fstat(descriptor_.get(), &status) != 0) {
    fail_with_errno("read", path);
  }
  if (!S_ISREG(status.st_mode)) {
    fail<FileError>("cannot read {}: it is a {}; name a file", name_,
                    S_ISDIR(status.st_mode) ? "folder" : "pipe or a device");
  }
  size_ = status.st_size;
}

InputFile::InputFile(const ZipArchive& archive, const std::string& member)
    : name_(fmt::format("{} in {}", member, archive.name())), descriptor_(-1) {
  size_ = member_.emplace(archive, member).size();
}

void InputFile::require(std::uint64_t offset, std::uint64_t count, std::string_view what) const {
  if (offset > size_ || count > size_ - offset) {
    fail<FileError>(
        "{} is truncated: it has {} bytes, but {} needs {} from byte {} on; copy or write it again",
        name_, size_, what, count, offset);
  }
}

void InputFile::read(std::uint64_t offset, std::span<std::byte> bytes) const {
  if (member_) return member_->read(offset, bytes);
  const std::int64_t count = descriptor_.read_at(offset, bytes);
  if (count < 0) fail_with_errno("read", name_);
  if (count < std::ssize(bytes))
    fail<FileError>("{} was truncated while it was being read; try again", name_);
}

std::string InputFile::read_text(std::uint64_t offset, std::uint64_t count,
                                 std::string_view what) const {
  require(offset, count, what);
  std::string text(count, '\0');
  read(offset, std::as_writable_bytes(std::span(text)));
  return text;
}

std::string InputFile::head(std::uint64_t count) const {
  return read_text(0, std::min(count, size_), "its start");
}

void write_atomically(const fs::path& path, const std::vector<std::span<const std::byte>>& parts) {
  static std::atomic<int> writes = 0;
  const fs::path destination = destination_of(path);
  const fs::path folder = destination.parent_path();
  const fs::path partial = folder / fmt::format("{}{}-{}", kPartialPrefix, ::getpid(), writes++);

  const Descriptor file(::open(partial.c_str(), O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0666));
  if (file.get() < 0) fail_with_errno("write", path);
  const bool done = write_parts(file, parts) && ::fsync(file.get()) == 0 &&
                    ::rename(partial.c_str(), destination.c_str()) == 0;
  if (!done) {
    const int cause = errno;
    ::unlink(partial.c_str());
    errno = cause;
    fail_with_errno("write", path);
  }
  // This makes the new name durable. Some file systems cannot, and the file is whole either way.
  ::fsync(Descriptor(::open(folder.c_str(), O_RDONLY | O_CLOEXEC)).get());
}

void write_atomically(const fs::path& path, std::string_view text) {
  write_atomically(path, std::vector{std::as_bytes(std::span(text))});
}

void remove_partial_writes(const fs::path& folder) {
  std::error_code ignored;
  for (const fs::directory_entry& entry : fs::directory_iterator(folder, ignored)) {
    if (entry.path().filename().string().starts_with(kPartialPrefix)) fs::remove(entry, ignored);
  }
}

}  // namespace spiketrace::formats
