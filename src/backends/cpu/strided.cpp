// The kernels that move numbers within a row, by a Strided layout.

#include <cmath>
#include <cstring>
#include <limits>

#include "backends/cpu/routine.h"
#include "backends/cpu/run_groups.h"
#include "events/kernels/kernels.h"

namespace spiketrace::cpu {
namespace {

bool is_transposition(const Strided& layout) {
  return layout.dims.size() == 2 && layout.strides[0] == 1 && layout.strides[1] > 1;
}

template <class T>
class GatherRoutine final : public Routine {
 public:
  GatherRoutine(const kernel::Gather& kernel, const Setting&)
      : kernel_(kernel), groups_(kernel.layout, false) {}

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
    if (is_transposition(layout))
      return kernels_.transpose(in + layout.offset, out, layout.dims[0], length, stride);
    for (const auto& [index, address] : groups_.starts)
      kernels_.copy_runs(in + address, out + index, groups_.runs);
    if (!groups_.starts.empty()) return;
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
  RunGroups groups_;
};

template <class T>
class ReduceRoutine final : public Routine {
 public:
  ReduceRoutine(const kernel::Reduce& kernel, const Setting& setting)
      : kernel_(kernel), width_(setting.format(kernel.out).width), groups_(kernel.layout, true) {}

  void run(Worker& worker, const RowSpan& rows, const Slice&) override {
    const Rows<T> in = worker.rows<T>(kernel_.in, rows);
    const Rows<T> out = worker.rows<T>(kernel_.out, rows);
    const bool adds = kernel_.opcode == Opcode::add;
    const auto whole = adds ? kernels_.sum : kernels_.maximum;
    for (std::int64_t r = 0; r < rows.count; ++r) {
      if (width_ == 1) {
        *out[r] = whole(in[r], kernel_.layout.dims[0]);
      } else if (adds) {
        add_up(in[r], out[r]);
      } else {
        std::fill_n(out[r], width_, -std::numeric_limits<T>::infinity());
        reduce(in[r], out[r], false);
      }
    }
  }

 private:
  void add_up(const T* in, T* out) const {
    const Strided& layout = kernel_.layout;
    if (is_transposition(layout) && layout.strides[1] == layout.dims[0] && layout.size() == width_)
      return kernels_.transpose(in, out, layout.dims[1], layout.dims[0], layout.dims[1]);
    std::memset(out, 0, width_ * sizeof(T));
    reduce(in, out, true);
  }

  void reduce(const T* in, T* out, bool adds) const {
    const auto combine_runs = adds ? kernels_.add_runs : kernels_.raise_runs;
    for (const auto& [index, address] : groups_.starts)
      combine_runs(in + index, out + address, groups_.runs);
    if (!groups_.starts.empty()) return;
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
  RunGroups groups_;
};

}  // namespace

RoutinePtr prepare(const kernel::Gather& kernel, const Setting& setting) {
  return make_routine<GatherRoutine>(kernel, setting);
}

RoutinePtr prepare(const kernel::Reduce& kernel, const Setting& setting) {
  return make_routine<ReduceRoutine>(kernel, setting);
}

}  // namespace spiketrace::cpu
