#pragma once

#include <optional>
#include <string>

#include "io/settings.h"
#include "spiketrace/learn/learner.h"

namespace spiketrace::cli {

struct DataFiles {
  std::optional<std::string> inputs;
  std::optional<std::string> labels;
};

/// What the command line gave. Each subcommand has flags for only some of it.
struct Arguments {
  /// A saved model: the subject of `eval`, `report` and `check`, and the start of `train --init`.
  std::optional<std::string> model;
  DataFiles data;
  DataFiles test;
  std::optional<std::string> config;
  /// What flags such as --epochs change in the recipe.
  io::Settings overrides;
  DeviceOptions device;
  std::string out = "run";
  bool resume = false;
  double checkpoint_seconds = 60;
  int level = 2;
  bool json = false;
  bool stats = false;
};

void train(const Arguments& arguments);
void eval(const Arguments& arguments);
void report(const Arguments& arguments);
void check(const Arguments& arguments);
void devices(const Arguments& arguments);

}  // namespace spiketrace::cli
