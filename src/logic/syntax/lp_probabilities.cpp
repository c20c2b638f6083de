#include "logic/syntax/lp_probabilities.h"

#include <algorithm>

#include "logic/syntax/lp_checks.h"

namespace spiketrace::logic {
namespace {

std::optional<std::variant<double, std::string>> probability_in(Tokens tokens) {
  if (tokens.size() == 1 && tokens[0].is_variable()) return std::string(tokens[0].text);
  const std::vector<Tokens> parts = split_at(tokens, {"/"});
  const std::optional<Number> above = parse_number(text_of(parts[0]));
  const std::optional<Number> below = parts.size() == 2 ? parse_number(text_of(parts[1])) : 1.0;
  const auto is_one_token = [](Tokens part) { return part.size() == 1; };
  if (!above || !below || parts.size() > 2 || !std::ranges::all_of(parts, is_one_token))
    return std::nullopt;
  return to_real(*above) / to_real(*below);
}

}  // namespace

std::vector<AnnotatedAtom> read_annotated_atoms(Tokens head, Translation& out) {
  const auto stands_for_several = [](const Token& token) {
    return token.is("_") || token.is("..") || token.is(";");
  };
  std::vector<AnnotatedAtom> options;
  for (const Tokens option : split_at(head, {";"})) {
    const std::vector<Tokens> sides = split_at(option, {"::"});
    const auto probability = probability_in(sides[0]);
    if (sides.size() != 2 || !probability || !is_one_atom(sides[1]) ||
        std::ranges::any_of(sides[1], stands_for_several)) {
      out.error(
          (option.empty() ? head : option)[0].position,
          "a probability is a decimal number that fits f64, or a fraction, and belongs to one "
          "ground fact or one atom of a rule's head, as in 0.2::a; 0.8::b or in 1/6::six(X) "
          ":- X = 1..3");
      return {};
    }
    check_for_clingo(sides[1], out);
    options.push_back({*probability, sides[1]});
  }
  return options;
}

std::vector<const Token*> variables_of_instances(Tokens body) {
  std::vector<const Token*> variables;
  for (const Tokens run : split_at(body, {";"})) {
    for (const Tokens literal : split_at(run, {","})) {
      // A condition lasts until the next semicolon.
      if (split_at(literal, {":"}).size() > 1) break;
      int braces = 0;
      for (const Token& token : literal) {
        braces += token.is("{") ? 1 : token.is("}") ? -1 : 0;
        if (braces == 0 && (token.is_variable() || (token.is("_") && is_one_atom(literal))))
          variables.push_back(&token);
      }
    }
  }
  return variables;
}

}  // namespace spiketrace::logic
