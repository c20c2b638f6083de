// The kernels that move or reduce numbers, and multiply none.

#include <cmath>
#include <cstring>
#include <limits>

#include "backends/cpu/machine.h"
#include "backends/cpu/panels.h"
#include "backends/cpu/routine.h"

namespace spiketrace::cpu {
namespace {

template <class T>
class GatherRoutine final : public Routine {
 public:
  GatherRoutine(const kernel::Gather& kernel, const Setting&) : kernel_(kernel) {}

  void run(Worker& worker, const RowSpan& rows, const Slice&) override {
    const Rows<T> in = worker.rows<T>(kernel_.in, rows);
    const Rows<T> out = worker.rows<T>(kernel_.out, rows);
    for (std::int64_t r = 0; r < rows.count; ++r) gather(in[r], out[r]);
  }

 private:
  void gather(const T* in, T* out) const {
    const Strided& layout = kernel_.layout;
    const std::int64_t length = layout.dims.back();
    const std::int64_t stride = layout.strides.back();
    if (layout.dims.size() == 2 && layout.strides[0] == 1 && stride > 1) {
      return kernels_.transpose(in + layout.offset, out, layout.dims[0], length, stride);
    }
    layout.for_each_run([&](std::int64_t index, std::int64_t address) {
      if (stride == 1) {
        std::copy_n(in + address, length, out + index);
      } else {
        for (std::int64_t i = 0; i < length; ++i) out[index + i] = in[address + i * stride];
      }
    });
  }

  const MachineKernels<T>& kernels_ = machine_kernels<T>();
  const kernel::Gather& kernel_;
};

template <class T>
class ReduceRoutine final : public Routine {
 public:
  ReduceRoutine(const kernel::Reduce& kernel, const Setting& setting)
      : kernel_(kernel), width_(setting.format(kernel.out).width) {}

  void run(Worker& worker, const RowSpan& rows, const Slice&) override {
    const Rows<T> in = worker.rows<T>(kernel_.in, rows);
    const Rows<T> out = worker.rows<T>(kernel_.out, rows);
    const bool adds = kernel_.opcode == Opcode::add;
    const auto whole = adds ? kernels_.sum : kernels_.maximum;
    for (std::int64_t r = 0; r < rows.count; ++r) {
      if (width_ == 1) {
        *out[r] = whole(in[r], kernel_.layout.dims[0]);
      } else if (adds) {
        std::memset(out[r], 0, width_ * sizeof(T));
        reduce(in[r], out[r], adds);
      } else {
        std::fill_n(out[r], width_, -std::numeric_limits<T>::infinity());
        reduce(in[r], out[r], adds);
      }
    }
  }

 private:
  void reduce(const T* in, T* out, bool adds) const {
    const std::int64_t length = kernel_.layout.dims.back();
    const std::int64_t stride = kernel_.layout.strides.back();
    const auto combine = [adds](T& to, T value) {
      if (adds) {
        to += value;
      } else if (value > to || std::isnan(value)) {
        to = value;
      }
    };
    kernel_.layout.for_each_run([&](std::int64_t index, std::int64_t address) {
      if (stride == 0) {
        combine(out[address], (adds ? kernels_.sum : kernels_.maximum)(in + index, length));
      } else if (stride == 1 && adds) {
        add_(in + index, length, out + address);
      } else {
        for (std::int64_t i = 0; i < length; ++i) combine(out[address + i * stride], in[index + i]);
      }
    });
  }

  const MachineKernels<T>& kernels_ = machine_kernels<T>();
  decltype(RealKernels<T>::add) add_ = real_kernels<T>().add;
  const kernel::Reduce& kernel_;
  std::int64_t width_;
};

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

RoutinePtr prepare(const kernel::Gather& kernel, const Setting& setting) {
  return make_routine<GatherRoutine>(kernel, setting);
}

RoutinePtr prepare(const kernel::Reduce& kernel, const Setting& setting) {
  return make_routine<ReduceRoutine>(kernel, setting);
}

RoutinePtr prepare(const kernel::Repack& kernel, const Setting& setting) {
  const bool to_panels = setting.format(kernel.out).kind == RowFormat::Kind::panels;
  return to_panels ? make_routine<PanelsRoutine>(kernel, setting)
                   : make_routine<BitsRoutine>(kernel, setting);
}

RoutinePtr prepare(const kernel::Total& kernel, const Setting& setting) {
  return make_routine<TotalRoutine>(kernel, setting);
}

}  // namespace spiketrace::cpu
