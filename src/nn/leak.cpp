#include "spiketrace/nn/leak.h"

#include <cmath>

#include "nn/checks.h"
#include "spiketrace/graph/array.h"

namespace spiketrace::nn {

Leak::Leak(std::int64_t size, const TimeConstant& tau, Random random, const SourceLocation& where)
    : log_tau_(DType::float64, {positive("size", size)}) {
  set_origin(where);
  if (tau.each) require_one_for_each("a time constant", *tau.each, size);
  const std::vector<double> given = tau.each ? tau.each->to_doubles() : std::vector{tau.steps};
  for (const double steps : given) {
    if (!(std::isfinite(steps) && steps > 0))
      fail("a time constant is {}; give a positive number of steps", steps);
  }
  const double reach = std::log(at_least("a time constant's spread", tau.spread, 1));
  const std::span<double> values = log_tau_.values<double>();
  for (std::size_t k = 0; k < values.size(); ++k)
    values[k] = std::log(given[k % given.size()]) + reach * (2 * random.uniform() - 1);
  if (tau.learn) learned_ = add("log_tau", Param(log_tau_, where));
}

Value Leak::rate() const {
  return exp(-(learned_ ? Operand(*learned_) : Operand(constant(log_tau_))));
}

Value Leak::factor() const { return exp(-rate()); }

Value Leak::step(const Value& x) { return factor() * x; }

}  // namespace spiketrace::nn
