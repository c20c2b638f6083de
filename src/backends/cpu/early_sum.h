#pragma once

#include <memory>

#include "backends/cpu/routine.h"

namespace spiketrace::cpu {

/// A kernel that sums outer products over a block's steps: a matrix's gradient, or its traces.
///
/// In the finish, it needs the rows of every sample and step, which no cache holds. Where the
/// matrix has far fewer rows than the block has steps, each sample's result is the smaller thing to
/// keep. It is then made *early*, by the thread that has just swept that sample, and the finish
/// only gathers the results. The sizes alone decide, so the number of threads still changes no bit.
///
/// A block may be refused after its sweeps, so nothing that the caller keeps changes before the
/// finish. New traces are made in a spare array, which then changes places with the caller's.
class EarlySum : public Routine {
 public:
  /// Null for a kernel of any other kind.
  static std::unique_ptr<EarlySum> make(const Kernel& kernel, const Setting& setting);

  /// Decides for this launch, and makes room.
  virtual bool choose_early(const Launch& launch) = 0;
  /// If early, for the `samples` of the worker's tile, which begins at `first`.
  virtual void sum_tile(Worker& worker, std::int64_t first, std::int64_t samples) = 0;
};

}  // namespace spiketrace::cpu
