#include "logic/circuit/linear_system.h"

#include <algorithm>

namespace spiketrace::logic {

bool is_narrow(const std::vector<LinearEquation>& equations) {
  constexpr std::size_t kMostPerFactor = 64;
  // Elimination fills in nothing beyond the band: the unknowns that reach back to each pivot.
  std::vector<std::size_t> earliest(equations.size(), equations.size());
  std::size_t factors = 0;
  for (std::size_t i = 0; i < equations.size(); ++i) {
    for (const auto& [j, factor] : equations[i].factors) {
      earliest[std::max(i, j)] = std::min({earliest[std::max(i, j)], i, j});
      ++factors;
    }
  }
  std::vector<std::int64_t> joining(equations.size() + 1);
  for (std::size_t i = 0; i < equations.size(); ++i) {
    ++joining[std::min(earliest[i], i)];
    --joining[i];
  }
  double work = 0;
  for (std::int64_t width = 0; const std::int64_t change : joining) {
    width += change;
    work += static_cast<double>(width) * width;
  }
  return work <= kMostPerFactor * factors;
}

std::vector<Node> least_solution(std::vector<LinearEquation> equations, Diagrams& diagrams) {
  const auto add = [&](Node& sum, Node a, Node b) { sum = diagrams.plus_product(sum, a, b); };
  std::vector<LinearEquation> solved;
  for (LinearEquation& equation : equations) {
    // An equation that is solved has only later unknowns.
    std::map<std::size_t, Node>& factors = equation.factors;
    while (!factors.empty() && factors.begin()->first < solved.size()) {
      const auto [earlier, factor] = *factors.begin();
      factors.erase(factors.begin());
      add(equation.constant, factor, solved[earlier].constant);
      for (const auto& [j, through] : solved[earlier].factors) add(factors[j], factor, through);
    }
    factors.erase(solved.size());  // Nothing supports itself.
    solved.push_back(std::move(equation));
  }
  std::vector<Node> values(solved.size());
  for (std::size_t i = solved.size(); i-- > 0;) {
    values[i] = solved[i].constant;
    for (const auto& [j, factor] : solved[i].factors) add(values[i], factor, values[j]);
  }
  return values;
}

}  // namespace spiketrace::logic
