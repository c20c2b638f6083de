#pragma once

#include <optional>
#include <string>

#include "data/share.h"
#include "recipe/sources.h"
#include "spiketrace/io/recording.h"
#include "spiketrace/nn/neurons.h"
#include "spiketrace/runtime/devices.h"

namespace spiketrace::recipe {

struct DataFiles {
  std::optional<std::string> inputs;
  std::optional<std::string> labels;
};

/// What the user asks for, through the command line or through Python.
struct Request {
  Sources sources;
  /// A saved model, a run's folder or a NIR graph: the one to use, or to train further.
  std::optional<std::string> model;
  /// For NIR's neurons.
  std::optional<nn::Reset> reset;
  DataFiles data;
  RecordingOptions recording;
  DeviceOptions device;

  // The rest is for training.
  DataFiles test;
  std::string folder = "run";
  bool resume = false;
  double checkpoint_seconds = 60;
  data::Share share;
};

}  // namespace spiketrace::recipe
