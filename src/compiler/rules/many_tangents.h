#pragma once

#include <vector>

#include "graph/derivatives.h"

namespace spiketrace {

/// No rule keeps a row of traces longer than this.
inline constexpr std::int64_t kMaxTangents = 1 << 24;

/// Refuses more than kMaxTangents.
std::int64_t checked_tangents(double count);

/// `count` tangents for each node, one after another in one row.
class DenseTangents {
 public:
  explicit DenseTangents(std::int64_t count) : count_(count) {}

  /// A copy of x for each.
  Expr tile(Expr x) const;
  /// A Propagation that moves them all.
  Expr operator()(Expr node, std::size_t k, Expr tangents) const;

 private:
  std::int64_t count_;
};

/// Adds x[from[k]] to entry to[k] of a row of `width` zeros, for each k. With `weights`, each term
/// is first multiplied by its own.
Expr route(Expr x, const std::vector<std::uint32_t>& from, const std::vector<std::uint32_t>& to,
           std::int64_t width, Expr weights = {});

}  // namespace spiketrace
