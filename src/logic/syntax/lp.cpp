#include "logic/syntax/lp.h"

#include <fmt/core.h>

#include <algorithm>
#include <cctype>

#include "logic/syntax/lp_checks.h"
#include "logic/syntax/problog_directives.h"
#include "logic/syntax/terms.h"

namespace spiketrace::logic {
namespace {

class LpRewriter {
 public:
  LpRewriter(const Source& source, Translation& out, std::set<std::filesystem::path>& included,
             ProbLogDirectives& directives)
      : source_(out.keep(source)),
        out_(out),
        included_(included),
        directives_(directives),
        text_(source_.text) {}

  void run() {
    const std::vector<Token> tokens = tokenize(source_, Language::lp);
    for (auto first = tokens.begin(); first->kind != Token::Kind::end;) {
      // What follows the full stop of `#external a. [true]` counts as a statement of its own.
      const std::string_view last = first->is("[") ? "]" : ".";
      const auto stop = std::ranges::find(first, tokens.end() - 1, last, &Token::text);
      if (stop->kind == Token::Kind::end)
        out_.error(first->position, "this statement never ends; add a full stop");
      rewrite({first, stop + 1});
      first = stop->kind == Token::Kind::end ? stop : stop + 1;
    }
    write();
  }

 private:
  /// Each constraint's mark goes on a line of its own, before its first literal.
  void write() {
    const std::string_view text = text_;
    std::size_t written = 0;
    Position start{&source_};
    for (const Tokens constraint : constraints_) {
      const std::size_t end = offset_of(constraint[1]);
      out_.add_verbatim(text.substr(written, end - written), start);
      out_.add_line(
          out_.mark_constraint(constraint[0].position) + (constraint[1].is(".") ? "" : ","),
          constraint[0].position);
      written = end;
      start = constraint[1].position;
    }
    out_.add_verbatim(text.substr(written), start);
    if (has_parts_) out_.add_line("#program base.", start);
  }

  /// `statement` ends with its full stop.
  void rewrite(Tokens statement) {
    if (statement[0].is("#show")) return show(statement);
    if (statement[0].is("#include")) return include(statement);
    directives_.note(statement);
    if (std::ranges::count(statement, "::", &Token::text) > 0) return choice(statement);
    check_for_clingo(statement, out_);
    if (statement[0].is("#program")) part(statement);
    if (statement[0].is(":-")) constraints_.push_back(statement);
    bool is_in_body = false;
    for (std::size_t k = 0; k < statement.size(); ++k) {
      const Token& token = statement[k];
      is_in_body = is_in_body || token.is(":-");
      if (!token.is("&") || k + 2 >= statement.size() || !statement[k + 2].is("{")) continue;
      if (!is_in_body)
        return out_.error(token.position, "a subjective literal can stand only in a rule's body");
      subjective(statement.subspan(k), statement[k - 1].is("not") && !statement[k - 2].is("not"));
    }
  }

  void part(Tokens statement) {
    has_parts_ = true;
    if (!statement[1].is("base"))
      out_.warn(statement[0].position,
                fmt::format("the rules of '#program {}' are left out, since only base is ground",
                            statement[1].text));
  }

  /// `&k{not p(X)}` becomes `&n(    p(X))`, in which clingo evaluates the atom as a term.
  void subjective(Tokens rest, bool is_negated) {
    const auto close = std::find_if(rest.begin() + 3, rest.end(), [](const Token& t) {
      return t.is("}") || t.is("{") || t.is("&");
    });
    const bool is_know = rest[1].is("k");
    if ((!is_know && !rest[1].is("m")) || close == rest.end() || !close->is("}"))
      return out_.error(rest[0].position,
                        "write a subjective literal as &k{atom} or &m{atom}, and do not nest them");
    auto atom = rest.begin() + 3;
    for (; atom->is("not") || atom->is("~"); ++atom) blank({atom, 1});
    const std::ptrdiff_t negations = atom - rest.begin() - 3;
    if (negations > 2 || !is_one_atom({atom, close}))
      return out_.error(atom->position,
                        "a subjective literal holds one atom, after at most two 'not'");
    at(rest[1]) = negations == 1              ? (is_know ? 'n' : 'o')
                  : is_know && negations == 2 ? 'l'
                                              : rest[1].text[0];
    at(rest[2]) = '(';
    at(*close) = ')';
    ++out_.operators[(is_know ? 0 : 1) + (is_negated ? 2 : 0)];
  }

  void show(Tokens statement) {
    const std::string signature =
        without_spaces(text_of(statement.subspan(1, statement.size() - 2)));
    const bool is_signature =
        statement.size() == (statement[1].is("-") ? 6 : 5) && statement.end()[-3].is("/");
    if (!signature.empty() && !is_signature)
      return out_.error(statement[0].position,
                        "#show takes a signature here, such as p/1, and no terms");
    if (!out_.shown) out_.shown.emplace();
    out_.shown->insert(signature);
    blank(statement);
  }

