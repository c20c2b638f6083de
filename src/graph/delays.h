#pragma once

#include <vector>

#include "graph/expr.h"
#include "graph/step.h"

// A *delay line* is an input x with its past. Op::delay reads it at *lags*, which are whole numbers
// of steps that may depend on parameters. It has two forms:
//
//   y[i] = x[i] at t - lags[i]                                                for each source
//   y[j] = sum over i and a of taps[a][i][j] (x[i] at t - lags[i][j] - a)     for each synapse
//
// where a is 0 or 1, so that a delay between two steps is a pair of weights, its *taps*.
//
// In a step, the past is an ordinary state that is shifted by one row, which is all that the
// analysis needs. A block never shifts it: its kernels read the rows of x themselves, and the state
// only for what came before. So a synapse costs the same however long the line is, and only the
// line itself is copied, once a block.
namespace spiketrace {

/// Those of Op::delay. Op::delay_back has the same, with the cotangent in place of x.
/// Row r of the past is x of r + 1 steps ago. `started` is 0 at a sequence's first step, else 1.
namespace delay_operand {
inline constexpr std::size_t kInput = 0, kPast = 1, kStarted = 2, kLags = 3, kTaps = 4;
}  // namespace delay_operand

/// Inside a step: x at each of these lags, which have its shape. Sets the two states.
std::vector<Value> read_delayed(const Value& x, const State& past, const State& started,
                                const std::vector<Value>& lags);
/// The same for lags [inputs, outputs] and taps [2, inputs, outputs].
Value delayed_product(const Value& x, const State& past, const State& started, const Value& lags,
                      const Value& taps);

/// taps[a]. Where they are a stack of two, that spares making the stack.
Expr one_tap(Expr taps, std::int64_t a);

/// Refuses a step that uses the past of a delay line in any other way than those do.
void check_delay_lines(const Step& step);

/// The Op::delay that reads this old state as its past, or -1.
NodeId delay_reading(const Graph& graph, NodeId previous);

/// The cotangent of the delay's x, within windows of so many steps, or with 0 within the block. If
/// it `wraps`, credit that would go back past a window's start goes round to its end instead.
Expr delay_back(Expr delay, Expr cotangent, std::int64_t window, bool wraps);

/// An Op::delay_sum: like Op::trace, for the taps of `delay`. With no name it keeps no traces, and
/// is the outer product of the delayed input with its one injection.
Expr delay_sum(Expr delay, const std::string& name, const std::vector<Expr>& signals,
               const std::vector<Expr>& decays, const std::vector<Expr>& injections);

/// The same value from ordinary operations, for lags and taps that are known. `taps` is empty if it
/// has none.
Expr with_fixed_delays(Expr x, Expr past, const std::vector<double>& lags,
                       const std::vector<double>& taps);

}  // namespace spiketrace
