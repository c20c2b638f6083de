#pragma once

#include "logic/circuit/circuit.h"
#include "logic/solve/local_view.h"
#include "logic/solve/worlds.h"
#include "runtime/device.h"

namespace spiketrace::logic {

/// Finds the G91 world views of many local programs, in one batch on a device.
class BitSolver {
 public:
  /// Returns false for a program that is past the budget.
  bool add(const GroundProgram& local, const Factors& factors);
  bool is_full() const;
  /// One for each program added, which it then forgets. The first has the device's counts.
  std::vector<Solution> run(Device& device, const std::function<void()>& poll);

 private:
  struct Entry {
    BitLogic::Component component;
    Factors factors;
    bool has_raised_weights = false;
  };

  std::int64_t append(const Circuit& circuit);
  BitLogic assemble();

  std::vector<Entry> entries_;
  /// Code and tables. Their places count from its start, until the batch is assembled.
  std::vector<std::uint64_t> code_;
  double words_ = 0;
};

}  // namespace spiketrace::logic
