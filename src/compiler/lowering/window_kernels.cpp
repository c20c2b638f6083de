#include "compiler/lowering/window_kernels.h"

#include <algorithm>
#include <numeric>

#include "compiler/lowering/bit_rows.h"
#include "runtime/program.h"

namespace spiketrace {
namespace {

constexpr std::int64_t kMostEntries = std::int64_t{1} << 31;

/// Whether it is a convolution or its gradient, on an input that is likely to be sparse.
bool is_faster_from_patches(const Node& product, const std::vector<Expr>& x) {
  // With more inputs than this, dense numbers are better copied out, for a dense product.
  constexpr std::int64_t kFewInputs = 128;
  const Expr patches = x[0];
  if (product.connection || patches->op != Op::view || patches->rate != Rate::step) return false;
  const bool overlap = patches->width > std::max(product.inner, patches.operand(0)->width);
  const bool fits = std::max({patches->width, x[1]->width, product.width}) < kMostEntries;
  return overlap && fits && (patches->domain == Domain::binary || product.inner <= kFewInputs);
}

Expr product_of_patches(Node product, const std::vector<Expr>& x) {
  const Expr whole = x[0].operand(0);
  product.layout = x[0]->layout;
  product.operands = as_events(whole, whole->width);
  product.operands.push_back(x[1].id);
  return {whole.graph, whole.graph->add(product)};
}

/// The gradient for a convolution's input, if two poolings have left at most a quarter of g.
Expr folded_product(const Node& sum, Expr product) {
  if (product->op != Op::product || product->connection || !product->layout.dims.empty()) return {};
  const Expr g = product.operand(1);
  if (g->op != Op::unpool || g.operand(0)->op != Op::unpool) return {};
  const Expr matrix = product.operand(2).operand(0);
  const std::int64_t piece = std::gcd(sum.layout.dims.back(), matrix->width / product->inner);
  const std::int64_t padded = kernel::PatchBack::padded(piece);
  const std::int64_t pieces = matrix->width / piece;
  const bool fits = std::max(sum.width, pieces * padded) < kMostEntries;
  if (sum.layout.strides.back() != 1 || padded > 2 * piece || !fits) return {};
  const Expr rows = fold(Opcode::add, matrix, {{pieces, piece}, {padded, 1}}, pieces * padded);
  return {g.graph, g.graph->add({.op = Op::patch_back,
                                 .rate = Rate::step,
                                 .width = sum.width,
                                 .operands = {product->operands[0], g.id, rows.id},
                                 .index = piece,
                                 .layout = sum.layout})};
}

bool have_same_pattern(const Strided& a, const Strided& b) {
  return a.dims == b.dims && a.strides == b.strides;
}

/// The maximum or comparison of two slices of one value, such as every other column and the rest.
Expr pooled(Node node, Expr a, Expr b) {
  if (a->op != Op::view || b->op != Op::view || a->operands != b->operands) return {};
  const Strided& layout = b->layout;
  const bool has_runs = layout.dims.size() > 1 && layout.strides.back() == 1;
  if (node.rate != Rate::step || !has_runs || !have_same_pattern(a->layout, layout)) return {};
  node.op = Op::pool;
  node.operands = b->operands;
  node.layout = layout;
  node.index = a->layout.offset - layout.offset;
  node.inner = node.opcode == Opcode::greater ? layout.dims.back() : 0;
  const Expr result{a.graph, a.graph->add(node)};
  return holds_bits(node) ? unpacked(result) : result;
}

/// The two of a pair are one more axis, which goes among the others by its stride.
bool are_pairs_apart(Strided layout, std::int64_t spacing) {
  const std::int64_t stride = std::abs(spacing);
  const auto axis = std::ranges::count_if(layout.strides, [&](auto own) { return own > stride; });
  layout.dims.insert(layout.dims.begin() + axis, 2);
  layout.strides.insert(layout.strides.begin() + axis, stride);
  return is_one_to_one(layout);
}

/// The sum of two folds, if they place select(choice, 0, g) and select(choice, g, 0) side by side.
Expr unpooled(Expr first, Expr second) {
  if (first->operands.size() > 1 || second->operands.size() > 1) return {};
  const Expr unchosen = first.operand(0);
  const Expr chosen = second.operand(0);
  if (!unchosen->is(Opcode::select) || !chosen->is(Opcode::select)) return {};
  const Expr choice = chosen.operand(0);
  const Expr g = chosen.operand(1);
  const Expr zero = chosen.operand(2);
  const bool are_opposites =
      zero->is_literal(0) && unchosen->operands == std::vector{choice.id, zero.id, g.id};
  if (!are_opposites || choice->op != Op::unpack) return {};
  const Expr bits = choice.operand(0);
  const std::int64_t spacing = second->layout.offset - first->layout.offset;
  if (bits->inner != first->layout.dims.back() || bits->rate != Rate::step ||
      first->layout.strides.back() != 1 || !have_same_pattern(first->layout, second->layout) ||
      !are_pairs_apart(first->layout, spacing))
    return {};
  return {g.graph, g.graph->add({.op = Op::unpool,
                                 .rate = Rate::step,
                                 .width = first->width,
                                 .operands = {expand(g, Rate::step).id, bits.id},
                                 .index = spacing,
                                 .layout = first->layout})};
}

/// Spikes are left alone, to be spliced as bits.
bool places_windows(Expr x) {
  return x->op == Op::fold && x->opcode == Opcode::add && x->rate == Rate::step &&
         x->domain == Domain::real && x->layout.dims.size() > 1;
}

/// The sum of two folds, if the second goes on where the first one's evenly spaced pieces end.
Expr interleaved(Expr first, Expr second) {
  if (second->layout.offset < first->layout.offset) std::swap(first, second);
  Node sum = (*first.graph)[first.id];
  const std::int64_t gap = second->layout.offset - sum.layout.offset;
  sum.index = gap / std::ssize(sum.operands);
  const auto is_spaced_so = [&](Expr x) {
    return x->operands.size() == 1 || x->index == sum.index;
  };
  if (!have_same_pattern(second->layout, sum.layout) || gap % std::ssize(sum.operands) != 0 ||
      !is_spaced_so(first) || !is_spaced_so(second))
    return {};
  sum.operands.insert(sum.operands.end(), second->operands.begin(), second->operands.end());
  return {first.graph, first.graph->add(sum)};
}

}  // namespace

Expr with_window_kernel(const Node& node, const std::vector<Expr>& operands) {
  const bool multiplies = node.op == Op::product || node.op == Op::outer;
  if (multiplies && is_faster_from_patches(node, operands))
    return product_of_patches(node, operands);
  if (node.op == Op::fold && node.opcode == Opcode::add) return folded_product(node, operands[0]);
  if (node.is(Opcode::maximum) || node.is(Opcode::greater))
    return pooled(node, operands[0], operands[1]);
  if (!node.is(Opcode::add) || !std::ranges::all_of(operands, places_windows)) return {};
  if (const Expr faster = unpooled(operands[0], operands[1])) return faster;
  if (const Expr faster = unpooled(operands[1], operands[0])) return faster;
  return interleaved(operands[0], operands[1]);
}

}  // namespace spiketrace
