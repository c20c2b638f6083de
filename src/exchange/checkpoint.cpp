#include "spiketrace/io/checkpoint.h"

#include "base/fail.h"
#include "compiler/learning_rule.h"
#include "exchange/checkpoint_file.h"
#include "formats/safetensors.h"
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
constexpr const char* kEpochKey = "run.epoch";

/// Calls `visit(key, field)` for all that is stored of a run.
template <class Run, class Visit>
void for_each_field(Run& run, const Visit& visit) {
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
  for_each_field(run, [&](const char* key, auto& field) {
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

}  // namespace

Learner Checkpoint::restore(const DeviceOptions& device,
                            const std::optional<Rule>& new_rule) const {
  return loading(*this, [&] { return Learner(snapshot, device, new_rule); });
}

Rule Checkpoint::rule() const {
  return loading(
      *this, [&] { return with_defaults(load_options(saved_entry(snapshot.text, "rule")).rule); });
}

std::optional<Optimizer> Checkpoint::optimizer() const {
  if (!snapshot.text.contains("optimizer")) return std::nullopt;
  return loading(*this, [&] { return load_optimizer(snapshot.text.at("optimizer")); });
}

Step Checkpoint::step() const {
  return loading(*this,
                 [&] { return load_step(saved_entry(snapshot.text, "model"), snapshot.tensors); });
}

void write_checkpoint(const std::filesystem::path& path, const Checkpoint& checkpoint) {
  Snapshot content = checkpoint.snapshot;
  content.text[kVersionKey] = std::to_string(kFormatVersion);
  for (const auto& [key, setting] : checkpoint.recipe) {
    content.text[std::string(kRecipePrefix) + key] = setting.text;
  }
  if (checkpoint.run) {
    for_each_field(*checkpoint.run, [&](const char* key, const auto& field) {
      content.text[key] = fmt::format("{}", field);
    });
  }
  formats::write_safetensors(path, content);
}

Checkpoint read_checkpoint(const std::filesystem::path& path) {
  Checkpoint checkpoint{.snapshot = formats::read_safetensors(path), .file = path.string()};
  check_version(checkpoint);
  for (const auto& [key, text] : checkpoint.snapshot.text) {
    if (!key.starts_with(kRecipePrefix)) continue;
    checkpoint.recipe[key.substr(kRecipePrefix.size())] = {text, {checkpoint.file, 0}};
  }
  if (checkpoint.snapshot.text.contains(kEpochKey)) checkpoint.run = read_run(checkpoint);
  return checkpoint;
}

}  // namespace exchange

void save(const Learner& learner, const std::filesystem::path& path) {
  exchange::write_checkpoint(path, {.snapshot = learner.snapshot()});
}

Learner load(const std::filesystem::path& path, const DeviceOptions& device) {
  return exchange::read_checkpoint(path).restore(device);
}

}  // namespace spiketrace
