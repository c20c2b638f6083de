#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <utility>

#include "formats/text.h"

namespace spiketrace::formats {

struct Line {
  std::string text;
  /// From 1.
  std::int64_t number = 0;
  /// Only the last line can lack its end.
  bool is_ended = true;
};

/// Cuts text into lines, whatever ends them.
class LineReader {
 public:
  LineReader(const std::string& name, Pull pull) : name_(name), stream_(name, std::move(pull)) {}

  /// It waits for no byte past the line's end. False at the end of the text.
  bool read(Line& line);
  /// The byte at which a line that is not ended begins.
  std::uint64_t offset_of(const Line& last) const { return stream_.offset_of(last.text); }

 private:
  std::string name_;
  TextStream stream_;
  std::string_view unread_;
  std::int64_t lines_ = 0;
  bool follows_return_ = false;
};

}  // namespace spiketrace::formats
