#include "compiler/lowering/bit_rows.h"

#include <algorithm>

namespace spiketrace {
namespace {

Node splice_of(Rate rate, std::int64_t width) {
  return {.op = Op::splice, .rate = rate, .width = width, .inner = width};
}

void add_piece(Node& splice, Expr bits, std::int64_t from, std::int64_t to, std::int64_t count) {
  splice.operands.push_back(bits.id);
  splice.layout.dims.insert(splice.layout.dims.end(), {from, to, count});
}

/// Adds all of x, which may be a slice of other spikes, at the position `to`.
void add_spikes(Node& splice, Expr x, std::int64_t to) {
  const std::int64_t count = x->width;
  const bool is_slice = x->op == Op::view && x->layout.strides == Dims{1};
  const std::int64_t from = is_slice ? x->layout.offset : 0;
  const Expr whole = is_slice ? x.operand(0) : x;
  add_piece(splice, bits_of(whole, whole->width), from, to, count);
}

}  // namespace

bool holds_bits(const Node& node) {
  const bool may = node.op == Op::bits || node.op == Op::splice || node.op == Op::port ||
                   node.op == Op::carried || node.op == Op::last || node.op == Op::pool;
  return may && node.inner > 0;
}

Expr bits_of(Expr x, std::int64_t inner) {
  if (x->op == Op::unpack && x.operand(0)->inner == inner) return x.operand(0);
  Node node = splice_of(x->rate, x->width);
  if (x->domain == Domain::binary && x->width == inner) {
    const std::vector<Expr> parts = terms_of(x);
    if (x->op == Op::view && x->layout.strides == Dims{1}) {
      add_spikes(node, x, 0);
    } else if (std::ranges::all_of(parts, is_placed_part)) {
      for (const Expr part : parts) add_spikes(node, part.operand(0), part->layout.offset);
    }
  }
  if (node.operands.empty())
    node = {.op = Op::bits, .rate = x->rate, .width = x->width, .operands = {x.id}, .inner = inner};
  return {x.graph, x.graph->add(node)};
}

std::vector<NodeId> as_events(Expr x, std::int64_t inner) {
  return {bits_of(x, inner).id, (x->domain == Domain::binary ? x.like(1) : x).id};
}

Expr unpacked(Expr bits) {
  return {bits.graph, bits.graph->add({.op = Op::unpack,
                                       .rate = bits->rate,
                                       .domain = Domain::binary,
                                       .width = bits->width,
                                       .operands = {bits.id}})};
}

Expr copy_of_bits(Expr bits, Rate rate, std::int64_t serial) {
  Node node = splice_of(rate, bits->width);
  node.index = serial;
  add_piece(node, bits, 0, 0, bits->width);
  return {bits.graph, bits.graph->add(node)};
}

Expr view_of_spikes(Expr x, const Strided& layout) {
  const Expr viewed = view(x, layout);
  const bool from_bits =
      x->op == Op::unpack && x.operand(0)->inner == x->width && layout.strides == Dims{1};
  return from_bits ? unpacked(bits_of(viewed, viewed->width)) : viewed;
}

}  // namespace spiketrace
