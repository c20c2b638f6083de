#pragma once

#include <cstdint>
#include <filesystem>
#include <memory>
#include <span>
#include <string>
#include <vector>

namespace spiketrace::formats {

struct ZipHandles;

std::vector<std::string> list_zip_members(const std::filesystem::path& archive);

/// One file inside a zip archive. Reading on is cheap, and reading backwards starts it again.
class ZipMember {
 public:
  ZipMember(const std::filesystem::path& archive, std::string member);

  std::uint64_t size() const { return size_; }
  void read(std::uint64_t offset, std::span<std::byte> bytes);

 private:
  void read_on(std::span<std::byte> bytes);

  std::string archive_, member_;
  std::shared_ptr<ZipHandles> handles_;
  std::uint64_t size_ = 0, position_ = 0;
};

}  // namespace spiketrace::formats
