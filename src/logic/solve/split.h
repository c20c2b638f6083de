#pragma once

#include "logic/solve/propagator.h"

namespace spiketrace::logic {

/// Rules that share objective atoms, or that read one another's through a cycle of modal ones.
/// Components see each other only through modal atoms, so their world views combine freely.
struct Component {
  std::vector<std::int32_t> rules;
  std::vector<Atom> atoms;
  /// The components that it reads, all of which lie in lower layers.
  std::vector<std::int32_t> needs;
  std::int32_t layer = 0;
  bool is_needed = false;
};

/// Of what the propagator has left open. Each of the `ties` is inputs that must stay together.
std::vector<Component> split_program(const GroundProgram& program, const Propagator& propagator,
                                     const std::vector<std::vector<Atom>>& ties);

/// Merges those of the `chosen` that read one another.
std::vector<Component> merge_components(const std::vector<Component>& components,
                                        const std::vector<bool>& chosen);

/// A component as a program by itself. Its inputs come first, and its modal atoms last.
struct LocalProgram {
  GroundProgram program;
  /// What each of its objective atoms is in the whole program.
  std::vector<Atom> globals;
};

class Localizer {
 public:
  Localizer(const GroundProgram& program, const Propagator& propagator);
  /// As it stands now, once those below it have settled its modal atoms.
  LocalProgram operator()(const Component& component);

 private:
  const GroundProgram& program_;
  const Propagator& propagator_;
  /// By atom: its place among the modals or the inputs, or -1; and its number in the last
  /// component.
  std::vector<std::int32_t> modal_, input_, local_;
};

}  // namespace spiketrace::logic
