#pragma once

#include <string_view>
#include <vector>

#include "logic/syntax/translation.h"

namespace spiketrace::logic {

struct Token {
  /// A word is a name or a variable, and may begin with '#'. A mark is any other symbol, or a
  /// string that is never closed.
  enum class Kind : std::uint8_t { word, number, string, mark, end };

  bool is(std::string_view wanted) const { return text == wanted; }

  Kind kind = Kind::end;
  /// Within the source's text.
  std::string_view text;
  Position position;
};

/// Limits on a term in either language: how deep its brackets may nest, and how high its tree may
/// be once each operator, and each entry of a list, counts as a level.
inline constexpr int kMostBrackets = 200, kHighestTree = 10'000;

enum class Language : std::uint8_t { lp, xlog };

/// Without comments, and with one token of the kind `end` last.
std::vector<Token> tokenize(const Source& source, Language language);

}  // namespace spiketrace::logic
