// A dense matrix's gradient. Each slice owns a block of the sum and adds the rows to it in order,
// in chunks of a fixed size, so the bits do not depend on the number of slices.

#include "backends/cpu/product_shape.h"
#include "backends/cpu/routine.h"
#include "backends/cpu/transposed_operand.h"

namespace spiketrace::cpu {
namespace {

template <class T>
class OuterRoutine final : public Routine {
 public:
  OuterRoutine(const kernel::Outer& kernel, const Setting& setting)
      : kernel_(kernel), shape_(setting.format(kernel.x.bits), setting.format(kernel.g).width) {}

  double work(const Worker& launch) const override {
    return static_cast<double>(row_count(launch)) * shape_.inputs * shape_.outputs / 16;
  }

  std::int64_t slices(const Worker& launch, int threads) const override {
    return std::min(Routine::slices(launch, threads), most_blocks<T>(shape_));
  }

  void run(Worker& worker, const RowSpan&, const Slice& slice) override {
    // With few rows, whole rows of the sum stay with the thread that next updates them.
    const auto [inputs, outputs] = block_of<T>(shape_, slice, row_count(worker) > 8);
    const std::int64_t rows = inputs.count > 0 ? row_count(worker) : 0;
    const bool is_one_row = rows == 1 && outputs.count == shape_.outputs && !kernel_.x.is_listed;
    if (is_one_row) return add_one_row(worker, inputs);
    for (std::int64_t first = 0; first < rows; first += kChunk)
      add_chunk(worker, {first, std::min(kChunk, rows - first)}, inputs, outputs);
  }

 private:
  static constexpr std::int64_t kChunk = TransposedOperand<T>::kMaxRows;

  std::int64_t steps(const Worker& launch) const {
    return kernel_.rows == Storage::block ? launch.steps : 1;
  }
  std::int64_t row_count(const Worker& launch) const {
    return (kernel_.rows == Storage::shared ? 1 : launch.samples) * steps(launch) * shape_.runs;
  }

  /// A lone row is its own transpose: each input's list is that row, or is empty.
  void add_one_row(Worker& worker, Slice::Range inputs) const {
    const EventRow<T> x = shape_.run_at<T>(worker, kernel_.x, 0, 0, 0);
    auto* const begin = worker.bounds.reserve<std::uint32_t>(3 * inputs.count);
    std::uint32_t *const end = begin + inputs.count, *const ids = end + inputs.count;
    for (std::uint32_t k = 0; k < inputs.count; ++k) {
      const std::uint64_t i = inputs.first + k;
      begin[k] = k;
      ids[k] = 0;
      end[k] = k + (x.bits[i / kWordBits] >> i % kWordBits & 1);
    }
    ++worker.counters.event_rows;
    worker.counters.events +=
        bit_kernels().count(x.bits + inputs.first / kWordBits, words_for(inputs.count));
    real_kernels<T>().event_product(
        {begin, end, ids, x.values == nullptr ? nullptr : x.values + inputs.first},
        {worker.row<T>(kernel_.g), shape_.outputs, shape_.outputs},
        {worker.row<T>(kernel_.sum) + inputs.first * shape_.outputs, inputs.count, shape_.outputs,
         true});
  }

  void add_chunk(Worker& worker, Slice::Range rows, Slice::Range inputs,
                 Slice::Range outputs) const {
    Chunk<T> x_rows;
    std::array<const T*, kChunk> g_rows;
    const std::int64_t block = steps(worker);
    std::int64_t run = rows.first % shape_.runs;
    std::int64_t step = rows.first / shape_.runs % block;
    std::int64_t sample = rows.first / shape_.runs / block;
    for (std::int64_t r = 0; r < rows.count; ++r) {
      x_rows[r] = shape_.run_at<T>(worker, kernel_.x, sample, step, run);
      g_rows[r] = worker.row<T>(kernel_.g, sample, step) + run * shape_.outputs + outputs.first;
      if (++run < shape_.runs) continue;
      run = 0;
      if (++step < block) continue;
      step = 0;
      ++sample;
    }
    for_each_part(inputs, TransposedOperand<T>::kMaxColumns, [&](Slice::Range some) {
      const TransposedOperand<T> x(worker, std::span(x_rows).first(rows.count), some,
                                   outputs.count);
      T* const sum = worker.row<T>(kernel_.sum) + some.first * shape_.outputs + outputs.first;
      x.multiply(std::span(g_rows).first(rows.count), {sum, some.count, shape_.outputs, true});
    });
  }

  const kernel::Outer& kernel_;
  ProductShape shape_;
};

}  // namespace

RoutinePtr prepare(const kernel::Outer& kernel, const Setting& setting) {
  if (kernel.connection) return prepare_sparse(kernel, setting);
  return make_routine<OuterRoutine>(kernel, setting);
}

}  // namespace spiketrace::cpu
