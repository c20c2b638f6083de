#pragma once

#include <map>
#include <memory>
#include <string>

#include "learn/oracle.h"
#include "support/sketch.h"

namespace spiketrace::test {

/// One file of tests/golden/learning, with its model.
struct Golden {
  explicit Golden(const std::string& name);

  std::shared_ptr<Sketch> model;
  Problem problem;
  Tensor outputs;
  double loss = 0;
  NamedTensors final_state;
  /// By the name of the entry.
  std::map<std::string, NamedTensors> grads;
  std::vector<std::vector<std::string>> hidden_groups;
  std::map<std::string, std::vector<int>> traced;
  /// The reason is empty for a bias.
  std::map<std::string, std::string> excluded;
  std::map<std::string, std::int64_t> counts;
};

inline constexpr std::int64_t kRecordedSteps = 20;

struct GoldenCase {
  Rule rule;
  NamedTensors grads;
};

/// The recorded gradients, less the departures from braintrace that docs/learning-rules.md lists.
std::vector<GoldenCase> golden_cases(const Golden& golden, const std::string& name);

inline const std::vector<std::string> kGoldenNames{
    "ff_lif",   "ff_lif_memoryless", "rec_lif",   "rec_alif",
    "cuba_lif", "cuba_lif_chained",  "two_layer", "gru"};

}  // namespace spiketrace::test
