#pragma once

#include <filesystem>

#include "exchange/checkpoint_file.h"
#include "recipe/observer.h"
#include "recipe/request.h"

namespace spiketrace::recipe {

/// A saved model, with the recipe that it and the user's settings give. Nothing is compiled yet.
struct SavedModel {
  exchange::Checkpoint checkpoint;
  Recipe recipe;
};

struct OpenOptions {
  /// The recipe takes over the model's rule and optimiser, to train it further.
  bool trains = false;
  /// Settings above the model's own, and below the user's.
  formats::Settings resumed;
  DType nir_dtype = DType::float32;
  /// Request::reset has a meaning even if the model is no NIR graph.
  bool takes_reset = false;
};

/// Reads Request::model. A NIR graph comes as a checkpoint too.
SavedModel open_model(const Request& request, Observer& observer, const OpenOptions& options = {});

/// What a run that goes on from `saved` takes over: its recipe less [model], and the rule, the
/// optimiser and the rounding that it has now.
formats::Settings inherited_from(const exchange::Checkpoint& saved);

/// Takes [model] out of the recipe of a run that trains `saved` further, and says so.
void leave_model_out(SavedModel& saved, const Request& request, Observer& observer);

/// Under the rule that the overrides give, or else its own.
Learner restore(const SavedModel& saved, const Request& request);

bool is_nir(const std::filesystem::path& path);
/// Whether `path` is something that open_model reads, and so is no config.
bool is_saved_model(const std::filesystem::path& path);

}  // namespace spiketrace::recipe
