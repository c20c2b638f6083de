// The array functions that rearrange positions.

#include <algorithm>

#include "graph/axes.h"
#include "graph/broadcast.h"
#include "graph/trace.h"
#include "graph/weight_rewrites.h"
#include "spiketrace/graph/array.h"

namespace spiketrace {
namespace {

/// Splits a shape that a user gave into its batch axis and the rest.
ValueShape split_batch(std::string_view function, const TracingShape& shape, bool batched) {
  constexpr std::size_t kMaxAxes = 32;
  if (shape.size() > kMaxAxes) {
    fail("{}: the shape has {} axes; use at most {}", function, shape.size(), kMaxAxes);
  }
  ValueShape result;
  const TracingInt batch = Tracer::active().step().batch;
  for (const TracingInt& size : shape) {
    const bool may_be_batch =
        !result.batched && result.dims.empty() && (batched || !size.is_static());
    if (may_be_batch && (size == batch).decide().value_or(false)) {
      result.batched = true;
    } else if (size.is_static() && (size.to_int() > 0 || size.to_int() == -1)) {
      result.dims.push_back(size.to_int());
    } else {
      fail("{}: the shape {} holds {}; sizes are positive numbers, after the batch size {}",
           function, shape.str(), size.str(), batch.str());
    }
  }
  return result;
}

Value viewed(const Value& x, const Strided& layout) {
  Tracer& tracer = Tracer::active();
  return tracer.wrap(view_through_products(tracer.unwrap(x), layout), layout.dims, x.batched());
}

}  // namespace

Value full(const TracingShape& shape, double value) {
  const Composite composite;
  return broadcast_to(value, shape);
}

Value broadcast_to(const Operand& x, const TracingShape& shape) {
  const bool fixed_batch = Tracer::active().step().batch.is_static() && shape.size() > 1;
  const ValueShape target = split_batch("broadcast_to", shape, x.batched() || fixed_batch);
  const std::optional<Expr> result = broadcast_onto(x, target);
  if (!result) {
    fail(
        "broadcast_to: {} does not broadcast to {}. Counting from the right, its sizes must be "
        "equal or 1",
        x.shape().str(), shape.str());
  }
  return Tracer::active().wrap(*result, target.dims, target.batched);
}

Value reshape(const Operand& x, const TracingShape& shape) {
  auto [dims, batched] = split_batch("reshape", shape, x.batched());
  if (x.batched() && !batched && !dims.empty() && dims[0] == -1) {
    dims.erase(dims.begin());
    batched = std::ranges::count(dims, -1) == 0;
  }
  const std::int64_t count = element_count(x.dims());
  const auto open = std::ranges::find(dims, -1);
  if (std::ranges::count(dims, -1) == 1) {
    *open = 1;
    *open = count / element_count(dims);
  }
  if (batched != x.batched() || std::ranges::count(dims, -1) > 0 || element_count(dims) != count) {
    fail("reshape: {} cannot become {}; keep any batch axis first, and {} elements after it",
         x.shape().str(), shape.str(), count);
  }
  Tracer& tracer = Tracer::active();
  return tracer.wrap(tracer.unwrap(x), dims, batched);
}

Value transpose(const Operand& x, const Axes& order) {
  const auto refuse = [&] {
    fail("transpose: {} is no order of the axes of {}; name each once, with any batch axis first",
         to_string(order), x.shape().str());
  };
  if (std::ssize(order) != x.ndim() || (x.batched() && order[0] != 0 && order[0] != -x.ndim())) {
    refuse();
  }
  const Dims strides = row_major_strides(x.dims());
  std::vector<bool> named(strides.size());
  Strided layout;
  for (std::size_t i = x.batched() ? 1 : 0; i < order.size(); ++i) {
    const std::size_t axis = sample_axis("transpose", x, order[i]);
    if (named[axis]) refuse();
    named[axis] = true;
    layout.dims.push_back(x.dims()[axis]);
    layout.strides.push_back(strides[axis]);
  }
  return viewed(x, layout);
}

Value slice(const Operand& x, std::int64_t axis, std::optional<std::int64_t> start,
            std::optional<std::int64_t> stop, std::int64_t step) {
  const std::size_t index = sample_axis("slice", x, axis);
  const std::int64_t size = x.dims()[index];
  if (step == 0) fail("slice: the step is 0; give a positive or negative one");
  step = std::clamp(step, -size, size);
  const std::int64_t lowest = step > 0 ? 0 : -1;
  const std::int64_t highest = lowest + size;
  const auto bound = [&](std::optional<std::int64_t> given, std::int64_t otherwise) {
    return given ? std::clamp(*given < 0 ? *given + size : *given, lowest, highest) : otherwise;
  };
  const std::int64_t first = bound(start, step > 0 ? lowest : highest);
  const std::int64_t end = bound(stop, step > 0 ? highest : lowest);
  const std::int64_t count = (end - first + step + (step > 0 ? -1 : 1)) / step;
  if (count <= 0) {
    fail("slice: {}:{} takes nothing from axis {} of {}; traced arrays need elements",
         start.value_or(first), stop.value_or(end), axis, x.shape().str());
  }
  Strided layout = Strided::row_major(x.dims());
  layout.offset = first * layout.strides[index];
  layout.dims[index] = count;
  layout.strides[index] *= step;
  return viewed(x, layout);
}

Value concatenate(const std::vector<Operand>& parts, std::int64_t axis) {
  if (parts.empty()) fail("concatenate: there are no arrays; give at least one");
  const Value& first = parts.front();
  const std::size_t index = sample_axis("concatenate", first, axis);
  Dims dims = first.dims();
  dims[index] = 0;
  for (const Value& part : parts) {
    Dims expected = first.dims();
    if (part.dims().size() == dims.size()) expected[index] = part.dims()[index];
    if (part.batched() != first.batched() || part.dims() != expected) {
      fail("concatenate: the shapes {} and {} must be equal apart from axis {}",
           first.shape().str(), part.shape().str(), axis);
    }
    dims[index] += expected[index];
  }
  Tracer& tracer = Tracer::active();
  Strided place = Strided::row_major(dims);
  Expr joined;
  for (const Value& part : parts) {
    place.dims = part.dims();
    accumulate(joined, fold(Opcode::add, tracer.unwrap(part), place, element_count(dims)));
    place.offset += part.dims()[index] * place.strides[index];
  }
  return tracer.wrap(joined, dims, first.batched());
}

Value stack(const std::vector<Operand>& parts, std::int64_t axis) {
  const Composite composite;
  Tracer& tracer = Tracer::active();
  std::vector<Operand> layers;
  for (const Value& part : parts) {
    Dims dims = part.dims();
    dims.insert(dims.begin() + sample_axis("stack", part, axis, 1), 1);
    layers.emplace_back(tracer.wrap(tracer.unwrap(part), dims, part.batched()));
  }
  return concatenate(layers, axis);
}

Value roll(const Operand& x, std::int64_t shift, std::int64_t axis) {
  const Composite composite;
  const std::int64_t cut = -(shift % x.dims()[sample_axis("roll", x, axis)]);
  if (cut == 0) return x;
  return concatenate({slice(x, axis, cut, std::nullopt), slice(x, axis, std::nullopt, cut)}, axis);
}

}  // namespace spiketrace
