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
#include "spiketrace/learn/fit.h"

namespace spiketrace::recipe {

/// docs/benchmarks.md has the measurements that chose it.
inline constexpr std::int64_t kDefaultWindow = 8;

/// A logic program that is the loss in training.
struct ProgramSettings {
  std::string file;
  ProgramLossOptions options;
};

/// All that decides a training run, besides its data. The initial values are the defaults.
struct Recipe {
  /// Checks every setting. Those that have a line, as a config's do, must all be known.
  static Recipe from(const formats::Settings& settings);
  static Recipe from(const formats::Settings& settings, Recipe defaults);

  /// What a checkpoint stores, and what `from` reads back as the same recipe.
  formats::Settings to_settings() const;

  /// Forgets all that [model] set, for a run whose model is a saved one.
  void drop_model();

  Binning binning;
  Encoding encoding;
  /// Unless [cochlea] sets something, sounds get the defaults.
  std::optional<Cochlea> cochlea;
  std::vector<std::string> classes;
  /// The columns of a time series that the model takes, in order.
  std::vector<std::string> input_names;
  Augmentation augmentation;
  std::optional<Dims> inputs;
  std::vector<Layer> layers;
  CompileOptions compile{.rule = {.name = "d_rtrl", .window = kDefaultWindow}};
  /// The built-in loss, by what it compares outputs with. A saved model may bring its own.
  std::optional<data::TargetKind> loss;
  /// With one, that loss is for data whose samples have labels: a test set, or what `eval` is
  /// given.
  std::optional<ProgramSettings> program;
  /// Scores only the last so many steps of each sample.
  std::optional<std::int64_t> last;
  std::vector<double> class_weights;
  /// In place of those: each class weighs the inverse of its share of the training labels.
  bool balances_classes = false;
  Optimizer optimizer{.learning_rate = 5e-3, .clip_norm = 1};
  Schedule schedule{.name = "cosine"};
  std::int64_t epochs = 10;
  std::int64_t batch_size = 32;
  std::int64_t bucket = 8;
  double validation = 0.1;
  std::int64_t seed = 0;
  EpochSelection selection;
  bool tensorboard = false;
};

/// The same as Recipe::from and Recipe::to_settings, for one table alone.
Rule rule_from(const formats::Settings& settings, Rule defaults);
formats::Settings settings_of(Rule rule);
formats::Settings settings_of(Optimizer optimizer);

/// The built-in loss for such targets.
Loss loss_for(data::TargetKind kind);

}  // namespace spiketrace::recipe
