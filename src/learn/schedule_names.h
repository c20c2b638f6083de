#pragma once

#include <string>
#include <vector>

namespace spiketrace {

/// What Schedule::name may be.
std::vector<std::string> schedule_names();

}  // namespace spiketrace
