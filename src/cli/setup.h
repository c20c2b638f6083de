#pragma once

#include <cstdint>

#include "cli/subcommands.h"
#include "io/batches.h"
#include "io/checkpoint_file.h"
#include "io/dataset.h"
#include "io/recipe.h"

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

Random random_for(Draw draw, const io::Recipe& recipe);

/// The recipe that `inherited`, the config and the flags give, each overriding those before.
io::Recipe read_recipe(const io::Settings& inherited, const Arguments& arguments);

/// `recipe`, with steps of 10 ms unless it has a dt.
io::Recipe with_default_dt(const io::Recipe& recipe);

/// The saved model that the arguments name. A NIR graph comes as one too, in `nir_dtype`.
io::Checkpoint read_model(const Arguments& arguments, DType nir_dtype = DType::float32,
                          bool takes_reset = false);

/// What a new run takes over from a saved model, which `learner` was restored from.
io::Settings inherited_from(const io::Checkpoint& saved, const Learner& learner);

/// Under the rule that the flags give, or else its own.
Learner restore_with_rule(const io::Checkpoint& saved, const Arguments& arguments);

DatasetOptions data_options(const Arguments& arguments, const io::Recipe& recipe);

/// Reads a data set, and says what it holds. `recipe` gains what is taken from the data. `inputs`
/// is the shape that a saved model takes.
io::Dataset read_data(const DataFiles& files, const Arguments& arguments, io::Recipe& recipe,
                      const std::optional<Dims>& inputs);

/// `recipe` with the loss, and layers if it has none, that suit `data`.
io::Recipe fit_to_data(const io::Recipe& recipe, const io::Dataset& data);

/// A new learner. Sizes that the recipe leaves open come from `data`, or `least_inputs` if larger.
Learner build_learner(const io::Recipe& recipe, const io::Dataset& data, std::int64_t least_inputs,
                      const DeviceOptions& device);

/// Scores some of `data`, or all of it.
Score score_samples(Learner& learner, const io::Recipe& recipe, const io::Dataset& data,
                    const std::optional<io::Samples>& samples = std::nullopt);

}  // namespace spiketrace::cli
