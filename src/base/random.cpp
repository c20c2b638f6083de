#include "spiketrace/base/random.h"

#include <cmath>
#include <numbers>
#include <numeric>
#include <utility>

#include "base/fail.h"

namespace spiketrace {
namespace {

// The increment and finaliser of SplitMix64 (Steele, Lea and Flood 2014).
constexpr std::uint64_t kIncrement = 0x9e3779b97f4a7c15;

std::uint64_t mix(std::uint64_t x) {
  x = (x ^ (x >> 30)) * 0xbf58476d1ce4e5b9;
  x = (x ^ (x >> 27)) * 0x94d049bb133111eb;
  return x ^ (x >> 31);
}

}  // namespace

Random::Random(std::uint64_t seed) : key_(mix(seed + kIncrement)) {}

Random Random::fork(std::uint64_t stream) const { return Random(key_ ^ mix(~stream)); }

std::uint64_t Random::bits() { return mix(key_ + ++counter_ * kIncrement); }

double Random::uniform() { return static_cast<double>(bits() >> 11) * 0x1p-53; }

std::int64_t Random::below(std::int64_t bound) {
  if (bound < 1) fail("a random number below {} was asked for; the bound must be positive", bound);
  return static_cast<std::int64_t>((static_cast<unsigned __int128>(bits()) * bound) >> 64);
}

double Random::normal() {
  const double radius = std::sqrt(-2 * std::log(1 - uniform()));
  return radius * std::cos(2 * std::numbers::pi * uniform());
}

Tensor Random::normal(const Dims& dims, double deviation) {
  Tensor result(DType::float64, dims);
  for (double& value : result.values<double>()) value = deviation * normal();
  return result;
}

std::vector<std::int64_t> Random::permutation(std::int64_t count) {
  std::vector<std::int64_t> order(element_count({count}));
  std::iota(order.begin(), order.end(), 0);
  for (std::int64_t i = count - 1; i > 0; --i) std::swap(order[i], order[below(i + 1)]);
  return order;
}

}  // namespace spiketrace
