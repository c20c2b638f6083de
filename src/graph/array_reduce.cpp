// The array functions that combine positions.

#include <algorithm>
#include <numeric>

#include "graph/axes.h"
#include "graph/broadcast.h"
#include "graph/trace.h"
#include "graph/weight_rewrites.h"
#include "spiketrace/graph/array.h"

namespace spiketrace {
namespace {

Value reduce(std::string_view function, Opcode opcode, const Value& x, const Axes& axes,
             bool keepdims) {
  std::vector<bool> reduced(x.dims().size());
  for (const std::int64_t axis : axes) {
    const std::size_t index = sample_axis(function, x, axis);
    if (reduced[index]) fail("{}: axis {} is named twice; name each once", function, axis);
    reduced[index] = true;
  }
  Dims kept;
  Dims dropped;
  for (std::size_t axis = 0; axis < reduced.size(); ++axis) {
    kept.push_back(reduced[axis] ? 1 : x.dims()[axis]);
    if (!reduced[axis]) dropped.push_back(x.dims()[axis]);
  }
  Tracer& tracer = Tracer::active();
  const Expr terms = opcode == Opcode::add ? tracer.unwrap(x) : tracer.guarded(tracer.unwrap(x), 0);
  const Expr result = fold(opcode, terms, *broadcast_layout(kept, x.dims()), element_count(kept));
  return tracer.wrap(result, keepdims ? kept : dropped, x.batched());
}

/// x with an axis of size 1 inserted before its last `trailing` axes.
Value with_new_axis(const Value& x, std::int64_t trailing) {
  Tracer& tracer = Tracer::active();
  Dims dims = x.dims();
  dims.insert(dims.end() - trailing, 1);
  return tracer.wrap(tracer.unwrap(x), dims, x.batched());
}

}  // namespace

Value sum(const Operand& x, const Axes& axes, bool keepdims) {
  return reduce("sum", Opcode::add, x, axes, keepdims);
}

Value max(const Operand& x, const Axes& axes, bool keepdims) {
  return reduce("max", Opcode::maximum, x, axes, keepdims);
}

Value min(const Operand& x, const Axes& axes, bool keepdims) {
  const Composite composite;
  return -reduce("min", Opcode::maximum, -x, axes, keepdims);
}

Value mean(const Operand& x, const Axes& axes, bool keepdims) {
  const Composite composite;
  const Value all = reduce("mean", Opcode::add, x, axes, keepdims);
  const std::int64_t count = element_count(x.dims()) / element_count(all.dims());
  return all / static_cast<double>(count);
}

Value logsumexp(const Operand& x, const Axes& axes, bool keepdims) {
  const Composite composite;
  const Value shift = detach(reduce("logsumexp", Opcode::maximum, x, axes, true));
  return sum(shift + log(sum(exp(x - shift), axes, true)), axes, keepdims);
}

Value softmax(const Operand& x, std::int64_t axis) {
  const Composite composite;
  const Value odds = exp(x - detach(reduce("softmax", Opcode::maximum, x, {axis}, true)));
  return odds / sum(odds, {axis}, true);
}

Value log_softmax(const Operand& x, std::int64_t axis) {
  const Composite composite;
  const Value shifted = x - detach(reduce("log_softmax", Opcode::maximum, x, {axis}, true));
  return shifted - log(sum(exp(shifted), {axis}, true));
}

Value one_hot(const Operand& labels, std::int64_t classes) {
  // Labels are held as reals, and float32 counts exactly only this far.
  constexpr std::int64_t kMaxClasses = 1 << 24;
  if (classes < 1 || classes > kMaxClasses) {
    fail("one_hot: classes is {}; give a number from 1 to {}", classes, kMaxClasses);
  }
  const Composite composite;
  Tracer& tracer = Tracer::active();
  if (tracer.unwrap(labels)->name == ports::kTarget) {
    const std::int64_t known = tracer.target_classes;
    tracer.target_classes = known == 0 ? classes : std::min(known, classes);
  }
  Tensor all(DType::float64, {classes});
  std::iota(all.values<double>().begin(), all.values<double>().end(), 0.0);
  return equal(with_new_axis(labels, 0), constant(all));
}

Value matmul(const Operand& a, const Operand& b) {
  const Composite composite;
  const Dims& left = a.dims();
  const Dims& right = b.dims();
  const bool is_vector = b.ndim() == 1;
  if (left.empty() || right.empty() || (b.batched() && right.size() < 2)) {
    fail(
        "matmul: {} @ {} would sum over a scalar or over the batch; put the batched array on the "
        "left, as in x @ w",
        a.shape().str(), b.shape().str());
  }
  const std::int64_t inner = right[right.size() - (is_vector ? 1 : 2)];
  if (left.back() != inner) {
    fail("matmul: {} @ {} pairs a size of {} with one of {}; matrices are [inputs, outputs]",
         a.shape().str(), b.shape().str(), left.back(), inner);
  }
  if (b.ndim() > 2) {
    if (a.batched() && left.size() < 2) {
      fail(
          "matmul: {} @ {} would pair each sample with every other; give the left array the shape "
          "[batch, 1, {}]",
          a.shape().str(), b.shape().str(), inner);
    }
    return sum(with_new_axis(a, 0) * (a.ndim() == 1 ? Value(b) : with_new_axis(b, 2)), {-2});
  }
  Tracer& tracer = Tracer::active();
  Dims dims(left.begin(), left.end() - 1);
  if (!is_vector) dims.push_back(right.back());
  return tracer.wrap(product_by_parts(tracer.unwrap(a), tracer.unwrap(b), inner), dims,
                     a.batched());
}

}  // namespace spiketrace
