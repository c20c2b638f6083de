#include "spiketrace/base/tensor.h"

#include <cmath>

#include "spiketrace/base/error.h"
#include "support/errors.h"

namespace spiketrace::test {
namespace {

using testing::ElementsAre;

TEST(Tensor, CopiesAViewWithAnyStrides) {
  const std::vector<std::int16_t> numbers{0, 1, 2, 3, 4, 5};
  const auto copy = [&](std::int64_t first, Dims dims, Dims strides) {
    const TensorView view{&numbers[first], DType::int16, std::move(dims), std::move(strides)};
    return Tensor(view, DType::float32).to_doubles();
  };
  EXPECT_THAT(copy(0, {3, 2}, {1, 3}), ElementsAre(0, 3, 1, 4, 2, 5));
  EXPECT_THAT(copy(5, {3}, {-2}), ElementsAre(5, 3, 1));
  EXPECT_THAT(copy(1, {2, 2}, {0, 1}), ElementsAre(1, 2, 1, 2));
  EXPECT_THAT(copy(4, {}, {}), ElementsAre(4));
  EXPECT_THAT(copy(0, {0, 5}, {5, 1}), ElementsAre());
}

TEST(Tensor, ReadsAnyNonZeroByteAsTrue) {
  const std::vector<std::uint8_t> bytes{0, 1, 255};
  EXPECT_THAT(Tensor({bytes.data(), DType::boolean, {3}, {1}}).to_doubles(), ElementsAre(0, 1, 1));
}

TEST(Tensor, RefusesWhatAnIntegerCannotHold) {
  for (const double value : {0.5, -1.0, 256.0, std::nan("")}) {
    EXPECT_THAT([&] { Tensor::full({1}, value, DType::uint8); }, Refuses<ValueError>("uint8"));
  }
  EXPECT_THAT([] { Tensor::full({1}, 0x1p63, DType::int64); }, Refuses<ValueError>("int64"));
}

TEST(Tensor, RefusesAnImpossibleShapeBeforeAllocating) {
  EXPECT_THAT([] { Tensor(DType::int8, {2, -1}); }, Refuses<ValueError>("[2, -1]", "negative"));
  EXPECT_THAT([] { Tensor(DType::int8, {1LL << 40, 1LL << 40}); }, Refuses<ValueError>("limit"));
  EXPECT_THAT([] { Tensor(DType::int8, {2}).values<float>(); }, Refuses<TypeError>("int8"));
}

}  // namespace
}  // namespace spiketrace::test
