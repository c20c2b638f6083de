#include "events/activity.h"

#include <algorithm>

#include "base/dispatch.h"
#include "events/packed_rows.h"

namespace spiketrace {

Activity::Activity(const Dims& shape) : shape_(shape) {
  if (shape.empty() || shape.size() > 2 || std::ranges::max(shape) > kMaxNeurons) {
    fail("the operand has shape {}; give 1 or 2 axes, of at most {} entries", to_string(shape),
         kMaxNeurons);
  }
}

void Activity::list(const Tensor& packed) {
  const std::int64_t rows = shape_.size() == 2 ? shape_[0] : 1, words = packed.dims().back();
  for (std::int64_t row = 0; row < rows; ++row) {
    append_set_bits(packed.values<std::uint32_t>().subspan(row * words, words), ids_);
    offsets_.push_back(std::ssize(ids_));
  }
}

Activity::Activity(const BinaryArray& spikes) : Activity(spikes.value.dims) {
  list(bitpack(spikes.value));
}

Activity::Activity(const BitPackedBinary& spikes) : Activity(spikes.shape()) {
  list(spikes.packed().back());
}

Activity::Activity(const CompactBinary& spikes) : Activity(spikes.shape()) {
  if (spikes.batch_size()) {
    list(spikes.packed());
  } else {
    ids_.assign(spikes.ids().begin(), spikes.ids().end());
    offsets_.push_back(std::ssize(ids_));
  }
}

Activity::Activity(const TensorView& numbers) : Activity(BinaryArray{numbers}) {
  if (numbers.dtype == DType::boolean) return;
  needs_float64_ = numbers.dtype != DType::float32 && size_of(numbers.dtype) > 2;
  values_.resize(ids_.size());
  with_element_type(numbers.dtype, [&]<class T>(T) {
    for (std::int64_t row = 0; row + 1 < std::ssize(offsets_); ++row) {
      for (std::int64_t e = offsets_[row]; e < offsets_[row + 1]; ++e) {
        values_[e] = static_cast<const T*>(
            numbers.data)[row * numbers.strides.front() + ids_[e] * numbers.strides.back()];
      }
    }
  });
}

Activity Activity::transposed() const {
  if (shape_.size() == 1) return *this;
  if (std::ssize(ids_) > kMaxStoredSynapses)
    fail("the operand has {} non-zero entries; split it", ids_.size());
  std::vector<std::uint32_t> rows(ids_.size());
  for (std::int64_t row = 0; row < shape_[0]; ++row)
    std::fill(rows.begin() + offsets_[row], rows.begin() + offsets_[row + 1], row);
  Fanout columns = group_by_row(shape_[1], ids_, rows);
  Activity result(Dims{shape_[1], shape_[0]});
  result.offsets_ = std::move(columns.offsets);
  result.ids_ = std::move(columns.ends);
  result.needs_float64_ = needs_float64_;
  for (std::size_t e = 0; e < values_.size(); ++e)
    result.values_.push_back(values_[columns.slots[e]]);
  return result;
}

}  // namespace spiketrace
