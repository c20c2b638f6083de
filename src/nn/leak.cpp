#include "spiketrace/nn/leak.h"

#include <cmath>

#include "nn/checks.h"
#include "spiketrace/graph/array.h"

namespace spiketrace::nn {

Leak::Leak(std::int64_t size, const TimeConstant& tau, Random random, const SourceLocation& where)
    : log_tau_(DType::float64, {positive("size", size)}) {
  set_origin(where);
  if (!(std::isfinite(tau.steps) && tau.steps > 0)) {
    fail("a time constant is {}; give a positive number of steps", tau.steps);
  }
  const double reach = std::log(at_least("a time constant's spread", tau.spread, 1));
  for (double& value : log_tau_.values<double>()) {
    value = std::log(tau.steps) + reach * (2 * random.uniform() - 1);
  }
  if (tau.learn) learned_ = add("log_tau", Param(log_tau_, where));
}

Value Leak::rate() const {
  return exp(-(learned_ ? Operand(*learned_) : Operand(constant(log_tau_))));
}

Value Leak::factor() const { return exp(-rate()); }

Value Leak::step(const Value& x) { return factor() * x; }

}  // namespace spiketrace::nn
