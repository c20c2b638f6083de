#pragma once

#include <set>

#include "logic/ground/grounding.h"

namespace spiketrace::logic {

/// A ground program, with the sources that its positions point into.
struct GroundSources {
  std::shared_ptr<Translation> translation;
  Grounding grounding;
};

struct WorldView::Details {
  /// Of the probabilities that are too small for a double, by atom.
  std::map<std::string, double> tiny_logs;
  /// Signatures of which magic sets derive only some rows.
  std::set<std::string> partial;
  /// Only to explain: the program, and the status of each of its atoms.
  std::shared_ptr<const GroundSources> program;
  std::vector<Status> statuses;
};

}  // namespace spiketrace::logic
