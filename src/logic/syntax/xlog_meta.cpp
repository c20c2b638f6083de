#include "logic/syntax/xlog_meta.h"

#include <fmt/core.h>

#include <algorithm>

#include "logic/syntax/built_ins.h"
#include "logic/syntax/xlog_predicates.h"

namespace spiketrace::logic::xlog {
namespace {

using Kind = Term::Kind;

/// Rewrites one body, a literal at a time.
class BodyRewriter {
 public:
  explicit BodyRewriter(Translation& out) : out_(out) {}

  void add(Literal literal) {
    const Term& binder = literal.collection ? literal.collection->list : literal.term;
    if (!literal.is_negated && literal.kind != Literal::Kind::comparison) {
      for (const std::string& name : binder.variable_names()) bound_.insert(name);
    }
    literals.push_back(std::move(literal));
  }

  /// One that is none of these stays an atom, to be refused later.
  void add_built_in(Literal literal) {
    const Term& call = literal.term;
    const std::string predicate = call.predicate();
    const auto is_bound = [&](const Term* variable) { return bound_.contains(variable->text); };
    if (predicate == "ground/1")
      return require(std::ranges::all_of(call.variables(), is_bound), literal);
    if (predicate == "var/1" || predicate == "nonvar/1") {
      const Term& term = call.arguments[0];
      const bool is_free =
          term.kind == Kind::wildcard || (term.kind == Kind::variable && !is_bound(&term));
      return require(is_free == (call.text == "var"), literal);
    }
    if (predicate == "findall/3" && !literal.is_negated) return findall(call);
    if (call.text == "maplist" && call.arguments.size() > 1 && !literal.is_negated)
      return maplist(literal);
    if (find_built_in(predicate) != nullptr) literal.kind = Literal::Kind::built_in;
    add(std::move(literal));
  }

  std::vector<Literal> literals;

 private:
  /// If `literal` fails, adds a comparison that does.
  void require(bool atom_holds, const Literal& literal) {
    if (atom_holds != literal.is_negated) return;
    const Term zero{Kind::number, "0", literal.term.position};
    add({Literal::Kind::comparison, false, {Kind::compound, "<", zero.position, {zero, zero}}});
  }

  void findall(const Term& call) {
    const Term& goal = call.arguments[1];
    if (goal.kind != Kind::compound)
      return out_.error(goal.position, "the goal of findall/3 is one atom; name it by a rule");
    Literal::Collection collection{call.arguments[0], call.arguments[2]};
    std::ranges::copy_if(goal.variable_names(), std::back_inserter(collection.keys),
                         [&](const std::string& name) { return bound_.contains(name); });
    add({Literal::Kind::findall, false, goal, std::move(collection)});
  }

  /// `maplist(p, [a, b], L)` is `p(a, X), p(b, Y), member(L, [[X, Y]])`.
  void maplist(const Literal& literal) {
    const Term& call = literal.term;
    const std::span given = std::span(call.arguments).subspan(1);
    const auto written = std::ranges::find(given, Kind::list, &Term::kind);
    if (call.arguments[0].kind != Kind::symbol || !is_name(call.arguments[0].text) ||
        written == given.end())
      return out_.error(call.position,
                        fmt::format("{} is a built-in that takes a predicate's name, and at least "
                                    "one list that is written out; otherwise use member/2",
                                    call.predicate()));
    const std::size_t length = written->arguments.size();
    std::vector<Term> atoms(length, {Kind::compound, call.arguments[0].text, call.position});
    std::vector<Term> matches;
    for (const Term& argument : given) {
      Term list = argument.kind == Kind::list ? argument : fresh_list(length, call.position);
      if (list.arguments.size() != length) return require(false, literal);
      for (std::size_t k = 0; k < length; ++k) atoms[k].arguments.push_back(list.arguments[k]);
      if (argument.kind == Kind::list) continue;
      const Term only{Kind::list, "[", call.position, {std::move(list)}};
      matches.push_back({Kind::compound, "member", call.position, {argument, only}});
    }
    for (Term& atom : atoms) add({.term = std::move(atom)});
    for (Term& match : matches) add({.kind = Literal::Kind::built_in, .term = std::move(match)});
  }

  Term fresh_list(std::size_t length, const Position& where) {
    Term list{Kind::list, "[", where};
    while (list.arguments.size() < length)
      list.arguments.push_back({Kind::variable, fmt::format("_M{}", variables_++), where});
    return list;
  }

  Translation& out_;
  std::set<std::string> bound_;
  int variables_ = 0;
};

}  // namespace

void recognize_built_ins(Module& module, const ProgramOptions& options, Translation& out) {
  const std::set<std::string> defined = defined_predicates(module);
  const auto is_built_in = [&](const Term& atom) {
    return is_xlog_built_in(atom.predicate()) && !defined.contains(atom.predicate()) &&
           !options.facts.contains(atom.text) && !options.relations.contains(atom.text);
  };
  for (Clause& clause : module.clauses) {
    BodyRewriter rewriter(out);
    for (Literal& literal : clause.body) {
      if (literal.kind == Literal::Kind::atom && is_built_in(literal.term)) {
        rewriter.add_built_in(std::move(literal));
      } else {
        rewriter.add(std::move(literal));
      }
    }
    clause.body = std::move(rewriter.literals);
  }
}

}  // namespace spiketrace::logic::xlog
