#pragma once

#include "spiketrace/base/random.h"
#include "spiketrace/events/connectivity.h"

namespace spiketrace::test {

inline Tensor random_indices(Random& random, const Dims& dims, std::int64_t bound) {
  Tensor indices(DType::int64, dims);
  for (std::int64_t& index : indices.values<std::int64_t>()) index = random.below(bound);
  return indices;
}

/// With a weight for each synapse.
inline Connectivity random_stored(Random& random, std::int64_t rows, std::int64_t columns) {
  const std::int64_t count = 2 + random.below(3 * (rows + columns));
  switch (random.below(4)) {
    case 0: return Connectivity::dense(random.normal({columns, rows}, 0.3)).transposed();
    case 1:
      return Connectivity::fixed_per_source(random.normal({rows, 3}, 0.5),
                                            random_indices(random, {rows, 3}, columns),
                                            {rows, columns});
    case 2:
      return Connectivity::fixed_per_target(random.normal({columns, 2}, 0.5),
                                            random_indices(random, {columns, 2}, rows),
                                            {rows, columns});
    default:
      return Connectivity::coordinates(random.normal({count}, 0.4),
                                       random_indices(random, {count}, rows),
                                       random_indices(random, {count}, columns), {rows, columns});
  }
}

inline Connectivity random_connectivity(Random& random, std::int64_t rows, std::int64_t columns) {
  const Tensor numbers = Tensor::from<double>({2}, {-0.1, 0.4});
  switch (random.below(5)) {
    case 0:
      return Connectivity::generated(Distribution::uniform, numbers, 0.6, random.bits(),
                                     {rows, columns});
    case 1:
      return Connectivity::generated(Distribution::normal, numbers, 0.6, random.bits(),
                                     {columns, rows})
          .transposed();
    case 2:
      return Connectivity::fixed_per_source(
          Tensor::full({}, 0.3), random_indices(random, {rows, 2}, columns), {rows, columns});
    default: return random_stored(random, rows, columns);
  }
}

}  // namespace spiketrace::test
