#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <span>

#include "spiketrace/base/tensor.h"

namespace spiketrace {

/// Spikes of shape [n] or [n, batch], as bits and as a list of the active rows. It is read-only.
class CompactBinary {
 public:
  static constexpr int kBitWidth = 32;

  static CompactBinary from_array(const TensorView& x, std::int64_t bit_width = kBitWidth);
  /// Leaves the list until it is first asked for.
  static CompactBinary from_array_light(const TensorView& x, std::int64_t bit_width = kBitWidth);
  /// Keeps no bits. Products take it all the same.
  static CompactBinary compact_only_vector(const TensorView& x);
  /// Refuses parts that disagree with `value`. The ids may come in any order.
  static CompactBinary from_packed(const TensorView& packed, const TensorView& active_ids,
                                   std::int64_t n_active, const TensorView& value,
                                   std::int64_t n_orig,
                                   std::optional<std::int64_t> batch_size = std::nullopt,
                                   std::int64_t bit_width = kBitWidth);

  /// False only after compact_only_vector.
  bool has_bits() const;
  /// uint32 [words(n)] or [n, words(batch)], as `bitpack` gives. Empty without bits.
  const Tensor& packed() const;
  /// The rows with an active entry, in rising order.
  std::span<const std::uint32_t> ids() const;
  /// int32 [n]: `ids`, and then zeros.
  Tensor active_ids() const;
  std::int64_t n_active() const { return std::ssize(ids()); }

  /// The array that it was made from, which it only views. Nothing else here reads that again.
  const TensorView& value() const;
  const Dims& shape() const { return value().dims; }
  std::int64_t n_orig() const { return shape()[0]; }
  std::optional<std::int64_t> batch_size() const {
    return shape().size() == 2 ? std::optional(shape()[1]) : std::nullopt;
  }

 private:
  struct Data;
  explicit CompactBinary(std::shared_ptr<Data> data) : data_(std::move(data)) {}

  std::shared_ptr<Data> data_;
};

}  // namespace spiketrace
