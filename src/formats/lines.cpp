#include "formats/lines.h"

#include <algorithm>
#include <utility>

#include "base/fail.h"
#include "base/text.h"

namespace spiketrace::formats {

bool LineReader::read(Line& line) {
  constexpr std::size_t kLongestLine = 1 << 24;
  line.text.clear();
  line.number = ++lines_;
  line.is_ended = false;
  while (!line.is_ended) {
    if (unread_.empty()) unread_ = stream_.read();
    if (unread_.empty()) break;
    if (std::exchange(follows_return_, false) && unread_.starts_with('\n'))
      unread_.remove_prefix(1);
    const auto end = std::ranges::find_if(unread_, [](char c) { return c == '\n' || c == '\r'; });
    line.text.append(unread_.substr(0, end - unread_.begin()));
    line.is_ended = end != unread_.end();
    follows_return_ = line.is_ended && *end == '\r';
    unread_ = {line.is_ended ? end + 1 : end, unread_.end()};
    if (line.text.size() > kLongestLine)
      fail<FileError>("{}:{}: the line is past the limit of {}; split it", name_, lines_,
                      format_bytes(kLongestLine));
  }
  // Files that were joined have a mark where each began.
  line.text.erase(0, line.text.size() - without_mark(line.text).size());
  return line.is_ended || !line.text.empty();
}

}  // namespace spiketrace::formats
