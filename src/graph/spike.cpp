#include "spiketrace/graph/spike.h"

#include <array>
#include <cmath>
#include <numbers>

#include "base/fail.h"
#include "base/text.h"
#include "graph/broadcast.h"
#include "graph/trace.h"
#include "spiketrace/graph/array.h"

namespace spiketrace {
namespace {

struct BuiltInSurrogate {
  std::string_view name;
  double sharpness;
  Value (*slope)(const Value& u, double k);
};

constexpr auto kSurrogates = std::to_array<BuiltInSurrogate>({
    {"fast_sigmoid", 5, [](const Value& u, double k) { return 1 / square(1 + k * abs(u)); }},
    {"sigmoid", 4,
     [](const Value& u, double k) { return 4 * sigmoid(k * u) * (1 - sigmoid(k * u)); }},
    {"arctan", std::numbers::pi, [](const Value& u, double k) { return 1 / (1 + square(k * u)); }},
    {"triangle", 1, [](const Value& u, double k) { return relu(1 - k * abs(u)); }},
    {"gaussian", 2, [](const Value& u, double k) { return exp(-0.5 * k * k * square(u)); }},
    {"box", 2, [](const Value& u, double k) { return k * abs(u) < 1; }},
    {"exponential", 5, [](const Value& u, double k) { return exp(-k * abs(u)); }},
    {"double_gaussian", 2,
     [](const Value& u, double k) {
       return 23.0 / 22 * exp(-k * k / 2 * square(u)) - 1.0 / 22 * exp(-k * k / 72 * square(u));
     }},
});

}  // namespace

Surrogate surrogate(std::string_view name, std::optional<double> sharpness) {
  if (sharpness && !(std::isfinite(*sharpness) && *sharpness > 0)) {
    fail("the surrogate's sharpness is {}; give a positive number", *sharpness);
  }
  std::vector<std::string> names;
  for (const BuiltInSurrogate& known : kSurrogates) {
    names.emplace_back(known.name);
    if (known.name != name) continue;
    return [slope = known.slope, k = sharpness.value_or(known.sharpness)](const Value& u) {
      const Composite composite;
      return slope(u, k);
    };
  }
  fail("unknown surrogate '{}'; {}", name, suggest(name, names));
}

Value spike(const Operand& u, const Surrogate& slope) {
  if (!slope) fail("spike: the surrogate is empty; give a function, or leave it out");
  const Composite composite;
  const Value steepness = slope(u);
  if (!broadcast_onto(steepness, {u.dims(), u.batched()})) {
    fail(
        "spike: the surrogate gave the shape {} for an argument of shape {}; it must give one "
        "slope for each entry",
        steepness.shape().str(), u.shape().str());
  }
  return apply("spike", Opcode::spike, {u, steepness});
}

}  // namespace spiketrace
