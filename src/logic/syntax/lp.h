#pragma once

#include "logic/syntax/translation.h"

namespace spiketrace::logic {

/// Adds programs in eclingo's language, with those that they include. Their text keeps its shape,
/// so that clingo's messages can be given the user's lines and columns.
void translate_lp(const std::vector<Source>& sources, const std::vector<std::string>& inputs,
                  Translation& out);

/// Makes the ground `atom` an input.
void add_lp_input(const std::string& atom, Translation& out);
/// For a loss, in either language: derives __st_observed(index, value) from each atom that matches
/// `pattern`, or __st_observed(index) if that is ground.
void add_observation(const std::string& pattern, std::size_t index, Translation& out);
/// Checks the value that a `#const` is given from outside.
void check_lp_constant(const std::string& name, const std::string& value, Translation& out);

}  // namespace spiketrace::logic
