// SnAp (Menick et al. 2021). A synapse that drives neuron j keeps a trace at each neuron of N(j):
// those that j reaches in order - 1 hops. The traces are stepped forward, as tangents, side by
// side.

#include <fmt/core.h>

#include <algorithm>
#include <numeric>

#include "compiler/analysis/groups.h"
#include "compiler/analysis/recurrence.h"
#include "compiler/rules/many_tangents.h"
#include "compiler/rules/trace_kind.h"
#include "events/visit.h"

namespace spiketrace {
namespace {

using List = std::vector<std::uint32_t>;

/// Each use of each of a site's weights.
struct SiteSynapses {
  explicit SiteSynapses(Expr site) {
    if (site->op == Op::expand) {
      for (std::uint32_t j = 0; j < site->width; ++j) add(0, j, j);
      return;
    }
    const std::int64_t inner = site->inner, runs = site.operand(0)->width / inner,
                       outputs = site->width / runs;
    checked_tangents(static_cast<double>(runs) * site.operand(1)->width);
    const Wiring all(inner, outputs);
    const Fanout& fanout = site->connection ? site->connection.by_input() : all.by_source();
    for (std::int64_t i = 0; i < runs * inner; ++i) {
      for_each_stored(fanout, i % inner,
                      [&](auto j, auto slot) { add(i, i / inner * outputs + j, slot); });
    }
  }

  void add(std::uint32_t input, std::uint32_t neuron, std::uint32_t slot) {
    inputs.push_back(input);
    neurons.push_back(neuron);
    slots.push_back(slot);
  }

