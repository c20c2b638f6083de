// UORO (Tallec and Ollivier 2018). Each sample keeps a direction s in the group's states and a
// trace w of each weight, whose outer product is the true trace in expectation. With random signs
// v,
//
//   s_t = a J_t s_{t-1} + b v_t        w_t = w_{t-1} / a + x_t (F_t' v_t) / b
//
// for any a and b that do not depend on v's sign. They balance the norms, using the norm that w is
// expected to have and not the one that it has, so w stays linear and a block need not step it.

#include <fmt/core.h>

#include <cmath>

#include "compiler/analysis/groups.h"
#include "compiler/rules/linear_trace.h"

namespace spiketrace {
namespace {

Expr sum_of(Expr x) { return fold(Opcode::add, x, {{x->width}, {0}}, 1); }
Expr root_of(Expr x) { return elementwise(Opcode::sqrt, {x}); }

/// The factor that gives two vectors one norm, from their squared norms.
Expr balance(Expr shrinking, Expr growing) {
  constexpr double kEpsilon = 1e-12;
  return root_of((kEpsilon + root_of(shrinking)) / (kEpsilon + root_of(growing)));
}

Expr random_signs(Credit& credit, int state) {
  const Expr key = port(credit.block.graph, ports::kNoise, Rate::step, kNoiseKeyWidth);
  // The model's own streams count up from 0.
  const Expr draws = rebuild(
      {.op = Op::noise, .width = credit.step.states[state].initial.size(), .index = -1 - state},
      {key});
  return select(elementwise(Opcode::greater_equal, {draws, draws.like(0.5)}), draws.like(1),
                draws.like(-1));
}

Expr injected_square(Credit& credit, const Sites& sites, const Derivatives& injected) {
  Expr square = literal(credit.block.graph, 0, 1);
  for (const NamedSite& named : sites) {
    const Expr site = credit.node(named.node), q = injected[site.id];
    if (!q) continue;
    const Expr x = site->op == Op::product ? site.operand(0) : literal(credit.block.graph, 1, 1);
    const double per_run =
        site->op == Op::product ? static_cast<double>(site->inner) / x->width : 1;
    square = square + per_run * sum_of(x * x) * sum_of(q * q);
  }
  return square;
}

void add_projected_credit(Credit& credit, const Group& group, const Sites& sites) {
  BlockGraph& block = credit.block;
  const std::vector<NodeId> previous = previous_nodes(credit.step, group),
                            next = next_nodes(credit.step, group);
  const std::int64_t width = credit.node(next[0])->width;
  const Expr zero = literal(block.graph, 0, 1);
  std::vector<Expr> directions, signs;
  Derivatives old_directions, sign_seeds;
  for (std::size_t a = 0; a < next.size(); ++a) {
    directions.push_back(
        credit.open_trace(fmt::format("{}.direction.{}", sites[0].name, a), width));
    signs.push_back(random_signs(credit, group.states[a]));
    old_directions.add(previous[a], directions[a]);
    sign_seeds.add(next[a], signs[a]);
  }
  const Derivatives moved = credit.push_forward_across_neurons(group, old_directions);
  const Derivatives injected = credit.pull_back_locally(sign_seeds);

  const Expr w_square = credit.open_trace(sites[0].name + ".square", 1);
  const Expr moved_squares = contract(moved, moved, next),
             p_square = injected_square(credit, sites, injected);
  const Expr a = balance(w_square, moved_squares ? sum_of(moved_squares) : zero);
  const Expr b = balance(p_square, zero.like(static_cast<double>(width * std::ssize(next))));
  block.close(w_square, w_square / (a * a) + p_square / (b * b));
  for (std::size_t k = 0; k < next.size(); ++k)
    block.close(directions[k], b * signs[k] + (moved[next[k]] ? a * moved[next[k]] : zero));

  const Expr overlap = contract(credit.signal(group), moved, group.update);
  const Expr later = block.open(Direction::backward, zero),
             left = block.open(Direction::backward, zero.like(1));
  block.close(later, later / a + (overlap ? sum_of(overlap) : zero));
  block.close(left, left / a);
  Transfer transfer{{repeat(block.last(left), width)}, {{}}};
  for (const NamedSite& site : sites) {
    if (!injected[site.node]) continue;
    accumulate(credit.site_cotangents[site.node], later / b * injected[site.node]);
    transfer.injections[0].add(site.node, left / b * injected[site.node]);
  }
  add_linear_traces(credit, sites, {repeat(block.last(later), width)},
                    credit.task.writes_traces ? transfer : Transfer{});
}

}  // namespace

constinit const TraceKind kProjectedTraces{
    .name = "randomly projected traces",
    .add_credit = add_projected_credit,
    .leaves_out = "nothing on average that its trace spans, but it is noisy",
    .spans_recurrence = [](const RuleAxes&, const Step&, const Group&) { return true; }};

}  // namespace spiketrace
