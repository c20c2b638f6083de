#pragma once

#include <functional>
#include <optional>
#include <string_view>

#include "spiketrace/graph/value.h"

namespace spiketrace {

/// The slope that stands in for the derivative of a spike, as a traced function of its argument.
using Surrogate = std::function<Value(const Value&)>;

/// A built-in surrogate. Each is 1 at u = 0 and narrows as the sharpness k grows.
///
///   fast_sigmoid  1 / (1 + k|u|)^2    k = 5        triangle  max(0, 1 - k|u|)    k = 1
///   sigmoid       4 s(ku) (1 - s(ku)) k = 4        gaussian  exp(-(ku)^2 / 2)    k = 2
///   arctan        1 / (1 + (ku)^2)    k = pi       box       1 where k|u| < 1    k = 2
///   exponential   exp(-k|u|)          k = 5
///
/// "double_gaussian" is (23 g(u) - g(u / 6)) / 22 for that gaussian g, and so is slightly negative
/// far from the threshold (Yin et al. 2021).
Surrogate surrogate(std::string_view name = "fast_sigmoid",
                    std::optional<double> sharpness = std::nullopt);

/// 1 where u > 0 and 0 elsewhere, differentiated as if its slope were `slope(u)`.
Value spike(const Operand& u, const Surrogate& slope = surrogate());

}  // namespace spiketrace
