#include "graph/graph.h"

#include <algorithm>
#include <bit>
#include <utility>

#include "base/fail.h"

namespace spiketrace {
namespace {

std::size_t hash_of(const Node& node) {
  std::size_t hash = std::hash<std::string>()(node.name);
  const auto mix = [&](std::uint64_t part) { hash = std::rotl(hash, 5) * 0x100000001b3 + part; };
  mix(static_cast<std::uint64_t>(node.op));
  mix(static_cast<std::uint64_t>(node.opcode));
  mix(std::bit_cast<std::uint64_t>(node.number));
  mix(node.width);
  mix(node.index);
  mix(node.layout.offset);
  for (const NodeId operand : node.operands) mix(operand);
  return hash;
}

}  // namespace

NodeId Graph::add(Node node) {
  const std::size_t hash = hash_of(node);
  for (auto [candidate, end] = by_hash_.equal_range(hash); candidate != end; ++candidate) {
    if (nodes_[candidate->second] == node) return candidate->second;
  }
  if (size() == kMaxNodes) {
    fail("the step has more than {} operations; use whole arrays, or fewer rounds of an inner loop",
         kMaxNodes);
  }
  by_hash_.emplace(hash, size());
  for (const NodeId operand : node.operands) {
    std::int32_t& latest = latest_reading_[operand];
    if (latest >= 0 && readings_[latest].reader == size()) continue;
    readings_.push_back({size(), latest});
    latest = static_cast<std::int32_t>(readings_.size() - 1);
  }
  latest_reading_.push_back(-1);
  nodes_.push_back(std::move(node));
  location_of_.push_back(static_cast<std::int32_t>(locations_.size() - 1));
  return size() - 1;
}

std::int64_t Graph::add_constant(const Tensor& values) {
  // An inner loop may name the same array in each of its rounds.
  const auto known = std::ranges::find_if(constants_, [&](const Tensor& constant) {
    return std::ranges::equal(constant.bytes(), values.bytes());
  });
  if (known != constants_.end()) return known - constants_.begin();
  constants_.push_back(values);
  return std::ssize(constants_) - 1;
}

void Graph::set_location(const SourceLocation& where) {
  const SourceLocation& current = locations_.back();
  const SourceLocation next = without_folders(where);
  if (next.line != current.line || next.file != current.file) locations_.push_back(next);
}

std::vector<bool> Graph::needed_by(const std::vector<NodeId>& roots) const {
  std::vector<bool> needed(size());
  for (const NodeId root : roots) needed[root] = true;
  for (NodeId id = size() - 1; id >= 0; --id) {
    if (!needed[id]) continue;
    for (const NodeId operand : nodes_[id].operands) needed[operand] = true;
  }
  return needed;
}

}  // namespace spiketrace
