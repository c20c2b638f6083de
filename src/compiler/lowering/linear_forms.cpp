// Reverse mode retraces the model's operations one by one. For u = u' + dt (b u' + x), it gives
//
//   r = dt m        m' = m + r b
//
// where a person would write m' = (1 + dt b) m. The bracket has no cotangent in it. So it is
// computed once for all of a neuron's traces, or once for the whole block if b is a parameter.
//
// Every cotangent is a *linear form*: a sum of other cotangents, each times a coefficient that the
// forward pass supplies. A form costs one multiply-add for each term. This pass goes through the
// forms in order, and substitutes one into its readers wherever that lowers the total cost (vertex
// elimination, in the words of automatic differentiation).

#include "compiler/lowering/linear_forms.h"

#include <algorithm>
#include <map>
#include <set>

#include "compiler/block_task.h"
#include "graph/step.h"

namespace spiketrace {
namespace {

/// By cotangent, its coefficient.
using LinearForm = std::map<NodeId, Expr>;

bool is_unit(Expr coefficient) { return coefficient->is_literal(1) || coefficient->is_literal(-1); }

/// A sum starts from a term that needs no multiplying, if it has one.
double cost_of(const LinearForm& form) {
  const bool has_unit =
      std::ranges::any_of(form, [](const auto& term) { return is_unit(term.second); });
  return static_cast<double>(form.size()) - (has_unit ? 1 : 0);
}

class Eliminator {
 public:
  Eliminator(BlockGraph& block, double price)
      : block_(block), price_(price), is_needed_(block.graph.size()) {}

  bool run() {
    find_forms();
    if (forms_.empty()) return false;
    for (const auto& [id, form] : forms_) {
      if (!is_needed_[id]) eliminate_if_cheaper(id);
    }
    block_.rewrite([&](Expr node, const std::vector<Expr>& now) {
      const auto found = forms_.find(node.id);
      return found == forms_.end() ? Expr{} : write_sum(found->second, now);
    });
    return true;
  }

 private:
  Expr node(NodeId id) const { return {&block_.graph, id}; }

  bool starts_cotangents(const Node& source) const {
    if (source.op == Op::carried)
      return block_.recurrences[source.index].direction == Direction::backward;
    return source.op == Op::port &&
           (source.name == ports::kWeight || source.name == ports::kOutputGradient);
  }

  /// Empty unless the node is linear in cotangents.
  static LinearForm form_of(Expr x, const std::vector<bool>& is_cotangent) {
    if (x->op != Op::elementwise || x->rate != Rate::step) return {};
    const NodeId a = x->operands.front();
    const NodeId b = x->operands.back();
    if (x->is(Opcode::negate) && is_cotangent[a]) return {{a, x.like(-1)}};
    if (x->is(Opcode::multiply) && is_cotangent[a] != is_cotangent[b])
      return {{is_cotangent[a] ? a : b, x.operand(is_cotangent[a] ? 1 : 0)}};
    const bool is_sum = x->is(Opcode::add) || x->is(Opcode::subtract);
    if (!is_sum || !is_cotangent[a] || !is_cotangent[b] || a == b) return {};
    return {{a, x.like(1)}, {b, x.like(x->is(Opcode::add) ? 1 : -1)}};
  }

  void find_forms() {
    const std::vector<bool> live = block_.live();
    std::vector<bool> is_cotangent(live.size());
    for (NodeId id = 0; id < std::ssize(live); ++id) {
      if (!live[id]) continue;
      const std::vector<NodeId> operands = node(id)->operands;
      is_cotangent[id] = starts_cotangents(block_.graph[id]) ||
                         std::ranges::any_of(operands, [&](NodeId k) { return is_cotangent[k]; });
      LinearForm form = form_of(node(id), is_cotangent);
      for (const auto& [source, coefficient] : form) readers_[source].insert(id);
      if (form.empty()) {
        for (const NodeId operand : operands) is_needed_[operand] = true;
      } else {
        forms_[id] = std::move(form);
      }
    }
    for (const Output& output : block_.outputs) is_needed_[output.node] = true;
    for (const Recurrence& recurrence : block_.recurrences) is_needed_[recurrence.next] = true;
  }

  /// The operations of each step that `x` needs, and that nothing has paid for yet.
  void find_unpaid(Expr x, std::set<NodeId>& unpaid) const {
    const bool is_old = x.id < std::ssize(is_needed_) || paid_.contains(x.id);
    if (is_old || x->op != Op::elementwise || x->rate != Rate::step) return;
    if (!x->is(Opcode::negate) && !unpaid.insert(x.id).second) return;
    for (std::size_t k = 0; k < x->operands.size(); ++k) find_unpaid(x.operand(k), unpaid);
  }

  LinearForm substituted(LinearForm form, NodeId id) const {
    const Expr factor = form.extract(id).mapped();
    for (const auto& [source, coefficient] : forms_.at(id))
      accumulate(form[source], coefficient * factor);
    return form;
  }

  void eliminate_if_cheaper(NodeId id) {
    // Beyond these it seldom pays, and the time to find out would grow with the square.
    constexpr std::size_t kMostReaders = 8;
    constexpr std::size_t kMostTerms = 16;
    if (readers_[id].size() > kMostReaders || forms_[id].size() > kMostTerms) return;
    std::map<NodeId, LinearForm> changed;
    std::set<NodeId> unpaid;
    double change = -cost_of(forms_[id]);
    for (const NodeId reader : readers_[id]) {
      const LinearForm& form = changed[reader] = substituted(forms_[reader], id);
      change += cost_of(form) - cost_of(forms_[reader]);
      for (const auto& [source, coefficient] : form) find_unpaid(coefficient, unpaid);
    }
    if (change + price_ * static_cast<double>(unpaid.size()) > 0) return;

    paid_.merge(unpaid);
    for (const auto& [source, coefficient] : forms_[id]) {
      readers_[source].erase(id);
      readers_[source].insert(readers_[id].begin(), readers_[id].end());
    }
    for (auto& [reader, form] : changed) forms_[reader] = std::move(form);
  }

  /// Each product comes first in its addition, which is where legalize looks for it.
  static Expr write_sum(const LinearForm& form, const std::vector<Expr>& now) {
    std::vector<std::pair<NodeId, Expr>> terms(form.begin(), form.end());
    std::ranges::stable_partition(terms, [](const auto& term) { return is_unit(term.second); });
    Expr sum;
    for (const auto& [source, coefficient] : terms) {
      const Expr term = coefficient * now[source];
      sum = sum ? term + sum : term;
    }
    return sum;
  }

  BlockGraph& block_;
  double price_;
  std::map<NodeId, LinearForm> forms_;
  /// By cotangent, the forms that have it as a term.
  std::map<NodeId, std::set<NodeId>> readers_;
  /// By node, whether something other than a form reads it.
  std::vector<bool> is_needed_;
  std::set<NodeId> paid_;
};

}  // namespace

bool shorten_linear_forms(BlockGraph& block, double price) {
  return Eliminator(block, price).run();
}

}  // namespace spiketrace
