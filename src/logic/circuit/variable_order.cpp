// A diagram is small if, wherever the order is cut, little need be remembered about one side to
// judge the other. So variables that meet in rules must be near. What is derived first goes at the
// bottom, where every later atom can share it. No one heuristic suits both a chain and a tree, so
// several orders are offered.

#include "logic/circuit/variable_order.h"

#include <algorithm>
#include <cstdlib>
#include <limits>
#include <numeric>
#include <queue>
#include <ranges>
#include <unordered_map>

namespace spiketrace::logic {
namespace {

using Order = std::vector<std::int32_t>;

std::int32_t time_of(const GroundRule& rule, const std::vector<std::int32_t>& times) {
  std::int32_t latest = 0;
  for (const Literal literal : rule.body) latest = std::max(latest, times[std::abs(literal)]);
  return latest + 1;
}

/// By Dijkstra's method.
void time_cycle(const std::vector<GroundRule>& rules, std::vector<std::int32_t>& times) {
  std::unordered_map<Atom, std::vector<std::size_t>> waiting;
  for (const GroundRule& rule : rules) waiting[rule.head[0]];
  std::vector<std::int32_t> missing(rules.size());
  using Event = std::pair<std::int32_t, Atom>;
  std::priority_queue<Event, std::vector<Event>, std::greater<>> ready;
  for (std::size_t r = 0; r < rules.size(); ++r) {
    for (const Literal literal : rules[r].body) {
      if (!waiting.contains(literal)) continue;
      waiting[literal].push_back(r);
      ++missing[r];
    }
    if (missing[r] == 0) ready.emplace(time_of(rules[r], times), rules[r].head[0]);
  }
  while (!ready.empty()) {
    const auto [time, atom] = ready.top();
    ready.pop();
    if (times[atom] != 0) continue;
    times[atom] = time;
    for (const std::size_t r : waiting[atom]) {
      if (--missing[r] == 0) ready.emplace(time_of(rules[r], times), rules[r].head[0]);
    }
  }
}

class Orderer {
 public:
  Orderer(const Circuit& circuit, const std::vector<Variable>& variables,
          const std::vector<std::int32_t>& times)
      : times_(times),
        count_(variables.size()),
        source_(circuit.rows + 1, kNone),
        rules_of_(source_.size()) {
    for (std::int32_t v = 0; v < std::ssize(variables); ++v) {
      for (const Atom input : variables[v] | std::views::join) source_[input] = v;
    }
    for (const Circuit::Stratum& stratum : circuit.strata) {
      for (const GroundRule& rule : stratum.rules) {
        std::int32_t& source = source_[rule.head[0]];
        source = stratum.is_recursive ? kSeveral : joined(source, source_of(rule));
        latest_first_.emplace_back(time_of(rule, times), &rule);
      }
    }
    std::ranges::stable_sort(latest_first_, std::greater(), &Timed::first);
    for (const auto& [time, rule] : latest_first_) rules_of_[rule->head[0]].push_back(rule);
  }

  /// Finishes one subtree before the next: those of the constraints from the earliest on, and then
  /// those of the latest atoms.
  Order depth_first() {
    is_visited_.assign(source_.size(), false);
    for (const GroundRule* rule : std::views::reverse(rules_of_[0])) {
      if (source_of(*rule) == kSeveral) visit(*rule);
    }
    for (const auto& [time, rule] : latest_first_) visit(*rule);
    // Each keeps its first place.
    std::vector<std::size_t> places(count_, visited_.size());
    for (std::size_t k = visited_.size(); k-- > 0;) places[visited_[k]] = k;
    Order order = as_written();
    std::ranges::stable_sort(order, {}, [&](std::int32_t v) { return places[v]; });
    return order;
  }

  /// Sorts by when a variable first meets another in a rule. With `uses_slack`, each rule is put
  /// off until its head is needed.
  Order by_time(Order order, bool uses_slack) const {
    constexpr std::int32_t kNever = std::numeric_limits<std::int32_t>::max();
    std::vector<std::int32_t> needed(source_.size(), kNever);
    std::vector<std::int32_t> of_variable(count_, kNever);
    for (const auto& [time, rule] : latest_first_) {
      if (source_of(*rule) != kSeveral) continue;
      const Atom head = rule->head[0];
      const bool can_wait = uses_slack && time <= times_[head] && needed[head] != kNever;
      const std::int32_t due = can_wait ? needed[head] - 1 : time;
      for (const Literal literal : rule->body) {
        const Atom atom = std::abs(literal);
        std::int32_t& earliest = source_[atom] >= 0 ? of_variable[source_[atom]] : needed[atom];
        earliest = std::min(earliest, due);
      }
    }
    std::ranges::stable_sort(order, {}, [&](std::int32_t v) { return of_variable[v]; });
    return order;
  }

  Order as_written() const {
    Order order(count_);
    std::iota(order.begin(), order.end(), 0);
    return order;
  }

 private:
  using Timed = std::pair<std::int32_t, const GroundRule*>;
  static constexpr std::int32_t kNone = -1, kSeveral = -2;

  static std::int32_t joined(std::int32_t a, std::int32_t b) {
    return a == kNone || a == b ? b : b == kNone ? a : kSeveral;
  }
  std::int32_t source_of(const GroundRule& rule) const {
    std::int32_t source = kNone;
    for (const Literal literal : rule.body) source = joined(source, source_[std::abs(literal)]);
    return source;
  }

  void visit(const GroundRule& rule) {
    std::vector<Atom> atoms;
    for (const Literal literal : rule.body) atoms.push_back(std::abs(literal));
    std::ranges::stable_sort(atoms, std::greater(), [&](Atom atom) { return times_[atom]; });
    for (const Atom atom : atoms) {
      if (is_visited_[atom]) continue;
      is_visited_[atom] = true;
      if (source_[atom] >= 0) visited_.push_back(source_[atom]);
      if (source_[atom] != kSeveral) continue;
      for (const GroundRule* below : rules_of_[atom]) visit(*below);
    }
  }

  const std::vector<std::int32_t>& times_;
  std::size_t count_;
  /// By row: the one variable that it depends on, or one of the two above.
  std::vector<std::int32_t> source_;
  std::vector<Timed> latest_first_;
  std::vector<std::vector<const GroundRule*>> rules_of_;
  std::vector<bool> is_visited_;
  Order visited_;
};

}  // namespace

std::vector<std::int32_t> derivation_times(const Circuit& circuit) {
  std::vector<std::int32_t> times(circuit.rows + 1);
  for (const auto& [rules, is_recursive] : circuit.strata) {
    if (is_recursive) {
      time_cycle(rules, times);
      continue;
    }
    for (const GroundRule& rule : rules)
      times[rule.head[0]] = std::max(times[rule.head[0]], time_of(rule, times));
  }
  return times;
}

std::vector<Order> variable_orders(const Circuit& circuit, const std::vector<Variable>& variables,
                                   const std::vector<std::int32_t>& times) {
  Orderer orderer(circuit, variables, times);
  const Order depth_first = orderer.depth_first();
  std::vector<Order> orders;
  for (Order order : {orderer.by_time(depth_first, false), depth_first,
                      orderer.by_time(depth_first, true), orderer.as_written()}) {
    std::ranges::reverse(order);
    if (std::ranges::count(orders, order) == 0) orders.push_back(std::move(order));
  }
  return orders;
}

}  // namespace spiketrace::logic
