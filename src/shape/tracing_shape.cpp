#include "spiketrace/shape/tracing_shape.h"

#include <algorithm>
#include <functional>
#include <numeric>
#include <set>

#include "base/fail.h"
#include "base/text.h"

namespace spiketrace {
namespace {

std::size_t position(const TracingShape& shape, std::int64_t axis) {
  const auto rank = static_cast<std::int64_t>(shape.size());
  if (rank == 0) fail("axis {} is out of range: the shape [] is a scalar's and has no axes", axis);
  if (axis < -rank || axis >= rank) {
    fail("axis {} is out of range for the shape {}; use an axis from {} to {}", axis, shape.str(),
         -rank, rank - 1);
  }
  return axis < 0 ? axis + rank : axis;
}

void require_concrete(const TracingShape& shape) {
  for (const TracingInt& size : shape) {
    if (size.is_static()) continue;
    fail(
        "the shape {} has the symbolic size {}; use static sizes here, or evaluate it with real "
        "sizes",
        shape.str(), size.str());
  }
}

}  // namespace

TracingShape TracingShape::from_existing_shape(const Dims& dims,
                                               const std::map<std::int64_t, TracingInt>& dynamic) {
  const TracingShape example(std::vector<TracingInt>(dims.begin(), dims.end()));
  TracingShape shape = example;
  std::set<std::size_t> replaced;
  for (const auto& [axis, size] : dynamic) {
    const std::size_t index = position(example, axis);
    if (!replaced.insert(index).second) {
      fail("axis {} of the shape {} is named twice, as {} and as {}; keep one", index,
           example.str(), shape.dims_[index].str(), size.str());
    }
    shape.dims_[index] = size;
  }
  return shape;
}

const TracingInt& TracingShape::operator[](std::int64_t axis) const {
  return dims_[position(*this, axis)];
}

std::string TracingShape::str() const {
  std::vector<std::string> sizes(size());
  std::ranges::transform(dims_, sizes.begin(), &TracingInt::str);
  return fmt::format("[{}]", join(sizes));
}

bool TracingShape::is_concrete() const {
  return std::ranges::all_of(dims_, &TracingInt::is_static);
}

std::int64_t TracingShape::numel() const {
  require_concrete(*this);
  return product().to_int();
}

TracingInt TracingShape::product() const {
  return std::accumulate(begin(), end(), TracingInt(1), std::multiplies());
}

Dims TracingShape::to_dims() const {
  require_concrete(*this);
  return evaluate({});
}

Dims TracingShape::evaluate(const Bindings& sizes) const {
  Dims result;
  result.reserve(size());
  for (const TracingInt& each : dims_) result.push_back(each.evaluate(sizes));
  return result;
}

bool TracingShape::is_identical(const TracingShape& other) const {
  return std::ranges::equal(dims_, other.dims_, &TracingInt::is_identical);
}

std::size_t TracingShape::hash() const { return std::hash<std::string>()(str()); }

TracingBool TracingShape::operator==(const TracingShape& other) const {
  if (size() != other.size()) return false;
  TracingBool same = true;
  for (std::size_t axis = 0; axis < size(); ++axis) same = same && dims_[axis] == other.dims_[axis];
  return same;
}

}  // namespace spiketrace
