#include "spiketrace/events/binary.h"

#include <algorithm>
#include <cstring>

#include "base/dispatch.h"
#include "base/strided.h"
#include "events/borrowed_pool.h"
#include "events/kernels/kernels.h"
#include "events/packed_rows.h"

namespace spiketrace {
namespace {

constexpr std::int64_t kPackedBits = 32;

template <class T>
void pack_row(const T* x, std::int64_t size, std::int64_t stride, Word* bits) {
  if constexpr (sizeof(T) == 1) {
    if (stride == 1)
      return bit_kernels().pack(reinterpret_cast<const std::uint8_t*>(x), size, bits);
  } else if constexpr (std::is_floating_point_v<T>) {
    if (stride == 1) return real_kernels<T>().pack(x, size, bits);
  }
  std::fill_n(bits, words_for(size), 0);
  for (std::int64_t i = 0; i < size; ++i)
    bits[i / kWordBits] |= Word{x[i * stride] != 0} << i % kWordBits;
}

/// A long row comes from memory faster through several cores.
template <class T>
void pack_long_row(const T* x, std::int64_t size, std::int64_t stride, Word* bits) {
  if (size <= 2 * kPieceBits) return pack_row(x, size, stride, bits);
  BorrowedPool().run((size + kPieceBits - 1) / kPieceBits, [&](std::int64_t piece) {
    const std::int64_t first = piece * kPieceBits;
    pack_row(x + first * stride, std::min(kPieceBits, size - first), stride,
             bits + first / kWordBits);
  });
}

/// Moves an axis to the end.
void rotate_last(Dims& dims, std::int64_t axis) {
  std::rotate(dims.begin() + axis, dims.begin() + axis + 1, dims.end());
}

}  // namespace

Tensor bitpack(const TensorView& x, std::int64_t axis) {
  const std::int64_t rank = std::ssize(x.dims);
  if (axis < -rank || axis >= rank) {
    fail("there is no axis {} to pack in the shape {}; give an array that has it", axis,
         to_string(x.dims));
  }
  if (axis < 0) axis += rank;
  const std::int64_t size = x.dims[axis];
  Dims dims = x.dims;
  dims[axis] = size / kPackedBits + (size % kPackedBits > 0 ? 1 : 0);
  const bool empty = layout_of(x).size() == 0;
  Tensor packed(DType::uint32, dims);
  if (empty) return packed;

  Strided from{x.dims, x.strides};
  Dims to = row_major_strides(dims);
  for (Dims* list : {&from.dims, &from.strides, &to}) rotate_last(*list, axis);
  std::vector<std::int64_t> row_starts;
  Strided{from.dims, to}.for_each_run(
      [&](auto, std::int64_t address) { row_starts.push_back(address); });
  std::vector<Word> bits(words_for(size));
  std::uint32_t* const words = packed.values<std::uint32_t>().data();
  with_element_type(x.dtype, [&]<class T>(T) {
    from.for_each_run([&](std::int64_t index, std::int64_t address) {
      pack_long_row(static_cast<const T*>(x.data) + address, size, from.strides.back(),
                    bits.data());
      std::uint32_t* const row = words + row_starts[index / size];
      if (to.back() == 1) {
        std::memcpy(row, bits.data(), dims[axis] * sizeof *row);
      } else {
        for (std::int64_t w = 0; w < dims[axis]; ++w)
          row[w * to.back()] = bits[w / 2] >> w % 2 * kPackedBits;
      }
    });
  });
  return packed;
}

BitPackedBinary::BitPackedBinary(const TensorView& x) : shape_(x.dims) {
  if (shape_.empty()) fail("a BitPackedBinary was given a single number; give an array");
  for (std::int64_t axis = 0; axis < std::ssize(shape_); ++axis)
    packed_.push_back(bitpack(x, axis));
}

}  // namespace spiketrace
