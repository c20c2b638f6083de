// The array functions that work position by position.

#include <cmath>
#include <numbers>

#include "base/fail.h"
#include "base/text.h"
#include "graph/broadcast.h"
#include "graph/trace.h"
#include "spiketrace/graph/array.h"

namespace spiketrace {
namespace {

template <class... Operands>
Value apply(Opcode opcode, const Operands&... operands) {
  return apply(to_string(opcode), opcode, {operands...});
}

}  // namespace

Value constant(const TensorView& values) {
  Tracer& tracer = Tracer::active();
  const Tensor numbers(values, DType::float64);
  if (numbers.size() == 0) {
    fail("a constant has the empty shape {}; traced arrays need elements", to_string(values.dims));
  }
  return tracer.wrap(constant(tracer.graph(), numbers), values.dims, false);
}

Value operator-(const Operand& x) { return apply(Opcode::negate, x); }
Value operator+(const Operand& a, const Operand& b) { return apply(Opcode::add, a, b); }
Value operator-(const Operand& a, const Operand& b) { return apply(Opcode::subtract, a, b); }
Value operator*(const Operand& a, const Operand& b) { return apply(Opcode::multiply, a, b); }
Value operator/(const Operand& a, const Operand& b) { return apply(Opcode::divide, a, b); }
Value operator<(const Operand& a, const Operand& b) { return b > a; }
Value operator<=(const Operand& a, const Operand& b) { return b >= a; }
Value operator>(const Operand& a, const Operand& b) { return apply(Opcode::greater, a, b); }
Value operator>=(const Operand& a, const Operand& b) { return apply(Opcode::greater_equal, a, b); }
Value equal(const Operand& a, const Operand& b) { return apply(Opcode::equal, a, b); }
Value not_equal(const Operand& a, const Operand& b) { return apply(Opcode::not_equal, a, b); }

Value logical_not(const Operand& x) {
  const Composite composite;
  return equal(x, 0);
}

Value logical_and(const Operand& a, const Operand& b) {
  const Composite composite;
  return not_equal(a, 0) * not_equal(b, 0);
}

Value logical_or(const Operand& a, const Operand& b) {
  const Composite composite;
  return maximum(not_equal(a, 0), not_equal(b, 0));
}

Value abs(const Operand& x) { return apply(Opcode::abs, x); }
Value floor(const Operand& x) { return apply(Opcode::floor, x); }
Value square(const Operand& x) { return apply(Opcode::square, x); }
Value sqrt(const Operand& x) { return apply(Opcode::sqrt, x); }
Value exp(const Operand& x) { return apply(Opcode::exp, x); }
Value expm1(const Operand& x) { return apply(Opcode::expm1, x); }
Value log(const Operand& x) { return apply(Opcode::log, x); }
Value log1p(const Operand& x) { return apply(Opcode::log1p, x); }
Value sin(const Operand& x) { return apply(Opcode::sin, x); }
Value cos(const Operand& x) { return apply(Opcode::cos, x); }
Value tanh(const Operand& x) { return apply(Opcode::tanh, x); }
Value sigmoid(const Operand& x) { return apply(Opcode::sigmoid, x); }
Value erf(const Operand& x) { return apply(Opcode::erf, x); }
Value detach(const Operand& x) { return apply(Opcode::detach, x); }
Value minimum(const Operand& a, const Operand& b) { return apply(Opcode::minimum, a, b); }
Value maximum(const Operand& a, const Operand& b) { return apply(Opcode::maximum, a, b); }

Value power(const Operand& base, const Operand& exponent) {
  return apply(Opcode::power, base, exponent);
}

Value where(const Operand& condition, const Operand& a, const Operand& b) {
  return apply("where", Opcode::select, {condition, a, b});
}

Value sign(const Operand& x) {
  const Composite composite;
  return (x > 0) - (x < 0);
}

Value relu(const Operand& x) {
  const Composite composite;
  return maximum(x, 0);
}

Value softplus(const Operand& x) {
  const Composite composite;
  // Not abs: its slope of 0 at x = 0 would give 0 here, where the true slope is 1/2.
  return relu(x) + log1p(exp(where(x > 0, -x, x)));
}

Value exprel(const Operand& x) {
  const Composite composite;
  // Near 0, the quotient's slope is a difference of large numbers, and the series is exact enough.
  constexpr double kSmall = 0.05;
  constexpr int kTerms = 7;
  const Value is_small = abs(x) < kSmall;
  const Value near = where(is_small, x, 0);
  const Value far = where(is_small, 1, x);
  Value series = Operand(1);
  for (int n = kTerms; n > 1; --n) series = 1 + 1.0 / n * near * series;
  return where(is_small, series, expm1(far) / far);
}

Value silu(const Operand& x) {
  const Composite composite;
  return x * sigmoid(x);
}

Value gelu(const Operand& x, bool approximate) {
  const Composite composite;
  const Value scaled = 1 / std::numbers::sqrt2 * x;
  if (!approximate) return 0.5 * x * (1 + erf(scaled));
  return 0.5 * x * (1 + tanh(2 * std::numbers::inv_sqrtpi * scaled * (1 + 0.044715 * square(x))));
}

Value clip(const Operand& x, const Operand& low, const Operand& high) {
  const Composite composite;
  return minimum(high, maximum(low, x));
}

Value binarize(const Operand& x) {
  const Composite composite;
  if (Tracer::active().unwrap(x)->domain == Domain::binary) return x;
  return apply("binarize", Opcode::spike, {detach(abs(x)) + (x - detach(x)), Operand(1)});
}

Value random_uniform(const Dims& dims) {
  const std::int64_t width = element_count(dims);
  if (width < 1 || width > kMaxNeurons) {
    fail("random_uniform: the shape is {}; give one of 1 to {} entries", to_string(dims),
         kMaxNeurons);
  }
  Tracer& tracer = Tracer::active();
  const Expr key = port(tracer.graph(), ports::kNoise, Rate::step, kNoiseKeyWidth);
  const std::int64_t stream = tracer.step().noise_streams++;
  return tracer.wrap(rebuild({.op = Op::noise, .width = width, .index = stream}, {key}), dims,
                     true);
}

Value training() {
  Tracer& tracer = Tracer::active();
  return tracer.wrap(port(tracer.graph(), ports::kTraining, Rate::shared, 1, Domain::binary), {},
                     false);
}

Value scheduled(double first, double last, const std::string& curve) {
  const Composite composite;
  if (!std::isfinite(last - first))
    fail("scheduled: its ends are {} and {}; give finite numbers", first, last);
  Tracer& tracer = Tracer::active();
  const Value done =
      tracer.wrap(port(tracer.graph(), ports::kCompletion, Rate::shared, 1), {}, false);
  const auto between = [&](const Value& share) { return (1 - share) * first + share * last; };
  if (curve == "linear") return between(done);
  if (curve == "cosine") return between((1 - cos(std::numbers::pi * done)) / 2);
  if (curve != "geometric")
    fail("scheduled: unknown curve '{}'; {}", curve,
         suggest(curve, {"linear", "cosine", "geometric"}));
  if (!(first * last > 0))
    fail("scheduled: its ends are {} and {}; a geometric one needs two of one sign", first, last);
  return first * exp(std::log(last / first) * done);
}

void add_loss(const Operand& x) {
  Tracer& tracer = Tracer::active();
  Step& step = tracer.step();
  if (step.output.node >= 0) fail("add_loss was called in a loss; add the term to what it returns");
  const Expr terms = tracer.guarded(tracer.unwrap_rows(x), 0);
  Expr sum = fold(Opcode::add, terms, {{terms->width}, {0}}, 1);
  if (step.penalty >= 0) sum = sum + Expr{&step.graph, step.penalty};
  step.penalty = expand(sum, Rate::step).id;
}

Value record(const std::string& name, const Operand& x) {
  Tracer& tracer = Tracer::active();
  Step& step = tracer.step();
  bool taken = step.recorded.contains(name);
  for (const StepState& state : step.states) taken = taken || state.path == name;
  if (taken) fail("record: '{}' already names a state or a value; choose another name", name);
  step.recorded[name] = {expand(tracer.guarded(tracer.unwrap_rows(x), 0), Rate::step).id, x.dims()};
  return x;
}

}  // namespace spiketrace
