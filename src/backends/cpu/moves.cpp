// The kernels that change the format of rows, or add rows up.

#include "backends/cpu/panels.h"
#include "backends/cpu/routine.h"

namespace spiketrace::cpu {
namespace {

template <class T>
class BitsRoutine final : public Routine {
 public:
  BitsRoutine(const kernel::Repack& kernel, const Setting& setting)
      : packs_(setting.format(kernel.out).kind == RowFormat::Kind::bits),
        bits_(packs_ ? kernel.out : kernel.in),
        reals_(packs_ ? kernel.in : kernel.out),
        inner_(setting.format(bits_).inner),
        runs_(setting.format(bits_).width / inner_) {}

  Slicing slicing() const override { return {runs_ == 1 ? inner_ : 0}; }

  void run(Worker& worker, const RowSpan& rows, const Slice& slice) override {
    const Rows<Word> bits = worker.rows<Word>(bits_, rows);
    const Rows<T> reals = worker.rows<T>(reals_, rows);
    const auto [first, count] = slice.of(inner_, Slicing::kUnit);
    for (std::int64_t r = 0; r < rows.count; ++r) {
      for (std::int64_t p = 0; p < runs_; ++p) {
        Word* const words = bits[r] + p * words_for(inner_) + first / kWordBits;
        T* const numbers = reals[r] + p * inner_ + first;
        if (packs_) {
          kernels_.pack(numbers, count, words);
        } else {
          kernels_.unpack(words, count, numbers);
        }
      }
    }
  }

 private:
  const RealKernels<T>& kernels_ = real_kernels<T>();
  bool packs_;
  Ref bits_, reals_;
  std::int64_t inner_, runs_;
};

template <class T>
class PanelsRoutine final : public Routine {
 public:
  PanelsRoutine(const kernel::Repack& kernel, const Setting& setting)
      : kernel_(kernel),
        rows_(setting.format(kernel.out).inner),
        columns_(setting.format(kernel.out).width / rows_) {}

  double work(const Worker&) const override { return static_cast<double>(rows_ * columns_); }

  void run(Worker& worker, const RowSpan&, const Slice& slice) override {
    const PanelLayout<T> layout(rows_, columns_);
    const auto [first, count] = slice.of(rows_, 1);
    for (std::int64_t r = first; r < first + count; ++r) {
      layout.set_row(worker.row<T>(kernel_.out), r, worker.row<T>(kernel_.in) + r * columns_);
    }
  }

 private:
  const kernel::Repack& kernel_;
  std::int64_t rows_, columns_;
};

template <class T>
class TotalRoutine final : public Routine {
 public:
  TotalRoutine(const kernel::Total& kernel, const Setting& setting)
      : kernel_(kernel), width_(setting.format(kernel.sum).width) {}

  double work(const Worker& launch) const override {
    return static_cast<double>(width_) * samples(launch);
  }

  void run(Worker& worker, const RowSpan&, const Slice& slice) override {
    const auto [first, width] = slice.of(width_, kLine / sizeof(T));
    for (std::int64_t sample = 0; sample < samples(worker); ++sample) {
      kernels_.add(worker.row<T>(kernel_.in, sample) + first, width,
                   worker.row<T>(kernel_.sum) + first);
    }
  }

 private:
  std::int64_t samples(const Worker& launch) const {
    return kernel_.rows == Storage::shared ? 1 : launch.samples;
  }

  const RealKernels<T>& kernels_ = real_kernels<T>();
  const kernel::Total& kernel_;
  std::int64_t width_;
};

}  // namespace

RoutinePtr prepare(const kernel::Repack& kernel, const Setting& setting) {
  const bool to_panels = setting.format(kernel.out).kind == RowFormat::Kind::panels;
  return to_panels ? make_routine<PanelsRoutine>(kernel, setting)
                   : make_routine<BitsRoutine>(kernel, setting);
}

RoutinePtr prepare(const kernel::Total& kernel, const Setting& setting) {
  return make_routine<TotalRoutine>(kernel, setting);
}

}  // namespace spiketrace::cpu
