#include "formats/tables/lines.h"

#include "base/fail.h"
#include "base/text.h"

namespace spiketrace::formats {

bool LineReader::refill() {
  buffer_.resize(1 << 16);
  buffer_.resize(pull_(buffer_));
  at_ = 0;
  if (pulled_ == 0) is_wide_ = buffer_.starts_with("\xff\xfe") || buffer_.starts_with("\xfe\xff");
  if (pulled_ == 0 && is_wide_) at_ = 2;
  pulled_ += buffer_.size();
  return !buffer_.empty();
}

bool LineReader::read(Line& line) {
  constexpr std::size_t kLongestLine = 1 << 24;
  line.text.clear();
  line.number = ++lines_;
  line.offset = pulled_ - (buffer_.size() - at_);
  line.is_ended = false;
  while (!line.is_ended && (at_ < buffer_.size() || refill())) {
    for (; at_ < buffer_.size() && !line.is_ended; ++at_) {
      const char letter = buffer_[at_];
      if (letter == '\0' && is_wide_) continue;
      if (std::exchange(follows_return_, letter == '\r') && letter == '\n') {
        line.offset = pulled_ - (buffer_.size() - at_ - 1);
        continue;
      }
      line.is_ended = letter == '\n' || letter == '\r';
      if (!line.is_ended) line.text += letter;
    }
    if (line.text.size() > kLongestLine)
      fail<FileError>("{}:{}: the line is past the limit of {}; split it", name_, lines_,
                      format_bytes(kLongestLine));
  }
  if (line.text.starts_with("\xef\xbb\xbf")) line.text.erase(0, 3);
  return line.is_ended || !line.text.empty();
}

}  // namespace spiketrace::formats
