#include "backends/gpu/codegen/loops.h"

#include <algorithm>
#include <bit>
#include <cmath>
#include <utility>

#include "base/text.h"

namespace spiketrace::gpu {
namespace {

/// An operand's number stands between two of these.
constexpr char kMark = '$';

}  // namespace

std::int64_t Target::group_size(std::int64_t wanted) const {
  return lanes.value_or(std::min(wanted, device.largest_group));
}

bool depend(const Operand& a, const Operand& b) {
  const bool are_accesses = a.form != Operand::Form::space && b.form != Operand::Form::space;
  return are_accesses && a.ref.buffer == b.ref.buffer && (a.writes || b.writes);
}

bool need_barrier(const Operand& a, const Operand& b) {
  // All loops of a kernel give pass i to the same thread.
  return depend(a, b) && (a.form != Operand::Form::own || b.form != Operand::Form::own);
}

const char* LoopWriter::type_of(Ref ref) const {
  return is_buffer(ref) && format(ref).kind != RowFormat::Kind::bits ? "real" : "u32";
}

std::string LoopWriter::mark(Operand operand) {
  marked_.push_back(std::move(operand));
  return fmt::format("{0}{1}{0}", kMark, marked_.size() - 1);
}

std::string LoopWriter::own(Ref ref, bool writes, const char* type) {
  return mark({Operand::Form::own, ref, writes, type != nullptr ? type : type_of(ref)});
}

std::string LoopWriter::near(Ref ref, bool writes, const char* type) {
  return mark({Operand::Form::near, ref, writes, type != nullptr ? type : type_of(ref)});
}

std::string LoopWriter::in_space(const char* function, Ref ref) {
  return fmt::format("{}_{}", function, mark({Operand::Form::space, ref}));
}

std::string LoopWriter::global(const char* type, Ref ref, bool writes) {
  return ref ? mark({Operand::Form::global, ref, writes, type}) : "0";
}

std::string LoopWriter::rows(Ref ref, bool writes) {
  return ref ? mark({Operand::Form::rows, ref, writes}) : "rows_at(0, 0, 0)";
}

std::string LoopWriter::rows_now(Ref ref, bool writes) {
  return mark({Operand::Form::rows_now, ref, writes});
}

std::string LoopWriter::number(double value) const {
  const bool is_single = program_.dtype == DType::float32;
  const auto single = static_cast<float>(value);
  if (is_single) value = single;
  // CUDA refuses a literal that is subnormal.
  if (is_single && std::fpclassify(single) == FP_SUBNORMAL)
    return fmt::format("FLOAT_OF_BITS({})", std::bit_cast<std::int32_t>(single));
  if (std::fpclassify(value) == FP_SUBNORMAL)
    return fmt::format("DOUBLE_OF_BITS({}UL)", std::bit_cast<std::uint64_t>(value));
  if (std::isnan(value)) return "NOT_A_NUMBER";
  if (std::isinf(value)) return value > 0 ? "INFINITE" : "(-INFINITE)";
  return fmt::format("REAL({:a})", value);
}

void LoopWriter::add(Loop loop, std::string_view text) {
  for (bool is_mark = false; std::string& part : split(text, kMark)) {
    if (std::exchange(is_mark, !is_mark)) {
      loop.operands.push_back(marked_[std::stoul(part)]);
    } else {
      loop.pieces.push_back(std::move(part));
    }
  }
  for (const Operand& operand : loop.operands) {
    if (!operand.writes) continue;
    std::erase_if(lists, [&](const auto& list) { return list.first.buffer == operand.ref.buffer; });
  }
  loops.push_back(std::move(loop));
}

void LoopWriter::clear(Ref ref, std::int64_t count, const char* type) {
  each({count}, "{} = 0;", own(ref, kWritten, type));
}

void LoopWriter::copy(Ref from, Ref to) {
  const Ref buffer = is_buffer(from) ? from : to;
  const RowFormat& row = format(buffer);
  const bool has_bits = row.kind == RowFormat::Kind::bits;
  const std::int64_t count = has_bits ? row_bytes(row, program_.dtype) / 4 : row.width;
  each({count}, "{} = {};", own(to, kWritten, type_of(buffer)), own(from, false, type_of(buffer)));
}

}  // namespace spiketrace::gpu
