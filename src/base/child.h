#pragma once

#include <functional>
#include <optional>
#include <string>

namespace spiketrace {

/// Calls `ask` in a forked child, and returns its answer. Nothing if the child died, or took longer
/// than a minute. Where no child can be made, it is called here.
std::optional<std::string> ask_in_child(const std::function<std::string()>& ask);

}  // namespace spiketrace
