#include <gmock/gmock.h>

#include <cmath>

#include "spiketrace/events/products.h"
#include "support/instruction_sets.h"

namespace spiketrace::test {
namespace {

std::vector<double> generated(Distribution distribution) {
  return Connectivity::generated(distribution, Tensor::from<float>({2}, {-1, 2}), 0.3, 11, {7, 500})
      .to_dense()
      .to_doubles();
}

TEST(Generated, IsTheSameMatrixOnEveryInstructionSet) {
  for (const Distribution distribution : {Distribution::uniform, Distribution::normal}) {
    const std::vector<double> widest = generated(distribution);
    for_each_instruction_set([&] { EXPECT_EQ(generated(distribution), widest); });
  }
}

// A saved model holds only the key, so what a key draws may never change.
TEST(Generated, IsTheSameMatrixInEveryRelease) {
  const auto checksum = [](const std::vector<double>& weights) {
    double sum = 0;
    for (std::size_t i = 0; i < weights.size(); ++i) sum += weights[i] * static_cast<double>(i + 1);
    return sum;
  };
  EXPECT_DOUBLE_EQ(checksum(generated(Distribution::uniform)), 977653.73404955864);
  EXPECT_DOUBLE_EQ(checksum(generated(Distribution::normal)), -1798530.1197112203);
}

}  // namespace
}  // namespace spiketrace::test
