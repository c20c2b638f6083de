#pragma once

#include <functional>

#include "backends/gpu/codegen/loops.h"

// What the kernels that give each synapse to a thread have in common.
namespace spiketrace::gpu {

/// A dense or stored matrix, which each sample applies `runs` times.
struct SynapseGrid {
  SynapseGrid(std::int64_t uses, std::int64_t from, std::int64_t to, const Connection& connection,
              LoopWriter& out);

  /// Kernel source that declares the synapse `s` of pass i, its `input` and `output`, and `outer`,
  /// which counts the passes over all synapses.
  std::string locate(LoopWriter& out) const;

  std::int64_t runs, inputs, outputs, synapses;
  /// Only a stored matrix has these lists.
  Ref input_of, output_of;
};

/// A sum over samples, in enough parts to fill a GPU. Their number depends on the matrix alone, and
/// so do the result's bits.
class PartialSums {
 public:
  /// One part keeps so many threads busy.
  PartialSums(Ref sum, std::int64_t width, std::int64_t threads, LoopWriter& out);

  std::int64_t parts() const { return parts_; }
  Ref partial() const { return partial_; }
  /// Whether there is only the sum itself, which must be added to.
  bool is_direct() const { return parts_ == 1; }
  /// Adds a loop whose text leaves part number `outer` of a synapse in `sum`, and then `finish`.
  /// `pieces` is kernel source for how many things are dealt out to the parts, and `usual` about
  /// that.
  void write(const SynapseGrid& grid, const std::string& pieces, const Extent& usual,
             const std::string& text) const;
  /// Adds so many of the parts to the sum.
  void finish(const std::string& parts) const;

 private:
  LoopWriter& out_;
  Ref sum_;
  std::int64_t width_, parts_;
  Ref partial_;
};

/// The recursion of kernel::SynapseTrace, for any kind of input.
struct TraceRecursion {
  Ref traces, sum;
  std::span<const Ref> signals, decays, injections;
  /// Kernel source for `trace` plus what a block adds to it with one injection. It may use what
  /// SynapseGrid::locate declares, where `outer` counts the runs of the samples.
  std::function<std::string(const std::string& trace, Ref injection)> inject;
};
void write_trace_loops(const TraceRecursion& recursion, const SynapseGrid& grid, LoopWriter& out);

}  // namespace spiketrace::gpu
