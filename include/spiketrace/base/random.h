#pragma once

#include <cstdint>
#include <vector>

#include "spiketrace/base/tensor.h"

namespace spiketrace {

/// Counter-based random numbers: the n-th draw depends only on the key and n, on any machine.
class Random {
 public:
  explicit Random(std::uint64_t seed = 0);

  /// An independent generator, which the draws made so far do not affect.
  Random fork(std::uint64_t stream) const;

  std::uint64_t bits();
  /// Uniform on [0, 1).
  double uniform();
  /// Uniform on 0, ..., bound - 1.
  std::int64_t below(std::int64_t bound);
  /// Mean 0, standard deviation 1.
  double normal();
  /// A float64 array of normal draws with mean 0.
  Tensor normal(const Dims& dims, double deviation);
  /// The numbers 0, ..., count - 1 in random order.
  std::vector<std::int64_t> permutation(std::int64_t count);

 private:
  std::uint64_t key_;
  std::uint64_t counter_ = 0;
};

}  // namespace spiketrace
