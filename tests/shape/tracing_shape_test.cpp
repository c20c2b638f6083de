#include "spiketrace/shape/tracing_shape.h"

#include <gmock/gmock.h>

#include "spiketrace/base/error.h"
#include "support/errors.h"

namespace spiketrace {
namespace {

using test::Refuses;

TEST(TracingShape, IndexesFromEitherEnd) {
  const TracingShape shape = {"batch", 700, -1};
  EXPECT_EQ(shape.str(), "[batch, 700, -1]");
  EXPECT_EQ(shape[0].str(), "batch");
  EXPECT_EQ(shape[-2].to_int(), 700);
  EXPECT_THAT([&] { shape[3]; }, Refuses<ValueError>("axis 3", "[batch, 700, -1]", "-3 to 2"));
  EXPECT_THAT([&] { shape[-4]; }, Refuses<ValueError>("axis -4"));
  EXPECT_THAT([] { TracingShape()[0]; }, Refuses<ValueError>("has no axes"));
}

TEST(TracingShape, CountsElements) {
  EXPECT_EQ(TracingShape().numel(), 1);
  EXPECT_EQ(TracingShape({3, 0}).numel(), 0);
  EXPECT_EQ(TracingShape({4, 16}).numel(), 64);
  EXPECT_EQ(TracingShape({4, 16}).to_dims(), Dims({4, 16}));

  const TracingShape shape = {"n", 8};
  EXPECT_FALSE(shape.is_concrete());
  EXPECT_EQ(shape.product().str(), "8*n");
  EXPECT_EQ(shape.evaluate({{"n", 3}}), Dims({3, 8}));
  EXPECT_THAT([&] { shape.numel(); }, Refuses<ValueError>("[n, 8]", "symbolic size n"));
  EXPECT_THAT([&] { shape.to_dims(); }, Refuses<ValueError>("[n, 8]", "symbolic size n"));
}

TEST(TracingShape, EqualityNeverGuesses) {
  const ConditionScope scope;
  const TracingShape shape = {"n", 8};
  const TracingShape other = {"m", 8};
  EXPECT_TRUE(shape == TracingShape({"n", 8}));
  EXPECT_TRUE(shape != TracingShape({"m", 9}));
  EXPECT_TRUE(shape != TracingShape({"n", 8, 1}));
  EXPECT_THAT([&] { return static_cast<bool>(shape == other); },
              Refuses<ValueError>("check(n==m)"));
  register_condition("m==n");
  EXPECT_TRUE(shape == other);
  EXPECT_FALSE(shape.is_identical(other));
  EXPECT_TRUE(shape.is_identical({"n+0", 8}));
  EXPECT_EQ(shape.hash(), TracingShape({"n+0", 8}).hash());
}

TEST(TracingShape, NamesAxesOfAnExample) {
  const auto named = [](const std::map<std::int64_t, TracingInt>& axes) {
    return TracingShape::from_existing_shape({2, 3, 4}, axes).str();
  };
  EXPECT_EQ(named({}), "[2, 3, 4]");
  EXPECT_EQ(named({{0, "batch"}, {-1, "2*q"}}), "[batch, 3, 2*q]");
  EXPECT_THAT([&] { named({{5, "n"}}); }, Refuses<ValueError>("axis 5", "[2, 3, 4]"));
  EXPECT_THAT([&] { named({{0, "n"}, {-3, "m"}}); }, Refuses<ValueError>("axis 0", "named twice"));
}

}  // namespace
}  // namespace spiketrace
