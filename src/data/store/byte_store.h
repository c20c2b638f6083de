#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <vector>

#include "formats/scratch.h"

namespace spiketrace::data {

/// Numbered runs of bytes. The first stay in memory, and the rest go to a temporary file, of which
/// the system caches as much as it has room for.
class ByteStore {
 public:
  static constexpr std::size_t kMemory = 64 << 20;

  explicit ByteStore(std::size_t memory = kMemory) : room_(memory) {}

  bool fits_in_memory(std::size_t bytes) const { return bytes <= room_; }
  bool is_in_memory() const { return !file_; }

  void put(std::int64_t index, std::span<const std::byte> bytes);
  /// Nothing for one that has not been put.
  std::optional<std::size_t> size_of(std::int64_t index) const;
  /// `bytes` must have its size.
  void get(std::int64_t index, std::span<std::byte> bytes) const;

 private:
  struct Entry {
    std::optional<std::size_t> size;
    /// In the file, unless `bytes` has them.
    std::uint64_t offset = 0;
    std::vector<std::byte> bytes;
  };

  std::vector<Entry> entries_;
  std::size_t room_;
  std::optional<formats::ScratchFile> file_;
};

}  // namespace spiketrace::data
