#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <vector>

#include "shape/polynomial.h"

namespace spiketrace::symbolic {

/// An absent end is unbounded, or unknown.
struct Range {
  std::optional<std::int64_t> low, high;
};

/// Integer inequalities in which every monomial counts as an unknown of its own, solved by
/// Fourier-Motzkin elimination. Each step only derives consequences, so one that would overflow or
/// grow too large is dropped: that can lose a proof but never make a false one.
class LinearSystem {
 public:
  /// Requires `polynomial >= 0`.
  void add(const Polynomial& polynomial);

  /// True only if there is no solution.
  bool is_infeasible() const;
  /// Bounds that hold in every solution.
  Range range(const Monomial& monomial) const;

 private:
  /// Nonzero coefficients, by the index of their unknown.
  using Row = std::map<std::size_t, std::int64_t>;
  /// For each row, the constant of `row + constant >= 0`.
  using Rows = std::map<Row, std::int64_t>;

  static void insert(Rows& rows, Row row, std::int64_t constant);
  static Rows eliminate(const Rows& rows, std::size_t unknown);
  static std::optional<std::size_t> cheapest(const Rows& rows, std::optional<std::size_t> kept);
  Rows project(std::optional<std::size_t> kept) const;

  std::map<Monomial, std::size_t> unknowns_;
  Rows rows_;
};

}  // namespace spiketrace::symbolic
