#include "logic/syntax/lp.h"

#include <fmt/core.h>

#include <algorithm>
#include <cctype>
#include <limits>
#include <span>

#include "logic/syntax/lexer.h"
#include "logic/syntax/terms.h"

namespace spiketrace::logic {
namespace {

using Tokens = std::span<const Token>;

class LpRewriter {
 public:
  LpRewriter(const Source& source, Translation& out, std::set<std::filesystem::path>& included)
      : source_(out.keep(source)), out_(out), included_(included), text_(source_.text) {}

  void run() {
    const std::vector<Token> tokens = tokenize(source_, Language::lp);
    for (auto first = tokens.begin(); first->kind != Token::Kind::end;) {
      const auto stop =
          std::find_if(first, tokens.end() - 1, [](const Token& token) { return token.is("."); });
      if (stop->kind == Token::Kind::end && !(stop - 1)->is("]"))
        out_.error(first->position, "this statement never ends; add a full stop");
      rewrite({first, stop + 1});
      first = stop->kind == Token::Kind::end ? stop : stop + 1;
    }
    out_.add_verbatim(source_, text_);
  }

 private:
  /// `statement` ends with its full stop.
  void rewrite(Tokens statement) {
    if (statement[0].is("#show")) return show(statement);
    if (statement[0].is("#include")) return include(statement);
    if (statement.size() > 2 && statement[1].is("::")) return choice(statement);
    bool is_in_body = false;
    int depth = 0;
    for (std::size_t k = 0; k < statement.size(); ++k) {
      const Token& token = statement[k];
      check(token);
      is_in_body = is_in_body || token.is(":-");
      depth += token.is("(") ? 1 : token.is(")") ? -1 : 0;
      if (depth > kDeepest)
        return out_.error(
            token.position,
            fmt::format("terms are nested more than {} deep; flatten them", kDeepest));
      if (!token.is("&") || k + 2 >= statement.size() || !statement[k + 2].is("{")) continue;
      if (!is_in_body)
        return out_.error(token.position, "a subjective literal can stand only in a rule's body");
      subjective(statement.subspan(k), statement[k - 1].is("not") && !statement[k - 2].is("not"));
    }
  }

  void check(const Token& token) {
    static const std::set<std::string_view> kRefused{
        "#script", "#minimize",  "#maximize", "#minimise", "#maximise", ":~",
        "#edge",   "#heuristic", "#project",  "#theory",   "@"};
    if (kRefused.contains(token.text))
      out_.error(token.position,
                 fmt::format("'{}' has no meaning in an epistemic program; remove it", token.text));
    if (token.text.starts_with(kHidden))
      out_.error(token.position,
                 fmt::format("names that begin with {} are reserved; choose another", kHidden));
    if (token.kind != Token::Kind::number) return;
    const bool has_base =
        token.text.size() > 2 && token.text[0] == '0' && std::isalpha(token.text[1]) != 0;
    const int base = !has_base ? 10 : token.text[1] == 'x' ? 16 : token.text[1] == 'o' ? 8 : 2;
    if (std::strtoull(std::string(token.text.substr(has_base ? 2 : 0)).c_str(), nullptr, base) >
        std::numeric_limits<int>::max())
      out_.error(
          token.position,
          fmt::format(
              "{} does not fit clingo's 32-bit integers; scale it down, or write it in quotes",
              token.text));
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
    const auto name = atom + (atom->is("-") ? 1 : 0);
    if (negations > 2 || name->kind != Token::Kind::word ||
        !is_name(
            name->text.substr(std::min(name->text.find_first_not_of('_'), name->text.size()), 1)) ||
        !is_one_term({name + 1, close}))
      return out_.error(atom->position,
                        "a subjective literal holds one atom, after at most two 'not'");
    at(rest[1]) = negations == 1              ? (is_know ? 'n' : 'o')
                  : is_know && negations == 2 ? 'l'
                                              : rest[1].text[0];
    at(rest[2]) = '(';
    at(*close) = ')';
    ++out_.operators[(is_know ? 0 : 1) + (is_negated ? 2 : 0)];
  }

  static bool is_one_term(Tokens arguments) {
    int depth = 0;
    for (const Token& token : arguments) {
      depth += token.is("(") ? 1 : token.is(")") ? -1 : 0;
      if (depth == 0 && (&token != &arguments.back() || !token.is(")"))) return false;
    }
    return true;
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
    if (included_.insert(identity).second) LpRewriter(Source::read(path), out_, included_).run();
    blank(statement);
  }

  /// 0.2::a; 0.8::b.
  void choice(Tokens statement) {
    std::vector<ChoiceOption> options;
    std::vector<std::string> terms;
    for (auto first = statement.begin(); first != statement.end();) {
      const auto end = std::find_if(first, statement.end() - 1,
                                    [](const Token& token) { return token.is(";"); });
      const std::optional<Number> probability = parse_number(first->text);
      const auto is_not_ground = [](const Token& token) {
        return token.is(":-") || token.is("..") || std::isupper(token.text[0]) != 0;
      };
      if (end - first < 3 || !probability || !first[1].is("::") ||
          std::any_of(first, end, is_not_ground))
        return out_.error(
            first->position,
            "a probability belongs to one ground fact, as in 0.3::rain or 0.2::a; 0.8::b");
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
  char& at(const Token& token) { return text_[token.text.data() - source_.text.data()]; }
  void blank(Tokens tokens) {
    for (const Token& token : tokens) std::fill_n(&at(token), token.text.size(), ' ');
  }

  static constexpr int kDeepest = 200;

  const Source& source_;
  Translation& out_;
  std::set<std::filesystem::path>& included_;
  std::string text_;
};

}  // namespace

void translate_lp(const Source& source, Translation& out) {
  std::error_code ignored;
  std::set<std::filesystem::path> included{std::filesystem::canonical(source.name, ignored)};
  LpRewriter(source, out, included).run();
}

}  // namespace spiketrace::logic
