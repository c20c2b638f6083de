// Writes a map as a loop over its rows' vectors, with its values in registers.
//
// The body has no branch, so all uses of a value are known. When no register is free, the value
// that is needed last gives up its own (Belady's rule). One that came from memory is simply read
// again, and any other is spilled. An instruction can take one operand straight from memory.

#include <algorithm>
#include <set>
#include <utility>

#include "backends/cpu/x86/assembler.h"

namespace spiketrace::cpu::x86 {
namespace {

/// Writes what is done to the vector at byte rsi of each row.
class BodyWriter {
 public:
  BodyWriter(Assembler& code, const VectorProgram& program)
      : code_(code), program_(program), values_(program.size()), holders_(code.registers, kNone) {
    for (std::int32_t at = std::ssize(program) - 1; at >= 0; --at) {
      for (const std::int32_t operand : program[at].operands) values_[operand].uses.push_back(at);
      if (program[at].kind == Kind::load) loads_[program[at].ref].push_back(at);
    }
  }

  void write() {
    prefetch_rows();
    for (now_ = 0; now_ < std::ssize(program_); ++now_) {
      const VectorOp& op = program_[now_];
      if (op.is_leaf()) continue;
      write_operation(op);
      for (const std::int32_t operand : op.operands) values_[operand].uses.pop_back();
      for (const std::int32_t operand : op.operands) release_if_dead(operand);
      release_if_dead(now_);
    }
  }

 private:
  using Kind = VectorOp::Kind;
  using Vector = Assembler::Vector;
  static constexpr std::int32_t kNone = -1;

  struct Value {
    /// The operations that have yet to read it, the next one last.
    std::vector<std::int32_t> uses;
    int in_register = kNone;
    int spill_slot = kNone;
    /// Whether a store has replaced what it was loaded from.
    bool is_overwritten = false;
  };

  void prefetch_rows() {
    std::set<std::int32_t> buffers;
    for (const VectorOp& op : program_) {
      const bool has_columns = op.kind == Kind::load || op.kind == Kind::store;
      if (has_columns && buffers.insert(op.ref.buffer).second) code_.prefetch(op.ref, code_.rsi);
    }
  }

  void write_operation(const VectorOp& op) {
    switch (op.kind) {
      case Kind::store: return write_store(op);
      case Kind::arithmetic: return write_arithmetic(op);
      case Kind::multiply_add:
      case Kind::subtract_product: return write_fused(op);
      case Kind::choose: return write_choice(op);
      default: {
        const Vector a = load(op.operands[0]);
        code_.apply(op, result_register(), a);
      }
    }
  }

  void write_store(const VectorOp& op) {
    const Vector value = load(op.operands[0]);
    for (const std::int32_t old : loads_[op.ref]) {
      if (values_[old].uses.empty()) continue;
      load(old);
      values_[old].is_overwritten = true;
    }
    code_.vmovups(address_in_row(op), value);
  }

  void write_arithmetic(const VectorOp& op) {
    std::int32_t a = op.operands[0];
    std::int32_t b = op.operands[1];
    const bool commutes = op.arithmetic == Arithmetic::add || op.arithmetic == Arithmetic::multiply;
    if (commutes && !is_held(a)) std::swap(a, b);
    const Vector first = load(a);
    prepare_operand(b);
    const int held = values_[b].in_register;
    const Vector to = result_register();
    with_operand(b, held,
                 [&](const auto& second) { code_.combine(op.arithmetic, to, first, second); });
  }

  /// The instructions overwrite one of their operands, so it is best one that is no longer needed.
  void write_fused(const VectorOp& op) {
    std::int32_t a = op.operands[0];
    std::int32_t b = op.operands[1];
    const std::int32_t c = op.operands[2];
    const bool subtracts = op.kind == Kind::subtract_product;
    if (!is_held(a) || (is_spent(b) && !is_spent(a))) std::swap(a, b);
    if (is_spent(a) && !is_spent(c)) {
      const bool reads_b_from_memory = is_held(c) && !is_held(b);
      const Vector other = load(reads_b_from_memory ? c : b);
      const std::int32_t last = reads_b_from_memory ? b : c;
      prepare_operand(last);
      const int held = values_[last].in_register;
      const Vector to = take_register_of(a);
      return with_operand(last, held, [&](const auto& operand) {
        reads_b_from_memory ? code_.scale_from_memory(subtracts, to, other, operand)
                            : code_.scale_and_add(subtracts, to, other, operand);
      });
    }
    const Vector factor = load(a);
    prepare_operand(b);
    prepare_operand(c);
    const int held = values_[b].in_register;
    const Vector to = is_spent(c) ? take_register_of(c) : copy_to_new_register(c);
    with_operand(b, held,
                 [&](const auto& other) { code_.accumulate(subtracts, to, factor, other); });
  }

  void write_choice(const VectorOp& op) {
    const std::int32_t b = op.operands[1];
    const std::int32_t yes = op.operands[2];
    const std::int32_t no = op.operands[3];
    const Vector a = load(op.operands[0]);
    prepare_operand(b);
    with_operand(b, values_[b].in_register,
                 [&](const auto& other) { code_.compare(op.comparison, a, other); });

    const bool is_else_zero = program_[no].kind == Kind::constant && program_[no].bits == 0;
    const Vector otherwise = is_else_zero ? a : load(no);
    prepare_operand(yes);
    const int held = values_[yes].in_register;
    const Vector to = result_register();
    with_operand(yes, held, [&](const auto& chosen) {
      is_else_zero ? code_.blend_with_zero(to, chosen) : code_.blend(to, otherwise, chosen);
    });
  }

