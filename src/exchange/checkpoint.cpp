#include "spiketrace/io/checkpoint.h"

#include <algorithm>
#include <functional>
#include <utility>

#include "base/fail.h"
#include "compiler/learning_rule.h"
#include "exchange/checkpoint_file.h"
#include "formats/safetensors.h"
#include "graph/int8_weights.h"
#include "graph/saved_step.h"
#include "learn/saved_settings.h"
#include "learn/snapshots.h"

namespace spiketrace {
namespace exchange {
namespace {

constexpr std::int64_t kFormatVersion = 1;
constexpr std::int64_t kMaxCount = std::int64_t{1} << 53;
constexpr const char* kVersionKey = "spiketrace.format_version";
constexpr std::string_view kRecipePrefix = "recipe.";
constexpr std::string_view kRunPrefix = "run.";
constexpr std::string_view kStreamPrefix = "run.stream.";
constexpr const char* kEpochKey = "run.epoch";
constexpr const char* kBestEpochKey = "run.best_epoch";
const std::string kBestValues = "run.best.";
const std::string kLastValues = "run.last.";
constexpr const char* kLeftRunKey = "run.left";
// What a learner was like when its checkpoint was attached. These never reach a file.
constexpr const char* kModelDigestKey = "spiketrace.attached_to_model";
constexpr const char* kLearnerDigestKey = "spiketrace.attached_to_learner";

/// Calls `visit(key, field)` for all that is stored of a run.
template <class Run, class Visit>
void for_each_field(Run& run, bool has_best, const Visit& visit) {
  visit("run.inputs", run.identity.inputs);
  visit("run.targets", run.identity.targets);
  visit("run.initial_model", run.identity.initial_model);
  visit(kEpochKey, run.progress.epoch);
  visit("run.batch", run.progress.batch);
  visit("run.total_batches", run.progress.total_batches);
  visit("run.loss_sum", run.progress.score.loss_sum);
  visit("run.weight", run.progress.score.weight);
  visit("run.correct", run.progress.score.correct);
  visit("run.predictions", run.progress.score.predictions);
  if (!has_best) return;
  visit(kBestEpochKey, run.progress.best.number);
  visit("run.best_value", run.progress.best.value);
}

void add_values(const std::string& prefix, const LearnedValues& values, NamedTensors& arrays) {
  for (const auto& [path, array] : values.parameters)
    arrays[prefix + kSavedParameters + path] = array;
  arrays[prefix + kSavedCompletion] = Tensor::full({}, values.completion);
}

std::optional<LearnedValues> find_values(const std::string& prefix, const NamedTensors& arrays) {
  Snapshot found;
  for (const auto& [name, array] : arrays) {
    if (name.starts_with(prefix)) found.tensors[name.substr(prefix.size())] = array;
  }
  if (found.tensors.empty()) return std::nullopt;
  return LearnedValues{saved_parameters(found), saved_completion(found)};
}

void check_version(const Checkpoint& checkpoint) {
  const auto stored = checkpoint.snapshot.text.find(kVersionKey);
  if (stored == checkpoint.snapshot.text.end()) {
    fail<FileError>(
        "{} has no '{}', so it is not a spiketrace model; name one that spiketrace saved",
        checkpoint.file, kVersionKey);
  }
  if (formats::parse_integer(stored->second) != kFormatVersion) {
    fail<FileError>(
        "{} has format version {}, and this release reads version {}; upgrade spiketrace",
        checkpoint.file, stored->second, kFormatVersion);
  }
}

bool parse_into(const std::string& text, std::string& field) {
  field = text;
  return true;
}

bool parse_into(const std::string& text, std::int64_t& count) {
  count = formats::parse_integer(text).value_or(-1);
  return count >= 0 && count <= kMaxCount;
}

bool parse_into(const std::string& text, double& field) {
  const std::optional<double> number = formats::parse_number(text);
  field = number.value_or(0);
  return number.has_value();
}

RunState read_run(const Checkpoint& checkpoint) {
  RunState run;
  const Snapshot& content = checkpoint.snapshot;
  run.progress.best.weights = find_values(kBestValues, content.tensors).value_or(LearnedValues{});
  run.last = find_values(kLastValues, content.tensors);
  for_each_field(run, content.text.contains(kBestEpochKey), [&](const char* key, auto& field) {
    const auto stored = checkpoint.snapshot.text.find(key);
    if (stored == checkpoint.snapshot.text.end()) {
      fail<FileError>("{} is damaged: it has no '{}'; use another copy", checkpoint.file, key);
    }
    if (!parse_into(stored->second, field)) {
      fail<FileError>("{} is damaged: its '{}' is '{}'; use another copy", checkpoint.file, key,
                      stored->second);
    }
  });
  return run;
}

/// Calls `load`, and names the checkpoint's file in what it throws.
template <class Load>
auto loading(const Checkpoint& checkpoint, const Load& load) {
  try {
    return load();
  } catch (const ValueError& error) {
    fail("cannot load {}: {}", checkpoint.file, error.what());
  } catch (const FileError& error) {
    fail<FileError>("cannot load {}: {}", checkpoint.file, error.what());
  }
}

CompileOptions saved_options(const Checkpoint& checkpoint) {
  return loading(checkpoint,
                 [&] { return load_options(saved_entry(checkpoint.snapshot.text, "rule")); });
}

void erase_entries(Snapshot& content, std::string_view prefix) {
  const auto has_prefix = [&](const auto& entry) { return entry.first.starts_with(prefix); };
  std::erase_if(content.text, has_prefix);
  std::erase_if(content.tensors, has_prefix);
}

std::string digest(std::string_view bytes) {
  return std::to_string(std::hash<std::string_view>()(bytes)) + " ";
}

/// Changes with anything that the learner itself holds.
std::string learner_digest(const Snapshot& snapshot) {
  std::string digests;
  for (const auto& [name, text] : snapshot.text) {
    if (is_learners_text(name)) digests += digest(text);
  }
  for (const auto& [name, tensor] : snapshot.tensors) {
    const std::span<const std::byte> bytes = tensor.bytes();
    if (is_learners_tensor(name))
      digests += digest({reinterpret_cast<const char*>(bytes.data()), bytes.size()});
  }
  return digest(digests);
}

/// Takes out of a learner's snapshot what was true only of the learner that it was attached to.
void drop_outdated(Snapshot& content) {
  const auto is_attached_to = [&](const char* key, const std::string& now) {
    const auto then = content.text.extract(key);
    return then && then.mapped() == now;
  };
  // Of the model, only the loss can be replaced.
  if (!is_attached_to(kModelDigestKey, digest(content.text.at("model"))))
    content.text.erase(std::string(kRecipePrefix) + "loss.name");
  if (is_attached_to(kLearnerDigestKey, learner_digest(content))) return;
  erase_entries(content, kRunPrefix);
  const auto in_recipe = [](const auto& entry) { return entry.first.starts_with(kRecipePrefix); };
  if (std::ranges::any_of(content.text, in_recipe)) content.text[kLeftRunKey] = "true";
}

/// Its snapshot, with its recipe and its run added.
Snapshot content_of(const Checkpoint& checkpoint) {
  Snapshot content = checkpoint.snapshot;
  for (const auto& [key, setting] : checkpoint.recipe) {
    content.text[std::string(kRecipePrefix) + key] = setting.text;
  }
  if (checkpoint.run) {
    const RunState& run = *checkpoint.run;
    const BestEpoch& best = run.progress.best;
    for_each_field(run, best.number > 0, [&](const char* key, const auto& field) {
      content.text[key] = fmt::format("{}", field);
    });
    if (!best.weights.parameters.empty()) add_values(kBestValues, best.weights, content.tensors);
    if (run.last) add_values(kLastValues, *run.last, content.tensors);
  }
  if (checkpoint.has_left_its_run) content.text[kLeftRunKey] = "true";
  for (const auto& [name, tensor] : checkpoint.stream)
    content.tensors[std::string(kStreamPrefix) + name] = tensor;
  return content;
}

Snapshot with_version(Snapshot content) {
  content.text[kVersionKey] = std::to_string(kFormatVersion);
  return content;
}

}  // namespace

Learner Checkpoint::restore(const DeviceOptions& device,
                            const std::optional<Rule>& new_rule) const {
  Learner learner = loading(*this, [&] { return Learner(snapshot, device, new_rule); });
  // A run that goes on from here writes its own.
  Snapshot foreign = learner.extras();
  erase_entries(foreign, kRecipePrefix);
  erase_entries(foreign, kRunPrefix);
  learner.set_extras(foreign);
  return learner;
}

void Checkpoint::convert_to_int8() {
  CompileOptions options = saved_options(*this);
  options.int8 = true;
  snapshot.text["model"] = save_step(with_int8_weights(step()), snapshot.tensors);
  snapshot.text["rule"] = save_options(options);
}

Rule Checkpoint::rule() const {
  const Rule saved = saved_options(*this).rule;
  return loading(*this, [&] { return with_defaults(saved); });
}

bool Checkpoint::is_int8() const { return saved_options(*this).int8; }

std::optional<Optimizer> Checkpoint::optimizer() const {
  if (!snapshot.text.contains("optimizer")) return std::nullopt;
  return loading(*this, [&] { return load_optimizer(snapshot.text.at("optimizer")); });
}

Step Checkpoint::step() const {
  return loading(*this,
                 [&] { return load_step(saved_entry(snapshot.text, "model"), snapshot.tensors); });
}

void write_checkpoint(const std::filesystem::path& path, const Checkpoint& checkpoint) {
  formats::write_safetensors(path, with_version(content_of(checkpoint)));
}

Checkpoint read_checkpoint(const std::filesystem::path& path) {
  return Checkpoint::from(formats::read_safetensors(path), path.string());
}

Snapshot content_to_save(const Learner& learner) {
  Snapshot content = learner.snapshot();
  drop_outdated(content);
  return with_version(std::move(content));
}

Learner load_content(Snapshot content, const std::string& file, const DeviceOptions& device) {
  const Checkpoint checkpoint = Checkpoint::from(std::move(content), file);
  Learner learner = checkpoint.restore(device);
  attach(learner, checkpoint);
  return learner;
}

Checkpoint Checkpoint::from(Snapshot content, const std::string& file) {
  Checkpoint checkpoint{.snapshot = std::move(content), .file = file};
  check_version(checkpoint);
  for (const auto& [key, text] : checkpoint.snapshot.text) {
    if (!key.starts_with(kRecipePrefix)) continue;
    checkpoint.recipe[key.substr(kRecipePrefix.size())] = {text, {checkpoint.file, 0}};
  }
  if (checkpoint.snapshot.text.contains(kEpochKey)) checkpoint.run = read_run(checkpoint);
  for (const auto& [name, tensor] : checkpoint.snapshot.tensors) {
    if (name.starts_with(kStreamPrefix))
      checkpoint.stream[name.substr(kStreamPrefix.size())] = tensor;
  }
  checkpoint.has_left_its_run = checkpoint.snapshot.text.contains(kLeftRunKey);
  return checkpoint;
}

void attach(Learner& learner, const Checkpoint& checkpoint) {
  if (checkpoint.recipe.empty() && !checkpoint.run) return;
  const Snapshot now = learner.snapshot();
  Snapshot content = content_of(checkpoint);
  content.text[kModelDigestKey] = digest(now.text.at("model"));
  content.text[kLearnerDigestKey] = learner_digest(now);
  learner.set_extras(content);
}

std::optional<double> binning_dt(const Learner& learner) {
  const auto& text = learner.extras().text;
  const auto stored = text.find(std::string(kRecipePrefix) + "binning.dt");
  return stored == text.end() ? std::nullopt : formats::parse_number(stored->second);
}

}  // namespace exchange

void save(const Learner& learner, const std::filesystem::path& path) {
  formats::write_safetensors(path, exchange::content_to_save(learner));
}

Learner load(const std::filesystem::path& path, const DeviceOptions& device) {
  return exchange::load_content(formats::read_safetensors(path), path.string(), device);
}

}  // namespace spiketrace
