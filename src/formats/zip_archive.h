#pragma once

#include <cstdint>
#include <filesystem>
#include <memory>
#include <span>
#include <string>
#include <vector>

struct zip;
struct zip_file;

namespace spiketrace::formats {

/// An open zip archive. Its copies and members share one reading of its directory.
class ZipArchive {
 public:
  explicit ZipArchive(const std::filesystem::path& path);

  const std::string& name() const { return name_; }
  std::vector<std::string> members() const;

 private:
  friend class ZipMember;

  std::string name_;
  std::uint64_t size_ = 0;
  std::shared_ptr<zip> handle_;
};

/// One file inside a zip archive. Reading on is cheap, and reading backwards starts it again.
class ZipMember {
 public:
  ZipMember(ZipArchive archive, std::string member);

  std::uint64_t size() const { return size_; }
  void read(std::uint64_t offset, std::span<std::byte> bytes);

 private:
  void read_on(std::span<std::byte> bytes);

  ZipArchive archive_;
  std::string member_;
  std::shared_ptr<zip_file> file_;
  std::uint64_t size_ = 0, position_ = 0;
};

}  // namespace spiketrace::formats
