#include "formats/unpack.h"

#include <zlib.h>

#include <algorithm>
#include <memory>
#include <utility>

#include "base/fail.h"
#include "formats/zip_archive.h"

namespace spiketrace::formats {
namespace {

constexpr std::size_t kUnpackedAtOnce = 1 << 20;

/// Readers may go by a file's extension.
std::string scratch_name_for(const std::filesystem::path& name) {
  constexpr std::size_t kLongest = 100;
  const std::string whole = name.filename().string();
  return "-" + whole.substr(whole.size() - std::min(whole.size(), kLongest));
}

}  // namespace

Unpacked::Unpacked(std::filesystem::path path) : packed_(std::move(path)) {
  std::error_code ignored;
  if (!std::filesystem::is_regular_file(packed_, ignored)) return;
  const std::string head = InputFile(packed_).head(4);
  if (head.starts_with("\x1f\x8b\x08")) unpack_gzip();
  if (head == "PK\3\4") unpack_zip();
}

void Unpacked::unpack_gzip() {
  const std::unique_ptr<gzFile_s, int (*)(gzFile)> file(gzopen(packed_.c_str(), "rbe"), gzclose);
  if (!file) fail_with_errno("read", packed_);
  gzbuffer(file.get(), kUnpackedAtOnce / 4);
  scratch_.emplace(scratch_name_for(packed_.stem()));
  std::vector<std::byte> bytes(kUnpackedAtOnce);
  for (int count = 0; (count = gzread(file.get(), bytes.data(), kUnpackedAtOnce)) > 0;)
    scratch_->append(std::span(bytes).first(count));
  int status = Z_OK;
  gzerror(file.get(), &status);
  if (status != Z_OK)
    fail<FileError>("{} is a truncated or damaged gzip archive; copy or write it again",
                    packed_.string());
}

void Unpacked::unpack_zip() {
  const ZipArchive archive(packed_);
  std::vector<std::string> files = archive.members();
  std::erase_if(files, [](const std::string& name) {
    return name.ends_with('/') || name.starts_with("__MACOSX/") || name.ends_with(".DS_Store");
  });
  // An archive of NumPy's is read as it is.
  if (files.size() != 1 || files[0].ends_with(".npy")) return;
  ZipMember member(archive, files[0]);
  scratch_.emplace(scratch_name_for(files[0]));
  std::vector<std::byte> bytes(kUnpackedAtOnce);
  for (std::uint64_t offset = 0; offset < member.size(); offset += bytes.size()) {
    bytes.resize(std::min<std::uint64_t>(bytes.size(), member.size() - offset));
    member.read(offset, bytes);
    scratch_->append(bytes);
  }
}

std::string Unpacked::renamed(std::string message) const {
  if (!scratch_) return message;
  const std::string temporary = scratch_->path().string();
  const std::string shown = packed_.string();
  for (std::size_t at = 0; (at = message.find(temporary, at)) != std::string::npos;
       at += shown.size())
    message.replace(at, temporary.size(), shown);
  return message;
}

void Unpacked::rename_in(std::vector<std::string>& messages) const {
  for (std::string& message : messages) message = renamed(std::move(message));
}

}  // namespace spiketrace::formats
