// The machine's interpreter. Highway includes this file once for each instruction set.

#include "backends/cpu/machine.h"
#include "backends/cpu/math-inl.h"
#include "backends/cpu/memory.h"

HWY_BEFORE_NAMESPACE();
namespace spiketrace::cpu::HWY_NAMESPACE {

/// As Opcode::maximum, which passes a NaN on.
template <class V>
HWY_INLINE V larger(V a, V b) {
  return hn::IfThenElse(hn::Or(hn::Gt(b, a), hn::IsNaN(b)), b, a);
}

// One case of the interpreter: `x` is the accumulator's vector, and `a` and `b` are the operands'.
// It is a macro because a function would take the accumulator's address, and move it to memory.
#undef SPIKETRACE_FORM
#define SPIKETRACE_FORM(opcode, position, result)                       \
  case form(Opcode::opcode, position):                                  \
    _Pragma("GCC unroll 16") for (int v = 0; v < kVectors; ++v) {       \
      [[maybe_unused]] const auto x = accumulator[v];                   \
      [[maybe_unused]] const auto a = hn::Load(d, first + v * kLanes);  \
      [[maybe_unused]] const auto b = hn::Load(d, second + v * kLanes); \
      accumulator[v] = (result);                                        \
    }                                                                   \
    break

/// Runs the code on the next kVectors of each stream, and moves the streams on.
template <int kVectors, class T>
HWY_INLINE void run_chunk(const MachineRun<T>& run) {
  const hn::ScalableTag<T> d;
  constexpr std::int64_t kLanes = hn::MaxLanes(d);
  T** const slots = run.slots;
  const auto zero = hn::Zero(d);
  const auto one = hn::Set(d, 1);
  hn::Vec<decltype(d)> accumulator[kVectors];
#pragma GCC unroll 16
  for (int v = 0; v < kVectors; ++v) accumulator[v] = zero;

  for (const Instruction instruction : run.instructions) {
    const T* const first = slots[instruction.a];
    const T* const second = slots[instruction.b];
    switch (instruction.form) {
      SPIKETRACE_FORM(copy, 0, x);
      SPIKETRACE_FORM(copy, 1, a);
      SPIKETRACE_FORM(negate, 0, hn::Neg(x));
      SPIKETRACE_FORM(abs, 0, hn::Abs(x));
      SPIKETRACE_FORM(square, 0, hn::Mul(x, x));
      SPIKETRACE_FORM(sqrt, 0, hn::Sqrt(x));
      SPIKETRACE_FORM(floor, 0, hn::Floor(x));
      SPIKETRACE_FORM(add, 0, hn::Add(x, a));
      SPIKETRACE_FORM(subtract, 0, hn::Sub(x, a));
      SPIKETRACE_FORM(subtract, 1, hn::Sub(a, x));
      SPIKETRACE_FORM(multiply, 0, hn::Mul(x, a));
      SPIKETRACE_FORM(divide, 0, hn::Div(x, a));
      SPIKETRACE_FORM(divide, 1, hn::Div(a, x));
      SPIKETRACE_FORM(minimum, 0, hn::IfThenElse(hn::Or(hn::Lt(a, x), hn::IsNaN(a)), a, x));
      SPIKETRACE_FORM(minimum, 1, hn::IfThenElse(hn::Or(hn::Lt(x, a), hn::IsNaN(x)), x, a));
      SPIKETRACE_FORM(maximum, 0, larger(x, a));
      SPIKETRACE_FORM(maximum, 1, larger(a, x));
      SPIKETRACE_FORM(greater, 0, hn::IfThenElseZero(hn::Gt(x, a), one));
      SPIKETRACE_FORM(greater, 1, hn::IfThenElseZero(hn::Gt(a, x), one));
      SPIKETRACE_FORM(greater_equal, 0, hn::IfThenElseZero(hn::Ge(x, a), one));
      SPIKETRACE_FORM(greater_equal, 1, hn::IfThenElseZero(hn::Ge(a, x), one));
      SPIKETRACE_FORM(equal, 0, hn::IfThenElseZero(hn::Eq(x, a), one));
      SPIKETRACE_FORM(not_equal, 0, hn::IfThenZeroElse(hn::Eq(x, a), one));
      SPIKETRACE_FORM(select, 0, hn::IfThenElse(hn::Eq(x, zero), b, a));
      SPIKETRACE_FORM(select, 1, hn::IfThenElse(hn::Eq(a, zero), b, x));
      SPIKETRACE_FORM(select, 2, hn::IfThenElse(hn::Eq(a, zero), x, b));
      SPIKETRACE_FORM(multiply_add, 0, hn::MulAdd(x, a, b));
      SPIKETRACE_FORM(multiply_add, 2, hn::MulAdd(a, b, x));
      SPIKETRACE_FORM(subtract_product, 0, hn::NegMulAdd(x, a, b));
      SPIKETRACE_FORM(subtract_product, 2, hn::NegMulAdd(a, b, x));
      default: {
        HWY_ALIGN T x[kVectors * kLanes];
#pragma GCC unroll 16
        for (int v = 0; v < kVectors; ++v) hn::Store(accumulator[v], d, x + v * kLanes);
        const auto opcode = static_cast<Opcode>(instruction.form / 3);
        const bool swapped = instruction.form != form(opcode, 0);
        apply_slowly<T>(opcode, swapped ? first : x, swapped || arity(opcode) == 1 ? x : first, x,
                        kVectors * kLanes);
#pragma GCC unroll 16
        for (int v = 0; v < kVectors; ++v) accumulator[v] = hn::Load(d, x + v * kLanes);
      }
    }
    if (instruction.store != Instruction::kNoSlot) {
      T* const out = slots[instruction.store];
#pragma GCC unroll 16
      for (int v = 0; v < kVectors; ++v) hn::Store(accumulator[v], d, out + v * kLanes);
    }
  }
  for (std::int64_t s = 0; s < run.streams; ++s) slots[s] += kVectors * kLanes;
}

template <class T>
void run_machine(const MachineRun<T>& given) {
  const MachineRun<T> run = given;
  const hn::ScalableTag<T> d;
  constexpr std::int64_t kLanes = hn::MaxLanes(d);
  // Half of the registers.
  constexpr int kWidest = HWY_ARCH_X86 != 0 && HWY_TARGET <= HWY_AVX3 ? 16 : 8;
  static_assert(kWidest * kLanes * sizeof(T) <= kAccumulatorBytes);
  std::int64_t vectors = divide_up(run.width, kLanes);
  // One wider chunk beats several narrow ones, where the padding has room for it.
  const auto padded =
      static_cast<std::int64_t>(round_up(run.width * sizeof(T), kLine) / sizeof(T) / kLanes);
  if (vectors % 4 == 3 && vectors < padded) ++vectors;

  for (std::int64_t row = 0; row < run.rows; ++row) {
    for (std::int64_t s = 0; s < run.streams; ++s)
      run.slots[s] = run.cursors[s].row + row * run.cursors[s].stride;
    for (std::int64_t s = run.streams; s < run.streams + run.splats; ++s) {
      const auto value = hn::Set(d, run.cursors[s].row[row * run.cursors[s].stride]);
      T* const slot = run.slots[s];
      for (std::int64_t v = 0; v < std::min<std::int64_t>(vectors, kWidest); ++v)
        hn::Store(value, d, slot + v * kLanes);
    }
    for (std::int64_t chunk = 0; chunk < vectors / kWidest; ++chunk) run_chunk<kWidest>(run);
    if (kWidest > 8 && (vectors & 8) != 0) run_chunk<8>(run);
    if ((vectors & 4) != 0) run_chunk<4>(run);
    if ((vectors & 2) != 0) run_chunk<2>(run);
    if ((vectors & 1) != 0) run_chunk<1>(run);
  }
}

}  // namespace spiketrace::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();
