#include "formats/byte_stream.h"

#include <fmt/format.h>
#include <span>

#include "base/fail.h"
#include "formats/text.h"

namespace spiketrace::formats {

std::string_view ByteStream::peek(std::uint64_t count) {
  constexpr std::uint64_t kLeastRead = 1 << 16;
  count = std::min(count, left());
  if (offset_ + count > buffer_offset_ + buffer_.size()) {
    buffer_.resize(std::min(std::max(count, kLeastRead), left()));
    buffer_offset_ = offset_;
    file_.read(offset_, std::as_writable_bytes(std::span(buffer_)));
  }
  return std::string_view(buffer_).substr(offset_ - buffer_offset_, count);
}

std::optional<std::string> ByteStream::take_header_line(std::string_view mark,
                                                        std::uint64_t record_bytes) {
  constexpr std::uint64_t kUsualLine = 256, kLongestLine = 1 << 20, kSurelyText = 8;
  if (peek(mark.size()) != mark) return std::nullopt;
  std::size_t end = std::string_view::npos;
  for (std::uint64_t size = kUsualLine; size <= kLongestLine && end == std::string_view::npos;
       size *= 2)
    end = peek(size).find('\n');
  if (end == std::string_view::npos && left() > 2 * kSurelyText && is_printable(peek(kLongestLine)))
    fail<FileError>(
        "{} is truncated or damaged: the line of its header at byte {} does not end within {} "
        "bytes; copy it again",
        name(), offset_, std::min(left(), kLongestLine));
  if (end == std::string_view::npos || !is_printable(peek(end))) return std::nullopt;
  if (end < kSurelyText && !peek(end + 2).ends_with(mark[0]) && left() % record_bytes == 0 &&
      (left() - end - 1) % record_bytes != 0 && peek(5) != "% end")
    return std::nullopt;
  std::string line(take(end + 1));
  line.erase(line.find_last_not_of(" \r\n") + 1);
  return line;
}

std::string truncation_warning(const std::string& file, std::uint64_t offset) {
  return fmt::format("{} is truncated at byte offset {}; the whole events that it has were read",
                     file, offset);
}

}  // namespace spiketrace::formats
