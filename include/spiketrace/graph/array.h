#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "spiketrace/graph/value.h"

// Array functions for use inside a step. Names, axes and broadcasting follow NumPy. Axis 0 of a
// batched value is the batch. Comparisons give 0 or 1, and pass no gradient.
namespace spiketrace {

/// Fixed numbers, shared by all samples.
Value constant(const TensorView& values);
/// `shape` may begin with the batch size.
Value full(const TracingShape& shape, double value);

Value operator-(const Operand& x);
Value operator+(const Operand& a, const Operand& b);
Value operator-(const Operand& a, const Operand& b);
Value operator*(const Operand& a, const Operand& b);
Value operator/(const Operand& a, const Operand& b);
Value operator<(const Operand& a, const Operand& b);
Value operator<=(const Operand& a, const Operand& b);
Value operator>(const Operand& a, const Operand& b);
Value operator>=(const Operand& a, const Operand& b);
Value equal(const Operand& a, const Operand& b);
Value not_equal(const Operand& a, const Operand& b);
Value logical_not(const Operand& x);
Value logical_and(const Operand& a, const Operand& b);
Value logical_or(const Operand& a, const Operand& b);

Value abs(const Operand& x);
Value sign(const Operand& x);
Value floor(const Operand& x);
Value square(const Operand& x);
Value sqrt(const Operand& x);
Value exp(const Operand& x);
Value expm1(const Operand& x);
Value log(const Operand& x);
Value log1p(const Operand& x);
Value sin(const Operand& x);
Value cos(const Operand& x);
Value tanh(const Operand& x);
Value sigmoid(const Operand& x);
Value erf(const Operand& x);
/// (exp(x) - 1) / x, which is 1 at 0 and keeps its digits near there.
Value exprel(const Operand& x);
/// x sigmoid(x)
Value silu(const Operand& x);
/// x times the normal distribution function at x. The approximation by tanh is faster.
Value gelu(const Operand& x, bool approximate = false);
Value softplus(const Operand& x);
Value relu(const Operand& x);
Value power(const Operand& base, const Operand& exponent);
/// At a tie, the gradient goes to `b`.
Value minimum(const Operand& a, const Operand& b);
Value maximum(const Operand& a, const Operand& b);
Value clip(const Operand& x, const Operand& low, const Operand& high);
Value where(const Operand& condition, const Operand& a, const Operand& b);

/// The same value, through which no gradient passes.
Value detach(const Operand& x);
/// 1 where x is not 0. Its gradient passes unchanged, as that of a product with spikes does.
Value binarize(const Operand& x);
/// Fresh draws on [0, 1) for each sample and step. `dims` is one sample's shape.
Value random_uniform(const Dims& dims);
/// 1 in a call that takes a gradient or advances traces, and otherwise 0.
Value training();
/// A constant that goes from `first` to `last` as training proceeds: see Learner::completion. Its
/// `curve` is "linear", "cosine" or "geometric".
Value scheduled(double first, double last, const std::string& curve = "linear");
/// Names a value, so that a call can ask for it at every step. Returns it.
Value record(const std::string& name, const Operand& x);

/// NumPy's `@`. With a shared matrix or vector on the right, it is event-driven and can be traced.
Value matmul(const Operand& a, const Operand& b);

using Axes = std::vector<std::int64_t>;

Value sum(const Operand& x, const Axes& axes, bool keepdims = false);
Value mean(const Operand& x, const Axes& axes, bool keepdims = false);
Value max(const Operand& x, const Axes& axes, bool keepdims = false);
Value min(const Operand& x, const Axes& axes, bool keepdims = false);
Value logsumexp(const Operand& x, const Axes& axes, bool keepdims = false);
Value softmax(const Operand& x, std::int64_t axis = -1);
Value log_softmax(const Operand& x, std::int64_t axis = -1);
/// Adds a last axis. Applied to a loss's target, it has labels outside [0, classes) refused;
/// elsewhere they give zeros.
Value one_hot(const Operand& labels, std::int64_t classes);

/// One size may be -1. A batched value keeps its batch axis first.
Value reshape(const Operand& x, const TracingShape& shape);
Value broadcast_to(const Operand& x, const TracingShape& shape);
Value transpose(const Operand& x, const Axes& order);
/// x[start:stop:step] along one axis, with Python's meaning. The result must not be empty.
Value slice(const Operand& x, std::int64_t axis, std::optional<std::int64_t> start,
            std::optional<std::int64_t> stop, std::int64_t step = 1);
Value concatenate(const std::vector<Operand>& parts, std::int64_t axis);
Value stack(const std::vector<Operand>& parts, std::int64_t axis);
Value roll(const Operand& x, std::int64_t shift, std::int64_t axis);

}  // namespace spiketrace
