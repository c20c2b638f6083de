#pragma once

#include <cstdint>
#include <optional>

#include "data/batches.h"
#include "data/dataset.h"
#include "recipe/observer.h"
#include "recipe/request.h"

// The steps from a recipe to data and a learner, which training and inspecting share.
namespace spiketrace::recipe {

/// The seconds in a step, for a new model whose recipe has no dt.
inline constexpr double kDefaultDt = 0.01;

/// What a run's seed is used for. Stored runs rely on these numbers.
enum class Draw : std::uint64_t {
  weights = 0,
  split = 1,
  order = 2,
  task = 3,
  task_test = 4,
  noise = 5
};

Random random_for(Draw draw, const Recipe& recipe);

DatasetOptions data_options(const Request& request, const Recipe& recipe);
/// With the threads that the user allows on the CPU.
data::Share reading_share(const Request& request);
/// Keeps what a reader of data added to `options`: the sensor, the ranges and the names.
void keep_findings(Recipe& recipe, const DatasetOptions& options);

void describe_data(const data::Sequences& inputs, const Sources& sources, const Recipe& recipe,
                   Observer& observer);

/// Reads a data set, and says what it holds. `recipe` gains what is taken from the data. `inputs`
/// is the shape that a saved model takes.
data::Dataset read_data(const DataFiles& files, const Request& request, Recipe& recipe,
                        const std::optional<Dims>& inputs, Observer& observer);

/// Gives `recipe` the loss and the layers that suit `data`, where it has none.
void fit_to_data(Recipe& recipe, const data::Dataset& data);

/// A new learner. Sizes that the recipe leaves open come from `data`, or `least_inputs` if larger.
Learner build_learner(const Recipe& recipe, const data::Dataset& data, std::int64_t least_inputs,
                      const DeviceOptions& device);

/// Sets the built-in loss for such targets, unless `learner` has a traced loss and the recipe names
/// none.
void choose_loss(Learner& learner, const Recipe& recipe, data::TargetKind kind);

data::Batches scoring_batches(const Learner& learner, const Recipe& recipe,
                              const data::Dataset& data, data::Samples samples);

/// Scores all of `data`.
Score score_samples(Learner& learner, const Recipe& recipe, const data::Dataset& data,
                    const std::function<void()>& poll = {});

}  // namespace spiketrace::recipe
