#pragma once

#include <string_view>

namespace spiketrace::test {

/// Gives `content` to the parsers of one kind: "recording", "table", "checkpoint", "config" or
/// "logic". They may refuse it as bad input, and must do nothing else.
void parse_as(std::string_view target, std::string_view content);

}  // namespace spiketrace::test
