#pragma once

#include <deque>

#include "logic/syntax/lexer.h"
#include "logic/syntax/xlog_syntax.h"

namespace spiketrace::logic::xlog {

/// Reads the parts that xlog's statements are made of, by recursive descent.
class TermParser {
 public:
  TermParser(const Source& source, Translation& out) : out_(out), lexer_(source, Language::xlog) {}

  /// Calls `read` until the text ends. After an error, it goes on from the next full stop.
  void repeat(const std::function<void()>& read);

  Term atom();
  Term term();
  Literal literal();
  /// What a function gives: an expression, or `if` with two of these.
  Term function_value();
  std::string type();
  std::string name();

 protected:
  using Kind = Term::Kind;

  const Token& peek(std::size_t ahead = 0);
  Token take();
  bool accept(std::string_view text);
  void expect(std::string_view text);
  [[noreturn]] void expected(std::string_view what);
  [[noreturn]] void refuse(const Position& where, const std::string& message);
  void list_until(std::string_view close, auto&& read) {
    if (accept(close)) return;
    do {
      read();
    } while (accept(","));
    expect(close);
  }

  Translation& out_;
  std::map<std::string, std::string> aliases_;

 private:
  void descend();
  Term plain_term();
  Term list(Term made);
  Term binary(Term left, const std::function<Term()>& read_right);
  bool is_at_comparison();
  Term expression();
  Term product();
  Term factor();

  Lexer lexer_;
  std::deque<Token> ahead_;
  int depth_ = 0;
  /// So far, in all the open lists. To clingo each entry is a level below the one before.
  int list_entries_ = 0;
};

}  // namespace spiketrace::logic::xlog