  bool is_held(std::int32_t value) const { return values_[value].in_register != kNone; }
  bool is_needed_later(std::int32_t value) const { return values_[value].uses.front() > now_; }
  /// Whether the present operation may overwrite its register.
  bool is_spent(std::int32_t value) const { return is_held(value) && !is_needed_later(value); }

  Xbyak::Address address_in_row(const VectorOp& op) {
    return code_.ptr[code_.row(op.ref) + code_.rsi];
  }

  Xbyak::Address address_of(std::int32_t value) {
    const VectorOp& op = program_[value];
    if (values_[value].spill_slot != kNone) return code_.spill_slot(values_[value].spill_slot);
    return op.kind == Kind::constant ? code_.constant(op.bits) : address_in_row(op);
  }

  /// Calls `use` with the register `held`, or if that is none, with the value's address.
  void with_operand(std::int32_t value, int held, const auto& use) {
    held != kNone ? use(code_.vector(held)) : use(address_of(value));
  }

  /// Loads a value that cannot be an operand in memory, or that has a free register to wait in.
  void prepare_operand(std::int32_t value) {
    const bool has_room = std::ranges::count(holders_, kNone) > 2;
    if (program_[value].kind == Kind::splat || (has_room && is_needed_later(value))) load(value);
  }

  Vector load(std::int32_t value) {
    if (is_held(value)) return code_.vector(values_[value].in_register);
    const Vector to = assign(value, free_register());
    if (program_[value].kind == Kind::splat) {
      code_.broadcast(to, code_.row(program_[value].ref));
    } else {
      code_.vmovups(to, address_of(value));
    }
    return to;
  }

  Vector assign(std::int32_t value, int index) {
    holders_[index] = value;
    values_[value].in_register = index;
    return code_.vector(index);
  }

  Vector take_register_of(std::int32_t value) {
    return assign(now_, std::exchange(values_[value].in_register, kNone));
  }

  Vector copy_to_new_register(std::int32_t value) {
    const Vector to = assign(now_, free_register());
    with_operand(value, values_[value].in_register,
                 [&](const auto& from) { code_.vmovups(to, from); });
    return to;
  }

  Vector result_register() {
    for (const std::int32_t operand : program_[now_].operands) {
      if (is_spent(operand)) return take_register_of(operand);
    }
    return assign(now_, free_register());
  }

  /// The present operation's operands have the nearest use of all, and so keep their registers.
  int free_register() {
    const auto unused = std::ranges::find(holders_, kNone);
    if (unused != holders_.end()) return static_cast<int>(unused - holders_.begin());
    const std::int32_t evicted = std::ranges::max(
        holders_, {}, [&](std::int32_t holder) { return values_[holder].uses.back(); });
    Value& value = values_[evicted];
    const bool is_in_memory =
        value.spill_slot != kNone || (program_[evicted].is_leaf() && !value.is_overwritten);
    if (!is_in_memory) {
      if (free_slots_.empty()) free_slots_.push_back(slots_++);
      value.spill_slot = free_slots_.back();
      free_slots_.pop_back();
      code_.vmovups(code_.spill_slot(value.spill_slot), code_.vector(value.in_register));
    }
    return std::exchange(value.in_register, kNone);
  }

  void release_if_dead(std::int32_t index) {
    Value& value = values_[index];
    if (!value.uses.empty()) return;
    if (is_held(index)) holders_[std::exchange(value.in_register, kNone)] = kNone;
    if (value.spill_slot != kNone) free_slots_.push_back(std::exchange(value.spill_slot, kNone));
  }

  Assembler& code_;
  const VectorProgram& program_;
  std::int32_t now_ = 0;
  std::vector<Value> values_;
  /// By register, the value in it.
  std::vector<std::int32_t> holders_;
  /// By row, the loads from it.
  std::map<Ref, std::vector<std::int32_t>> loads_;
  std::vector<int> free_slots_;
  int slots_ = 0;
};

}  // namespace

void write_map(Assembler& code, const VectorProgram& program, std::int64_t width, bool is_sliced) {
  std::vector<Ref> refs;
  for (const VectorOp& op : program) {
    if (op.ref) refs.push_back(op.ref);
  }
  code.begin_rows(refs);
  code.loop_over_rows(1, [&] {
    for (const VectorOp& op : program) {
      if (op.kind == VectorOp::Kind::splat) code.prefetch(op.ref);
    }
    is_sliced ? code.mov(code.rsi, code.counts(offsetof(Counts, first_byte)))
              : code.xor_(code.esi, code.esi);
    const Xbyak::Label next_vector = code.L();
    BodyWriter(code, program).write();
    if (!is_sliced && width <= code.lanes) return;
    code.add(code.rsi, code.vector_bytes);
    is_sliced ? code.cmp(code.rsi, code.counts(offsetof(Counts, end_byte)))
              : code.cmp(code.rsi, code.vectors_for(width) * code.vector_bytes);
    code.jb(next_vector, Assembler::kFar);
  });
}

}  // namespace spiketrace::cpu::x86
