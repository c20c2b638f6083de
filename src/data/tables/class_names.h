#pragma once

#include <optional>
#include <string>
#include <vector>

namespace spiketrace::data {

/// What the class of a label is called. It is always UTF-8, so that a checkpoint stores it whole.
std::string class_name(const std::string& label);

/// The place of a label's class, also where that is spelt as an earlier release stored it, or
/// with its accents encoded otherwise.
std::optional<std::size_t> find_class(const std::vector<std::string>& classes,
                                      const std::string& label);

}  // namespace spiketrace::data
