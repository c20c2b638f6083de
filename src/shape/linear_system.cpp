#include "shape/linear_system.h"

#include <algorithm>
#include <cstdlib>
#include <numeric>
#include <utility>

#include "shape/checked.h"

namespace spiketrace::symbolic {
namespace {

/// How many pairs of rows one elimination may combine.
constexpr int kMaxPairs = 256;

/// Adds `a * b` to `sum`, and says whether that fitted.
bool add_product(std::int64_t& sum, std::int64_t a, std::int64_t b) {
  std::int64_t product = 0;
  return !__builtin_mul_overflow(a, b, &product) && !__builtin_add_overflow(sum, product, &sum) &&
         sum != INT64_MIN;
}

}  // namespace

void LinearSystem::add(const Polynomial& polynomial) {
  Row row;
  for (const auto& [monomial, scale] : polynomial.terms()) {
    if (!monomial.empty()) row[unknowns_.emplace(monomial, unknowns_.size()).first->second] = scale;
  }
  insert(rows_, std::move(row), polynomial.coefficient({}));
}

bool LinearSystem::is_infeasible() const { return project(std::nullopt).contains(Row{}); }

Range LinearSystem::range(const Monomial& monomial) const {
  const auto unknown = unknowns_.find(monomial);
  if (unknown == unknowns_.end()) return {};
  Range result;
  for (const auto& [row, constant] : project(unknown->second)) {
    if (row == Row{{unknown->second, 1}}) result.low = -constant;
    if (row == Row{{unknown->second, -1}}) result.high = constant;
  }
  return result;
}

// An empty row is kept only if it is violated, so its presence marks a contradiction.
void LinearSystem::insert(Rows& rows, Row row, std::int64_t constant) {
  std::erase_if(row, [](const auto& entry) { return entry.second == 0; });
  if (row.empty() && constant >= 0) return;
  // Over the integers, 2*x - 1 >= 0 tightens to x - 1 >= 0.
  std::int64_t common = 0;
  for (const auto& [unknown, scale] : row) common = std::gcd(common, scale);
  if (common > 1) {
    for (auto& [unknown, scale] : row) scale /= common;
    constant = floor_divide(constant, common);
  }
  std::int64_t& tightest = rows.emplace(std::move(row), constant).first->second;
  tightest = std::min(tightest, constant);
}

LinearSystem::Rows LinearSystem::eliminate(const Rows& rows, std::size_t unknown) {
  Rows result;
  std::vector<const Rows::value_type*> lower, upper;
  for (const auto& entry : rows) {
    if (entry.first.contains(unknown)) {
      (entry.first.at(unknown) > 0 ? lower : upper).push_back(&entry);
    } else {
      result.insert(entry);
    }
  }
  int pairs = 0;
  for (const auto* below : lower) {
    for (const auto* above : upper) {
      if (++pairs > kMaxPairs) return result;
      Row row;
      std::int64_t constant = 0;
      bool fits = true;
      for (const auto& [entry, other] : {std::pair(below, above), std::pair(above, below)}) {
        const std::int64_t weight = std::abs(other->first.at(unknown));
        fits = fits && add_product(constant, weight, entry->second);
        for (const auto& [index, scale] : entry->first) {
          fits = fits && add_product(row[index], weight, scale);
        }
      }
      if (fits) insert(result, std::move(row), constant);
    }
  }
  return result;
}

// Eliminating an unknown loses nothing over the integers if all its coefficients on one side are 1,
// so those go first, and among them the one that makes the fewest rows.
std::optional<std::size_t> LinearSystem::cheapest(const Rows& rows,
                                                  std::optional<std::size_t> kept) {
  struct Side {
    std::int64_t count = 0;
    bool scaled = false;
  };
  std::map<std::size_t, std::pair<Side, Side>> sides;
  for (const auto& [row, constant] : rows) {
    for (const auto& [unknown, scale] : row) {
      if (unknown == kept) continue;
      Side& side = scale > 0 ? sides[unknown].first : sides[unknown].second;
      ++side.count;
      side.scaled = side.scaled || std::abs(scale) > 1;
    }
  }
  if (sides.empty()) return std::nullopt;
  const auto cost = [](const auto& entry) {
    const auto& [lower, upper] = entry.second;
    return std::pair(lower.scaled && upper.scaled, lower.count * upper.count);
  };
  return std::ranges::min_element(sides, {}, cost)->first;
}

LinearSystem::Rows LinearSystem::project(std::optional<std::size_t> kept) const {
  Rows rows = rows_;
  while (!rows.contains(Row{})) {
    const auto unknown = cheapest(rows, kept);
    if (!unknown) break;
    rows = eliminate(rows, *unknown);
  }
  return rows;
}

}  // namespace spiketrace::symbolic
