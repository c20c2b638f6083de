#include "formats/scratch.h"

#include <fcntl.h>
#include <sys/file.h>
#include <unistd.h>

#include <cerrno>
#include <cstdlib>
#include <string_view>
#include <system_error>
#include <utility>

#include "base/fail.h"

namespace spiketrace::formats {
namespace {

constexpr std::string_view kScratchPrefix = "spiketrace-scratch-";

std::filesystem::path scratch_folder() {
  const char* chosen = std::getenv("TMPDIR");
  return chosen != nullptr && *chosen != 0 ? chosen : "/var/tmp";
}

[[noreturn]] void fail_in_scratch(std::string_view verb) {
  const std::string cause = std::generic_category().message(errno);
  fail<FileError>(
      "cannot {} a temporary file in {}: {}; set TMPDIR to a folder on a disk with room", verb,
      scratch_folder().string(), cause);
}

/// A file's owner locks it before it writes, and the lock ends with its process.
void remove_abandoned_files() {
  std::error_code ignored;
  for (const auto& entry : std::filesystem::directory_iterator(scratch_folder(), ignored)) {
    if (!entry.path().filename().string().starts_with(kScratchPrefix)) continue;
    const Descriptor file(::open(entry.path().c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK));
    if (::lseek(file.get(), 0, SEEK_END) > 0 && ::flock(file.get(), LOCK_EX | LOCK_NB) == 0)
      ::unlink(entry.path().c_str());
  }
}

/// Fills in the random part of `path`.
int create_scratch(std::filesystem::path& path, const std::string& name) {
  std::string text = (scratch_folder() / fmt::format("{}XXXXXX{}", kScratchPrefix, name)).string();
  const int descriptor = ::mkostemps(text.data(), static_cast<int>(name.size()), O_CLOEXEC);
  if (descriptor < 0) fail_in_scratch("make");
  path = text;
  return descriptor;
}

}  // namespace

ScratchFile::ScratchFile(const std::string& name) : descriptor_(create_scratch(path_, name)) {
  if (name.empty()) {
    ::unlink(path_.c_str());
    path_.clear();
    return;
  }
  ::flock(descriptor_.get(), LOCK_SH);
  remove_abandoned_files();
}

ScratchFile::~ScratchFile() {
  if (!path_.empty()) ::unlink(path_.c_str());
}

std::uint64_t ScratchFile::append(std::span<const std::byte> bytes) {
  if (!descriptor_.write_at(size_, bytes)) fail_in_scratch("write");
  return std::exchange(size_, size_ + bytes.size());
}

void ScratchFile::read(std::uint64_t offset, std::span<std::byte> bytes) const {
  if (descriptor_.read_at(offset, bytes) < std::ssize(bytes)) fail_in_scratch("read");
}

}  // namespace spiketrace::formats
