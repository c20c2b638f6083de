#pragma once

#include <source_location>
#include <string>
#include <utility>

namespace spiketrace {

/// A line of the user's C++, Python or TOML. Line 0 means unknown.
struct SourceLocation {
  SourceLocation() = default;
  SourceLocation(std::string file_name, int line_number)
      : file(std::move(file_name)), line(line_number) {}
  SourceLocation(const std::source_location& where)
      : file(where.file_name()), line(static_cast<int>(where.line())) {}

  bool known() const { return line > 0; }
  /// Such as "model.py:12".
  std::string str() const { return file + ":" + std::to_string(line); }

  std::string file;
  int line = 0;
};

}  // namespace spiketrace
