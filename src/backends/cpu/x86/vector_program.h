#pragma once

#include <optional>
#include <vector>

#include "runtime/program.h"

namespace spiketrace::cpu::x86 {

/// What one instruction does to two vectors. `lesser` is a < b ? a : b, and `greater` likewise.
enum class Arithmetic : std::uint8_t {
  add,
  subtract,
  multiply,
  divide,
  lesser,
  greater,
  and_bits,
  or_bits,
  xor_bits,
  add_bits,
};

/// By the number that VCMPPS has for it.
enum class Comparison : std::uint8_t {
  equal = 0x00,
  unordered = 0x03,
  not_equal = 0x04,
  greater_equal = 0x1d,
  greater = 0x1e,
};

/// One operation on vectors, for which the processor has an instruction or two.
struct VectorOp {
  enum class Kind : std::uint8_t {
    load,      ///< from `ref`
    splat,     ///< the one entry of `ref`
    constant,  ///< `bits`
    store,     ///< a, to `ref`
    arithmetic,
    sqrt,
    floor,
    shift_left,   ///< a, by `bits`
    shift_right,  ///< a, by `bits`
    multiply_add,
    subtract_product,
    choose,  ///< c where the comparison of a and b holds, and d elsewhere
  };

  bool is_leaf() const { return kind <= Kind::constant; }

  Kind kind = Kind::constant;
  /// Earlier operations: a, b, c and d.
  std::vector<std::int32_t> operands;
  Arithmetic arithmetic = Arithmetic::add;
  Comparison comparison = Comparison::equal;
  std::uint64_t bits = 0;
  Ref ref;
};

/// What a map does to one vector of each row. A load gives what was there before any store.
using VectorProgram = std::vector<VectorOp>;

/// None if the map has a function that is computed one entry at a time, such as sin.
std::optional<VectorProgram> to_vector_program(const kernel::Map& map, DType dtype);

}  // namespace spiketrace::cpu::x86
