#pragma once

#include <array>
#include <numeric>

#include "backends/cpu/left_operand.h"
#include "base/fail.h"

namespace spiketrace::cpu {

/// The sizes of `x @ matrix`, in which x has `runs` runs of `inputs` entries.
struct ProductShape {
  ProductShape(const RowFormat& x, std::int64_t result_width)
      : inputs(x.inner), runs(x.width / x.inner), outputs(result_width / runs) {
    constexpr std::int64_t kMaxInputs = std::int64_t{1} << 31;
    if (inputs > kMaxInputs)
      fail("a matrix has {} rows; split it into parts of at most {}", inputs, kMaxInputs);
  }

  template <class T>
  EventRow<T> run_of(const Events& x, const Word* bits, const T* values, std::int64_t run) const {
    return {bits + run * words_for(inputs), x.values ? values + run * inputs : nullptr,
            x.is_listed};
  }

  template <class T>
  EventRow<T> run_at(const Worker& worker, const Events& x, std::int64_t sample, std::int64_t step,
                     std::int64_t run) const {
    return run_of<T>(x, worker.row<Word>(x.bits, sample, step),
                     x.values ? worker.row<T>(x.values, sample, step) : nullptr, run);
  }

  std::int64_t inputs, runs, outputs;
};

template <class T>
using Chunk = std::array<EventRow<T>, LeftOperand<T>::kMaxRows>;

/// One thread's share of a matrix.
struct MatrixBlock {
  Slice::Range inputs, outputs;
};

template <class T>
std::int64_t most_blocks(const ProductShape& shape) {
  return words_for(shape.inputs) * divide_up(shape.outputs, Panels<T>::kColumns);
}

/// Slices that share inputs each transpose them, and slices that share outputs each copy them.
template <class T>
MatrixBlock block_of(const ProductShape& shape, const Slice& slice, bool may_split_rows) {
  const bool is_wide = may_split_rows && 2 * shape.outputs >= shape.inputs;
  const std::int64_t panels = divide_up(shape.outputs, Panels<T>::kColumns);
  const std::int64_t across = is_wide ? std::gcd(slice.count, panels) : 1;
  return {Slice{slice.index / across, slice.count / across}.of(shape.inputs, kWordBits),
          Slice{slice.index % across, across}.of(shape.outputs, Panels<T>::kColumns)};
}

}  // namespace spiketrace::cpu
