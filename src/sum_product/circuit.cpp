#include "sum_product/circuit.h"

#include <algorithm>
#include <nlohmann/json.hpp>

#include "base/copy_bytes.h"
#include "base/fail.h"
#include "base/text.h"

namespace spiketrace::sum_product {
namespace {

using nlohmann::json;

constexpr std::int64_t kMostInGroup = 1 << 16;
constexpr std::int64_t kMostWeights = 1 << 26;
constexpr std::int64_t kMostSmoothed = 1 << 16;

/// A list of structures that are all int32, as a matrix with a row for each.
template <class Row>
Tensor as_table(const std::vector<Row>& rows) {
  constexpr auto kWidth = static_cast<std::int64_t>(sizeof(Row) / alignof(Row));
  Tensor table(DType::int32, {std::ssize(rows), kWidth});
  copy_bytes(std::as_bytes(std::span(rows)), table.bytes().data());
  return table;
}

template <class Row>
std::vector<Row> from_table(const Tensor& table) {
  std::vector<Row> rows(table.values<std::int32_t>().size_bytes() / sizeof(Row));
  const std::span<std::byte> bytes = std::as_writable_bytes(std::span(rows));
  copy_bytes(table.bytes().first(bytes.size()), bytes.data());
  return rows;
}

/// Whether every index lies within its array.
bool is_sound(const Circuit& circuit) {
  const auto is_below = [](std::int64_t index, std::int64_t end) {
    return index >= 0 && index < end;
  };
  const auto& [options, networks, observations, constants, least, ends, edges, states,
               transitions] = circuit;
  const auto is_sound_network = [&](const Circuit::Network& network) {
    return is_below(network.outputs() - 1, kMostWeights);
  };
  const auto is_sound_observation = [](const Circuit::Observation& observation) {
    return !observation.targets.empty() &&
           observation.targets.size() == observation.outcomes.size() &&
           std::ranges::is_sorted(observation.targets);
  };
  if (networks.empty() || !std::ranges::all_of(networks, is_sound_network) ||
      observations.size() != options.observed.size() ||
      !std::ranges::all_of(observations, is_sound_observation) ||
      circuit.outputs() > kMostWeights || circuit.weights() > kMostWeights || ends.empty() ||
      ends[0] != 0 || !std::ranges::is_sorted(ends) || ends.back() != std::ssize(edges) ||
      !is_below(states - 1, std::ssize(transitions)) ||
      (states > 1 && options.across == "samples") || (states == 1 && transitions.size() != 1) ||
      !std::ranges::all_of(constants, [](double p) { return p > 0 && p <= 1; }))
    return false;
  const std::int64_t weights = circuit.weights();
  for (std::int32_t node = 1; node < circuit.nodes(); ++node) {
    for (const Circuit::Edge& edge : circuit.edges_of(node)) {
      if (!is_below(edge.weight, weights) || !is_below(edge.node, node)) return false;
    }
  }
  return std::ranges::all_of(transitions, [&](const Circuit::Transition& one) {
    return is_below(one.from, circuit.states) && is_below(one.to, circuit.states) &&
           is_below(one.node, circuit.nodes());
  });
}

Circuit parse(const Snapshot& snapshot) {
  constexpr std::int64_t kDeepest = 4;
  const std::string& text = snapshot.text.at(kSavedLoss);
  const json saved = json_depth(text) <= kDeepest ? json::parse(text) : json();
  Circuit circuit;
  ProgramLossOptions& options = circuit.options;
  options = {saved.at("group"), saved.at("observed"), saved.at("across"), {}, saved.at("balance")};
  if (saved.contains("smoothing")) options.smoothing = saved.at("smoothing");
  check_options(options);
  for (const json& one : saved.at("networks"))
    circuit.networks.push_back({one.at("name"), one.at("labels")});
  for (const json& one : saved.at("observations"))
    circuit.observations.push_back({one.at("targets"), one.at("outcomes")});
  saved.at("constants").get_to(circuit.constants);
  saved.at("log_of_least_constants").get_to(circuit.log_of_least_constants);
  saved.at("states").get_to(circuit.states);
  circuit.ends = from_table<std::int32_t>(snapshot.tensors.at(kSavedLoss + ".ends"));
  circuit.edges = from_table<Circuit::Edge>(snapshot.tensors.at(kSavedLoss + ".edges"));
  circuit.transitions =
      from_table<Circuit::Transition>(snapshot.tensors.at(kSavedLoss + ".transitions"));
  return circuit;
}

}  // namespace

std::int64_t Circuit::outputs() const {
  std::int64_t count = 0;
  for (const Network& network : networks) count += network.outputs();
  return count;
}

std::int64_t Circuit::weights() const {
  std::int64_t count = logits() + std::ssize(constants);
  for (const Observation& observation : observations) count += std::ssize(observation.targets) + 1;
  return count;
}

void check_options(const ProgramLossOptions& options) {
  const std::vector<std::string> kinds{"samples", "utterances", "steps"};
  if (std::ranges::count(kinds, options.across) == 0)
    fail("across cannot be '{}'; {}", options.across, suggest(options.across, kinds));
  if (options.group < 1 || options.group > kMostInGroup)
    fail("group is {}; give from 1 to {} readings", options.group, kMostInGroup);
  if (options.smoothing && (*options.smoothing < 1 || *options.smoothing > kMostSmoothed))
    fail("smoothing is {}; give from 1 to {} groups", *options.smoothing, kMostSmoothed);
}

void save(const Circuit& circuit, Snapshot& snapshot) {
  const ProgramLossOptions& options = circuit.options;
  json saved{{"group", options.group},
             {"observed", options.observed},
             {"across", options.across},
             {"balance", options.balance},
             {"observations", json::array()},
             {"constants", circuit.constants},
             {"log_of_least_constants", circuit.log_of_least_constants},
             {"states", circuit.states}};
  if (options.smoothing) saved["smoothing"] = *options.smoothing;
  for (const Circuit::Network& network : circuit.networks)
    saved["networks"].push_back({{"name", network.name}, {"labels", network.labels}});
  for (const auto& [targets, outcomes] : circuit.observations)
    saved["observations"].push_back({{"targets", targets}, {"outcomes", outcomes}});
  snapshot.text[kSavedLoss] = saved.dump(-1, ' ', false, json::error_handler_t::replace);
  snapshot.tensors[kSavedLoss + ".ends"] = as_table(circuit.ends);
  snapshot.tensors[kSavedLoss + ".edges"] = as_table(circuit.edges);
  snapshot.tensors[kSavedLoss + ".transitions"] = as_table(circuit.transitions);
}

std::shared_ptr<const Circuit> load(const Snapshot& snapshot) {
  if (!snapshot.text.contains(kSavedLoss)) return nullptr;
  std::string fault = "an index is out of range";
  try {
    Circuit circuit = parse(snapshot);
    if (is_sound(circuit)) return std::make_shared<const Circuit>(std::move(circuit));
  } catch (const std::exception& error) {
    fault = error.what();
  }
  fail("the saved program loss is damaged ({}); use another copy", fault);
}

}  // namespace spiketrace::sum_product
