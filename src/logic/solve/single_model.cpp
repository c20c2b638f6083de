#include "logic/solve/single_model.h"

#include "base/fail.h"

namespace spiketrace::logic {
namespace {

template <class Step>
std::vector<bool> fixpoint(std::vector<bool> value, std::int64_t rounds, const Step& step) {
  for (std::int64_t round = 0; round <= rounds; ++round) {
    std::vector<bool> next = step(value);
    if (next == value) return value;
    value = std::move(next);
  }
  fail("the evaluation has not settled after {} rounds; raise the pragma max_recursion_depth",
       rounds);
}

}  // namespace

std::vector<bool> single_model(const GroundProgram& program, std::int64_t rounds,
                               const Watch& watch) {
  const Occurrences occurrences(program);
  const auto well_founded = [&](const std::vector<bool>& before) {
    std::vector<Atom> given;
    for (const Modal& modal : program.modals) {
      if (before[modal.target]) given.push_back(modal.atom);
    }
    const auto reduct = [&](const std::vector<bool>& assumed) {
      watch.check();
      return least_model(program, occurrences, given, [&](Atom atom) { return !assumed[atom]; });
    };
    return fixpoint(std::vector<bool>(program.atoms + 1), rounds,
                    [&](const std::vector<bool>& sure) { return reduct(reduct(sure)); });
  };
  const std::vector<bool> all(program.atoms + 1, true);
  return program.modals.empty() ? well_founded(all) : fixpoint(all, rounds, well_founded);
}

}  // namespace spiketrace::logic
