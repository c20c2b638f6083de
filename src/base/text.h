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

/// How deeply JSON's brackets nest. To limit that through the parser's callback takes time that
/// grows with the square of a list's length.
std::int64_t json_depth(std::string_view text);

}  // namespace spiketrace
