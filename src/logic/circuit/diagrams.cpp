// Both of the usual hash tables would miss the processor's cache at every step. So a node is first
// looked for beside its newest child, which has nearly always just been made, and the table of
// results is only as large as a single operation needs.

#include "logic/circuit/diagrams.h"

#include <algorithm>
#include <utility>

namespace spiketrace::logic {
namespace {

constexpr std::size_t kFirstTableSize = 1 << 10;

std::uint64_t mixed(std::uint64_t hash, std::int32_t value) {
  return (hash + static_cast<std::uint32_t>(value)) * 0x9e3779b97f4a7c15;
}

std::size_t index_for(std::uint64_t hash, std::size_t size) { return (hash >> 32) & (size - 1); }

}  // namespace

Diagrams::Diagrams(std::vector<std::int32_t> cases_by_level, const std::atomic<bool>& is_stopped)
    : cases_(std::move(cases_by_level)),
      is_stopped_(is_stopped),
      nodes_(2, {levels(), 0}),
      unique_(kFirstTableSize),
      cache_(kFirstTableSize) {}

void Diagrams::set_budget(std::int64_t edges, std::function<std::int64_t()> more) {
  budget_ = edges;
  more_ = std::move(more);
}

void Diagrams::ask_for_more() {
  for (std::int64_t granted = 1; budget_ < 0 && more_ && granted > 0;) budget_ += granted = more_();
  if (budget_ < 0 || is_stopped_) throw OverBudget();
}

bool Diagrams::is_node(Node node, std::int32_t at_level, std::span<const Node> wanted) const {
  return level(node) == at_level && std::ranges::equal(children(node), wanted, std::equal_to());
}

Node& Diagrams::slot_for(std::int32_t at_level, std::span<const Node> wanted) {
  std::uint64_t hash = mixed(0, at_level);
  for (const Node child : wanted) hash = mixed(hash, child);
  for (std::size_t index = index_for(hash, unique_.size());;
       index = (index + 1) & (unique_.size() - 1)) {
    Node& node = unique_[index];
    if (node == 0 || is_node(node, at_level, wanted)) return node;
  }
}

Diagrams::Remembered& Diagrams::remembered(const Operands& operands) {
  return cache_[index_for(mixed(mixed(mixed(0, operands.sum), operands.a), operands.b),
                          cache_.size())];
}

void Diagrams::grow_unique() {
  for (const Node node : std::exchange(unique_, std::vector<Node>(2 * unique_.size()))) {
    if (node != 0) slot_for(level(node), children(node)) = node;
  }
}

void Diagrams::grow_cache() {
  for (const Remembered& old : std::exchange(cache_, std::vector<Remembered>(2 * cache_.size()))) {
    if (old.operands != Operands()) remembered(old.operands) = old;
  }
}

Node Diagrams::add_node(std::int32_t level, std::span<const Node> children) {
  constexpr std::size_t kSmallCache = 1 << 15;
  constexpr std::size_t kMostEdges = 1 << 30;
  if (children_.size() > kMostEdges) throw OverBudget();
  nodes_.push_back({level, static_cast<std::uint32_t>(children_.size())});
  for (const Node child : children) children_.emplace_back(child);
  if (cache_.size() < std::min(4 * nodes_.size(), kSmallCache)) grow_cache();
  return size() - 1;
}

Node Diagrams::make(std::int32_t level, std::span<const Node> children) {
  const auto [oldest, newest] = std::ranges::minmax(children);
  if (oldest == newest) return newest;
  for (std::size_t k = 0; k < nodes_[newest].parents.size(); ++k) {
    const Node parent = nodes_[newest].parents[k];
    if (parent != 0 && is_node(parent, level, children)) return parent;
    if (parent != 0) continue;
    const Node made = add_node(level, children);
    return nodes_[newest].parents[k] = made;
  }
  if (2 * in_unique_ > unique_.size()) grow_unique();
  Node& slot = slot_for(level, children);
  if (slot != 0) return slot;
  ++in_unique_;
  return slot = add_node(level, children);
}

/// Gives the result if no descent is needed, and otherwise puts the operands in one form.
std::optional<Node> Diagrams::simplify(Operands& operands) {
  auto& [sum, a, b] = operands;
  if (b == -kFalse - 1) b = kTrue;
  if (sum == kTrue || sum == a || sum == b || a == kFalse || b == kFalse || b == -kTrue - 1 ||
      b == -a - 1)
    return sum;
  if (b >= 0 && a < b) std::swap(a, b);
  if (a == b) b = kTrue;
  if (b != kTrue) return std::nullopt;
  if (sum == kFalse || a == kTrue) return a;
  if (sum < a) std::swap(sum, a);
  return std::nullopt;
}

Node Diagrams::descend(Operands operands) {
  if (const std::optional<Node> result = simplify(operands)) return *result;
  if (const Remembered& known = remembered(operands); known.operands == operands)
    return known.result;

  const bool is_complement = operands.b < 0;
  const Node b = is_complement ? -operands.b - 1 : operands.b;
  const std::int32_t top = std::min({level(operands.sum), level(operands.a), level(b)});
  const std::size_t cases = cases_[top];
  spend(static_cast<std::int64_t>(cases));
  if (4 * ++steps_ > cache_.size()) grow_cache();
  const std::size_t base = std::exchange(stack_size_, stack_size_ + cases);
  if (stack_size_ > stack_.size()) stack_.resize(2 * stack_size_);
  for (std::size_t k = 0; k < cases; ++k) {
    const auto under_case = [&](Node node) {
      return level(node) == top ? children_[nodes_[node].first_child + k] : node;
    };
    const Node child = descend({under_case(operands.sum), under_case(operands.a),
                                is_complement ? -under_case(b) - 1 : under_case(b)});
    stack_[base + k] = child;
  }
  stack_size_ = base;
  const Node result = make(top, std::span(stack_).subspan(base, cases));
  remembered(operands) = {operands, result};
  return result;
}

}  // namespace spiketrace::logic
