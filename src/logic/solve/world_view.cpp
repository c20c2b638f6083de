#include "logic/solve/world_view.h"

#include <algorithm>
#include <cmath>

#include "base/fail.h"
#include "logic/solve/explanation.h"
#include "logic/syntax/lp_checks.h"

namespace spiketrace::logic {
namespace {

void require_ground_atom(const std::string& atom) {
  const Source source{"", atom};
  std::vector<Token> tokens = tokenize(source, Language::xlog);
  tokens.pop_back();
  if (!is_one_atom(tokens) || std::ranges::any_of(tokens, &Token::is_open))
    fail("'{}' cannot be explained; give one atom with no variables, such as open(2)", atom);
}

}  // namespace

Status WorldView::status(const std::string& atom) const {
  const std::string name = without_spaces(atom);
  if (std::ranges::binary_search(known, name)) return Status::known;
  if (std::ranges::binary_search(possible, name)) return Status::possible;
  if (details && !details->partial.empty() && details->partial.contains(signature_of(name)))
    fail(
        "{} is not among the rows that magic sets derived for the queries; query it, or remove "
        "the pragma magic_sets",
        atom);
  return Status::impossible;
}

double WorldView::probability(const std::string& atom) const {
  if (status(atom) == Status::impossible) return 0;
  const auto& chance =
      chances[std::ranges::lower_bound(possible, without_spaces(atom)) - possible.begin()];
  if (const auto* refusal = std::get_if<const char*>(&chance))
    fail("{} has no probability: {}", atom, *refusal);
  return std::get<double>(chance);
}

double WorldView::log_probability(const std::string& atom) const {
  const std::string name = without_spaces(atom);
  if (details && details->tiny_logs.contains(name)) return details->tiny_logs.at(name);
  return std::log(probability(atom));
}

std::string WorldView::explain(const std::string& atom) const {
  if (!details || !details->program)
    fail(
        "{} cannot be explained, since the program kept no derivations; make it with the option "
        "explain",
        atom);
  require_ground_atom(atom);
  status(atom);  // It refuses an atom that magic sets have left out.
  return explain_atom(without_spaces(atom), details->statuses, details->program->grounding);
}

}  // namespace spiketrace::logic
