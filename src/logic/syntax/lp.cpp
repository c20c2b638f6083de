#include "logic/syntax/lp.h"

#include <fmt/core.h>

#include <algorithm>

#include "logic/syntax/lp_checks.h"
#include "logic/syntax/lp_probabilities.h"
#include "logic/syntax/neural.h"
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
    Lexer lexer(source_, Language::lp);
    std::vector<Token> statement;
    for (Token first = lexer.next(); first.kind != Token::Kind::end; first = lexer.next()) {
      // What follows the full stop of `#external a. [true]` counts as a statement of its own.
      const std::string_view last = first.is("[") ? "]" : ".";
      statement = {first};
      while (!statement.back().is(last) && statement.back().kind != Token::Kind::end)
        statement.push_back(lexer.next());
      if (statement.back().kind == Token::Kind::end)
        out_.error(first.position, "this statement never ends; add a full stop");
      rewrite(statement);
    }
    write();
  }

 private:
  /// Text of ours, which goes on a line of its own so that the user's keeps its columns.
  struct Insertion {
    Token before;
    std::string text;
    Position origin;
  };

  void write() {
    const std::string_view text = text_;
    std::size_t written = 0;
    Position start{&source_};
    for (const auto& [before, inserted, origin] : insertions_) {
      const std::size_t end = offset_of(before);
      out_.add_verbatim(text.substr(written, end - written), start);
      out_.add_line(inserted, origin);
      written = end;
      start = before.position;
    }
    out_.add_verbatim(text.substr(written), start);
    if (has_parts_) out_.add_line("#program base.", start);
  }

  /// `statement` ends with its full stop.
  void rewrite(Tokens statement) {
    if (statement.size() < 2) return;
    if (statement[0].is("#show")) return show(statement);
    if (statement[0].is("#include")) return include(statement);
    const bool may_be_directive = directives_.note(statement, is_in_base_part_);
    const auto neck = std::ranges::find(statement, ":-", &Token::text);
    const bool is_annotated = std::ranges::count(statement, "::", &Token::text) > 0;
    if (is_annotated && neck == statement.end()) return choice(statement);
    check_for_clingo({is_annotated ? neck : statement.begin(), statement.end()}, out_);
    if (may_be_directive) return blank(statement);
    if (is_annotated) probabilistic_rule({statement.begin(), neck}, {neck, statement.end()});
    if (statement[0].is("#program")) part(statement);
    mark(statement, neck != statement.end());
    for (auto token = statement.begin(); token + 2 < statement.end(); ++token) {
      if (!token->is("&") || !token[2].is("{")) continue;
      if (token < neck)
        return out_.error(token->position, "a subjective literal can stand only in a rule's body");
      subjective({token, statement.end()}, token[-1].is("not") && !token[-2].is("not"));
    }
  }

  /// Adds the literal by which the grounder tells where an instance comes from.
  void mark(Tokens statement, bool has_body) {
    const Position& start = statement[0].position;
    const bool is_constraint = statement[0].is(":-");
    const bool is_rule = has_body || (!statement[0].text.starts_with('#') && !statement[0].is("["));
    if (!is_constraint && !(is_rule && out_.explains)) return;
    const char* joint = !has_body ? ":- " : statement.end()[-2].is(":-") ? "" : "; ";
    insertions_.push_back(
        {statement.back(),
         joint + (is_constraint ? out_.mark_constraint(start) : out_.mark_rule(start)), start});
  }

  void part(Tokens statement) {
    has_parts_ = true;
    is_in_base_part_ = statement[1].is("base");
    if (!is_in_base_part_)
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

  /// `0.2::a; 0.8::b.`, or a network's choices.
  void choice(Tokens statement) {
    const Position& start = statement[0].position;
    const Tokens head = statement.first(statement.size() - 1);
    blank(statement);
    if (!is_in_base_part_) return;
    if (head[0].is("nn")) {
      check_for_clingo(head, out_);
      for (Choice& made : declare_network(head, out_)) out_.add_choice(std::move(made), start);
      return;
    }
    if (std::ranges::any_of(head, &Token::is_variable))
      return out_.error(start,
                        "a probabilistic fact is ground; bind these variables in a body, as in "
                        "0.5::heads(C) :- coin(C)");
    Choice made;
    for (const auto& [probability, atom] : read_annotated_atoms(head, out_))
      made.options.push_back({without_spaces(text_of(atom)), std::get<double>(probability)});
    out_.add_choice(std::move(made), start);
  }

  /// `0.2::a(X) :- body.` becomes a rule that names the instance, and one that derives a(X) where
  /// that instance's option holds. `rest` begins with ":-".
  void probabilistic_rule(Tokens head, Tokens rest) {
    const Position& start = (head.empty() ? rest : head)[0].position;
    if (head.empty() || head[0].is("nn") || std::ranges::count(rest, "::", &Token::text) > 0)
      return out_.error(start, "only a rule's head can have probabilities, and 'nn' has no body");
    const std::vector<AnnotatedAtom> options = read_annotated_atoms(head, out_);
    blank(head);
    const std::size_t head_insertion = insertions_.size();
    insertions_.push_back({rest[0], "", start});
    std::set<std::string> names;
    for (const Token* token : variables_of_instances(rest.subspan(1, rest.size() - 2))) {
      const std::string name =
          token->is("_") ? fmt::format("_W{}", offset_of(*token)) : std::string(token->text);
      names.insert(name);
      if (!token->is("_")) continue;
      blank({token, 1});
      insertions_.push_back({*token, name, token->position});
    }
    std::vector<std::string> probabilities;
    for (const AnnotatedAtom& option : options) {
      const auto* number = std::get_if<double>(&option.probability);
      probabilities.push_back(number != nullptr ? number_term(*number)
                                                : std::get<std::string>(option.probability));
    }
    const std::string instance =
        fmt::format("{},{},{}", out_.probabilistic_rules.size(),
                    applied("v", {names.begin(), names.end()}), applied("p", probabilities));
    out_.probabilistic_rules.push_back(start);
    const std::string applies = applied("__st_applies", {instance});
    insertions_[head_insertion].text = applies;
    for (std::size_t k = 0; k < options.size(); ++k) {
      const std::string option = applied("__st_option", {instance, std::to_string(k)});
      out_.add_line(fmt::format("#external {} : {}.", option, applies), start);
      out_.add_rule(text_of(options[k].atom), {applies, option}, start);
    }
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
  /// In the order of the text.
  std::vector<Insertion> insertions_;
  bool has_parts_ = false;
  bool is_in_base_part_ = true;
};

/// The tokens of a term that is given apart from any program, checked and without the end.
std::vector<Token> lone_term(const Source& source, Translation& out) {
  std::vector<Token> tokens = tokenize(source, Language::lp);
  tokens.pop_back();
  check_for_clingo(tokens, out);
  return tokens;
}

}  // namespace

