#include "logic/syntax/lexer.h"

#include <algorithm>
#include <array>
#include <cctype>

namespace spiketrace::logic {
namespace {

bool is_digit(char c) { return c >= '0' && c <= '9'; }
bool is_in_word(unsigned char c) {
  return c < 128 && (std::isalnum(c) != 0 || c == '_' || c == '\'');
}

std::size_t run_from(std::string_view text, std::size_t at, auto belongs) {
  while (at < text.size() && belongs(text[at])) ++at;
  return at;
}

/// clingo's block comments nest, and a line comment within one hides the rest of its line.
std::size_t comment_length(std::string_view text, Language language) {
  const auto end_of_line = [&](std::size_t at) {
    return std::min(text.find('\n', at), text.size());
  };
  if (language == Language::xlog) return text.starts_with("//") ? end_of_line(0) : 0;
  if (!text.starts_with("%*"))
    return text.starts_with('%') || text.starts_with("#!") ? end_of_line(0) : 0;
  std::size_t at = 2;
  for (int depth = 1; depth > 0 && at < text.size();) {
    const std::string_view pair = text.substr(at, 2);
    if (pair == "%*" || pair == "*%") {
      depth += pair == "%*" ? 1 : -1;
      at += 2;
    } else {
      at = text[at] == '%' ? end_of_line(at) : at + 1;
    }
  }
  return at;
}

/// With any fraction and exponent.
std::size_t real_length(std::string_view text) {
  std::size_t at = run_from(text, 0, is_digit);
  if (at + 1 < text.size() && text[at] == '.' && is_digit(text[at + 1]))
    at = run_from(text, at + 1, is_digit);
  if (at + 1 >= text.size() || (text[at] != 'e' && text[at] != 'E')) return at;
  const std::size_t digits = at + (text[at + 1] == '-' || text[at + 1] == '+' ? 2 : 1),
                    end = run_from(text, digits, is_digit);
  return end > digits ? end : at;
}

std::pair<Token::Kind, std::size_t> measure(std::string_view text, Language language) {
  using Kind = Token::Kind;
  if (is_digit(text[0])) {
    // In clingo's language a real can only be a probability.
    const std::size_t real = real_length(text), after = run_from(text, real, [](unsigned char c) {
                                                  return std::isspace(c) != 0;
                                                });
    return {Kind::number, language == Language::xlog || text.substr(after).starts_with("::")
                              ? real
                              : run_from(text, 0, is_in_word)};
  }
  if (is_in_word(text[0]) || text[0] == '#') return {Kind::word, run_from(text, 1, is_in_word)};
  if (text[0] == '"') {
    std::size_t at = 1;
    while (at < text.size() && text[at] != '"' && text[at] != '\n') at += text[at] == '\\' ? 2 : 1;
    if (at < text.size() && text[at] == '"') return {Kind::string, at + 1};
    return {Kind::mark, std::min(at, text.size())};
  }
  constexpr std::array<std::string_view, 9> kPairs{":-", "::", "?-", ":~", "..",
                                                   "==", "!=", "<=", ">="};
  if (std::ranges::count(kPairs, text.substr(0, 2)) > 0) return {Kind::mark, 2};
  return {Kind::mark, run_from(text, 1, [](unsigned char c) { return (c & 0xc0) == 0x80; })};
}

}  // namespace

bool Token::is_variable() const {
  const std::size_t letter = text.find_first_not_of('_');
  return kind == Kind::word && letter != std::string_view::npos && std::isupper(text[letter]) != 0;
}

Token Lexer::next() {
  const auto take = [&](std::size_t length) {
    const std::string_view taken = rest_.substr(0, length);
    position_.advance(taken);
    rest_.remove_prefix(length);
    return taken;
  };
  while (!rest_.empty()) {
    const bool is_space = std::isspace(static_cast<unsigned char>(rest_[0])) != 0;
    const std::size_t skipped = is_space ? 1 : comment_length(rest_, language_);
    if (skipped == 0) {
      const Position start = position_;
      const auto [kind, length] = measure(rest_, language_);
      return {kind, take(length), start};
    }
    take(skipped);
  }
  return {Token::Kind::end, rest_, position_};
}

std::vector<Token> tokenize(const Source& source, Language language) {
  Lexer lexer(source, language);
  std::vector<Token> tokens{lexer.next()};
  while (tokens.back().kind != Token::Kind::end) tokens.push_back(lexer.next());
  return tokens;
}

std::string text_of(Tokens tokens) {
  std::string text;
  for (const Token& token : tokens) text += token.text;
  return text;
}

std::vector<Tokens> split_at(Tokens tokens, std::initializer_list<std::string_view> separators) {
  std::vector<Tokens> parts;
  auto first = tokens.begin();
  int depth = 0;
  for (auto token = first; token != tokens.end(); ++token) {
    depth += token->opens() ? 1 : token->closes() ? -1 : 0;
    if (depth != 0 || std::ranges::count(separators, token->text) == 0) continue;
    parts.emplace_back(first, token);
    first = token + 1;
  }
  parts.emplace_back(first, tokens.end());
  return parts;
}

}  // namespace spiketrace::logic
