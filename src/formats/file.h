#pragma once

#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "formats/zip_archive.h"

namespace spiketrace::formats {

/// Owns a file descriptor, which is negative if opening failed.
class Descriptor {
 public:
  explicit Descriptor(int number) : number_(number) {}
  Descriptor(const Descriptor&) = delete;
  Descriptor& operator=(const Descriptor&) = delete;
  ~Descriptor();

  int get() const { return number_; }
  /// Fills `bytes`, unless the file ends first. Returns their count, or -1 and sets errno.
  std::int64_t read_at(std::uint64_t offset, std::span<std::byte> bytes) const;
  /// On failure, returns false and sets errno.
  bool write_at(std::uint64_t offset, std::span<const std::byte> bytes) const;

 private:
  int number_;
};

/// Throws a FileError such as "cannot read x.npy: Permission denied", from errno.
[[noreturn]] void fail_with_errno(std::string_view verb, const std::filesystem::path& path);

/// A regular file, open for reading. Every failure is a FileError that names it.
class InputFile {
 public:
  explicit InputFile(const std::filesystem::path& path);
  InputFile(const ZipArchive& archive, const std::string& member);

  const std::string& name() const { return name_; }
  std::uint64_t size() const { return size_; }

  /// Refuses a file that ends before these bytes, which hold `what`.
  void require(std::uint64_t offset, std::uint64_t count, std::string_view what) const;
  void read(std::uint64_t offset, std::span<std::byte> bytes) const;
  std::string read_text(std::uint64_t offset, std::uint64_t count, std::string_view what) const;
  /// The first `count` bytes, or all of a shorter file.
  std::string head(std::uint64_t count) const;

 private:
  std::string name_;
  Descriptor descriptor_;
  std::uint64_t size_ = 0;
  mutable std::optional<ZipMember> member_;
};

/// Writes `parts` one after another. Whenever the process or the machine stops, `path` holds
/// either all of them or what it held before.
void write_atomically(const std::filesystem::path& path,
                      const std::vector<std::span<const std::byte>>& parts);

void write_atomically(const std::filesystem::path& path, std::string_view text);

/// Removes what a killed write_atomically left in `folder`. Nothing may be writing there.
void remove_partial_writes(const std::filesystem::path& folder);

}  // namespace spiketrace::formats
