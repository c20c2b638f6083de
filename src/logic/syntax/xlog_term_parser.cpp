#include "logic/syntax/xlog_term_parser.h"

#include <fmt/core.h>

#include <algorithm>
#include <cctype>

#include "base/text.h"

namespace spiketrace::logic::xlog {
namespace {

/// Thrown once an error has been noted, to reach the end of the statement.
struct Abandon {};

std::string unescaped(std::string_view text) {
  std::string plain;
  for (std::size_t k = 0; k < text.size(); ++k)
    plain += text[k] != '\\' ? text[k] : text[++k] == 'n' ? '\n' : text[k];
  return plain;
}

}  // namespace

void TermParser::repeat(const std::function<void()>& read) {
  while (peek().kind != Token::Kind::end) {
    try {
      depth_ = list_entries_ = 0;
      read();
    } catch (const Abandon&) {
      while (peek().kind != Token::Kind::end && !take().is(".")) {
      }
    }
  }
}

const Token& TermParser::peek(std::size_t ahead) {
  while (ahead_.size() <= ahead) ahead_.push_back(lexer_.next());
  return ahead_[ahead];
}

Token TermParser::take() {
  const Token token = peek();
  ahead_.pop_front();
  return token;
}

bool TermParser::accept(std::string_view text) {
  const bool is_next = peek().is(text);
  if (is_next) take();
  return is_next;
}

void TermParser::refuse(const Position& where, const std::string& message) {
  out_.error(where, message);
  throw Abandon();
}

void TermParser::expected(std::string_view what) {
  refuse(peek().position,
         fmt::format(
             "expected {}, but found {}", what,
             peek().kind == Token::Kind::end ? "the end" : fmt::format("'{:.60}'", peek().text)));
}

void TermParser::expect(std::string_view text) {
  if (!accept(text)) expected(fmt::format("'{}'", text));
}

std::string TermParser::name() {
  if (!is_name(peek().text)) expected("a name that begins with a small letter");
  return std::string(take().text);
}

/// An operator counts until its literal ends, since a chain of them is a tree as deep as it is
/// long.
void TermParser::descend() {
  if (++depth_ > kMostBrackets)
    refuse(peek().position,
           fmt::format("brackets and operators are nested more than {} deep here; flatten them, "
                       "or name the parts with 'is'",
                       kMostBrackets));
}

std::string TermParser::type() {
  std::vector<std::string> known{"u32",  "u64",    "i32",  "i64",      "f32",    "f64",
                                 "bool", "symbol", "term", "compound", "predref"};
  const Position start = peek().position;
  std::string word = name();
  if (word == "list") {
    descend();
    expect("<");
    const std::string element = type();
    expect(">");
    --depth_;
    // An alias brings brackets of its own.
    if (std::ranges::count(element, '<') >= kMostBrackets)
      refuse(start,
             fmt::format("this type is nested more than {} deep; flatten it", kMostBrackets));
    return "list<" + element + ">";
  }
  if (aliases_.contains(word)) return aliases_[word];
  if (std::ranges::count(known, word) == 0)
    refuse(start, fmt::format("unknown type '{}'; {}", word, suggest(word, known)));
  return word;
}

Term TermParser::atom() {
  Term made{.kind = Kind::compound, .position = peek().position};
  made.text = name();
  expect("(");
  list_until(")", [&] { made.arguments.push_back(term()); });
  return made;
}

Term TermParser::term() {
  descend();
  Term made = plain_term();
  --depth_;
  return made;
}

Term TermParser::plain_term() {
  Term made{.text = std::string(peek().text), .position = peek().position};
  if (peek().kind == Token::Kind::number ||
      (peek().is("-") && peek(1).kind == Token::Kind::number)) {
    if (accept("-")) made.text += peek().text;
    const std::optional<Number> number = parse_number(made.text);
    if (!number)
      refuse(made.position,
             fmt::format("{} fits none of i64, u64 and f64; scale it down", made.text));
    made.kind = Kind::number;
    made.number = *number;
  } else if (peek().kind == Token::Kind::string) {
    made.text = unescaped(peek().text.substr(1, peek().text.size() - 2));
  } else if (accept("[")) {
    return list(made);
  } else if (is_name(made.text)) {
    if (peek(1).is("(")) return atom();
  } else if (peek().is("_") ||
             (peek().kind == Token::Kind::word && std::isupper(made.text[0]) != 0)) {
    made.kind = peek().is("_") ? Kind::wildcard : Kind::variable;
  } else {
    expected("a term");
  }
  take();
  return made;
}

Term TermParser::list(Term made) {
  constexpr std::size_t kLongest = 200;
  made.kind = Kind::list;
  const int outer_entries = list_entries_;
  list_until("]", [&] {
    if (++list_entries_ > kHighestTree)
      refuse(made.position,
             fmt::format("these lists' entries are nested more than {} deep; write them as facts",
                         kHighestTree));
    made.arguments.push_back(term());
    if (made.arguments.size() > kLongest)
      refuse(made.position,
             fmt::format("this list has more than {} entries; write them as facts", kLongest));
    if (!accept("|")) return;
    made.kind = Kind::cons;
    made.arguments.push_back(term());
    if (!peek().is("]")) expected("']'");
  });
  list_entries_ = outer_entries;
  return made;
}

/// A chain collapses to the operator next to its atom.
Literal TermParser::literal() {
  depth_ = 0;
  Literal made;
  const auto is_operator = [&] {
    return (peek().is("know") || peek().is("possible")) && peek(1).kind == Token::Kind::word;
  };
  bool is_pending = accept("not");
  int operators = 0;
  for (; is_operator(); ++operators) {
    made.is_negated ^= is_pending;
    made.kind = take().is("know") ? Literal::Kind::know : Literal::Kind::possible;
    is_pending = accept("not");
  }
  if (operators == 1 && is_pending)
    refuse(peek().position,
           "'not' cannot follow a lone operator; write 'not possible a()' for 'know not a()'");
  made.is_negated ^= is_pending;
  if (operators > 0 && is_pending)
    made.kind = made.kind == Literal::Kind::know ? Literal::Kind::possible : Literal::Kind::know;
  if (operators > 0 || is_pending) {
    made.term = atom();
    return made;
  }
  made.term = term();
  if (peek().is("=") && peek(1).is("..")) {
    take();
    made.term = binary(made.term, [&] { return term(); });
    made.term.text = "=..";
    return {Literal::Kind::built_in, false, made.term};
  }
  if (made.term.kind == Kind::variable && peek().is("is")) {
    return {Literal::Kind::assignment, false, binary(made.term, [&] { return expression(); })};
  }
  if (is_at_comparison())
    return {Literal::Kind::comparison, false, binary(made.term, [&] { return term(); })};
  if (made.term.kind != Kind::compound) expected("a comparison, or parentheses after a predicate");
  return made;
}

Term TermParser::binary(Term left, const std::function<Term()>& read_right) {
  descend();
  const Token sign = take();
  Term made{Kind::compound, std::string(sign.text), sign.position};
  made.arguments.push_back(std::move(left));
  made.arguments.push_back(read_right());
  return made;
}

bool TermParser::is_at_comparison() {
  constexpr std::array<std::string_view, 7> kSigns{"=", "==", "!=", "<", "<=", ">", ">="};
  return std::ranges::count(kSigns, peek().text) > 0;
}

Term TermParser::expression() {
  Term sum = product();
  while (peek().is("+") || peek().is("-")) sum = binary(std::move(sum), [&] { return product(); });
  return sum;
}

Term TermParser::product() {
  Term made = factor();
  while (peek().is("*") || peek().is("/") || peek().is("%"))
    made = binary(std::move(made), [&] { return factor(); });
  return made;
}

Term TermParser::factor() {
  if (!peek().is("(") && !(is_name(peek().text) && peek(1).is("(")) &&
      !(peek().is("-") && peek(1).kind != Token::Kind::number))
    return term();
  if (peek().is("if"))
    refuse(peek().position, "'if' can stand only at the start of a function's value");
  descend();
  Term made{Kind::compound, std::string(peek().text), peek().position};
  if (take().is("(")) {
    made = expression();
    expect(")");
  } else if (made.text == "-") {
    made.arguments.push_back(factor());
  } else {
    expect("(");
    list_until(")", [&] {
      const Position start = peek().position;
      made.arguments.push_back(made.text == "cast" && made.arguments.size() == 1
                                   ? Term{Kind::symbol, type(), start}
                                   : expression());
    });
  }
  return made;
}

Term TermParser::function_value() {
  if (!peek().is("if")) return expression();
  descend();
  Term made{Kind::compound, "if", take().position};
  const int depth = depth_;
  Term left = expression();
  if (!is_at_comparison()) expected("a comparison");
  made.arguments.push_back(binary(std::move(left), [&] { return expression(); }));
  for (const char* word : {"then", "else"}) {
    expect(word);
    depth_ = depth;
    made.arguments.push_back(function_value());
  }
  return made;
}

}  // namespace spiketrace::logic::xlog
