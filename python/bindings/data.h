#pragma once

#include <string>
#include <utility>
#include <vector>

#include "formats/text.h"
#include "spiketrace/io/dataset.h"

namespace spiketrace::python {

/// A message may quote bytes of a file that are not UTF-8.
inline std::vector<std::string> as_text(std::vector<std::string> messages) {
  for (std::string& message : messages) message = formats::escape_stray_bytes(message);
  return messages;
}

inline std::vector<std::pair<std::string, std::string>> as_pairs(
    const std::vector<ColumnRole>& roles) {
  std::vector<std::pair<std::string, std::string>> pairs;
  for (const auto& [name, role] : roles) pairs.emplace_back(name, role);
  return pairs;
}

}  // namespace spiketrace::python
