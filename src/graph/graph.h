#pragma once

#include <cstdint>
#include <string>
#include <unordered_map>
#include <vector>

#include "base/opcode.h"
#include "base/strided.h"
#include "events/wiring.h"
#include "spiketrace/base/source_location.h"

namespace spiketrace {

/// As a traced model keeps a location, so that checkpoints and reports tell nothing of the machine.
inline SourceLocation without_folders(const SourceLocation& where) {
  return {where.file.substr(where.file.rfind('/') + 1), where.line};
}

using NodeId = std::int32_t;

/// How many rows of a value there are.
enum class Rate : std::uint8_t {
  shared,  ///< one
  sample,  ///< one for each sample
  step,    ///< one for each sample and time step
};

/// The numbers that a value can take. All are stored as reals.
enum class Domain : std::uint8_t { binary, integer, real };

enum class Op : std::uint8_t {
  literal,      ///< `number` everywhere
  constant,     ///< the graph's constant `index`
  port,         ///< the outside array called `name`
  carried,      ///< what recurrence `index` brings into this step; recurrence i is state i
  last,         ///< what recurrence `index` holds at the end of a block
  elementwise,  ///< `opcode`, position by position
  expand,       ///< a shared value, in every row
  view,         ///< out[i] = in[layout(i)]
  fold,         ///< out[layout(i)] = opcode(out[layout(i)], in[i]), for add or maximum
  product,      ///< (x, w): each run of `inner` numbers in x, times the matrix w
  outer,        ///< (x, g): the sum, over rows and runs of `inner`, of x's outer product with g
  total,        ///< the sum over rows
  plastic,      ///< (w, spikes, trace, low, high): w, with the trace added to the spikes' synapses
  noise,        ///< (key): uniform draws on [0, 1), from the stream `index`
  delay,        ///< x as it was some steps ago; this and the next three are in graph/delays.h
  delay_back,   ///< its derivative by x
  delay_sum,    ///< its derivative by its weights, or their traces
  remember,     ///< a delay line's history at the end of a block
  trace,        ///< a per-synapse eligibility trace; see compiler/rules/synapse_trace.h
  bits,         ///< which entries are non-zero, packed by runs of `inner`
  splice,       ///< bits from pieces of others; `layout.dims` has (from, to, count) for each
  unpack,       ///< zeros and ones from bits
  panels,       ///< a matrix of `inner` rows, laid out for the device's products
  patch_back,   ///< a fold of a product, as kernel::PatchBack, whose `piece` is `index`
  pool,         ///< out[i] = opcode(in[layout(i) + index], in[layout(i)]), for maximum or greater
  unpool,       ///< (g, bits): g[i] at layout(i), or `index` further on where its bit is set
};

/// The numbers in one sample-step's key for Op::noise.
inline constexpr std::int64_t kNoiseKeyWidth = 2;

/// An operation. Its value is a flat row of `width` numbers: shapes matter only to the tracer.
struct Node {
  Op op = Op::literal;
  Opcode opcode = Opcode::copy;
  Rate rate = Rate::shared;
  Domain domain = Domain::real;
  std::int64_t width = 1;
  std::vector<NodeId> operands;
  double number = 0;
  std::int64_t index = 0;
  std::int64_t inner = 0;
  Strided layout;
  std::string name;
  /// The synapses of a product that is not dense.
  Connection connection;

  bool is(Opcode wanted) const { return op == Op::elementwise && opcode == wanted; }
  bool is_literal(double wanted) const { return op == Op::literal && number == wanted; }
  /// Whether it multiplies its first operand by a matrix, which is its last.
  bool applies_matrix() const {
    return op == Op::product || (op == Op::delay && operands.size() == 5);
  }
  bool sums_over_rows() const {
    return op == Op::outer || op == Op::total || op == Op::trace || op == Op::delay_sum;
  }
  bool operator==(const Node&) const = default;
};

/// Nodes in an order that puts operands first. Equal nodes are stored once.
class Graph {
 public:
  static constexpr std::int32_t kMaxNodes = 1 << 20;

  NodeId add(Node node);
  NodeId size() const { return static_cast<NodeId>(nodes_.size()); }
  /// Adding a node invalidates the reference.
  const Node& operator[](NodeId id) const { return nodes_[id]; }

  /// Calls `visit` with each node that has this one as an operand, the latest first. It may add
  /// nodes.
  void for_each_reader(NodeId id, const auto& visit) const {
    for (std::int32_t at = latest_reading_[id]; at >= 0; at = readings_[at].earlier)
      visit(NodeId{readings_[at].reader});
  }

  /// Returns the index of a float64 array.
  std::int64_t add_constant(const Tensor& values);
  const std::vector<Tensor>& constants() const { return constants_; }

  /// Attributes the nodes added from now on to this line.
  void set_location(const SourceLocation& where);
  const SourceLocation& location(NodeId id) const { return locations_[location_of_[id]]; }
  SourceLocation current_location() const { return locations_.back(); }

  /// Marks `roots` and everything that they are computed from within one step.
  std::vector<bool> needed_by(const std::vector<NodeId>& roots) const;

 private:
  /// A link in the list of one node's readers.
  struct Reading {
    NodeId reader;
    std::int32_t earlier;
  };

  std::vector<Node> nodes_;
  std::vector<Reading> readings_;
  /// By node, where its list begins, or -1.
  std::vector<std::int32_t> latest_reading_;
  std::unordered_multimap<std::size_t, NodeId> by_hash_;
  std::vector<Tensor> constants_;
  std::vector<SourceLocation> locations_{1};
  std::vector<std::int32_t> location_of_;
};

}  // namespace spiketrace
