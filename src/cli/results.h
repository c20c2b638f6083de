#pragma once

#include <vector>

#include "recipe/inspect.h"
#include "recipe/run/live.h"
#include "recipe/run/training.h"
#include "spiketrace/learn/gradient_check.h"
#include "spiketrace/runtime/devices.h"

// What goes to standard output: text for people, or one line of JSON.
namespace spiketrace::cli {

void print_training(const recipe::TrainingResult& result, bool with_trace, bool as_json);
void print_stream(const recipe::LiveResult& result, bool with_trace, bool as_json);
void print_evaluation(const recipe::Evaluation& result, bool with_trace, bool as_json);
void print_report(const Learner& learner, int level, bool with_passes, bool as_json);
void print_checks(const std::vector<RuleCheck>& checks, bool as_json);
void print_devices(const std::vector<DeviceInfo>& devices, bool as_json);

}  // namespace spiketrace::cli