void translate_lp(const std::vector<Source>& sources, const std::vector<std::string>& inputs,
                  Translation& out) {
  ProbLogDirectives directives;
  for (const std::string& atom : inputs) directives.note_input(atom);
  for (const Source& source : sources) {
    std::error_code ignored;
    std::set<std::filesystem::path> included{std::filesystem::canonical(source.name, ignored)};
    LpRewriter(source, out, included, directives).run();
  }
  directives.write(out);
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

void add_observation(const std::string& pattern, std::size_t index, Translation& out) {
  const Source& source = out.keep({"observed", pattern});
  const std::vector<Token> tokens = lone_term(source, out);
  const std::ptrdiff_t open = std::ranges::count_if(tokens, &Token::is_open);
  if (!is_one_atom(tokens) || open > 1 || std::ranges::count(tokens, ".", &Token::text) > 0)
    return out.error({&source},
                     "what is observed is one atom, with at most one variable, as in sum(0, 1, _)");
  std::string atom;
  for (const Token& token : tokens) atom += token.is_open() ? "Value" : token.text;
  out.add_line(fmt::format("__st_observed({}{}) :- {}.", index, open == 1 ? ",Value" : "", atom),
               {&source});
}

void check_lp_constant(const std::string& name, const std::string& value, Translation& out) {
  lone_term(out.keep({"constants", name + "=" + value}), out);
}

}  // namespace spiketrace::logic
