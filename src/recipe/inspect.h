#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "data/dataset.h"
#include "recipe/observer.h"
#include "recipe/request.h"
#include "spiketrace/learn/gradient_check.h"

// What can be asked of a model without changing it.
namespace spiketrace::recipe {

/// A model to look at, with the request's data if it names any.
struct Subject {
  Learner learner;
  Recipe recipe;
  std::optional<data::Dataset> data;
};

/// Here Request::model may also be a config, which is compiled.
Subject open_subject(const Request& request, Observer& observer);

struct Evaluation {
  Score score;
  std::int64_t samples = 0;
  double seconds = 0;
  ExecutionTrace trace;
};

/// Scores a saved model on the request's data.
Evaluation evaluate_model(const Request& request, Observer& observer);

/// Compares each rule, or only the one that the overrides give, with bptt on one batch.
std::vector<RuleCheck> check_rules(const Request& request, Observer& observer);

}  // namespace spiketrace::recipe
