#pragma once

#include "logic/solve/local_view.h"
#include "logic/solve/stable_models.h"
#include "logic/solve/worlds.h"

namespace spiketrace::logic {

/// Finds unfounded sets (Cabalar, Fandinno and Fariñas del Cerro 2019) without listing belief sets.
///
/// A model of its program is a belief set with a subset X that no rule supports, if knowledge of
/// the suspect atoms counts as no support. The suspects begin as all that is known, and shrink to
/// those in some such X. Any that remain are unfounded.
class FoundednessTest {
 public:
  FoundednessTest(const GroundProgram& local, const Factors& factors)
      : local_(local),
        program_(with_free_modals(with_inputs_chosen(local, factors))),
        offset_(program_.atoms),
        models_(build(), offset_ + 1, offset_ + local.objective_atoms()) {}

  bool is_founded(const LocalView& view);

  const StableModels& models() const { return models_; }

 private:
  /// An objective atom that is in X, or a modal one whose target is suspect.
  Atom doubted(Atom atom) const { return offset_ + atom; }
  /// True and not doubted.
  Atom firm(Atom atom) const { return offset_ + local_.atoms + atom; }

  const GroundProgram& build();

  const GroundProgram& local_;
  GroundProgram program_;
  Atom offset_;
  StableModels models_;
};

}  // namespace spiketrace::logic
