#pragma once

#include "recipe/setup.h"

// A recipe whose loss is a logic program.
namespace spiketrace::recipe {

ProgramLoss compile_program(const Recipe& recipe, Observer& observer);

/// As read_data, but with the program's targets. Across samples, they come from the labels' file,
/// with a row for each group; the samples' own labels are never read.
data::Dataset read_program_data(const ProgramLoss& program, const Request& request, Recipe& recipe,
                                const std::optional<Dims>& inputs, Observer& observer);

}  // namespace spiketrace::recipe
