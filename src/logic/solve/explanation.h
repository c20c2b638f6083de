#pragma once

#include "logic/ground/grounding.h"
#include "logic/solve/world_views.h"

namespace spiketrace::logic {

/// Why there is no world view: the atoms and the constraints to blame.
std::string explain_failure(const ViewProduct::Failure& failure, const Grounding& grounding);

/// Why `atom` has its status, given those of all atoms in one world view.
std::string explain_atom(const std::string& atom, const std::vector<Status>& statuses,
                         const Grounding& grounding);

}  // namespace spiketrace::logic
