#pragma once

#include <cstdint>
#include <vector>

#include "spiketrace/base/tensor.h"

// In every type of events, an entry is active if it is not zero. NaN is active.
namespace spiketrace {

/// Packs one axis into uint32 words: entry i is bit i % 32 of word i / 32. Spare bits are 0.
Tensor bitpack(const TensorView& x, std::int64_t axis = -1);

/// Marks an array as spikes, so that products count each active entry as 1. It only views it.
struct BinaryArray {
  TensorView value;
};

/// Spikes, packed along each of their axes.
class BitPackedBinary {
 public:
  explicit BitPackedBinary(const TensorView& x);

  const Dims& shape() const { return shape_; }
  /// `bitpack(x, axis)` for each axis.
  const std::vector<Tensor>& packed() const { return packed_; }

 private:
  Dims shape_;
  std::vector<Tensor> packed_;
};

}  // namespace spiketrace
