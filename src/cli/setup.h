#pragma once

#include <cstdint>

#include "cli/subcommands.h"
#include "data/batches.h"
#include "data/dataset.h"
#include "exchange/checkpoint_file.h"
#include "recipe/recipe.h"

// The steps from arguments to a recipe, data and a learner, which the subcommands share.
namespace spiketrace::cli {

/// What a run's seed is used for. Stored runs rely on these numbers.
enum class Draw : std::uint64_t {
  weights = 0,
  split = 1,
  order = 2,
  task = 3,
  task_test = 4,
  noise = 5
};

Random random_for(Draw draw, const recipe::Recipe& recipe);

/// The recipe that `inherited`, the config and the flags give, each overriding those before.
recipe::Recipe read_recipe(const formats::Settings& inherited, const Arguments& arguments);

/// `recipe`, with steps of 10 ms unless it has a dt.
recipe::Recipe with_default_dt(const recipe::Recipe& recipe);

/// The saved model that the arguments name. A NIR graph comes as one too, in `nir_dtype`.
exchange::Checkpoint read_model(const Arguments& arguments, DType nir_dtype = DType::float32,
                                bool takes_reset = false);

/// What a new run takes over from a saved model, which `learner` was restored from.
formats::Settings inherited_from(const exchange::Checkpoint& saved, const Learner& learner);

/// Under the rule that the flags give, or else its own.
Learner restore_with_rule(const exchange::Checkpoint& saved, const Arguments& arguments);

DatasetOptions data_options(const Arguments& arguments, const recipe::Recipe& recipe);

/// Reads a data set, and says what it holds. `recipe` gains what is taken from the data. `inputs`
/// is the shape that a saved model takes.
data::Dataset read_data(const DataFiles& files, const Arguments& arguments, recipe::Recipe& recipe,
                        const std::optional<Dims>& inputs);

/// `recipe` with the loss, and layers if it has none, that suit `data`.
recipe::Recipe fit_to_data(const recipe::Recipe& recipe, const data::Dataset& data);

/// A new learner. Sizes that the recipe leaves open come from `data`, or `least_inputs` if larger.
Learner build_learner(const recipe::Recipe& recipe, const data::Dataset& data,
                      std::int64_t least_inputs, const DeviceOptions& device);

/// Scores some of `data`, or all of it.
Score score_samples(Learner& learner, const recipe::Recipe& recipe, const data::Dataset& data,
                    const std::optional<data::Samples>& samples = std::nullopt);

}  // namespace spiketrace::cli
