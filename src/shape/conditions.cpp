#include "spiketrace/shape/conditions.h"

#include <algorithm>
#include <string>

#include "base/fail.h"
#include "base/text.h"
#include "shape/assumed.h"
#include "shape/print.h"
#include "shape/prover.h"

namespace spiketrace {

struct symbolic::Conditions {
  std::vector<Formula> assumed;
  /// Everything ever assumed in a scope.
  std::vector<TracingBool> history;
};

namespace {

/// Innermost last. The references are weak so that scopes may end in any order, as they do when a
/// garbage collector ends them.
std::vector<std::weak_ptr<symbolic::Conditions>>& open_scopes() {
  thread_local std::vector<std::weak_ptr<symbolic::Conditions>> scopes;
  std::erase_if(scopes, [](const auto& scope) { return scope.expired(); });
  return scopes;
}

symbolic::Conditions& current() {
  thread_local symbolic::Conditions outermost;
  const auto& scopes = open_scopes();
  return scopes.empty() ? outermost : *scopes.back().lock();
}

[[noreturn]] void refuse(const TracingBool& condition) {
  if (symbolic::is_impossible(condition.formula(), {})) {
    fail("the condition {} is false for all sizes; correct it or remove it", condition.str());
  }
  std::vector<std::string> earlier;
  for (const symbolic::Formula& each : symbolic::assumed()) earlier.push_back(print(each));
  fail(
      "the condition {} contradicts those registered before it ({}); correct or remove one of them",
      condition.str(), join(earlier));
}

}  // namespace

const std::vector<symbolic::Formula>& symbolic::assumed() { return current().assumed; }

void register_condition(const TracingBool& condition) {
  auto& [assumed, history] = current();
  const symbolic::Formula& formula = condition.formula();
  if (formula.constant() == true || std::ranges::count(assumed, formula) > 0) return;
  if (symbolic::is_impossible(formula, assumed)) refuse(condition);
  const auto is_same = [&](const TracingBool& other) { return other.is_identical(condition); };
  if (!open_scopes().empty() && std::ranges::none_of(history, is_same))
    history.push_back(condition);
  assumed.push_back(formula);
}

void clear_conditions() { current().assumed.clear(); }

ConditionScope::ConditionScope() : conditions_(std::make_shared<symbolic::Conditions>()) {
  open_scopes().push_back(conditions_);
}

std::vector<TracingBool> ConditionScope::conditions() const { return conditions_->history; }

}  // namespace spiketrace
