#pragma once

#include <cstdint>
#include <functional>
#include <vector>

#include "spiketrace/graph/value.h"

// Control flow inside a step. It becomes plain array code, so every rule can learn through it.
// Bodies may set states.
namespace spiketrace {

using Values = std::vector<Value>;

/// No inner loop may have more rounds than this.
inline constexpr std::int64_t kMaxLoopRounds = 1024;

/// Assumes a condition on sizes for the rest of the trace. It is verified on every call.
void check(const TracingBool& condition);

/// Chooses for each sample, by a predicate of shape [], [batch] or [batch, 1]. Both branches are
/// computed, and must give the same shapes. The one not taken affects no state and no gradient.
Values cond(const Operand& predicate, const std::function<Values()>& if_true,
            const std::function<Values()>& if_false);

/// Applies `body(round, carry)` `rounds` times. The carry must keep its shapes.
Values fori_loop(std::int64_t rounds,
                 const std::function<Values(std::int64_t, const Values&)>& body, Values carry);

/// Applies `body` to each sample while `proceed` holds for it, and at most `max_rounds` times.
Values while_loop(const std::function<Value(const Values&)>& proceed,
                  const std::function<Values(const Values&)>& body, Values carry,
                  std::int64_t max_rounds);

}  // namespace spiketrace
