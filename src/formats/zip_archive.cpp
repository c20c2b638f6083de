#include "formats/zip_archive.h"

#include <zip.h>

#include <algorithm>
#include <array>
#include <utility>

#include "base/fail.h"

namespace spiketrace::formats {

ZipArchive::ZipArchive(const std::filesystem::path& path) : name_(path.string()) {
  int code = 0;
  zip_t* const opened = zip_open(path.c_str(), ZIP_RDONLY, &code);
  if (opened == nullptr)
    fail<FileError>("{} is a truncated or damaged archive; copy or write it again", name_);
  handle_.reset(opened, zip_discard);
  size_ = std::filesystem::file_size(path);
}

std::vector<std::string> ZipArchive::members() const {
  std::vector<std::string> names;
  for (zip_int64_t k = 0; k < zip_get_num_entries(handle_.get(), 0); ++k) {
    if (const char* member = zip_get_name(handle_.get(), k, 0)) names.emplace_back(member);
  }
  return names;
}

ZipMember::ZipMember(ZipArchive archive, std::string member)
    : archive_(std::move(archive)), member_(std::move(member)) {
  constexpr std::uint64_t kBestDeflateRatio = 1032;
  zip_stat_t status{};
  if (zip_stat(archive_.handle_.get(), member_.c_str(), 0, &status) != 0 ||
      status.size / kBestDeflateRatio > archive_.size_)
    fail<FileError>("{} claims {} bytes for {}, which it cannot hold; write it again",
                    archive_.name(), status.size, member_);
  size_ = status.size;
}

void ZipMember::read_on(std::span<std::byte> bytes) {
  zip_file_t* const file = file_.get();
  const auto reads = [&](void* to, std::uint64_t count, zip_int64_t wanted) {
    return zip_fread(file, to, count) == wanted;
  };
  char past_end = 0;
  position_ += bytes.size();
  // The checksum is compared only on reading past the end.
  if (file == nullptr || !reads(bytes.data(), bytes.size(), std::ssize(bytes)) ||
      (position_ == size_ && !reads(&past_end, 1, 0)))
    fail<FileError>("{} in {} is damaged or encrypted; copy or write it again", member_,
                    archive_.name());
}

void ZipMember::read(std::uint64_t offset, std::span<std::byte> bytes) {
  if (!file_ || offset < position_) {
    file_.reset();
    if (zip_file_t* const opened = zip_fopen(archive_.handle_.get(), member_.c_str(), 0))
      file_.reset(opened, zip_fclose);
    position_ = 0;
  }
  for (std::array<std::byte, 1 << 14> skipped; position_ < offset;)
    read_on(std::span(skipped).first(std::min(skipped.size(), offset - position_)));
  read_on(bytes);
  // libzip searches its list of open members whenever one is closed.
  if (position_ == size_) file_.reset();
}

}  // namespace spiketrace::formats
