#include "base/strided.h"

#include <cmath>
#include <limits>
#include <utility>

#include "base/dispatch.h"

namespace spiketrace {
namespace {

template <class To, class From>
bool fits(From value) {
  if constexpr (std::is_floating_point_v<To>) {
    return true;
  } else if constexpr (std::is_integral_v<From>) {
    return std::in_range<To>(value);
  } else {
    const double past_largest = std::ldexp(1.0, std::numeric_limits<To>::digits);
    return value == std::floor(value) && value < past_largest &&
           value >= static_cast<double>(std::numeric_limits<To>::min());
  }
}

/// The layout of adjacent elements, which unlike a Strided needs no memory.
struct InOrder {
  void for_each(const auto& visit) const {
    for (std::int64_t i = 0; i < size; ++i) visit(i, i);
  }

  std::int64_t size;
};

template <class From, class To>
void copy(const From* from, const auto& layout, To* to, bool binarise) {
  if (binarise) {
    layout.for_each([&](auto index, auto address) { to[index] = from[address] != 0; });
    return;
  }
  layout.for_each([&](auto index, auto address) {
    const auto value = +from[address];
    if (!fits<To>(value)) {
      fail("the value {} does not fit {}; use a wider type", value, to_string(dtype_of<To>()));
    }
    to[index] = static_cast<To>(value);
  });
}

}  // namespace

Strided Strided::merged() const {
  if (size() == 0) return {{0}, {1}, 0};
  Strided result{{}, {}, offset};
  for (std::size_t axis = 0; axis < dims.size(); ++axis) {
    if (dims[axis] == 1) continue;
    if (!result.dims.empty() && result.strides.back() == dims[axis] * strides[axis]) {
      result.dims.back() *= dims[axis];
      result.strides.back() = strides[axis];
    } else {
      result.dims.push_back(dims[axis]);
      result.strides.push_back(strides[axis]);
    }
  }
  return result.dims.empty() ? Strided{{1}, {1}, offset} : result;
}

bool is_one_to_one(const Strided& layout) {
  std::int64_t span = 1;
  for (std::size_t axis = layout.dims.size(); axis-- > 0;) {
    if (layout.strides[axis] < span) return false;
    span += (layout.dims[axis] - 1) * layout.strides[axis];
  }
  return true;
}

Strided layout_of(const TensorView& view) {
  if (view.strides.size() != view.dims.size()) {
    fail("a view of shape {} has the strides {}; give one for each axis", to_string(view.dims),
         to_string(view.strides));
  }
  return Strided{view.dims, view.strides}.merged();
}

bool is_row_major(const TensorView& view) {
  if (view.strides.size() != view.dims.size()) return false;
  std::uint64_t stride = 1;
  for (std::size_t axis = view.dims.size(); axis-- > 0; stride *= view.dims[axis]) {
    if (view.dims[axis] != 1 && std::cmp_not_equal(view.strides[axis], stride)) return false;
  }
  return true;
}

void convert(const TensorView& source, DType dtype, void* destination) {
  const bool binarise = dtype == DType::boolean || source.dtype == DType::boolean;
  with_element_type(source.dtype, [&]<class From>(From) {
    with_element_type(dtype, [&]<class To>(To) {
      const auto* const from = static_cast<const From*>(source.data);
      auto* const to = static_cast<To*>(destination);
      if (is_row_major(source))
        return copy(from, InOrder{element_count(source.dims)}, to, binarise);
      copy(from, layout_of(source), to, binarise);
    });
  });
}

}  // namespace spiketrace