  List inputs, neurons, slots;
};

/// Sorted.
List neighbourhood(const Fanout& fanout, std::uint32_t centre, std::int64_t hops) {
  List near{centre};
  for (std::size_t before = 0; hops > 0 && near.size() > before; --hops) {
    before = near.size();
    for (std::size_t k = 0; k < before; ++k)
      for_each_stored(fanout, near[k], [&](auto j, auto) { near.push_back(j); });
    std::ranges::sort(near);
    near.erase(std::ranges::unique(near).begin(), near.end());
  }
  return near;
}

/// Where each (synapse, neuron) pair lies in a row of traces, and how such rows move.
struct Pairs {
  std::int64_t count = 0;
  /// For each synapse, its pair with the neuron that it drives.
  List own;
  /// From a value for each neuron to one for each pair, and from those to a sum for each synapse.
  std::function<Expr(Expr)> tile, sum;
  Propagation through;
};

Pairs all_pairs(const SiteSynapses& synapses, std::int64_t neurons) {
  const std::int64_t count = std::ssize(synapses.neurons);
  const DenseTangents dense(count);
  Pairs pairs{.count = checked_tangents(static_cast<double>(count) * neurons), .through = dense};
  for (std::int64_t k = 0; k < count; ++k) pairs.own.push_back(k * neurons + synapses.neurons[k]);
  pairs.tile = [=](Expr x) { return dense.tile(x); };
  pairs.sum = [=](Expr x) { return fold(Opcode::add, x, {{count, neurons}, {1, 0}}, count); };
  return pairs;
}

Pairs near_pairs(const SiteSynapses& synapses, Expr recurrence, std::int64_t hops) {
  const Connection connection = recurrence->connection;
  List pair_synapses, pair_neurons, link_from, link_to, link_slots;
  Pairs pairs;
  for (std::uint32_t k = 0; k < synapses.neurons.size(); ++k) {
    const List near = neighbourhood(connection.by_input(), synapses.neurons[k], hops);
    const auto pair_of = [&](std::uint32_t j) {
      return pairs.count + (std::ranges::lower_bound(near, j) - near.begin());
    };
    pairs.own.push_back(pair_of(synapses.neurons[k]));
    for (const std::uint32_t i : near) {
      pair_synapses.push_back(k);
      pair_neurons.push_back(i);
      for_each_stored(connection.by_input(), i, [&](std::uint32_t j, std::uint32_t slot) {
        if (!std::ranges::binary_search(near, j)) return;
        link_from.push_back(pair_of(i));
        link_to.push_back(pair_of(j));
        link_slots.push_back(connection.weighted ? slot : 0);
      });
    }
    pairs.count = checked_tangents(pair_neurons.size());
    checked_tangents(link_from.size() / 4.0);
  }
  const auto in_order = [](std::size_t size) {
    List numbers(size);
    std::iota(numbers.begin(), numbers.end(), 0);
    return numbers;
  };
  const std::int64_t count = pairs.count, links = std::ssize(link_slots),
                     sums = std::ssize(pairs.own);
  const Expr weights = links == 0 ? Expr{}
                                  : connection.base * route(recurrence.operand(1), link_slots,
                                                            in_order(links), links);
  pairs.tile = [=](Expr x) { return route(x, pair_neurons, in_order(count), count); };
  pairs.sum = [=](Expr x) { return route(x, in_order(count), pair_synapses, sums); };
  pairs.through = [=, tile = pairs.tile](Expr node, std::size_t k, Expr tangents) {
    if (node->op == Op::product) return route(tangents, link_from, link_to, count, weights);
    const Expr slope = forward_derivative(node, k, node.like(1));
    return (slope->op == Op::literal ? tangents.like(slope->number) : tile(slope)) * tangents;
  };
  return pairs;
}

void trace_site(Credit& credit, const Group& group, const NamedSite& named,
                const Derivatives& signal) {
  const Expr site = credit.node(named.node);
  const SiteSynapses synapses(site);
  const std::optional<NodeId> sparse = sparse_recurrence(credit.step, group);
  const Pairs pairs = sparse ? near_pairs(synapses, credit.node(*sparse), credit.rule.order - 1)
                             : all_pairs(synapses, site->width);

  const std::vector<NodeId> previous = previous_nodes(credit.step, group),
                            next = next_nodes(credit.step, group);
  std::vector<Expr> traces;
  Derivatives old_traces, unit, tiled_signal;
  for (std::size_t a = 0; a < previous.size(); ++a) {
    traces.push_back(credit.open_trace(fmt::format("{}.{}", named.name, a), pairs.count));
    old_traces.add(previous[a], traces[a]);
  }
  const Derivatives moved = credit.push_forward_across_neurons(group, old_traces, pairs.through);
  unit.add(site.id, site.like(1));
  const Derivatives f = credit.push_forward_locally(unit);
  const Expr x = site->op == Op::product ? site.operand(0) : literal(*site.graph, 1, 1);
  const Expr arriving = route(x, synapses.inputs, pairs.own, pairs.count);
  for (std::size_t a = 0; a < next.size(); ++a) {
    Expr advanced = moved[next[a]];
    if (f[next[a]]) accumulate(advanced, pairs.tile(f[next[a]]) * arriving);
    credit.block.close(traces[a], advanced);
  }

  for (const NodeId id : group.update) {
    if (signal[id]) tiled_signal.add(id, pairs.tile(signal[id]));
  }
  const Expr contracted = contract(tiled_signal, moved, group.update);
  if (!contracted) return;
  List uses(synapses.slots.size());
  std::iota(uses.begin(), uses.end(), 0);
  const NodeId weight = weight_of(credit.step.graph, site.id);
  credit.weight_cotangents.add(weight, route(total(pairs.sum(expand(contracted, Rate::step))), uses,
                                             synapses.slots, credit.node(weight)->width));
}

void add_neighbourhoods_credit(Credit& credit, const Group& group, const Sites& sites) {
  const Derivatives signal = credit.signal(group);
  for (const NamedSite& site : sites) trace_site(credit, group, site, signal);
}

/// Without one sparse matrix to go by, every neuron counts as near.
bool neighbourhood_is_whole_group(const RuleAxes& rule, const Step& step, const Group& group) {
  return !sparse_recurrence(step, group) || rule.order >= step.graph[group.update[0]].width;
}

}  // namespace

constinit const TraceKind kNeighbourhoodTraces{.name = "a trace for each weight and nearby neuron",
                                               .add_credit = add_neighbourhoods_credit,
                                               .spans_recurrence = neighbourhood_is_whole_group};

}  // namespace spiketrace
