#pragma once

#include <array>
#include <atomic>
#include <cstdint>
#include <functional>
#include <optional>
#include <span>
#include <vector>

namespace spiketrace::logic {

/// A set of worlds, as the root of a decision diagram. Equal sets have one number, and a node's is
/// above its children's.
using Node = std::int32_t;
inline constexpr Node kFalse = 0, kTrue = 1;

/// Reduced, ordered decision diagrams (Bryant 1986) whose variables have any number of cases. A
/// node tests the variable of its level, and has a child for each case. Level 0 is the top.
class Diagrams {
 public:
  /// Thrown once the budget is spent, or the work is stopped. What was built stays valid.
  struct OverBudget {};

  Diagrams(std::vector<std::int32_t> cases_by_level, const std::atomic<bool>& is_stopped);

  /// Allows so many edges to be visited from now on. After that, `more` may allow further ones.
  void set_budget(std::int64_t edges, std::function<std::int64_t()> more = {});
  void spend(std::int64_t edges) {
    budget_ -= edges;
    if (budget_ < 0 || is_stopped_.load(std::memory_order_relaxed)) ask_for_more();
  }

  Node make(std::int32_t level, std::span<const Node> children);
  Node both(Node a, Node b) { return plus_product(kFalse, a, b); }
  Node either(Node a, Node b) { return plus_product(a, b, kTrue); }
  Node without(Node a, Node b) { return apply({kFalse, a, -b - 1}); }
  /// `either(sum, both(a, b))`, without making the product.
  Node plus_product(Node sum, Node a, Node b) { return apply({sum, a, b}); }

  std::int32_t size() const { return static_cast<std::int32_t>(nodes_.size()); }
  /// The level of kFalse and kTrue.
  std::int32_t levels() const { return static_cast<std::int32_t>(cases_.size()); }
  std::int32_t level(Node node) const { return nodes_[node].level; }
  /// Valid until a node is made.
  std::span<const Node> children(Node node) const {
    return std::span(children_).subspan(nodes_[node].first_child, cases_[level(node)]);
  }

 private:
  /// The one operation: sum, or a and b. A negative b stands for the complement of the node -b - 1.
  struct Operands {
    Node sum = kFalse, a = kFalse, b = kFalse;

    bool operator==(const Operands&) const = default;
  };
  struct Header {
    std::int32_t level;
    std::uint32_t first_child;
    /// The first nodes whose newest child this is. Those after them are in `unique_`.
    std::array<Node, 2> parents{};
  };
  struct Remembered {
    Operands operands;
    Node result = kFalse;
  };

  Node apply(Operands operands) {
    steps_ = 0;
    stack_size_ = 0;
    return descend(operands);
  }
  static std::optional<Node> simplify(Operands& operands);
  Node descend(Operands operands);
  void ask_for_more();
  bool is_node(Node node, std::int32_t at_level, std::span<const Node> wanted) const;
  Node add_node(std::int32_t level, std::span<const Node> children);
  Remembered& remembered(const Operands& operands);
  /// Where such a node is in the table, or belongs.
  Node& slot_for(std::int32_t at_level, std::span<const Node> wanted);
  void grow_unique();
  void grow_cache();

  std::vector<std::int32_t> cases_;
  const std::atomic<bool>& is_stopped_;
  std::int64_t budget_ = 0;
  std::function<std::int64_t()> more_;
  std::vector<Header> nodes_;
  std::vector<Node> children_;
  /// An open hash table, with 0 where a slot is free.
  std::vector<Node> unique_;
  std::size_t in_unique_ = 0;
  /// Recent results. A new one overwrites the one in its slot.
  std::vector<Remembered> cache_;
  /// The calls of `descend` in the operation under way.
  std::size_t steps_ = 0;
  /// The children that calls of `descend` have found so far.
  std::vector<Node> stack_;
  std::size_t stack_size_ = 0;
};

}  // namespace spiketrace::logic
