#include "formats/zip_archive.h"

#include <zip.h>

#include <algorithm>
#include <array>
#include <utility>

#include "base/fail.h"

namespace spiketrace::formats {

struct ZipHandles {
  explicit ZipHandles(const std::filesystem::path& path) {
    int code = 0;
    archive.reset(zip_open(path.c_str(), ZIP_RDONLY, &code));
    if (!archive)
      fail<FileError>("{} is a truncated or damaged archive; copy or write it again",
                      path.string());
  }

  std::unique_ptr<zip_t, decltype(&zip_discard)> archive{nullptr, zip_discard};
  std::unique_ptr<zip_file_t, decltype(&zip_fclose)> file{nullptr, zip_fclose};
};

std::vector<std::string> list_zip_members(const std::filesystem::path& archive) {
  const ZipHandles zip(archive);
  std::vector<std::string> names;
  for (zip_int64_t k = 0; k < zip_get_num_entries(zip.archive.get(), 0); ++k) {
    if (const char* name = zip_get_name(zip.archive.get(), k, 0)) names.emplace_back(name);
  }
  return names;
}

ZipMember::ZipMember(const std::filesystem::path& archive, std::string member)
    : archive_(archive.string()),
      member_(std::move(member)),
      handles_(std::make_shared<ZipHandles>(archive)) {
  constexpr std::uint64_t kBestDeflateRatio = 1032;
  zip_stat_t status{};
  if (zip_stat(handles_->archive.get(), member_.c_str(), 0, &status) != 0 ||
      status.size / kBestDeflateRatio > std::filesystem::file_size(archive))
    fail<FileError>("{} claims {} bytes for {}, which it cannot hold; write it again", archive_,
                    status.size, member_);
  size_ = status.size;
}

void ZipMember::read_on(std::span<std::byte> bytes) {
  zip_file_t* const file = handles_->file.get();
  const auto reads = [&](void* to, std::uint64_t count, zip_int64_t wanted) {
    return zip_fread(file, to, count) == wanted;
  };
  char past_end = 0;
  position_ += bytes.size();
  // The checksum is compared only on reading past the end.
  if (file == nullptr || !reads(bytes.data(), bytes.size(), std::ssize(bytes)) ||
      (position_ == size_ && !reads(&past_end, 1, 0)))
    fail<FileError>("{} in {} is damaged or encrypted; copy or write it again", member_, archive_);
}

void ZipMember::read(std::uint64_t offset, std::span<std::byte> bytes) {
  if (!handles_->file || offset < position_) {
    handles_->file.reset(zip_fopen(handles_->archive.get(), member_.c_str(), 0));
    position_ = 0;
  }
  for (std::array<std::byte, 1 << 14> skipped; position_ < offset;)
    read_on(std::span(skipped).first(std::min(skipped.size(), offset - position_)));
  read_on(bytes);
}

}  // namespace spiketrace::formats
