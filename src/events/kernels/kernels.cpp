#include "events/kernels/kernels.h"

#include "base/simd_table.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "events/kernels/kernels.cpp"
#include "hwy/foreach_target.h"

#include "events/kernels/bits-inl.h"
#include "events/kernels/draws-inl.h"
#include "events/kernels/products-inl.h"

namespace spiketrace::HWY_NAMESPACE {

template <class T>
constexpr RealKernels<T> kReal{pack<T>,          unpack<T>,        survey<T>,     add_row<T>,
                               event_product<T>, dense_product<T>, kPlainRowBytes};
constexpr BitKernels kBits{pack<std::uint8_t>, is_binary, count, compact, transpose_bits};
constexpr DrawKernels kDrawing{draw_gaps, draw_uniform, draw_normal};

const DrawKernels* for_draws() { return &kDrawing; }
const BitKernels* for_bits() { return &kBits; }
const RealKernels<float>* for_float() { return &kReal<float>; }
const RealKernels<double>* for_double() { return &kReal<double>; }

}  // namespace spiketrace::HWY_NAMESPACE

#if HWY_ONCE
namespace spiketrace {

HWY_EXPORT(for_bits);
HWY_EXPORT(for_draws);

const BitKernels& bit_kernels() { return *HWY_DYNAMIC_DISPATCH(for_bits)(); }
const DrawKernels& draw_kernels() { return *HWY_DYNAMIC_DISPATCH(for_draws)(); }

SPIKETRACE_CHOOSE_SIMD_TABLE(RealKernels, real_kernels)

}  // namespace spiketrace
#endif
