#pragma once

#include <cstdint>
#include <string>
#include <utility>

#include "formats/tables/rows.h"

namespace spiketrace::formats {

struct Line {
  std::string text;
  /// From 1.
  std::int64_t number = 0;
  std::uint64_t offset = 0;
  bool is_ended = true;
};

/// Cuts text into lines, whatever ends them. A byte order mark is dropped, and UTF-16 narrowed.
class LineReader {
 public:
  LineReader(std::string name, Pull pull) : name_(std::move(name)), pull_(std::move(pull)) {}

  /// It waits for no byte past the line's end. False at the end of the text.
  bool read(Line& line);

 private:
  bool refill();

  std::string name_;
  Pull pull_;
  std::string buffer_;
  std::size_t at_ = 0;
  std::uint64_t pulled_ = 0;
  std::int64_t lines_ = 0;
  bool is_wide_ = false, follows_return_ = false;
};

}  // namespace spiketrace::formats
