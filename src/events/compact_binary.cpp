#include "spiketrace/events/compact_binary.h"

#include <algorithm>
#include <mutex>

#include "base/fail.h"
#include "events/packed_rows.h"
#include "events/wiring.h"
#include "spiketrace/events/binary.h"

namespace spiketrace {

struct CompactBinary::Data {
  void list_active_rows() {
    ids.clear();  // A forked child starts again if its parent was half way through.
    const std::span<const std::uint32_t> words = packed.values<std::uint32_t>();
    if (value.dims.size() == 1) return append_set_bits(words, ids);
    const std::int64_t per_row = packed.dims()[1];
    for (std::int64_t row = 0; per_row > 0 && row < value.dims[0]; ++row) {
      if (std::ranges::any_of(words.subspan(row * per_row, per_row), std::identity()))
        ids.push_back(row);
    }
  }

  TensorView value;
  Tensor packed;
  bool has_bits = true;
  std::vector<std::uint32_t> ids;
  std::once_flag listed;
};

CompactBinary CompactBinary::from_array_light(const TensorView& x, std::int64_t bit_width) {
  if (bit_width != kBitWidth)
    fail("bit_width is {}; give {}, the only one there is", bit_width, kBitWidth);
  if (x.dims.empty() || x.dims.size() > 2) {
    fail("the spikes have shape {}; give 1 or 2 axes, [n] or [n, batch]", to_string(x.dims));
  }
  if (std::ranges::max(x.dims) > kMaxNeurons) {
    fail("the spikes have shape {}, which overflows 32-bit ids; split them", to_string(x.dims));
  }
  auto data = std::make_shared<Data>();
  data->value = x;
  data->packed = bitpack(x);
  return CompactBinary(data);
}

CompactBinary CompactBinary::from_array(const TensorView& x, std::int64_t bit_width) {
  CompactBinary spikes = from_array_light(x, bit_width);
  spikes.ids();
  return spikes;
}

CompactBinary CompactBinary::compact_only_vector(const TensorView& x) {
  if (x.dims.size() != 1) {
    fail("compact_only_vector was given the shape {}; give 1 axis, or use from_array",
         to_string(x.dims));
  }
  CompactBinary spikes = from_array(x);
  spikes.data_->packed = {DType::uint32, {0}};
  spikes.data_->has_bits = false;
  return spikes;
}

CompactBinary CompactBinary::from_packed(const TensorView& packed, const TensorView& active_ids,
                                         std::int64_t n_active, const TensorView& value,
                                         std::int64_t n_orig,
                                         std::optional<std::int64_t> batch_size,
                                         std::int64_t bit_width) {
  CompactBinary spikes = from_array(value, bit_width);
  if (n_orig != spikes.n_orig() || batch_size != spikes.batch_size()) {
    fail("n_orig and batch_size give the shape {}, but value has {}; make them agree",
         to_string(batch_size ? Dims{n_orig, *batch_size} : Dims{n_orig}), to_string(value.dims));
  }
  if (value.dims.size() == 1 && n_orig > 0 && packed.dims == Dims{0}) {
    spikes = compact_only_vector(value);
  } else if (packed.dims != spikes.packed().dims()) {
    fail("packed has shape {}; these spikes pack into {}", to_string(packed.dims),
         to_string(spikes.packed().dims()));
  } else if (!std::ranges::equal(Tensor(packed, DType::uint32).bytes(), spikes.packed().bytes())) {
    fail(
        "packed does not hold the bits of value; entry i is bit i % 32 of word i / 32, and spare "
        "bits are 0");
  }
  if (n_active != spikes.n_active())
    fail("n_active is {}, but value has {} active rows", n_active, spikes.n_active());
  if (active_ids.dims.size() != 1 || active_ids.dims[0] < n_active || active_ids.dims[0] > n_orig) {
    fail("active_ids has shape {}; give a vector of {} to {} entries", to_string(active_ids.dims),
         n_active, n_orig);
  }
  std::vector<std::uint32_t> ids = checked_indices(
      {active_ids.data, active_ids.dtype, {n_active}, active_ids.strides}, n_orig, "active_ids");
  std::ranges::sort(ids);
  if (!std::ranges::equal(ids, spikes.ids()))
    fail("the first {} of active_ids are not the active rows of value; list each once", n_active);
  return spikes;
}

bool CompactBinary::has_bits() const { return data_->has_bits; }
const Tensor& CompactBinary::packed() const { return data_->packed; }
const TensorView& CompactBinary::value() const { return data_->value; }

std::span<const std::uint32_t> CompactBinary::ids() const {
  std::call_once(data_->listed, &Data::list_active_rows, data_);
  return data_->ids;
}

Tensor CompactBinary::active_ids() const {
  Tensor padded(DType::int32, {n_orig()});
  std::ranges::copy(ids(), padded.values<std::int32_t>().begin());
  return padded;
}

}  // namespace spiketrace
