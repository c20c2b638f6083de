#include "logic/syntax/neural.h"

#include <fmt/core.h>

#include <algorithm>

#include "logic/syntax/lp_checks.h"
#include "logic/syntax/number_types.h"

namespace spiketrace::logic {
namespace {

constexpr std::int64_t kMostAtoms = 1 << 20;

/// What stands between the brackets at its ends, split at the commas.
std::vector<Tokens> inside(Tokens tokens, std::string_view open) {
  if (tokens.size() < 3 || !tokens[0].is(open) || !tokens.back().closes()) return {};
  return split_at(tokens.subspan(1, tokens.size() - 2), {","});
}

bool is_lone_variable(Tokens tokens) { return tokens.size() == 1 && tokens[0].is_variable(); }

bool is_label(Tokens tokens) {
  const std::string text = text_of(tokens);
  return is_name(text) || as_type(parse_number(text).value_or(0.5), "i32");
}

struct Declaration {
  std::string network;
  std::string_view member, label;
  std::vector<std::string> labels;
  Tokens atom;
};

/// Returns what is wrong, if anything is.
const char* read(Tokens statement, Declaration& made) {
  const std::vector<Tokens> sides = split_at(statement, {"::"});
  const std::vector<Tokens> parts = inside(sides[0].subspan(1), "(");
  if (parts.size() == 3) return "'nn' without labels, an embedding, is not supported; list them";
  if (sides.size() != 2 || parts.size() != 4 || !is_name(text_of(parts[0])) ||
      !is_lone_variable(parts[2]) || !is_one_atom(sides[1]))
    return "write a neural predicate as in nn(ear, [X], D, [0, 1, 2]) :: heard(X, D)";
  const std::vector<Tokens> inputs = inside(parts[1], "[");
  if (inputs.size() != 1 || !is_lone_variable(inputs[0]))
    return "a network reads one input here; give one variable, as in [X]";
  made = {text_of(parts[0]), inputs[0][0].text, parts[2][0].text, {}, sides[1]};

  const std::vector<Tokens> labels = inside(parts[3], "[");
  std::ranges::transform(labels, std::back_inserter(made.labels), text_of);
  const std::set<std::string> distinct(made.labels.begin(), made.labels.end());
  if (distinct.size() < 2 || distinct.size() < labels.size() ||
      !std::ranges::all_of(labels, is_label))
    return "a network's labels are two or more different names or integers, as in [0, 1, 2]";
  std::set<std::string_view> variables;
  for (const Token& token : made.atom) {
    if (token.is_open()) variables.insert(token.text);
  }
  if (made.member == made.label || variables != std::set{made.member, made.label})
    return "the atom of 'nn' must have the input's variable and the label's, and no other";
  return nullptr;
}

std::string instance(const Declaration& declared, std::int64_t member, const std::string& label) {
  std::string atom;
  for (const Token& token : declared.atom) {
    atom += token.is(declared.member)  ? std::to_string(member)
            : token.is(declared.label) ? label
                                       : std::string(token.text);
  }
  return atom;
}

}  // namespace

std::vector<Choice> declare_network(Tokens statement, Translation& out) {
  Declaration declared;
  const char* problem = read(statement, declared);
  if (problem == nullptr && !out.group)
    problem =
        "'nn' takes its probabilities from a network, so this program is a loss, to be made by "
        "ProgramLoss or a config's [loss]; to reason with it, write a choice such as '0.5::a(0); "
        "0.5::a(1).' in its place";
  if (problem == nullptr && std::ranges::count(out.networks, declared.network, &Network::name) > 0)
    problem =
        "this network is declared twice; derive the second predicate from the first by a rule";
  if (problem == nullptr && std::ssize(declared.labels) > kMostAtoms / *out.group)
    problem = "these labels, for each member of the group, are over a million atoms; use fewer";
  if (problem != nullptr) {
    out.error(statement[0].position, problem);
    return {};
  }
  std::vector<Choice> choices(*out.group);
  for (std::int64_t member = 0; member < *out.group; ++member) {
    choices[member].reading = {out.networks.size(), member};
    for (const std::string& label : declared.labels)
      choices[member].options.push_back({instance(declared, member, label)});
  }
  out.networks.push_back({declared.network, declared.labels});
  return choices;
}

void declare_previous_atoms(Translation& out) {
  const Source translated{"", out.text};
  const std::vector<Token> tokens = tokenize(translated, Language::lp);
  std::set<std::string> declared;
  for (auto token = tokens.begin(); token + 1 < tokens.end(); ++token) {
    if (!token->is("previous") || !token[1].is("(")) continue;
    auto close = token + 2;
    for (int depth = 1; close < tokens.end() - 1; ++close) {
      depth += close->opens() ? 1 : close->closes() ? -1 : 0;
      if (depth == 0) break;
    }
    const Tokens atom(token + 2, close);
    const Position where = *out.origin_of(token->position.line, token->position.column);
    if (!is_one_atom(atom)) {
      out.error(where, "in a loss, 'previous' takes one atom, as in previous(heard(0, D))");
      continue;
    }
    if (atom[0].is("previous")) {
      out.error(where,
                "'previous' does not nest; to read two groups back, name the first step, as in "
                "last(D) :- previous(heard(0, D)), and read previous(last(D))");
      continue;
    }
    const std::string signature = signature_of(without_spaces(text_of(atom)));
    const std::size_t slash = signature.rfind('/');
    const std::string general =
        general_atom(signature.substr(0, slash), std::stoul(signature.substr(slash + 1)));
    if (declared.insert(general).second)
      out.add_line(fmt::format("#external previous({0}) : {0}.", general), where);
  }
}

}  // namespace spiketrace::logic
