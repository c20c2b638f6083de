// x @ matrix, where x is spikes or reals and the matrix is dense.

#include "backends/cpu/panels.h"
#include "backends/cpu/product_shape.h"
#include "backends/cpu/routine.h"

namespace spiketrace::cpu {
namespace {

template <class T>
class ProductRoutine final : public Routine {
 public:
  ProductRoutine(const kernel::Product& kernel, const Setting& setting)
      : kernel_(kernel),
        shape_(setting.format(kernel.x.bits), setting.format(kernel.out).width),
        // Event lists are indexed with 32 bits.
        most_rows_(
            std::clamp<std::int64_t>((1 << 24) / shape_.inputs, 1, LeftOperand<T>::kMaxRows)) {}

  void run(Worker& worker, const RowSpan& rows, const Slice&) override {
    const Rows<const Word> bits = worker.rows<const Word>(kernel_.x.bits, rows);
    const Rows<const T> values = worker.rows<const T>(kernel_.x.values, rows);
    const Rows<T> out = worker.rows<T>(kernel_.out, rows);
    if (shape_.runs == 1) return multiply(worker, bits, values, out, rows.count);
    for (std::int64_t r = 0; r < rows.count; ++r) {
      multiply(worker, {bits[r], words_for(shape_.inputs)},
               {values[r], kernel_.x.values ? shape_.inputs : 0}, {out[r], shape_.outputs},
               shape_.runs);
    }
  }

 private:
  void multiply(Worker& worker, Rows<const Word> bits, Rows<const T> values, Rows<T> out,
                std::int64_t count) const {
    const T* const weights = worker.row<T>(kernel_.matrix);
    const Panels<T> matrix = worker.views[kernel_.matrix.buffer].is_plain
                                 ? Panels<T>{weights, shape_.outputs, shape_.outputs}
                                 : PanelLayout<T>(shape_.inputs, shape_.outputs).at(weights);
    Chunk<T> chunk;
    for (std::int64_t first = 0; first < count; first += most_rows_) {
      const std::int64_t size = std::min(most_rows_, count - first);
      for (std::int64_t r = 0; r < size; ++r)
        chunk[r] = {bits[first + r], values[first + r], kernel_.x.is_listed};
      const LeftOperand<T> x(worker, std::span(chunk).first(size), shape_.inputs);
      x.multiply(matrix, {out[first], size, out.stride});
    }
  }

  const kernel::Product& kernel_;
  ProductShape shape_;
  std::int64_t most_rows_;
};

/// Has the rows that a lazy product is about to read brought up to date.
class CatchUpRoutine final : public Routine {
 public:
  explicit CatchUpRoutine(const kernel::Product& kernel) : kernel_(kernel) {}

  void run(Worker& worker, const RowSpan& rows, const Slice&) override {
    if (worker.catch_up == nullptr) return;
    const Rows<const Word> bits = worker.rows<const Word>(kernel_.x.bits, rows);
    for (std::int64_t r = 0; r < rows.count; ++r) (*worker.catch_up)(*kernel_.lazy, bits[r]);
  }

 private:
  const kernel::Product& kernel_;
};

}  // namespace

RoutinePtr prepare_catch_up(const kernel::Product& kernel) {
  return std::make_unique<CatchUpRoutine>(kernel);
}

RoutinePtr prepare(const kernel::Product& kernel, const Setting& setting) {
  if (kernel.connection) return prepare_sparse(kernel, setting);
  return make_routine<ProductRoutine>(kernel, setting);
}

}  // namespace spiketrace::cpu
