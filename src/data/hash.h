#pragma once

#include <bit>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <span>

namespace spiketrace::data {

/// Catches accidents, not forgery. Checkpoints store what it gives, so it must never change.
class Hash {
 public:
  void add(std::uint64_t word) { state_ = std::rotl((state_ ^ word) * 0x9e3779b97f4a7c15, 29); }

  /// Adds whole words, and returns the few bytes that are left.
  std::span<const std::byte> add_words(std::span<const std::byte> bytes) {
    std::uint64_t word = 0;
    for (; bytes.size() >= sizeof word; bytes = bytes.subspan(sizeof word)) {
      std::memcpy(&word, bytes.data(), sizeof word);
      add(word);
    }
    return bytes;
  }

  template <class Range>
  void add_all(const Range& elements) {
    const std::span<const std::byte> bytes = std::as_bytes(std::span(elements));
    add(bytes.size());
    for (const std::byte rest : add_words(bytes)) add(static_cast<std::uint64_t>(rest));
  }

  std::uint64_t value() const { return state_; }

 private:
  std::uint64_t state_ = 1;
};

}  // namespace spiketrace::data
