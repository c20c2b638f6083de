#include "spiketrace/events/products.h"

#include "spiketrace/base/error.h"
#include "support/errors.h"
#include "support/sparse.h"

namespace spiketrace::test {
namespace {

using testing::ElementsAre;

std::vector<double> plain_product(const Tensor& a, const Tensor& b) {
  const std::int64_t rows = a.dims()[0], inner = a.dims()[1], columns = b.dims()[1];
  const std::vector<double> left = a.to_doubles(), right = b.to_doubles();
  std::vector<double> out(rows * columns);
  for (std::int64_t i = 0; i < rows * inner; ++i) {
    for (std::int64_t j = 0; j < columns; ++j)
      out[i / inner * columns + j] += left[i] * right[i % inner * columns + j];
  }
  return out;
}

Tensor sparse_counts(Random& random, const Dims& dims) {
  Tensor counts(DType::int16, dims);
  const double density = random.uniform();
  for (std::int16_t& count : counts.values<std::int16_t>())
    count = random.uniform() < density ? random.below(7) - 3 : 0;
  return counts;
}

TEST(Products, AgreeWithALoopForEveryMatrixAndOperand) {
  const auto near = [](const std::vector<double>& expected) {
    return testing::Pointwise(testing::DoubleNear(1e-10), expected);
  };
  Random random;
  for (int round = 0; round < 40; ++round) {
    const std::int64_t rows = 1 + random.below(140), columns = 1 + random.below(70),
                       batch = random.below(4);
    const Connectivity matrix = random_connectivity(random, rows, columns);
    const Tensor dense = matrix.to_dense(), x = sparse_counts(random, {batch, rows}),
                 y = sparse_counts(random, {columns, batch});
    EXPECT_THAT(matmul(x, matrix).to_doubles(), near(plain_product(x, dense)));
    EXPECT_THAT(matmul(matrix, y).to_doubles(), near(plain_product(dense, y)));
    EXPECT_THAT(matmul(BitPackedBinary(x), matrix).to_doubles(),
                near(plain_product({x, DType::boolean}, dense)));
    EXPECT_THAT(dense_matmul(dense.view(), CompactBinary::from_array(y)).to_doubles(),
                near(plain_product(dense, {y, DType::boolean})));
    EXPECT_THAT(matmul_gradients(x, matrix, matmul(x, matrix)).x.to_doubles(),
                near(plain_product(matmul(x, matrix), matrix.transposed().to_dense())));
  }
}

TEST(Products, PlasticityReachesTheWeightsFromEitherEnd) {
  Connectivity matrix =
      Connectivity::csr(Tensor::from<float>({3}, {1, 2, 9}), Tensor::from<int>({3}, {1, 0, 1}),
                        Tensor::from<int>({3}, {0, 2, 3}), {2, 2});
  update_on_pre(matrix, Tensor::from<bool>({2}, {true, false}), Tensor::from<float>({2}, {10, 1}),
                {.high = 5});
  EXPECT_THAT(matrix.weights().to_doubles(), ElementsAre(2, 5, 9));
  update_on_post(matrix, Tensor::from<float>({2}, {1, -1}), Tensor::from<bool>({2}, {false, true}));
  EXPECT_THAT(matrix.weights().to_doubles(), ElementsAre(3, 5, 8));
}

TEST(CompactBinary, HoldsBitsAndIdsAndChecksItsParts) {
  const Tensor x = Tensor::from<int>({10}, {0, 1, 1, 0, -4, 1, 0, 0, 1, 1});
  const CompactBinary spikes = CompactBinary::from_array_light(x);
  EXPECT_THAT(spikes.packed().to_doubles(), ElementsAre(822));
  EXPECT_THAT(spikes.active_ids().to_doubles(), ElementsAre(1, 2, 4, 5, 8, 9, 0, 0, 0, 0));
  EXPECT_EQ(CompactBinary::from_packed(spikes.packed(), spikes.active_ids(), 6, x, 10).n_active(),
            6);
  EXPECT_THAT([&] { CompactBinary::from_packed(spikes.packed(), x, 6, x, 10); },
              Refuses<ValueError>("active_ids", "-4"));
}

}  // namespace
}  // namespace spiketrace::test
