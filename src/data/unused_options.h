#pragma once

#include "data/sequences.h"

namespace spiketrace::data {

/// Whether `binning` asks for something that can be done only to events.
bool is_for_events(const Binning& binning);

/// Gives `facts` a warning for each option that has had no effect on inputs of their kind.
/// `is_file_of_samples` says that they come from one file of many, and so from no table or sound.
void warn_of_unused_options(const DatasetOptions& options, bool is_file_of_samples,
                            InputFacts& facts);

}  // namespace spiketrace::data
