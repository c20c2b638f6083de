// The kernels that map, move or reduce the numbers of one row.

#include <algorithm>

#include "backends/gpu/codegen/loops.h"
#include "base/fail.h"

namespace spiketrace::gpu {
namespace {

/// A term's value, where term k is in the variable rk.
std::string expression(const kernel::Map::Term& term) {
  std::vector<std::string> x(arity(term.opcode));
  for (std::size_t k = 0; k < x.size(); ++k) x[k] = fmt::format("r{}", term.operands[k]);
  // Kernels are compiled with no contraction, so they must ask to round once, as the CPU does.
  if (term.opcode == Opcode::multiply_add) return fmt::format("fma({}, {}, {})", x[0], x[1], x[2]);
  if (term.opcode == Opcode::subtract_product)
    return fmt::format("fma(-{}, {}, {})", x[0], x[1], x[2]);
  return spell(term.opcode, x);
}

/// Kernel source for where `layout` has the entry i.
std::string address_in(const Strided& layout) {
  std::string address = std::to_string(layout.offset);
  const Dims units = row_major_strides(layout.dims);
  for (std::size_t k = 0; k < units.size(); ++k) {
    if (layout.strides[k] != 0)
      address += fmt::format(" + i / {} % {} * {}L", units[k], layout.dims[k], layout.strides[k]);
  }
  return address;
}

/// In rounds, so that no thread takes more than a few dozen terms.
void reduce_all(const kernel::Reduce& reduce, LoopWriter& out) {
  constexpr std::int64_t kTerms = 48;
  Ref from = reduce.in;
  for (std::int64_t count = reduce.layout.size(); from != reduce.out;) {
    const std::int64_t ways = (count + kTerms - 1) / kTerms;
    const Ref to = ways == 1 ? reduce.out : out.temporary(ways * out.real_bytes());
    out.each({ways}, "{} = {}({}, i, {}, {}, {});", out.own(to, LoopWriter::kWritten, "real"),
             out.in_space("reduce_every", from), out.near(from, false, "real"), ways, count,
             int{reduce.opcode == Opcode::add});
    from = to;
    count = ways;
  }
}

/// Each thread votes with its own entry, which need then never leave its register.
void pack_by_ballot(const kernel::Repack& repack, LoopWriter& out) {
  const RowFormat& bits = out.format(repack.out);
  const std::int64_t runs = bits.width / bits.inner;
  const std::int64_t padded = 32 * words_in(bits.inner);
  const std::string entry =
      runs == 1 || padded == bits.inner
          ? out.own(repack.in)
          : fmt::format("{0}[i / {1} * {2} + i % {1}]", out.near(repack.in), padded, bits.inner);
  out.each({runs * padded},
           "const u32 word = BALLOT(i % {} < {} && {} != 0);\n"
           "if (i % 32 == 0) {}[i / 32] = word;",
           padded, bits.inner, entry, out.near(repack.out, LoopWriter::kWritten));
}

void pack(const kernel::Repack& repack, LoopWriter& out) {
  const Target& target = out.target;
  if (target.device.has_ballots && target.lanes.value_or(32) % 32 == 0)
    return pack_by_ballot(repack, out);
  const RowFormat& bits = out.format(repack.out);
  const std::int64_t words = words_in(bits.inner);
  out.each({bits.width / bits.inner * words},
           "{0} = {1}({2} + i / {3} * {4}L, i % {3} * 32L, {4});",
           out.own(repack.out, LoopWriter::kWritten), out.in_space("pack_word", repack.in),
           out.near(repack.in), words, bits.inner);
}

}  // namespace

void write_loops(const kernel::Map& map, LoopWriter& out) {
  using Kind = kernel::Map::Term::Kind;
  std::string values;
  std::string stores;
  for (std::size_t t = 0; t < map.terms.size(); ++t) {
    const kernel::Map::Term& term = map.terms[t];
    std::string value = out.number(term.number);
    if (term.kind == Kind::load) value = out.own(term.source);
    if (term.kind == Kind::splat)
      value = map.width == 1 ? out.own(term.source) : out.near(term.source) + "[0]";
    if (term.kind == Kind::compute) value = expression(term);
    values += fmt::format("const real r{} = {};\n", t, value);
    if (term.destination)
      stores += fmt::format("{} = r{};\n", out.own(term.destination, LoopWriter::kWritten), t);
  }
  out.add({{map.width}}, values + stores);
}

void write_loops(const kernel::Gather& gather, LoopWriter& out) {
  out.each({gather.layout.size()}, "{} = {}[{}];", out.own(gather.out, LoopWriter::kWritten),
           out.near(gather.in), address_in(gather.layout));
}

void write_loops(const kernel::Reduce& reduce, LoopWriter& out) {
  const Strided& layout = reduce.layout;
  const std::int64_t width = out.format(reduce.out).width;
  const int adds = reduce.opcode == Opcode::add ? 1 : 0;
  if (width == 1) return reduce_all(reduce, out);
  const std::string result = out.own(reduce.out, LoopWriter::kWritten);
  if (adds == 1 && layout.strides == Dims{1}) {
    return out.each({width}, "{0} = i >= {1} && i < {2} ? {3}[i - {1}] : 0;", result, layout.offset,
                    layout.offset + layout.size(), out.near(reduce.in));
  }
  if (std::max(layout.size(), width) > kMaxNeurons)
    fail("a reduction has {} entries for each sample, past a GPU's limit of {}; split it",
         layout.size(), kMaxNeurons);
  std::vector<std::uint32_t> sources;
  std::vector<std::uint32_t> targets;
  layout.for_each([&](std::int64_t index, std::int64_t address) {
    sources.push_back(index);
    targets.push_back(address);
  });
  const Fanout lists = group_by_row(width, targets, sources);
  const Ref ends = out.layout.add_table(lists.ends);
  const Ref offsets = out.layout.add_table(lists.offsets);
  out.each({width}, "{} = {}({}, {}, {} + i, {});", result,
           out.in_space("reduce_listed", reduce.in), out.near(reduce.in), out.words(ends),
           out.global("i64", offsets), adds);
}

void write_loops(const kernel::Repack& repack, LoopWriter& out) {
  const RowFormat& from = out.format(repack.in);
  const RowFormat& to = out.format(repack.out);
  if (to.kind == RowFormat::Kind::panels) return out.copy(repack.in, repack.out);
  if (to.kind == RowFormat::Kind::bits) return pack(repack, out);
  out.each({to.width}, "{0} = {1}({2} + i / {3} * {4}L, i % {3});",
           out.own(repack.out, LoopWriter::kWritten), out.in_space("bit_at", repack.in),
           out.near(repack.in), from.inner, words_in(from.inner));
}

void write_loops(const kernel::Splice& splice, LoopWriter& out) {
  std::string pieces;
  for (const auto& [in, from, to, count] : splice.pieces) {
    pieces += fmt::format(" | {}({}, {}, {}, {}, i)", out.in_space("spliced", in), out.near(in),
                          from, to, count);
  }
  out.each({words_in(out.format(splice.out).width)}, "{} = 0{};",
           out.own(splice.out, LoopWriter::kWritten), pieces);
}

void write_loops(const kernel::Noise& noise, LoopWriter& out) {
  out.each({out.format(noise.out).width}, "{0} = noise_at({1}[0], {1}[1], {2}, i);",
           out.own(noise.out, LoopWriter::kWritten), out.near(noise.key), noise.stream);
}

}  // namespace spiketrace::gpu
