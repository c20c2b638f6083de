#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "spiketrace/learn/fit.h"
#include "spiketrace/learn/gradient_check.h"
#include "spiketrace/runtime/devices.h"

// What goes to standard output: text for people, or one line of JSON.
namespace spiketrace::cli {

struct TrainingResult {
  std::optional<Score> validation;
  std::optional<Score> test;
  std::optional<ExecutionTrace> trace;
  std::int64_t epochs = 0;
  double seconds = 0;
  std::string model;
};

void print_training(const TrainingResult& result, bool as_json);
void print_evaluation(const Score& score, std::int64_t samples, double seconds,
                      const std::optional<ExecutionTrace>& trace, bool as_json);
void print_report(const Learner& learner, int level, bool as_json);
void print_checks(const std::vector<RuleCheck>& checks, bool as_json);
void print_devices(const std::vector<DeviceInfo>& devices, bool as_json);

}  // namespace spiketrace::cli
