#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "data/binning.h"
#include "data/targets.h"
#include "formats/settings.h"
#include "recipe/model.h"
#include "spiketrace/learn/augment.h"
#include "spiketrace/learn/learner.h"
#include "spiketrace/learn/schedule.h"

namespace spiketrace::recipe {

/// All that decides a training run, besides its data. The initial values are the defaults.
struct Recipe {
  /// Checks every setting. Those that come from a config file must all be known.
  static Recipe from(const formats::Settings& settings);

  /// What the loss compares outputs with, if one is named.
  std::optional<data::TargetKind> target_kind() const;

  Binning binning;
  Encoding encoding;
  std::vector<std::string> classes;
  Augmentation augmentation;
  std::optional<Dims> inputs;
  std::vector<Layer> layers;
  CompileOptions compile{.rule = {.name = "d_rtrl", .window = 1}};
  std::optional<std::string> loss;
  /// Scores only the last so many steps of each sample.
  std::optional<std::int64_t> last;
  Optimizer optimizer{.learning_rate = 5e-3, .clip_norm = 1};
  Schedule schedule{.name = "cosine"};
  std::int64_t epochs = 10;
  std::int64_t batch_size = 32;
  std::int64_t bucket = 8;
  double validation = 0.1;
  std::int64_t seed = 0;

  /// Every setting above, from which the same recipe can be read again.
  formats::Settings settings;
};

/// The rule and optimiser that `learner` has, as settings.
formats::Settings settings_of(const Learner& learner);
/// The same for the binning, the encoding and the classes.
formats::Settings settings_of(DatasetOptions options);

/// The built-in loss for such targets, and its name in a recipe.
Loss loss_for(data::TargetKind kind);
std::string loss_name(data::TargetKind kind);

}  // namespace spiketrace::recipe
