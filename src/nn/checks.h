#pragma once

#include <cmath>
#include <string_view>

#include "base/fail.h"
#include "base/platform.h"
#include "base/text.h"
#include "spiketrace/graph/array.h"
#include "spiketrace/graph/module.h"

namespace spiketrace::nn {

inline std::int64_t positive(std::string_view name, std::int64_t size) {
  if (size < 1) fail("{} is {}; give a positive number", name, size);
  return size;
}

/// For a layer to call before it allocates anything, with its largest matrix. Returns `columns`.
inline std::int64_t fitting(std::int64_t rows, std::int64_t columns) {
  const double bytes = static_cast<double>(rows) * columns * sizeof(double);
  if (bytes > machine_bytes()) {
    fail(
        "a matrix of {} x {} weights needs more than this machine's {} of memory; use a smaller "
        "size",
        rows, columns, format_bytes(machine_bytes()));
  }
  return columns;
}

inline double at_least(std::string_view name, double value, double least) {
  if (!std::isfinite(value) || value < least) {
    fail("{} is {}; give a finite number of at least {}", name, value, least);
  }
  return value;
}

inline void require_one_for_each(std::string_view name, const Tensor& array, std::int64_t size) {
  if (array.size() == size) return;
  fail("{} has shape {}; give one number, or one for each of the {} neurons", name,
       to_string(array.dims()), size);
}

/// Broadcasting would let an input of width 1 through in silence.
inline void require_width(const Module& layer, const Value& x, std::int64_t size) {
  if (x.dims() == Dims{size}) return;
  fail(
      "the layer at {} has {} units, but its input has shape {}; put a Linear with {} outputs "
      "before it",
      layer.origin().str(), size, x.shape().str(), size);
}

inline void require_last_size(const Module& layer, const Value& x, std::int64_t size) {
  if (!x.dims().empty() && x.dims().back() == size) return;
  fail("the layer at {} normalises {} entries, but its input has shape {}; give its last size",
       layer.origin().str(), size, x.shape().str());
}

/// x as [batch, size], whatever shape its units have.
inline Value as_units(const Module& layer, const Value& x, std::int64_t size) {
  if (x.batched() && element_count(x.dims()) == size) return reshape(x, {x.shape()[0], size});
  require_width(layer, x, size);
  return x;
}

/// The inverse of as_units.
inline Value shaped_like(const Value& units, const Value& x) {
  return x.batched() ? reshape(units, x.shape()) : units;
}

}  // namespace spiketrace::nn
