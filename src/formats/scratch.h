#pragma once

#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <span>
#include <string>

#include "formats/file.h"

namespace spiketrace::formats {

/// A temporary file for what is too large for memory. It lies in TMPDIR, or else in /var/tmp, since
/// /tmp is often memory itself.
class ScratchFile {
 public:
  /// With no `name` it cannot be opened by path, and goes with the process however that ends. One
  /// with a name that a killed process left behind is removed when the next is made.
  explicit ScratchFile(const std::string& name = "");
  ScratchFile(const ScratchFile&) = delete;
  ScratchFile& operator=(const ScratchFile&) = delete;
  ~ScratchFile();

  const std::filesystem::path& path() const { return path_; }
  /// Returns where the bytes begin.
  std::uint64_t append(std::span<const std::byte> bytes);
  void read(std::uint64_t offset, std::span<std::byte> bytes) const;

 private:
  std::filesystem::path path_;
  Descriptor descriptor_;
  std::uint64_t size_ = 0;
};

}  // namespace spiketrace::formats
