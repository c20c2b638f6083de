// Goes through the step's graph once, and gives each node a row in fixed point. It knows operations
// and no neurons, so a user's own is quantised as a built-in one is.
//
// A constant is rounded where it is used, since that decides how: as a factor, as a matrix, or to
// the fraction of what it meets. A state has as many bits after the point as its next value, which
// may depend on the state itself. So all start with those of their initial values, and the step is
// translated again for as long as one turns out to need more.

#include "exchange/int8/step_code.h"

#include <algorithm>
#include <cmath>
#include <optional>
#include <utility>

#include "backends/c/text.h"
#include "base/fail.h"
#include "exchange/frozen.h"
#include "exchange/int8/fixed_point.h"
#include "exchange/int8/matrix.h"
#include "graph/int8_weights.h"

namespace spiketrace::exchange::int8 {
namespace {

using Numbers = std::vector<double>;

bool are_whole(const Numbers& values) {
  return std::ranges::all_of(values, [](double value) { return value == std::floor(value); });
}

bool holds_only_spikes(const Step& step, const StepState& state) {
  const auto is_bit = [](double value) { return value == 0 || value == 1; };
  return step.graph[state.next].domain == Domain::binary &&
         std::ranges::all_of(state.initial.to_doubles(), is_bit);
}

[[noreturn]] void refuse_operation(const std::string& what) {
  fail(
      "int8 cannot compute {} of a value that changes from step to step; build the model from "
      "sums, products, quotients, comparisons and spikes, or export it without --int8",
      what);
}

/// These are named before any constant is, since no other format would help.
void refuse_functions(const Step& step) {
  const std::vector<bool> is_used = forward_nodes(step);
  for (NodeId id = 0; id < step.graph.size(); ++id) {
    const Node& node = step.graph[id];
    const bool is_function = node.op == Op::elementwise && is_costly(node.opcode);
    if (is_used[id] && is_function && node.opcode != Opcode::divide)
      refuse_operation(describe_node(step.graph, id));
  }
}

class Translator {
 public:
  /// `state_fractions` are by state, and are raised where they prove too few.
  Translator(const Step& step, const std::string& prefix, Fractions fractions,
             std::vector<int>& state_fractions)
      : step_(step),
        graph_(step.graph),
        prefix_(prefix),
        fractions_(fractions),
        state_fractions_(state_fractions),
        routine_(prefix),
        numbers_(routine_, prefix, fractions.inside),
        rows_(graph_.size()) {}

  /// Nothing, if a state's fraction was raised.
  std::optional<StepCode> run() {
    const std::vector<bool> is_used = forward_nodes(step_);
    declare_input(is_used[step_.input.node]);
    for (std::size_t k = 0; k < step_.states.size(); ++k) declare_state(k);
    for (NodeId id = 0; id < graph_.size(); ++id) {
      if (!is_used[id] || graph_[id].operands.empty() || values_of(graph_, id)) continue;
      what_ = describe_node(graph_, id);
      rows_[id] = translate_node(graph_[id]);
      if (graph_[id].domain == Domain::binary && rows_[id].fraction == 0) {
        rows_[id].bound = 1;
        rows_[id].is_binary = true;
      }
    }
    if (raise_state_fractions()) return std::nullopt;
    store_results();
    code_.step += routine_.finish();
    code_.functions.insert(0, numbers_.definitions(code_.step));
    code_.arrays = routine_.arrays;
    return std::move(code_);
  }

 private:
  void declare_input(bool is_read) {
    constexpr double kLargestInput = 1 << 15;
    const NodeId id = step_.input.node;
    rows_[id] = {routine_.array("input", graph_[id].width, {"int16_t", 2}), fractions_.input,
                 kLargestInput};
    if (!is_read) code_.step = "(void)input;\n";
    routine_.arrays.add_variable(c::integer_type(1), prefix_ + "_has_saturated", 1);
    code_.reset = prefix_ + "_has_saturated[0] = 0;\n";
  }

