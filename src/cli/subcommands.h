#pragma once

#include <optional>
#include <string>

#include "formats/settings.h"
#include "spiketrace/io/c_source.h"
#include "spiketrace/io/recording.h"
#include "spiketrace/learn/learner.h"
#include "spiketrace/logic/program.h"
#include "spiketrace/nn/neurons.h"

namespace spiketrace::cli {

struct DataFiles {
  std::optional<std::string> inputs;
  std::optional<std::string> labels;
};

struct LogicArguments {
  std::vector<std::string> files;
  /// Each is NAME=VALUE.
  std::vector<std::string> constants, facts;
  logic::ProgramOptions options;
  std::int64_t models = 1;
  bool shows_all = false;
};

/// What the command line gave. Each subcommand has flags for only some of it.
struct Arguments {
  std::string run_folder() const { return out.value_or("run"); }

  /// A saved model: the subject of most subcommands, and the start of `train --init`.
  std::optional<std::string> model;
  DataFiles data;
  DataFiles test;
  std::optional<std::string> config;
  /// What flags such as --epochs change in the recipe.
  formats::Settings overrides;
  DeviceOptions device;
  LogicArguments logic;
  RecordingOptions recording;
  /// For NIR's neurons.
  std::optional<nn::Reset> reset;
  std::optional<std::string> out, record, picture;
  /// What --to names.
  std::string format;
  std::string view;
  CSourceOptions c;
  /// Their number, or their names.
  std::vector<std::string> classes;
  bool resume = false;
  double checkpoint_seconds = 60;
  int level = 2;
  bool json = false;
  bool stats = false;
};

void train(const Arguments& given);
void train_live(const Arguments& arguments);
void run(const Arguments& arguments);
void export_model(const Arguments& arguments);
void events(const Arguments& arguments);
void eval(const Arguments& arguments);
void report(const Arguments& arguments);
void check(const Arguments& arguments);
void reason(const Arguments& arguments);
void devices(const Arguments& arguments);

}  // namespace spiketrace::cli
