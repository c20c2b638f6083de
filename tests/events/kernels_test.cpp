#include "events/kernels/kernels.h"

#include <gmock/gmock.h>

#include <cmath>
#include <vector>

#include "spiketrace/base/random.h"
#include "support/instruction_sets.h"

namespace spiketrace::test {
namespace {

/// Small whole numbers, so that every sum is exact in any order.
template <class T>
std::vector<T> sparse_numbers(Random& random, std::int64_t size, double density) {
  std::vector<T> numbers(size);
  for (T& x : numbers) x = random.uniform() < density ? static_cast<T>(1 + random.below(5)) : 0;
  return numbers;
}

template <class T>
class Kernels : public testing::Test {};
using RealTypes = testing::Types<float, double>;
TYPED_TEST_SUITE(Kernels, RealTypes);

TYPED_TEST(Kernels, PackCompactAndUnpackAgreeWithALoop) {
  using T = TypeParam;
  for_each_instruction_set([] {
    Random random;
    for (const std::int64_t size : {0, 1, 7, 31, 63, 64, 65, 130, 1001}) {
      for (const double density : {0.0, 0.02, 0.5, 1.0}) {
        const std::vector<T> x = sparse_numbers<T>(random, size, density);
        const std::vector<std::uint8_t> bytes(x.begin(), x.end());
        std::vector<Word> expected_bits(words_for(size));
        std::vector<std::uint32_t> expected_ids;
        std::vector<T> binary(size);
        for (std::uint32_t i = 0; i < size; ++i) {
          if (x[i] == 0) continue;
          expected_bits[i / kWordBits] |= Word{1} << i % kWordBits;
          expected_ids.push_back(i);
          binary[i] = 1;
        }
        std::vector<Word> bits(words_for(size), ~Word{0});
        std::vector<Word> from_bytes = bits;
        real_kernels<T>().pack(x.data(), size, bits.data());
        bit_kernels().pack(bytes.data(), size, from_bytes.data());
        EXPECT_EQ(bits, expected_bits);
        EXPECT_EQ(from_bytes, expected_bits);
        EXPECT_EQ(bit_kernels().is_binary(bytes.data(), size), x == binary);

        std::vector<std::uint32_t> ids(bit_kernels().count(bits.data(), std::ssize(bits)) +
                                       kCompactSlack);
        ids.resize(bit_kernels().compact(bits.data(), std::ssize(bits),
                                         random.uniform() * random.uniform() * 4, ids.data()));
        EXPECT_EQ(ids, expected_ids);
        std::vector<T> unpacked(size, -1);
        real_kernels<T>().unpack(bits.data(), size, unpacked.data());
        EXPECT_EQ(unpacked, binary);
      }
    }
  });
}

TEST(Bits, TransposingSquaresAgreesWithALoop) {
  for_each_instruction_set([] {
    Random random;
    BitSquares squares{}, expected{};
    for (std::int64_t k = 0; k < BitSquares::kCount; ++k) {
      for (std::int64_t entry = 0; entry < kWordBits * kWordBits; ++entry) {
        const std::int64_t row = entry / kWordBits, column = entry % kWordBits;
        const auto bit = static_cast<Word>(random.below(2));
        squares.words[row][k] |= bit << column;
        expected.words[column][k] |= bit << row;
      }
    }
    bit_kernels().transpose(squares);
    for (std::int64_t row = 0; row < kWordBits; ++row)
      EXPECT_THAT(squares.words[row], testing::ElementsAreArray(expected.words[row]));
  });
}

TYPED_TEST(Kernels, SurveyFindsOneOddEntryAnywhere) {
  using T = TypeParam;
  for_each_instruction_set([] {
    for (int at = 0; at < 37; ++at) {
      std::vector<T> x(37, 1);
      const auto survey_with = [&](double value) {
        x[at] = static_cast<T>(value);
        return real_kernels<T>().survey(x.data(), std::ssize(x));
      };
      EXPECT_EQ(survey_with(-0.0), Contents::binary);
      EXPECT_EQ(survey_with(2), Contents::finite);
      EXPECT_EQ(survey_with(INFINITY), Contents::not_finite);
      EXPECT_EQ(survey_with(NAN), Contents::not_finite);
    }
  });
}

template <class T>
void check_products(Random& random, std::int64_t rows, std::int64_t inner, std::int64_t columns) {
  constexpr T kBefore = 7;
  const bool weighted = random.below(2) == 0, accumulate = random.below(2) == 0;
  std::vector<T> x = sparse_numbers<T>(random, rows * inner, 0.3);
  const std::vector<T> matrix = sparse_numbers<T>(random, inner * columns + kReadSlack, 0.9);
  // The last entry of each row is not the product's, and must stay as it is.
  const std::int64_t stride = columns + 1;
  std::vector<T> expected(rows * stride, kBefore), values;
  std::vector<std::uint32_t> bounds{0}, ids;
  for (std::int64_t r = 0; r < rows; ++r) {
    if (!accumulate) std::fill_n(&expected[r * stride], columns, 0);
    for (std::int64_t i = 0; i < inner; ++i) {
      T& entry = x[r * inner + i];
      if (entry == 0) continue;
      if (!weighted) entry = 1;
      ids.push_back(i);
      values.push_back(entry);
      for (std::int64_t j = 0; j < columns; ++j)
        expected[r * stride + j] += entry * matrix[i * columns + j];
    }
    bounds.push_back(ids.size());
  }
  const Panels<T> panels{matrix.data(), columns, columns};
  std::vector<T> by_events(expected.size(), kBefore), densely = by_events;
  real_kernels<T>().event_product(
      {bounds.data(), &bounds[1], ids.data(), weighted ? values.data() : nullptr}, panels,
      {by_events.data(), rows, stride, accumulate});
  real_kernels<T>().dense_product({x.data(), inner, inner}, panels,
                                  {densely.data(), rows, stride, accumulate});
  EXPECT_EQ(by_events, expected);
  EXPECT_EQ(densely, expected);
}

TYPED_TEST(Kernels, ProductsAgreeWithALoop) {
  for_each_instruction_set([] {
    Random random;
    for (const std::int64_t columns : {1, 3, 8, 15, 16, 17, 33, 47, 64, 65, 131}) {
      for (const std::int64_t rows : {1, 2, 5, 6, 11, 13}) {
        check_products<TypeParam>(random, rows, 1 + random.below(20), columns);
      }
    }
  });
}

}  // namespace
}  // namespace spiketrace::test
