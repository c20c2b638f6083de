#pragma once

#include <algorithm>
#include <cstdint>
#include <filesystem>
#include <optional>
#include <string>
#include <string_view>

#include "formats/bytes.h"
#include "formats/file.h"

namespace spiketrace::formats {

/// Reads a file from front to back through a buffer. Each view lasts until the next call.
class ByteStream {
 public:
  explicit ByteStream(const std::filesystem::path& path) : file_(path) {}

  const std::string& name() const { return file_.name(); }
  std::uint64_t offset() const { return offset_; }
  std::uint64_t left() const { return file_.size() - offset_; }

  /// The next `count` bytes, or fewer at the end.
  std::string_view peek(std::uint64_t count);
  void skip(std::uint64_t count) { offset_ += std::min(count, left()); }
  std::string_view take(std::uint64_t count) {
    const std::string_view bytes = peek(count);
    skip(bytes.size());
    return bytes;
  }

  /// The header's next line, if that is text and begins with `mark`. Binary data may begin with the
  /// mark too, and is taken to come in records of `record_bytes`.
  std::optional<std::string> take_header_line(std::string_view mark, std::uint64_t record_bytes);

 private:
  InputFile file_;
  std::string buffer_;
  std::uint64_t buffer_offset_ = 0, offset_ = 0;
};

std::string truncation_warning(const std::string& file, std::uint64_t offset);

}  // namespace spiketrace::formats
