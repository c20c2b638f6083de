#include <algorithm>
#include <utility>

#include "backends/cpu/machine.h"

namespace spiketrace::cpu {
namespace {

using Term = kernel::Map::Term;
using Kind = Term::Kind;

class Assembler {
 public:
  explicit Assembler(const kernel::Map& map)
      : terms_(map.terms), slot_(terms_.size(), Instruction::kNoSlot), uses_left_(terms_.size()) {}

  MachineCode run() {
    number_fixed_slots();
    for (int i = 0; i < std::ssize(terms_); ++i) {
      if (terms_[i].kind == Kind::compute) emit(i);
    }
    for (const auto& [term, stream] : late_stores_) {
      code_.instructions.push_back({.a = slot_[term], .store = stream});
    }
    return std::move(code_);
  }

 private:
  /// Whether a term's result replaces an input that a later term still reads.
  bool overwrites_an_input(int index) const {
    return std::any_of(terms_.begin() + index + 1, terms_.end(), [&](const Term& later) {
      const std::span operands(later.operands.data(),
                               later.kind == Kind::compute ? arity(later.opcode) : 0);
      return std::ranges::any_of(
          operands, [&](int k) { return terms_[k].source == terms_[index].destination; });
    });
  }

  void number_fixed_slots() {
    for (int i = 0; i < std::ssize(terms_); ++i) {
      const Term& term = terms_[i];
      for (int k = 0; term.kind == Kind::compute && k < arity(term.opcode); ++k)
        ++uses_left_[term.operands[k]];
      if (term.kind != Kind::load && !term.destination) continue;
      const bool is_written = static_cast<bool>(term.destination);
      code_.streams.push_back({is_written ? term.destination : term.source, is_written});
      if (is_written && overwrites_an_input(i)) {
        late_stores_.emplace_back(i, fixed_slots_++);
        ++uses_left_[i];
      } else {
        slot_[i] = fixed_slots_++;
      }
    }
    for (const Kind kind : {Kind::splat, Kind::literal}) {
      for (std::size_t i = 0; i < terms_.size(); ++i) {
        if (terms_[i].kind != kind) continue;
        slot_[i] = fixed_slots_++;
        if (kind == Kind::splat) code_.splats.push_back(terms_[i].source);
        if (kind == Kind::literal) code_.literals.push_back(terms_[i].number);
      }
    }
  }

  /// Gives the accumulator's value a temporary, if it is needed again and is not yet in memory.
  void spill(int uses_from_accumulator) {
    if (held_ < 0 || slot_[held_] != Instruction::kNoSlot ||
        uses_left_[held_] <= uses_from_accumulator)
      return;
    if (free_.empty()) free_.push_back(fixed_slots_ + code_.temporaries++);
    code_.instructions.back().store = slot_[held_] = free_.back();
    free_.pop_back();
  }

  void emit(int index) {
    const Term& term = terms_[index];
    const std::span operands(term.operands.data(), arity(term.opcode));
    auto position = std::ranges::find(operands, held_) - operands.begin();
    const bool is_held = position < std::ssize(operands);
    spill(is_held ? 1 : 0);
    if (!is_held) {
      position = 0;
      code_.instructions.push_back({.a = slot_[operands[0]]});
    }
    std::vector<std::int32_t> others;
    for (int k = 0; k < std::ssize(operands); ++k) {
      const int operand = operands[k];
      if (k != position) others.push_back(slot_[operand]);
      if (--uses_left_[operand] == 0 && slot_[operand] >= fixed_slots_)
        free_.push_back(slot_[operand]);
    }
    others.resize(2);
    // Between 0 and -0, these two give their first operand.
    const bool breaks_ties = term.opcode == Opcode::minimum || term.opcode == Opcode::maximum;
    if (position == 1 && info_of(term.opcode).is(OpcodeInfo::kCommutes) && !breaks_ties)
      position = 0;
    code_.instructions.push_back(
        {form(term.opcode, static_cast<int>(position)), others[0], others[1], slot_[index]});
    held_ = index;
    if (index + 1 == std::ssize(terms_)) spill(0);
  }

  const std::vector<Term>& terms_;
  MachineCode code_;
  std::vector<std::int32_t> slot_;
  std::vector<int> uses_left_;
  std::vector<std::int32_t> free_;
  /// Terms that replace an input, with their streams. They wait until all has been read.
  std::vector<std::pair<int, std::int32_t>> late_stores_;
  std::int32_t fixed_slots_ = 0;
  int held_ = -1;
};

}  // namespace

MachineCode assemble(const kernel::Map& map) { return Assembler(map).run(); }

}  // namespace spiketrace::cpu
