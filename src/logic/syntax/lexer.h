#pragma once

#include <span>
#include <string_view>
#include <vector>

#include "logic/syntax/translation.h"

namespace spiketrace::logic {

struct Token {
  /// A word is a name or a variable, and may begin with '#'. A mark is any other symbol, or a
  /// string that is never closed.
  enum class Kind : std::uint8_t { word, number, string, mark, end };

  bool is(std::string_view wanted) const { return text == wanted; }
  bool opens() const { return is("(") || is("[") || is("{"); }
  bool closes() const { return is(")") || is("]") || is("}"); }
  /// With a name, unlike the wildcard `_`.
  bool is_variable() const;
  /// A variable or the wildcard.
  bool is_open() const { return is_variable() || is("_"); }

  Kind kind = Kind::end;
  /// Within the source's text.
  std::string_view text;
  Position position;
};

/// Limits on a term in either language: how deep its brackets may nest, and how high its tree may
/// be once each operator, and each entry of a list, counts as a level.
inline constexpr int kMostBrackets = 200, kHighestTree = 10'000;

enum class Language : std::uint8_t { lp, xlog };

/// Gives the tokens one by one, without comments, and then ever more of the kind `end`.
class Lexer {
 public:
  Lexer(const Source& source, Language language)
      : rest_(source.text), position_{&source}, language_(language) {}

  Token next();

 private:
  std::string_view rest_;
  Position position_;
  Language language_;
};

using Tokens = std::span<const Token>;

/// All of them, with one token of the kind `end` last.
std::vector<Token> tokenize(const Source& source, Language language);
/// With nothing between them.
std::string text_of(Tokens tokens);
/// The parts between those `separators` that stand outside all brackets.
std::vector<Tokens> split_at(Tokens tokens, std::initializer_list<std::string_view> separators);

}  // namespace spiketrace::logic
