#include "logic/syntax/lp_checks.h"

#include <fmt/core.h>

#include <algorithm>
#include <cctype>
#include <limits>

#include "logic/syntax/terms.h"

namespace spiketrace::logic {
namespace {

bool is_operand(const Token& token) { return token.kind != Token::Kind::mark && !token.is("not"); }
bool follows_operand(Tokens tokens, std::size_t k) {
  return k > 0 && (is_operand(tokens[k - 1]) || tokens[k - 1].closes());
}

/// Whether it stands between terms or literals, which clingo keeps in flat lists.
bool separates(Tokens tokens, std::size_t k, bool is_outermost) {
  const Token& token = tokens[k];
  if (token.is("|"))
    return is_outermost && follows_operand(tokens, k) && k + 1 < tokens.size() &&
           tokens[k + 1].kind == Token::Kind::word;
  return token.is(",") || token.is(";") || token.is(":") || token.is(":-");
}

/// Bounds the height of clingo's tree without parsing: a term is no higher than the number of its
/// own operators, plus the height of the highest bracket in it.
void check_depth(Tokens tokens, Translation& out) {
  struct Bracket {
    int height() const { return std::max(highest_finished, operators + highest_inner); }

    int highest_finished = 0;
    /// Of the term that is being read.
    int operators = 0, highest_inner = 0;
  };
  std::vector<Bracket> open(1);
  for (std::size_t k = 0; k < tokens.size(); ++k) {
    const Token& token = tokens[k];
    if (token.opens()) {
      open.emplace_back();
    } else if (token.closes() && open.size() > 1) {
      const int height = open.back().height() + 1;
      open.pop_back();
      open.back().highest_inner = std::max(open.back().highest_inner, height);
    } else if (separates(tokens, k, open.size() == 1)) {
      open.back() = {.highest_finished = open.back().height()};
    } else if (token.kind == Token::Kind::mark) {
      ++open.back().operators;
    }
    if (std::ssize(open) - 1 > kMostBrackets)
      return out.error(
          token.position,
          fmt::format("terms are nested more than {} deep; flatten them", kMostBrackets));
    if (open.back().height() > kHighestTree)
      return out.error(token.position,
                       fmt::format("this term's operators are nested more than {} deep; split it "
                                   "among several rules, or use #sum",
                                   kHighestTree));
  }
}

void check_number(const Token& token, Translation& out) {
  const bool has_base =
      token.text.size() > 2 && token.text[0] == '0' && std::isalpha(token.text[1]) != 0;
  const int base = !has_base ? 10 : token.text[1] == 'x' ? 16 : token.text[1] == 'o' ? 8 : 2;
  if (std::strtoull(std::string(token.text.substr(has_base ? 2 : 0)).c_str(), nullptr, base) >
      std::numeric_limits<int>::max())
    out.error(token.position,
              fmt::format(
                  "{} does not fit clingo's 32-bit integers; scale it down, or write it in quotes",
                  token.text));
}

/// clingo would read on inside a string that it cannot take, where nothing has been checked.
void check_string(const Token& token, Translation& out) {
  if (token.kind != Token::Kind::string)
    return out.error(token.position, "this string never ends; close it on the same line");
  const std::string_view text = token.text;
  for (std::size_t at = text.find('\\'); at != std::string_view::npos;
       at = text.find('\\', at + 2)) {
    if (text[at + 1] != '\\' && text[at + 1] != '"' && text[at + 1] != 'n')
      return out.error(token.position,
                       R"(a string's only escapes are \\, \" and \n; double the backslash)");
  }
}

void check_token(Tokens tokens, std::size_t k, Translation& out) {
  static const std::set<std::string_view> kRefused{
      "#script", "#minimize",  "#maximize", "#minimise", "#maximise", ":~",
      "#edge",   "#heuristic", "#project",  "#theory",   "@"};
  const Token& token = tokens[k];
  const auto is_ahead = [&](std::size_t ahead, std::string_view text) {
    return k + ahead < tokens.size() && tokens[k + ahead].is(text);
  };
  if (kRefused.contains(token.text))
    out.error(token.position,
              fmt::format("'{}' has no meaning in an epistemic program; remove it", token.text));
  if (token.text.starts_with(kHidden))
    out.error(token.position,
              fmt::format("names that begin with {} are reserved; choose another", kHidden));
  if (token.is("\\") && is_ahead(1, "+"))
    out.error(token.position, "Prolog's '\\+' is not supported; write 'not'");
  if (token.is("&") && !follows_operand(tokens, k) && !(k > 0 && tokens[k - 1].is("|")) &&
      !is_ahead(2, "{"))
    out.error(token.position, "write a subjective literal as &k{atom} or &m{atom}");
  if (token.kind == Token::Kind::number) check_number(token, out);
  if (token.text.starts_with('"')) check_string(token, out);
}

}  // namespace

void check_for_clingo(Tokens tokens, Translation& out) {
  for (std::size_t k = 0; k < tokens.size(); ++k) check_token(tokens, k, out);
  check_depth(tokens, out);
}

bool is_one_atom(Tokens tokens) {
  if (!tokens.empty() && tokens[0].is("-")) tokens = tokens.subspan(1);
  if (tokens.empty() || tokens[0].kind != Token::Kind::word) return false;
  const std::size_t letter = tokens[0].text.find_first_not_of('_');
  if (letter == std::string_view::npos || !is_name(tokens[0].text.substr(letter, 1))) return false;
  int depth = 0;
  for (const Token& token : tokens.subspan(1)) {
    depth += token.is("(") ? 1 : token.is(")") ? -1 : 0;
    const bool is_last_bracket = &token == &tokens.back() && token.is(")");
    if (depth < 0 || (depth == 0) != is_last_bracket) return false;
  }
  return depth == 0;
}

}  // namespace spiketrace::logic
