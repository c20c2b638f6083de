#pragma once

#include <algorithm>
#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

namespace spiketrace {

std::string join(const std::vector<std::string>& parts, std::string_view separator = ", ");
std::vector<std::string> split(std::string_view text, char separator);

/// The end of a message about an unknown name: the nearest of `known` if one is close, and then
/// all of them, as in "did you mean 'adam'? The choices are: sgd, adam".
std::string suggest(std::string_view unknown, const std::vector<std::string>& known);

/// Such as "1.5 MiB".
std::string format_bytes(std::int64_t bytes);

/// Of the ASCII letters.
std::string lower_case(std::string text);

/// Whether `text` begins as "#N/A" or "#DIV/0!" do, which are cells and not comments.
inline bool is_spreadsheet_error(std::string_view text) {
  return text.starts_with("#N/A") ||
         (text.starts_with('#') && text.size() > 4 &&
          text.substr(
                  std::min(text.find_first_not_of("ABCDEFGHIJKLMNOPQRSTUVWXYZ/0", 1), text.size()))
                  .find_first_of("!?") == 0 &&
          text[1] != '!');
}

/// How deeply JSON's brackets nest. To limit that through the parser's callback takes time that
/// grows with the square of a list's length.
std::int64_t json_depth(std::string_view text);

}  // namespace spiketrace
