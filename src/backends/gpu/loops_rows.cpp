// The kernels that map, move or reduce the numbers of one row.

#include <algorithm>

#include "backends/gpu/loops.h"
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

/// In rounds, so that no thread takes more than a few dozen terms.
void reduce_all(const kernel::Reduce& reduce, LoopWriter& out) {
  constexpr std::int64_t kTerms = 48;
  Ref from = reduce.in;
  for (std::int64_t count = reduce.layout.size(); from != reduce.out;) {
    const std::int64_t ways = (count + kTerms - 1) / kTerms;
    const Ref to = ways == 1 ? reduce.out : out.temporary(ways * out.real_bytes());
    out.call("reduce_every", {ways}, out.reals(from), out.reals(to, LoopWriter::kWriteOwn), count,
             ways, int{reduce.opcode == Opcode::add});
    from = to;
    count = ways;
  }
}

}  // namespace

std::string address_in(const Strided& layout, const std::string& index) {
  std::string address = std::to_string(layout.offset);
  const Dims units = row_major_strides(layout.dims);
  for (std::size_t k = 0; k < units.size(); ++k) {
    if (layout.strides[k] != 0)
      address +=
          fmt::format(" + {} / {} % {} * {}", index, units[k], layout.dims[k], layout.strides[k]);
  }
  return address;
}

void write_loops(const kernel::Map& map, LoopWriter& out) {
  using Kind = kernel::Map::Term::Kind;
  std::string values, stores;
  for (std::size_t t = 0; t < map.terms.size(); ++t) {
    const kernel::Map::Term& term = map.terms[t];
    std::string value = LoopWriter::number(term.number);
    if (term.kind == Kind::load) value = out.reals(term.source, LoopWriter::kOwn) + "[i]";
    if (term.kind == Kind::splat)
      value = out.reals(term.source, map.width == 1 ? LoopWriter::kOwn : LoopWriter::kRead) + "[0]";
    if (term.kind == Kind::compute) value = expression(term);
    values += fmt::format("  const real r{} = {};\n", t, value);
    if (term.destination)
      stores +=
          fmt::format("  {}[i] = r{};\n", out.reals(term.destination, LoopWriter::kWriteOwn), t);
  }
  out.add({map.width}, fmt::format("EACH(i, {}) {{\n{}{}}}", map.width, values, stores));
}

void write_loops(const kernel::Gather& gather, LoopWriter& out) {
  const std::int64_t width = gather.layout.size();
  out.add({width}, fmt::format("EACH(i, {}) {}[i] = {}[{}];", width,
                               out.reals(gather.out, LoopWriter::kWriteOwn), out.reals(gather.in),
                               address_in(gather.layout, "i")));
}

void write_loops(const kernel::Reduce& reduce, LoopWriter& out) {
  const Strided& layout = reduce.layout;
  const std::int64_t width = out.format(reduce.out).width;
  const int adds = reduce.opcode == Opcode::add ? 1 : 0;
  if (width == 1) return reduce_all(reduce, out);
  if (adds == 1 && layout.strides == Dims{1}) {
    return out.call("place", {width}, out.reals(reduce.in),
                    out.reals(reduce.out, LoopWriter::kWriteOwn), layout.offset, layout.size(),
                    width);
  }
  if (std::max(layout.size(), width) > kMaxNeurons)
    fail("a reduction has {} entries for each sample, past a GPU's limit of {}; split it",
         layout.size(), kMaxNeurons);
  std::vector<std::uint32_t> sources, targets;
  layout.for_each([&](std::int64_t index, std::int64_t address) {
    sources.push_back(index);
    targets.push_back(address);
  });
  const Fanout lists = group_by_row(width, targets, sources);
  out.call("reduce_listed", {width}, out.reals(reduce.in),
           out.reals(reduce.out, LoopWriter::kWriteOwn),
           out.pointer("i64", out.layout.add_table(lists.offsets)),
           out.words(out.layout.add_table(lists.ends)), width, adds);
}

void write_loops(const kernel::Repack& repack, LoopWriter& out) {
  const RowFormat &from = out.format(repack.in), &to = out.format(repack.out);
  if (to.kind == RowFormat::Kind::panels) {
    out.copy(repack.in, repack.out);
  } else if (to.kind == RowFormat::Kind::bits) {
    const std::int64_t runs = to.width / to.inner;
    out.call("pack", {runs * words_in(to.inner)}, out.reals(repack.in),
             out.words(repack.out, LoopWriter::kWriteOwn), runs, to.inner);
  } else {
    out.call("unpack", {to.width}, out.words(repack.in),
             out.reals(repack.out, LoopWriter::kWriteOwn), to.width / from.inner, from.inner);
  }
}

void write_loops(const kernel::Splice& splice, LoopWriter& out) {
  const std::int64_t words = words_in(out.format(splice.out).width);
  std::string pieces;
  for (const auto& [in, from, to, count] : splice.pieces)
    pieces += fmt::format(" | spliced({}, {}, {}, {}, i)", out.words(in), from, to, count);
  out.add({words}, fmt::format("EACH(i, {}) {}[i] = 0{};", words,
                               out.words(splice.out, LoopWriter::kWriteOwn), pieces));
}

void write_loops(const kernel::Noise& noise, LoopWriter& out) {
  const std::int64_t width = out.format(noise.out).width;
  out.call("noise_row", {width}, out.reals(noise.key), out.reals(noise.out, LoopWriter::kWriteOwn),
           noise.stream, width);
}

}  // namespace spiketrace::gpu