  void declare_state(std::size_t index) {
    const StepState& state = step_.states[index];
    const int fraction = state_fractions_[index];
    const bool is_binary = fraction == 0 && holds_only_spikes(step_, state);
    const double bound = is_binary ? 1 : kLimit;
    const c::Type type = c::integer_type(bound);
    const std::int64_t width = state.initial.size();
    const std::string name = routine_.new_name("state_" + c::label(state.path) + "_");
    routine_.arrays.add_variable(type, name, width);
    rows_[state.previous] = {routine_.array(name, width, type), fraction, bound, is_binary};

    what_ = fmt::format("the state '{}'", state.path);
    Numbers initial = state.initial.to_doubles();
    require_in_range(initial, fraction);
    for (double& value : initial) value = rounded(std::ldexp(value, fraction));
    const bool is_uniform = std::ranges::count(initial, initial[0]) == width;
    const std::string value = is_uniform ? c::number(initial[0], DType::float64)
                                         : routine_.table("initial", initial) + "[i]";
    code_.reset += c::loop("i", width, fmt::format("{}[i] = {};\n", name, value));
  }

  bool raise_state_fractions() {
    bool has_raised = false;
    for (std::size_t k = 0; k < step_.states.size(); ++k) {
      const int needed = fraction_of(step_.states[k].next);
      if (needed <= state_fractions_[k]) continue;
      state_fractions_[k] = needed;
      has_raised = true;
    }
    return has_raised;
  }

  void store_results() {
    for (const StepState& state : step_.states) {
      what_ = fmt::format("the state '{}'", state.path);
      const Fixed old = rows_[state.previous];
      routine_.store(old.row, row_of(state.next, old.fraction).row);
    }
    what_ = "the output";
    const NodeId id = step_.output.node;
    const Routine::Row output = routine_.array("output", graph_[id].width, c::integer_type(kLimit));
    routine_.store(output, row_of(id, fractions_.inside).row);
  }

  void require_in_range(const Numbers& values, int fraction) const {
    const auto odd = std::ranges::find_if_not(values, [](double x) { return std::isfinite(x); });
    if (odd != values.end())
      fail("int8 cannot hold the constant {} in {}; use a finite one", *odd, what_);
    const double largest = largest_magnitude(values);
    if (std::ldexp(largest, fraction) <= kLimit) return;
    fail(
        "int8 cannot hold a constant of magnitude {:g} in {}, since its numbers there stay below "
        "{:g}; rescale the model{}",
        largest, what_, std::ldexp(kLimit + 1, -fraction),
        fraction > 0 ? ", or lower --fraction-bits" : "");
  }

  /// Refuses values of which even the largest would be off by over 3%.
  void require_resolved(const Numbers& values, int fraction) const {
    constexpr double kFewestUnits = 16;
    const double largest = largest_magnitude(values);
    const double units = std::ldexp(largest, fraction);
    if (units >= kFewestUnits || units == std::floor(units)) return;
    fail(
        "int8 would lose constants of magnitude {:g} in {}, since its numbers go in steps of {:g}; "
        "rescale the model, or raise --fraction-bits",
        largest, what_, std::ldexp(1, -fraction));
  }

  int fraction_of(NodeId id) const {
    const std::optional<Numbers> values = values_of(graph_, id);
    if (!values) return rows_[id].fraction;
    return are_whole(*values) ? 0 : fractions_.inside;
  }

  Fixed row_of(NodeId id) { return row_of(id, fraction_of(id)); }

  Fixed row_of(NodeId id, int fraction) {
    const std::optional<Numbers> values = values_of(graph_, id);
    if (!values) return numbers_.with_fraction(rows_[id], fraction);
    require_in_range(*values, fraction);
    require_resolved(*values, fraction);
    return numbers_.constant(*values, graph_[id].width, fraction);
  }

  /// The two with one fraction.
  std::vector<Fixed> aligned(NodeId a, NodeId b) {
    const int fraction = std::max(fraction_of(a), fraction_of(b));
    return {row_of(a, fraction), row_of(b, fraction)};
  }

