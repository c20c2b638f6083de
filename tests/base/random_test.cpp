#include "spiketrace/base/random.h"

#include <gtest/gtest.h>

#include <algorithm>
#include <numeric>

namespace spiketrace::test {
namespace {

TEST(Random, AForkIgnoresEarlierDraws) {
  Random random(3);
  const std::uint64_t before = random.fork(1).bits();
  random.bits();
  EXPECT_EQ(random.fork(1).bits(), before);
  EXPECT_NE(random.fork(2).bits(), before);
  EXPECT_NE(Random(4).fork(1).bits(), before);
}

TEST(Random, NormalDrawsHaveTheirMoments) {
  const std::vector<double> draws = Random().normal({40000}, 2).to_doubles();
  EXPECT_NEAR(std::reduce(draws.begin(), draws.end()) / draws.size(), 0, 0.04);
  EXPECT_NEAR(std::inner_product(draws.begin(), draws.end(), draws.begin(), 0.0) / draws.size(), 4,
              0.12);
}

TEST(Random, APermutationHoldsEachNumberOnce) {
  std::vector<std::int64_t> in_order(101);
  std::iota(in_order.begin(), in_order.end(), 0);
  const std::vector<std::int64_t> shuffled = Random().permutation(101);
  EXPECT_NE(shuffled, in_order);
  EXPECT_TRUE(std::ranges::is_permutation(shuffled, in_order));
}

}  // namespace
}  // namespace spiketrace::test
