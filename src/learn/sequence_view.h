#pragma once

#include <cstddef>

#include "base/fail.h"
#include "base/strided.h"

namespace spiketrace {

/// Some consecutive steps of a call.
struct StepRange {
  std::int64_t first = 0;
  std::int64_t count = 0;

  bool operator==(const StepRange&) const = default;
};

inline void require_strides(const auto& view, std::string_view what) {
  if (view.strides.size() == view.dims.size()) return;
  fail("{} has the shape {} but the strides {}; give one stride for each axis", what,
       to_string(view.dims), to_string(view.strides));
}

/// `view` with a time axis in front, along which it repeats.
inline TensorView repeated(TensorView view, std::int64_t steps) {
  view.dims.insert(view.dims.begin(), steps);
  view.strides.insert(view.strides.begin(), 0);
  return view;
}

/// Some steps of an array whose axis 0 is time.
inline TensorView steps_of(TensorView view, StepRange range) {
  const auto step_bytes = view.strides[0] * static_cast<std::ptrdiff_t>(size_of(view.dtype));
  view.data = static_cast<const std::byte*>(view.data) + range.first * step_bytes;
  view.dims[0] = range.count;
  return view;
}

}  // namespace spiketrace