  Fixed translate_node(const Node& node) {
    const NodeId x = node.operands[0];
    switch (node.op) {
      case Op::elementwise: return translate_elementwise(node);
      case Op::expand: return row_of(x);
      case Op::view: return numbers_.view(row_of(x), node.layout);
      case Op::fold: return numbers_.fold(node.opcode, row_of(x), node.layout, node.width);
      case Op::product: return translate_product(node);
      default: refuse_operation(what_);
    }
  }

  Fixed translate_elementwise(const Node& node) {
    const NodeId a = node.operands.front();
    const NodeId b = node.operands.back();
    switch (node.opcode) {
      case Opcode::copy:
      case Opcode::detach: return row_of(a);
      case Opcode::negate:
      case Opcode::abs:
      case Opcode::floor:
      case Opcode::spike: return numbers_.apply(node.opcode, {row_of(a)});
      case Opcode::add:
      case Opcode::subtract:
      case Opcode::minimum:
      case Opcode::maximum:
      case Opcode::greater:
      case Opcode::greater_equal:
      case Opcode::equal:
      case Opcode::not_equal: return numbers_.apply(node.opcode, aligned(a, b));
      case Opcode::select: {
        std::vector<Fixed> operands = aligned(node.operands[1], b);
        operands.insert(operands.begin(), row_of(a));
        return numbers_.apply(node.opcode, operands);
      }
      case Opcode::square:
      case Opcode::multiply: return values_of(graph_, a) ? multiply(b, a) : multiply(a, b);
      case Opcode::divide: return divide(a, b);
      default: refuse_operation(what_);
    }
  }

  /// If one of the two is a constant, it is b.
  Fixed multiply(NodeId a, NodeId b) {
    const Fixed x = row_of(a);
    const std::optional<Numbers> factors = values_of(graph_, b);
    if (factors && !are_whole(*factors)) return scale(x, *factors, graph_[b].width);
    return numbers_.multiply(x, row_of(b));
  }

  Fixed divide(NodeId a, NodeId b) {
    if (std::optional<Numbers> factors = values_of(graph_, b)) {
      for (double& factor : *factors) factor = 1 / factor;
      return scale(row_of(a), *factors, graph_[b].width);
    }
    const Fixed dividend = row_of(a, std::max(fraction_of(a), fraction_of(b)));
    return numbers_.divide(dividend, row_of(b));
  }

  Fixed scale(Fixed x, const Numbers& factors, std::int64_t width) {
    require_in_range(factors, fractions_.inside);
    return numbers_.scale(x, factors, width);
  }

  Fixed translate_product(const Node& node) {
    const std::optional<Numbers> weights = values_of(graph_, node.operands[1]);
    if (!weights) refuse_operation(what_);
    what_ = "the weights of " + what_;
    require_in_range(*weights, 0);
    const Matrix matrix(node, *weights);
    const Numbers largest{kLargestInt8 * largest_magnitude(matrix.quanta())};
    require_in_range(largest, fractions_.inside);
    require_resolved(largest, fractions_.inside);
    const Fixed sums = matrix.sums(row_of(node.operands[0]), routine_, code_.functions);
    return numbers_.scale(sums, matrix.quanta(), node.width);
  }

  const Step& step_;
  const Graph& graph_;
  std::string prefix_;
  Fractions fractions_;
  std::vector<int>& state_fractions_;
  Routine routine_;
  FixedPoint numbers_;
  /// By node. Constants have none.
  std::vector<Fixed> rows_;
  /// What is being translated, for messages.
  std::string what_;
  StepCode code_;
};

}  // namespace

StepCode translate(const Step& step, const std::string& prefix, Fractions fractions) {
  refuse_functions(step);
  std::vector<int> state_fractions;
  for (const StepState& state : step.states)
    state_fractions.push_back(are_whole(state.initial.to_doubles()) ? 0 : fractions.inside);
  while (true) {
    if (auto code = Translator(step, prefix, fractions, state_fractions).run()) return *code;
  }
}

}  // namespace spiketrace::exchange::int8