  void include(Tokens statement) {
    constexpr std::size_t kMostFiles = 256;
    if (statement.size() != 3 || statement[1].kind != Token::Kind::string ||
        included_.size() > kMostFiles)
      return out_.error(
          statement[0].position,
          fmt::format("#include takes a file's name in quotes, for at most {} files", kMostFiles));
    const std::string_view name = statement[1].text.substr(1, statement[1].text.size() - 2);
    const std::filesystem::path path = std::filesystem::path(source_.name).parent_path() / name;
    std::error_code missing;
    const std::filesystem::path identity = std::filesystem::canonical(path, missing);
    if (missing)
      return out_.error(statement[1].position,
                        fmt::format("cannot read {}: {}", path.string(), missing.message()));
    if (included_.insert(identity).second)
      LpRewriter(Source::read(path), out_, included_, directives_).run();
    blank(statement);
  }

  /// 0.2::a; 0.8::b.
  void choice(Tokens statement) {
    if (std::ranges::count(statement, ":-", &Token::text) > 0)
      return out_.error(
          statement[0].position,
          "probabilistic rules are not supported; give the probability to a new fact, one for each "
          "instance of the rule, as in '0.5::luck. a :- b, luck.'");
    std::vector<ChoiceOption> options;
    std::vector<std::string> terms;
    for (auto first = statement.begin(); first != statement.end();) {
      const auto end = std::find_if(first, statement.end() - 1,
                                    [](const Token& token) { return token.is(";"); });
      const std::optional<Number> probability = parse_number(first->text);
      const auto is_not_ground = [](const Token& token) {
        return token.is("_") || token.is("..") || std::isupper(token.text[0]) != 0;
      };
      if (end - first < 3 || !probability || !first[1].is("::") || !is_one_atom({first + 2, end}) ||
          std::any_of(first, end, is_not_ground))
        return out_.error(first->position,
                          "a probability is a decimal number that fits f64, and belongs to one "
                          "ground fact, as in "
                          "0.3::rain or 0.2::a; 0.8::b");
      check_for_clingo({first + 2, end}, out_);
      terms.push_back(without_spaces(text_of({first + 2, end})));
      options.push_back(
          {terms.back(), std::visit([](auto p) { return static_cast<double>(p); }, *probability)});
      first = end + 1;
    }
    out_.add_choice(options, terms, statement[0].position);
    blank(statement);
  }

  static std::string text_of(Tokens tokens) {
    std::string text;
    for (const Token& token : tokens) text += token.text;
    return text;
  }
  std::size_t offset_of(const Token& token) const {
    return token.text.data() - source_.text.data();
  }
  char& at(const Token& token) { return text_[offset_of(token)]; }
  void blank(Tokens tokens) {
    for (const Token& token : tokens) std::fill_n(&at(token), token.text.size(), ' ');
  }

  const Source& source_;
  Translation& out_;
  std::set<std::filesystem::path>& included_;
  ProbLogDirectives& directives_;
  std::string text_;
  std::vector<Tokens> constraints_;
  bool has_parts_ = false;
};

/// The tokens of a term that is given apart from any program, checked and without the end.
std::vector<Token> lone_term(const Source& source, Translation& out) {
  std::vector<Token> tokens = tokenize(source, Language::lp);
  tokens.pop_back();
  check_for_clingo(tokens, out);
  return tokens;
}

}  // namespace

void translate_lp(const std::vector<Source>& sources, Translation& out) {
  ProbLogDirectives directives;
  for (const Source& source : sources) {
    std::error_code ignored;
    std::set<std::filesystem::path> included{std::filesystem::canonical(source.name, ignored)};
    LpRewriter(source, out, included, directives).run();
  }
  directives.report(out);
}

void add_lp_input(const std::string& atom, Translation& out) {
  const Source& source = out.keep({"inputs", atom});
  const std::vector<Token> tokens = lone_term(source, out);
  const auto is_foreign = [](const Token& token) {
    return token.kind == Token::Kind::mark &&
           std::string_view("(),-").find(token.text) == std::string_view::npos;
  };
  if (!is_one_atom(tokens) || std::ranges::any_of(tokens, is_foreign) ||
      atom.find_first_of("\n%") != std::string::npos)
    out.error({&source}, "an input is one ground atom");
  out.add_input(atom, {&source});
}

void check_lp_constant(const std::string& name, const std::string& value, Translation& out) {
  lone_term(out.keep({"constants", name + "=" + value}), out);
}

}  // namespace spiketrace::logic
