#include "backends/cpu/machine.h"

#include "base/simd_table.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "backends/cpu/machine.cpp"
#include "hwy/foreach_target.h"

#include "backends/cpu/machine-inl.h"
#include "backends/cpu/rows-inl.h"
#include "backends/cpu/runs-inl.h"
#include "backends/cpu/transpose-inl.h"

namespace spiketrace::cpu::HWY_NAMESPACE {

template <class T>
constexpr MachineKernels<T> kKernels{run_machine<T>,   sum_row<T>,        row_maximum<T>,
                                     transpose<T>,     read_and_decay<T>, copy_runs<T>,
                                     add_runs<T>,      raise_runs<T>,     maximum_of_pairs<T>,
                                     compare_pairs<T>, unpool<T>};

const MachineKernels<float>* for_float() { return &kKernels<float>; }
const MachineKernels<double>* for_double() { return &kKernels<double>; }

}  // namespace spiketrace::cpu::HWY_NAMESPACE

#if HWY_ONCE
namespace spiketrace::cpu {
SPIKETRACE_CHOOSE_SIMD_TABLE(MachineKernels, machine_kernels)
}  // namespace spiketrace::cpu
#endif
