#pragma once

#include "events/sparse.h"
#include "spiketrace/events/products.h"

namespace spiketrace {

/// An Activity as the kernels read it. A vector is one row.
class ActivityRows {
 public:
  explicit ActivityRows(const Activity& activity) : activity_(activity) {}

  std::int64_t count() const { return std::ssize(activity_.offsets_) - 1; }
  std::int64_t events() const { return std::ssize(activity_.ids_); }
  bool needs_float64() const { return activity_.needs_float64_; }

  /// `values` is where the row's are kept, if it has any.
  template <class T>
  ActiveRow<T> row(std::int64_t index, std::vector<T>& values) const {
    const std::int64_t first = activity_.offsets_[index], last = activity_.offsets_[index + 1];
    const auto ids = std::span(activity_.ids_).subspan(first, last - first);
    if (activity_.values_.empty()) return {ids};
    values.assign(activity_.values_.begin() + first, activity_.values_.begin() + last);
    return {ids, values.data()};
  }

 private:
  const Activity& activity_;
};

}  // namespace spiketrace
