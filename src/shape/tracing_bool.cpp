#include "spiketrace/shape/tracing_bool.h"

#include <set>
#include <utility>

#include "base/fail.h"
#include "shape/assumed.h"
#include "shape/parse.h"
#include "shape/print.h"
#include "shape/prover.h"

namespace spiketrace {

using symbolic::Formula;

TracingBool::TracingBool(const std::string& text) : TracingBool(symbolic::parse_condition(text)) {}

TracingBool::TracingBool(const char* text) : TracingBool(std::string(text ? text : "")) {}

TracingBool::TracingBool(Formula formula)
    : formula_(std::make_shared<Formula>(std::move(formula))) {}

TracingBool TracingBool::constant(bool value) { return TracingBool(Formula(value)); }

bool TracingBool::is_static() const { return formula_->constant().has_value(); }

std::string TracingBool::str() const { return print(*formula_); }

std::vector<std::string> TracingBool::symbols() const {
  std::set<std::string> names;
  formula_->collect_symbols(names);
  return {names.begin(), names.end()};
}

std::optional<bool> TracingBool::decide() const {
  return symbolic::decide(*formula_, symbolic::assumed());
}

TracingBool::operator bool() const {
  if (const auto value = decide()) return *value;
  fail(
      "cannot decide {0} from what is known of the sizes. If it always holds, state that first, "
      "with check({0}) in a step or register_condition({0}); if it never does, with check({1})",
      str(), (!*this).str());
}

bool TracingBool::evaluate(const Bindings& sizes) const { return formula_->evaluate(sizes); }

bool TracingBool::is_identical(const TracingBool& other) const {
  return *formula_ == *other.formula_;
}

std::size_t TracingBool::hash() const { return std::hash<std::string>()(str()); }

TracingBool TracingBool::operator!() const { return TracingBool(!*formula_); }

TracingBool TracingBool::both(const TracingBool& other) const {
  return TracingBool(symbolic::all_of({*formula_, *other.formula_}));
}

TracingBool TracingBool::either(const TracingBool& other) const {
  return TracingBool(symbolic::any_of({*formula_, *other.formula_}));
}

}  // namespace spiketrace
