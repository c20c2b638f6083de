// Random expressions, each paired with its values on a grid of sizes computed by plain arithmetic.
#include <gmock/gmock.h>

#include <array>
#include <bitset>
#include <cmath>
#include <functional>
#include <optional>

#include "spiketrace/base/error.h"
#include "spiketrace/base/random.h"
#include "spiketrace/shape/tracing_shape.h"

namespace spiketrace {
namespace {

constexpr int kSide = 12;
constexpr int kPoints = kSide * kSide;

Bindings sizes_at(int point) { return {{"n", point / kSide}, {"m", point % kSide}}; }

using Points = std::bitset<kPoints>;

struct Expression {
  TracingInt symbolic;
  std::array<double, kPoints> values{};  // NaN after a division by zero
};

struct Statement {
  TracingBool symbolic;
  Points holds, fails;  // neither after a division by zero
};

template <class Symbolic, class Plain>
Expression combine(const Expression& a, const Expression& b, Symbolic symbolic, Plain plain) {
  Expression result{symbolic(a.symbolic, b.symbolic)};
  for (int i = 0; i < kPoints; ++i) {
    const bool defined = !std::isunordered(a.values[i], b.values[i]);
    result.values[i] = defined ? plain(a.values[i], b.values[i]) : NAN;
  }
  return result;
}

double floored(double a, double b) { return b == 0 ? NAN : std::floor(a / b); }

Expression number(std::int64_t value) {
  Expression result{value};
  result.values.fill(value);
  return result;
}

Expression random_expression(Random& random, int depth) {
  if (depth == 0 || random.below(5) == 0) {
    if (random.below(3) == 0) return number(random.below(13) - 4);
    const char* name = random.below(2) == 0 ? "n" : "m";
    Expression symbol{name};
    for (int i = 0; i < kPoints; ++i) symbol.values[i] = sizes_at(i).at(name);
    return symbol;
  }
  const Expression a = random_expression(random, depth - 1);
  const Expression b =
      random.below(3) == 0 ? number(random.below(5) + 2) : random_expression(random, depth - 1);
  const auto smaller = [](const auto& x, const auto& y) {
    using std::min;
    return min(x, y);
  };
  const auto larger = [](const auto& x, const auto& y) {
    using std::max;
    return max(x, y);
  };
  const auto modulo = [](double x, double y) { return x - y * floored(x, y); };
  switch (random.below(b.symbolic.is_identical(0) ? 5 : 8)) {
    case 0: return combine(a, b, std::plus(), std::plus());
    case 1: return combine(a, b, std::minus(), std::minus());
    case 2: return combine(a, b, std::multiplies(), std::multiplies());
    case 3: return combine(a, b, smaller, smaller);
    case 4: return combine(a, b, larger, larger);
    case 5: return combine(a, b, std::modulus(), modulo);
    default: return combine(a, b, std::divides(), floored);
  }
}

template <class Relation>
Statement compare(const Expression& a, const Expression& b, Relation relation) {
  Statement result{relation(a.symbolic, b.symbolic)};
  for (int i = 0; i < kPoints; ++i) {
    if (std::isunordered(a.values[i], b.values[i])) continue;
    (relation(a.values[i], b.values[i]) ? result.holds : result.fails).set(i);
  }
  return result;
}

Statement random_statement(Random& random, int depth) {
  if (depth > 1 && random.below(4) == 0) {
    const Statement a = random_statement(random, depth - 1);
    const Statement b = random_statement(random, depth - 1);
    const Points defined = (a.holds | a.fails) & (b.holds | b.fails);
    const Statement both{a.symbolic && b.symbolic, a.holds & b.holds,
                         (a.fails | b.fails) & defined};
    return random.below(2) == 0 ? both : Statement{!both.symbolic, both.fails, both.holds};
  }
  const Expression a = random_expression(random, depth);
  const Expression b = random_expression(random, depth - 1);
  switch (random.below(6)) {
    case 0: return compare(a, b, std::equal_to());
    case 1: return compare(a, b, std::not_equal_to());
    case 2: return compare(a, b, std::less());
    case 3: return compare(a, b, std::less_equal());
    case 4: return compare(a, b, std::greater());
    default: return compare(a, b, std::greater_equal());
  }
}

TEST(ShapeProperties, NormalFormKeepsValuesAndReadsBack) {
  Random random(1);
  for (int trial = 0; trial < 600; ++trial) {
    const auto [symbolic, values] = random_expression(random, 3);
    ASSERT_TRUE(symbolic.is_identical(symbolic.str())) << symbolic.str();
    for (int i = 0; i < kPoints; ++i) {
      if (std::isnan(values[i])) continue;
      ASSERT_EQ(symbolic.evaluate(sizes_at(i)), values[i]) << symbolic.str() << " at " << i;
    }
  }
}

TEST(ShapeProperties, StatementsKeepValuesAndReadBack) {
  Random random(2);
  for (int trial = 0; trial < 300; ++trial) {
    const auto [symbolic, holds, fails] = random_statement(random, 3);
    ASSERT_TRUE(symbolic.is_identical(symbolic.str())) << symbolic.str();
    for (int i = 0; i < kPoints; ++i) {
      if (!holds[i] && !fails[i]) continue;
      ASSERT_EQ(symbolic.evaluate(sizes_at(i)), holds[i]) << symbolic.str() << " at " << i;
    }
  }
}

TEST(ShapeProperties, NoAnswerHasACounterexample) {
  constexpr int kTrials = 600;
  Random random(3);
  int proved = 0;
  for (int trial = 0; trial < kTrials; ++trial) {
    const ConditionScope scope;
    Points allowed = ~Points();
    for (std::int64_t count = random.below(4); count > 0; --count) {
      const Statement given = random_statement(random, 2);
      try {
        register_condition(given.symbolic);
        allowed &= given.holds;
      } catch (const ValueError& refusal) {
        ASSERT_TRUE((allowed & given.holds).none()) << refusal.what();
      }
    }
    const Statement claim = random_statement(random, 2);
    const std::optional<bool> answer = claim.symbolic.decide();
    if (!answer) continue;
    ASSERT_TRUE((allowed & (*answer ? claim.fails : claim.holds)).none())
        << claim.symbolic.str() << " in trial " << trial;
    if (allowed.any() && !claim.symbolic.is_static()) ++proved;
  }
  // Never answering would be sound too.
  EXPECT_GT(proved, kTrials / 4);
}

}  // namespace
}  // namespace spiketrace
