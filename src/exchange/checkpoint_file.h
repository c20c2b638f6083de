#pragma once

#include <filesystem>
#include <optional>
#include <string>

#include "formats/settings.h"
#include "graph/step.h"
#include "spiketrace/learn/fit.h"
#include "spiketrace/learn/learner.h"

namespace spiketrace::exchange {

/// Fingerprints of what a run began with, so that it resumes on nothing else.
struct RunIdentity {
  std::string inputs;
  std::string targets;
  /// The parameters of the saved model that it trained further, if any.
  std::string initial_model;
};

struct RunState {
  RunIdentity identity;
  Progress progress;
  /// Once a run has ended with its best epoch's values: those that it would go on from.
  std::optional<LearnedValues> last;
};

/// The content of a model file. Only training by a recipe gives it a recipe and a run.
struct Checkpoint {
  static Checkpoint from(Snapshot content, const std::string& file);

  /// `new_rule`, if given, replaces the stored one.
  Learner restore(const DeviceOptions& device,
                  const std::optional<Rule>& new_rule = std::nullopt) const;

  /// Makes its model one that CompileOptions::int8 would have given. It must not be one yet.
  void convert_to_int8();

  // What a restored learner would have. These compile nothing.
  Rule rule() const;
  bool is_int8() const;
  std::optional<Optimizer> optimizer() const;
  Step step() const;

  Snapshot snapshot;
  formats::Settings recipe;
  std::optional<RunState> run;
  /// Where a live stream stands, in place of `run`.
  NamedTensors stream;
  /// The learner was loaded, changed and saved, so it is no longer where its run left it.
  bool has_left_its_run = false;
  /// Where it was read from.
  std::string file;
};

void write_checkpoint(const std::filesystem::path& path, const Checkpoint& checkpoint);
Checkpoint read_checkpoint(const std::filesystem::path& path);

/// `save` and `load`, without the file. `file` is what messages call the content.
Snapshot content_to_save(const Learner& learner);
Learner load_content(Snapshot content, const std::string& file, const DeviceOptions& device);

/// Has `save` write the recipe and the run of `checkpoint` with `learner`, which was restored from
/// it or saved to it. The run is written only while the learner is as it is now.
void attach(Learner& learner, const Checkpoint& checkpoint);

/// The seconds in a step of the data that `learner` was trained on, if its recipe says.
std::optional<double> binning_dt(const Learner& learner);

}  // namespace spiketrace::exchange
