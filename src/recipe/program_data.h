#pragma once

#include "recipe/setup.h"

// What a run needs whose loss is a logic program.
namespace spiketrace::recipe {

/// The program to train by: the one that the config or the overrides describe, or else that of
/// `saved`, the model that the run goes on from, unless they name another loss. `recipe` is left to
/// describe it.
std::optional<ProgramLoss> choose_program(const Sources& sources, const Snapshot* saved,
                                          Recipe& recipe, Observer& observer);

/// The names of the model's outputs, unless those are 0, 1 and so on.
std::vector<std::string> classes_of(const ProgramLoss& program);
/// Refuses a program with several networks, whose outputs no class label can score.
void require_one_network(const ProgramLoss& program);

/// As read_data, with targets for the atoms that the program observes. All of them are checked.
data::Dataset read_program_data(const ProgramLoss& program, const Request& request, Recipe& recipe,
                                const std::optional<Dims>& inputs, Observer& observer);

}  // namespace spiketrace::recipe
