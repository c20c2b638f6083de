#pragma once

#include <nlohmann/json.hpp>
#include <vector>

#include "graph/saved_step.h"

namespace spiketrace {

/// The wirings that a saved step's nodes refer to by number, so that each is stored once.
class SavedWirings {
 public:
  SavedWirings() = default;
  SavedWirings(const nlohmann::json& saved, const SavedArrays& arrays);

  /// Notes the connection's wiring, and gives what a node stores.
  nlohmann::json refer_to(const Connection& connection);
  Connection resolve(const nlohmann::json& reference) const;
  nlohmann::json save(SavedArrays& arrays) const;

 private:
  std::vector<std::shared_ptr<const Wiring>> wirings_;
};

}  // namespace spiketrace
