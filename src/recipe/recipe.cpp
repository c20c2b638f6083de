// Each setting is declared once, in a `read` below, by its key, its field and its limits. A reader
// records every field that it passes, so the same declarations write a recipe: a reader with
// nothing to read leaves the fields as they are, and ends up with their text.
#include "recipe/recipe.h"

#include <algorithm>
#include <cmath>
#include <nlohmann/json.hpp>
#include <utility>

#include "base/fail.h"
#include "base/text.h"
#include "compiler/learning_rule.h"
#include "data/encoder.h"
#include "data/recordings/cochlea.h"
#include "learn/schedule_names.h"
#include "spiketrace/nn/losses.h"

namespace spiketrace::recipe {
namespace {

/// Where a list of names is stored. The data sets these, and no config does.
struct NameKeys {
  /// It has a name on each line.
  const char* lines;
  /// A JSON list, which stands in for that where a name itself has a line break.
  const char* list;
  const char* what;
};
constexpr NameKeys kClassKeys{"data.classes", "data.class_list", "classes"};
constexpr NameKeys kInputKeys{"data.input_names", "data.input_name_list", "input columns"};

constexpr Range kWindow{1, 1 << 30, "from 1 to 1073741824"};
constexpr Range kDistance{0, 1 << 24, "from 0 to 16777216"};
constexpr Range kUpToOne{0, 1, "from 0 to 1"};
constexpr Range kFactor{kJustAboveZero, 1, "above 0 and at most 1"};
constexpr Range kWithinOne{kJustAboveZero, kBelowOne.highest, "above 0 and below 1"};

void read(SettingsReader& reader, Binning& binning) {
  reader.enter("binning");
  reader.read("dt", binning.dt, kPositive);
  reader.read("steps", binning.steps, kCount);
  reader.read("binary", binning.binary);
  reader.read("start", binning.start, std::vector<std::string>{"zero", "first"});
  reader.read("sensor", binning.sensor, kCount);
  reader.read("crop", binning.crop, kDistance);
  reader.read("downsample", binning.downsample, kCount);
  reader.read("layout", binning.layout, std::vector<std::string>{"yxp", "pyx", "yx"});
}

void read(SettingsReader& reader, Encoding& encoding) {
  reader.enter("encoding");
  reader.read("name", encoding.name, data::encoding_names());
  if (!encoding.name) return;
  reader.read("low", encoding.low);
  reader.read("high", encoding.high);
  if (encoding.name == "delta") reader.read("threshold", encoding.threshold, kPositive);
  if (encoding.name != "delta") reader.read("steps", encoding.steps, kCount);
}

void read(SettingsReader& reader, std::optional<Cochlea>& cochlea) {
  constexpr Range kBands{2, data::kMostBands, "from 2 to 1024"};
  constexpr Range kHertz{1, data::kHighestBand, "from 1 to 1000000"};
  reader.enter("cochlea");
  if (!reader.present() && !cochlea) return;
  if (!cochlea) cochlea.emplace();
  reader.read("bands", cochlea->bands, kBands);
  reader.read("low", cochlea->low, kHertz);
  reader.read("high", cochlea->high, kHertz);
  if (cochlea->low >= cochlea->high)
    reader.refuse("low", fmt::format("cochlea.low is {} Hz; give less than cochlea.high, {}",
                                     cochlea->low, cochlea->high));
}

void read(SettingsReader& reader, Augmentation& augmentation) {
  reader.enter("augmentation");
  reader.read("shift", augmentation.shift, kDistance);
  reader.read("stretch", augmentation.stretch, kBelowOne);
  reader.read("jitter", augmentation.jitter, kDistance);
  reader.read("blend", augmentation.blend, kUpToOne);
}

/// A key is read only where the rule so far gives it a meaning.
void read(SettingsReader& reader, Rule& rule) {
  reader.enter("rule");
  reader.read("name", rule.name, rule_names());
  const std::optional<std::int64_t> window = std::exchange(rule.window, {});
  const auto checked = [&] {
    try {
      return LearningRule(rule);
    } catch (const ValueError& error) {
      reader.refuse("name", error.what());
    }
  };
  const LearningRule named({rule.name});
  if (!named.is_online()) return;
  const std::vector<std::string> any_word;
  reader.read("factorization", rule.factorization, any_word);
  // Its value "none" is a recursion, and not the lack of one.
  std::string recursion = rule.recursion.value_or("jacobian");
  reader.read("recursion", recursion, any_word);
  if (recursion != "jacobian") rule.recursion = recursion;
  reader.read("scope", rule.scope, any_word);
  reader.read("signal", rule.signal, any_word);
  if (named.takes("kappa")) reader.read("kappa", rule.kappa, kBelowOne);
  const LearningRule so_far = checked();
  if (so_far.takes("window")) reader.read("window", rule.window = window, kWindow);
  rule.decay = with_defaults(rule).decay;
  if (so_far.takes("decay")) reader.read("decay", *rule.decay, kBelowOne);
  if (so_far.takes("input_decay")) reader.read("input_decay", rule.input_decay, kBelowOne);
  if (so_far.takes("order")) reader.read("order", rule.order, kCount);
  if (so_far.takes("feedback_seed")) reader.read("feedback_seed", rule.feedback_seed, kNotNegative);
}

void read(SettingsReader& reader, std::vector<ParameterSettings>& entries) {
  constexpr Range kBound{-HUGE_VAL, HUGE_VAL, "of any sign, or inf"};
  for (std::size_t index = 0;; ++index) {
    reader.enter(fmt::format("optimizer.parameters.{}", index));
    if (index == entries.size()) {
      if (!reader.present()) return;
      reader.require("match", "\"*.bias\"");
      entries.emplace_back();
    }
    ParameterSettings& entry = entries[index];
    reader.read("match", entry.match, {});
    reader.read("learning_rate", entry.learning_rate, kNotNegative);
    reader.read("weight_decay", entry.weight_decay, kNotNegative);
    reader.read("frozen", entry.frozen);
    reader.read("low", entry.low, kBound);
    reader.read("high", entry.high, kBound);
  }
}

void read(SettingsReader& reader, Optimizer& optimizer) {
  reader.enter("optimizer");
  reader.read("name", optimizer.name, {"sgd", "adam", "adamw", "neuron_rms"});
  reader.read("learning_rate", optimizer.learning_rate, kNotNegative);
  if (optimizer.name == "sgd") {
    reader.read("momentum", optimizer.momentum, kBelowOne);
  } else {
    if (optimizer.name != "neuron_rms") reader.read("beta1", optimizer.beta1, kBelowOne);
    reader.read("beta2", optimizer.beta2, kBelowOne);
    reader.read("epsilon", optimizer.epsilon, kPositive);
  }
  reader.read("weight_decay", optimizer.weight_decay, kNotNegative);
  reader.read("clip_norm", optimizer.clip_norm, kPositive);
  reader.read("gradient_leak", optimizer.gradient_leak, kBelowOne);
  reader.read("update_every", optimizer.update_every, kCount);
  read(reader, optimizer.parameters);
}

void read(SettingsReader& reader, Schedule& schedule) {
  reader.enter("schedule");
  reader.read("name", schedule.name, schedule_names());
  if (schedule.name == "one_cycle") reader.read("peak", schedule.peak, kWithinOne);
  if (schedule.name == "cosine" || schedule.name == "linear" || schedule.name == "one_cycle") {
    reader.read("final_scale", schedule.final_scale, kUpToOne);
  } else if (schedule.name == "piecewise") {
    reader.read("scales", schedule.scales);
    if (schedule.scales.size() < 2 || std::ranges::min(schedule.scales) < 0)
      reader.refuse("scales",
                    "piecewise needs two or more scales of 0 or more, such as scales = [1, 0.1]");
  } else if (schedule.name != "constant") {
    reader.read("factor", schedule.factor, kFactor);
    reader.read("period", schedule.period, kPositive);
  }
  reader.read("warmup", schedule.warmup, kNotNegative);
}

void read_model(SettingsReader& reader, Recipe& recipe) {
  reader.enter("model");
  reader.read("inputs", recipe.inputs, kCount);
  std::string dtype(to_string(recipe.compile.dtype));
  reader.read("dtype", dtype, {"float32", "float64"});
  recipe.compile.dtype = parse_dtype(dtype);
  reader.read("block", recipe.compile.block, kCount);
  recipe.layers = read_layers(reader);
}

void read_loss(SettingsReader& reader, Recipe& recipe) {
  const std::string for_labels = "cross_entropy";
  const std::string for_values = "squared_error";
  reader.enter("loss");
  std::optional<std::string> name;
  if (recipe.loss) name = recipe.loss == data::TargetKind::labels ? for_labels : for_values;
  reader.read("name", name, std::vector{for_labels, for_values});
  recipe.loss.reset();
  if (name) recipe.loss = name == for_labels ? data::TargetKind::labels : data::TargetKind::values;
  reader.read("last", recipe.last, kCount);

  const std::string weights = reader.given_text("class_weights");
  if (!weights.empty())
    recipe.balances_classes = !weights.starts_with('[') && weights != formats::kNone;
  if (recipe.balances_classes) {
    std::string word = "balanced";
    reader.read("class_weights", word, {"balanced"});
  } else {
    reader.read("class_weights", recipe.class_weights);
  }
}

void read(SettingsReader& reader, std::optional<ProgramSettings>& program) {
  reader.enter("loss.program");
  if (!reader.present() && !program) return;
  if (!program) reader.require("file", "\"sums.xlog\"");
  std::optional<std::string> file = program ? std::optional(program->file) : std::nullopt;
  reader.read("file", file, std::vector<std::string>());
  ProgramLossOptions options = program ? program->options : ProgramLossOptions();
  reader.read("group", options.group, kCount);
  std::optional<std::string> observed;
  if (!options.observed.empty()) observed = join(options.observed, "; ");
  reader.read("observed", observed, std::vector<std::string>());
  options.observed =
      observed && observed != "[]" ? split(*observed, ';') : std::vector<std::string>();
  for (std::string& atom : options.observed) atom.erase(0, atom.find_first_not_of(' '));
  reader.read("across", options.across, {"samples", "utterances", "steps"});
  reader.read("smoothing", options.smoothing, kCount);
  reader.read("balance", options.balance);
  program = file ? std::optional<ProgramSettings>({*file, options}) : std::nullopt;
}

void read_training(SettingsReader& reader, Recipe& recipe) {
  reader.enter("training");
  reader.read("epochs", recipe.epochs, kCount);
  reader.read("batch_size", recipe.batch_size, kCount);
  reader.read("bucket", recipe.bucket, kCount);
  reader.read("validation", recipe.validation, kBelowOne);
  reader.read("seed", recipe.seed, kNotNegative);
  reader.read("int8", recipe.compile.int8);
  reader.read("keep_best", recipe.selection.keep_best);
  reader.read("patience", recipe.selection.patience, kCount);
  if (recipe.selection.is_used()) {
    reader.read("monitor", recipe.selection.monitor, {"loss", "accuracy"});
  } else if (reader.where("monitor").known() && !reader.given_text("monitor").empty()) {
    reader.refuse("monitor", "nothing depends on training.monitor; set keep_best or patience too");
  }
  reader.read("tensorboard", recipe.tensorboard);
}

void read(SettingsReader& reader, Recipe& recipe) {
  read(reader, recipe.binning);
  read(reader, recipe.encoding);
  read(reader, recipe.cochlea);
  read(reader, recipe.augmentation);
  read_model(reader, recipe);
  read_loss(reader, recipe);
  read(reader, recipe.program);
  read(reader, recipe.compile.rule);
  read(reader, recipe.optimizer);
  read(reader, recipe.schedule);
  read_training(reader, recipe);
}

std::vector<std::string> stored_names(const formats::Settings& settings, NameKeys keys) {
  if (settings.contains(keys.lines)) return split(settings.at(keys.lines).text, '\n');
  if (!settings.contains(keys.list)) return {};
  const auto& [text, where] = settings.at(keys.list);
  const auto list = json_depth(text) == 1 ? nlohmann::json::parse(text, nullptr, false) : nullptr;
  if (!list.is_array() || !std::ranges::all_of(list, &nlohmann::json::is_string))
    fail<FileError>("{} is damaged: its {} are no list of names; use another copy", where.file,
                    keys.what);
  return list.get<std::vector<std::string>>();
}

void store_names(const std::vector<std::string>& names, NameKeys keys,
                 formats::Settings& settings) {
  if (names.empty()) return;
  const std::string lines = join(names, "\n");
  if (split(lines, '\n') == names) {
    settings[keys.lines].text = lines;
  } else {
    settings[keys.list].text = nlohmann::json(names).dump();
  }
}

/// Changes the fields that `given` sets, and returns the text of them all.
template <class Fields>
formats::Settings read_all(const formats::Settings& given, Fields& fields) {
  SettingsReader reader(given);
  read(reader, fields);
  return reader.finish();
}

}  // namespace

Recipe Recipe::from(const formats::Settings& settings) { return from(settings, Recipe()); }

Recipe Recipe::from(const formats::Settings& settings, Recipe defaults) {
  Recipe recipe = std::move(defaults);
  read_all(settings, recipe);
  if (std::vector<std::string> names = stored_names(settings, kClassKeys); !names.empty())
    recipe.classes = std::move(names);
  if (std::vector<std::string> names = stored_names(settings, kInputKeys); !names.empty())
    recipe.input_names = std::move(names);
  return recipe;
}

formats::Settings Recipe::to_settings() const {
  Recipe fields = *this;
  formats::Settings settings = formats::overlay(read_all({}, fields), settings_of(layers));
  store_names(classes, kClassKeys, settings);
  store_names(input_names, kInputKeys, settings);
  return settings;
}

void Recipe::drop_model() {
  inputs.reset();
  layers.clear();
  compile = {.rule = compile.rule, .int8 = compile.int8};
}

Rule rule_from(const formats::Settings& settings, Rule defaults) {
  read_all(settings, defaults);
  return defaults;
}

formats::Settings settings_of(Rule rule) { return read_all({}, rule); }

formats::Settings settings_of(Optimizer optimizer) { return read_all({}, optimizer); }

Loss loss_for(data::TargetKind kind) {
  return kind == data::TargetKind::labels ? losses::cross_entropy : losses::squared_error;
}

}  // namespace spiketrace::recipe
