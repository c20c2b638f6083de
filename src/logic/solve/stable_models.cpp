#include "logic/solve/stable_models.h"

#include <algorithm>
#include <array>
#include <cstdlib>
#include <limits>
#include <utility>

#include "base/fail.h"

namespace spiketrace::logic {

using clingo::api;
using clingo::require;

bool Assignment::is_true(Literal literal) const {
  bool holds = false;
  api().assignment_is_true(assignment_, renumbered(literal, solver_literals_), &holds);
  return holds;
}

StableModels::StableModels(const GroundProgram& program, Atom first_reported, Atom last_reported,
                           const std::vector<Atom>& projection)
    : control_(clingo::make_control(
          {"--models=0", projection.empty() ? "--project=no" : "--project=project", "--eq=0"},
          nullptr, nullptr)),
      atoms_(program.atoms + 1) {
  clingo::Object* backend = nullptr;
  require(api().control_backend(control_.get(), &backend) && api().backend_begin(backend));
  for (Atom atom = 1; atom <= program.atoms; ++atom) {
    const bool is_reported = atom >= first_reported && atom <= last_reported;
    clingo::Symbol symbol =
        is_reported ? clingo::function("a", std::array{clingo::number(atom)}) : 0;
    require(api().backend_add_atom(backend, is_reported ? &symbol : nullptr, &atoms_[atom]));
  }
  for (const GroundRule& rule : program.rules) {
    const std::vector<Literal> head = renumbered(rule.head, atoms_),
                               body = renumbered(rule.body, atoms_);
    std::vector<clingo::WeightedLiteral> weighted;
    for (std::size_t k = 0; k < rule.weights.size(); ++k)
      weighted.push_back({body[k], static_cast<std::int32_t>(rule.weights[k])});
    require(weighted.empty()
                ? api().backend_rule(backend, rule.is_choice, head.data(), head.size(), body.data(),
                                     body.size())
                : api().backend_weight_rule(backend, rule.is_choice, head.data(), head.size(),
                                            static_cast<std::int32_t>(rule.bound), weighted.data(),
                                            weighted.size()));
  }
  require(
      (projection.empty() ||
       api().backend_project(backend, renumbered(projection, atoms_).data(), projection.size())) &&
      api().backend_end(backend));
}

void StableModels::configure(const char* option, const std::string& value) {
  clingo::Object* configuration = nullptr;
  std::uint32_t key = 0;
  require(api().control_configuration(control_.get(), &configuration) &&
          api().configuration_root(configuration, &key) &&
          api().configuration_map_at(configuration, key, option, &key) &&
          api().configuration_value_set(configuration, key, value.c_str()));
}

void StableModels::follow(Guide& guide, std::int64_t most_conflicts) {
  const auto init = [](clingo::Object* solver, void* data) {
    auto& self = *static_cast<StableModels*>(data);
    for (std::size_t atom = 1; atom < self.atoms_.size(); ++atom) {
      if (!api().propagate_init_solver_literal(solver, self.atoms_[atom],
                                               &self.solver_literals_[atom]))
        return false;
    }
    return true;
  };
  const auto decide = [](std::uint32_t, const clingo::Object* assignment, Literal fallback,
                         void* data, Literal* decision) {
    auto& self = *static_cast<StableModels*>(data);
    const Literal wanted = self.guide_->decide({assignment, self.solver_literals_});
    *decision = wanted == 0 ? fallback : renumbered(wanted, self.solver_literals_);
    return true;
  };
  guide_ = &guide;
  solver_literals_.resize(atoms_.size());
  const clingo::Propagator callbacks{.init = init, .decide = decide};
  require(api().control_register_propagator(control_.get(), &callbacks, this, false));
  configure("solve.solve_limit", std::to_string(most_conflicts));
}

void StableModels::solve(const char* mode, const std::vector<Literal>& assumed,
                         const std::function<bool(const clingo::Object*)>& visit) {
  constexpr unsigned kYield = 2;
  if (std::string_view(std::exchange(mode_, mode)) != mode) configure("solve.enum_mode", mode);
  clingo::Object* handle = nullptr;
  require(api().control_solve(control_.get(), kYield, renumbered(assumed, atoms_).data(),
                              assumed.size(), nullptr, nullptr, &handle));
  const std::unique_ptr<clingo::Object, bool (*)(clingo::Object*)> closer(handle,
                                                                          api().solve_handle_close);
  const clingo::Object* model = nullptr;
  do {
    require(api().solve_handle_resume(handle) && api().solve_handle_model(handle, &model));
  } while (model != nullptr && visit(model));
}

void StableModels::for_each(const std::vector<Literal>& assumed,
                            const std::function<bool(const IsTrue&)>& visit) {
  solve("auto", assumed, [&](const clingo::Object* model) {
    return visit([&](Atom atom) {
      bool is_true = false;
      require(api().model_is_true(model, atoms_[atom], &is_true));
      return is_true;
    });
  });
}

std::optional<std::vector<Atom>> StableModels::consequences(const char* mode,
                                                            const std::vector<Literal>& assumed) {
  constexpr unsigned kShown = 2;
  std::optional<std::vector<clingo::Symbol>> symbols;
  solve(mode, assumed, [&](const clingo::Object* model) {
    std::size_t size = 0;
    require(api().model_symbols_size(model, kShown, &size));
    require(api().model_symbols(model, kShown, symbols.emplace(size).data(), size));
    return true;
  });
  if (!symbols) return std::nullopt;
  std::vector<Atom> atoms;
  for (const clingo::Symbol symbol : *symbols)
    atoms.push_back(clingo::number_of(clingo::arguments_of(symbol)[0]));
  return atoms;
}

}  // namespace spiketrace::logic
