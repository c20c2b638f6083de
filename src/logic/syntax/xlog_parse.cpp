#include <fmt/core.h>

#include <algorithm>
#include <cctype>

#include "base/text.h"
#include "logic/syntax/lexer.h"
#include "logic/syntax/xlog_syntax.h"

namespace spiketrace::logic::xlog {
namespace {

class Parser {
 public:
  Parser(const Source& source, Translation& out)
      : tokens_(tokenize(source, Language::xlog)), out_(out) {}

  Module module() {
    repeat([&] { statement(); });
    return std::move(module_);
  }

  std::vector<Term> atoms() {
    std::vector<Term> found;
    repeat([&] { found.push_back(atom()); });
    return found;
  }

 private:
  using Kind = Term::Kind;
  /// Thrown once an error has been noted, to reach the end of the statement.
  struct Abandon {};

  void repeat(auto&& read) {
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

  const Token& peek(std::size_t ahead = 0) const {
    return tokens_[std::min(at_ + ahead, tokens_.size() - 1)];
  }
  const Token& take() { return tokens_[std::min(at_++, tokens_.size() - 1)]; }
  bool accept(std::string_view text) { return peek().is(text) && ++at_ > 0; }
  [[noreturn]] void refuse(const Position& where, const std::string& message) {
    out_.error(where, message);
    throw Abandon();
  }
  [[noreturn]] void expected(std::string_view what) {
    refuse(peek().position,
           fmt::format(
               "expected {}, but found {}", what,
               peek().kind == Token::Kind::end ? "the end" : fmt::format("'{:.60}'", peek().text)));
  }
  void expect(std::string_view text) {
    if (!accept(text)) expected(fmt::format("'{}'", text));
  }
  std::string name() {
    if (!is_name(peek().text)) expected("a name that begins with a small letter");
    return std::string(take().text);
  }
  void list_until(std::string_view close, auto&& read) {
    if (accept(close)) return;
    do {
      read();
    } while (accept(","));
    expect(close);
  }
  /// An operator counts until its literal ends, since a chain of them is a tree as deep as it is
  /// long.
  void descend() {
    if (++depth_ > kMostBrackets)
      refuse(peek().position,
             fmt::format("brackets and operators are nested more than {} deep here; flatten them, "
                         "or name the parts with 'is'",
                         kMostBrackets));
  }

  void statement() {
    const Position start = peek().position;
    // A keyword followed by a parenthesis names a predicate.
    const auto keyword = [&](std::string_view word) { return !peek(1).is("(") && accept(word); };
    if (accept("#pragma")) return pragma();
    const bool is_private = keyword("private");
    if (keyword("func")) {
      refuse(start, "'func' is not supported; write the expression with 'is' where it is used");
    } else if (is_private) {
      expect("pred");
      declaration(true);
    } else if (keyword("pred")) {
      declaration(false);
    } else if (keyword("domain")) {
      const std::string alias = name();
      expect(":");
      aliases_[alias] = type();
    } else if (keyword("use")) {
      import(start);
    } else if (accept("?-")) {
      module_.queries.push_back(atom());
    } else if (peek(1).is("::")) {
      choice();
    } else {
      clause(start);
    }
    expect(".");
  }

  void clause(const Position& start) {
    Clause made{.position = start};
    if (!peek().is(":-")) made.head = atom();
    if (made.head && peek().is("::")) refuse_annotation(*made.head);
    for (bool more = accept(":-"); more; more = accept(",")) made.body.push_back(literal());

    // As in xlog, these are statements only when they speak of an atom.
    const bool is_about_atom = made.head && made.body.empty() && !made.head->arguments.empty() &&
                               made.head->arguments[0].kind == Kind::compound;
    if (is_about_atom && made.head->predicate() == "evidence/2" &&
        (made.head->arguments[1].text == "true" || made.head->arguments[1].text == "false"))
      refuse(start, kNoEvidence);
    if (is_about_atom && made.head->predicate() == "query/1")
      return module_.probability_queries.push_back(made.head->arguments[0]);
    module_.clauses.push_back(std::move(made));
  }

  [[noreturn]] void refuse_annotation(const Term& annotation) {
    if (annotation.text == "nn")
      refuse(annotation.position,
             "'nn', a neural predicate, is not supported; write a choice such as '0.5::a(0); "
             "0.5::a(1).', and give it the network's probabilities when solving");
    if (annotation.text == "learnable")
      refuse(annotation.position, "'learnable' rules are not supported; write the rule itself");
    refuse(annotation.position, "only a probability can stand before '::'; give a number");
  }

  void pragma() {
    Pragma made{.position = peek().position};
    made.key = name();
    expect("=");
    if (accept("-")) made.value = "-";
    made.value += take().text;
    module_.pragmas.push_back(made);
  }

  void declaration(bool is_private) {
    Declaration made{.is_private = is_private, .position = peek().position};
    const std::string predicate = name();
    expect("(");
    list_until(")", [&] {
      made.names.push_back(peek(1).is(":") ? name() : "");
      accept(":");
      made.types.push_back(type());
    });
    const auto [entry, is_new] =
        module_.declarations.try_emplace(fmt::format("{}/{}", predicate, made.types.size()), made);
    if (entry->second.types != made.types)
      refuse(made.position, fmt::format("{} is declared otherwise on line {}; keep one",
                                        entry->first, entry->second.position.line));
  }

  std::string type() {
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

  void import(const Position& start) {
    Import made{name(), {}, start};
    while (accept("/")) made.path += "/" + name();
    if (accept("::")) {
      expect("{");
      list_until("}", [&] { made.names.push_back(name()); });
    }
    module_.imports.push_back(made);
  }

  void choice() {
    auto& options = module_.choices.emplace_back();
    do {
      if (peek().kind != Token::Kind::number) expected("a probability");
      const double probability =
          std::visit([](auto p) { return static_cast<double>(p); }, term().number);
      expect("::");
      options.emplace_back(probability, atom());
    } while (accept(";"));
    if (peek().is(":-"))
      refuse(peek().position,
             "probabilistic rules are not supported; give the probability to a new fact, one for "
             "each instance of the rule, as in '0.5::luck(). a() :- b(), luck().'");
  }

  Term atom() {
    Term made{.kind = Kind::compound, .position = peek().position};
    made.text = name();
    expect("(");
    list_until(")", [&] { made.arguments.push_back(term()); });
    return made;
  }

  Term term() {
    descend();
    Term made = plain_term();
    --depth_;
    return made;
  }

  Term plain_term() {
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

  static std::string unescaped(std::string_view text) {
    std::string plain;
    for (std::size_t k = 0; k < text.size(); ++k)
      plain += text[k] != '\\' ? text[k] : text[++k] == 'n' ? '\n' : text[k];
    return plain;
  }

  Term list(Term made) {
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
  Literal literal() {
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
    if (peek().is("=") && peek(1).is(".."))
      refuse(peek().position,
             "'=..' is a built-in of xlog, and is not supported; match the term in an atom");
    const std::vector<std::string_view> comparisons{"=", "==", "!=", "<", "<=", ">", ">="};
    if (made.term.kind == Kind::variable && peek().is("is")) {
      return {Literal::Kind::assignment, false, binary(made.term, [&] { return expression(); })};
    }
    if (std::ranges::count(comparisons, peek().text) > 0)
      return {Literal::Kind::comparison, false, binary(made.term, [&] { return term(); })};
    if (made.term.kind != Kind::compound)
      expected("a comparison, or parentheses after a predicate");
    return made;
  }

  Term binary(Term left, auto&& read_right) {
    descend();
    const Token& sign = take();
    Term made{Kind::compound, std::string(sign.text), sign.position};
    made.arguments.push_back(std::move(left));
    made.arguments.push_back(read_right());
    return made;
  }

  Term expression() {
    Term sum = product();
    while (peek().is("+") || peek().is("-"))
      sum = binary(std::move(sum), [&] { return product(); });
    return sum;
  }

  Term product() {
    Term made = factor();
    while (peek().is("*") || peek().is("/") || peek().is("%"))
      made = binary(std::move(made), [&] { return factor(); });
    return made;
  }

  Term factor() {
    if (!peek().is("(") && !(is_name(peek().text) && peek(1).is("(")) &&
        !(peek().is("-") && peek(1).kind != Token::Kind::number))
      return term();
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

  std::vector<Token> tokens_;
  Translation& out_;
  std::size_t at_ = 0;
  int depth_ = 0;
  /// So far, in all the open lists. To clingo each entry is a level below the one before.
  int list_entries_ = 0;
  std::map<std::string, std::string> aliases_;
  Module module_;
};

}  // namespace

bool is_aggregate(const Term& head_argument) {
  static const std::set<std::string> kNames{"count", "sum", "min", "max", "logsumexp"};
  const auto& [kind, text, position, arguments, number] = head_argument;
  return kind == Term::Kind::compound && kNames.contains(text) && arguments.size() == 1 &&
         arguments[0].kind == Term::Kind::variable;
}

Module parse(const Source& source, Translation& out) { return Parser(source, out).module(); }

std::vector<Term> parse_atoms(const Source& source, Translation& out) {
  return Parser(source, out).atoms();
}

}  // namespace spiketrace::logic::xlog
