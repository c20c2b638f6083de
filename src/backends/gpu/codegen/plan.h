#pragma once

#include "backends/gpu/codegen/kernel_text.h"

namespace spiketrace::gpu {

/// One generated kernel, and how to launch it.
struct KernelPlan {
  /// For a launch on so many samples and steps.
  struct Shape {
    std::int64_t groups = 1;
    /// How many of them share a row.
    std::int64_t spread = 1;
  };
  Shape shape_for(std::int64_t samples, std::int64_t steps) const;

  KernelText text;
  Grid grid = Grid::one;
  /// For each loop, two bounds on its size. Empty where a row has one group to itself.
  std::vector<std::pair<Extent, Extent>> sizes;
  std::optional<Loop::Tiles> tiles;
};

/// Kernels to launch in turn, at one step or at each.
struct Round {
  enum class When : std::uint8_t { first_step, each_step, past_last_step };

  Stage::Part part = Stage::Part::sweeps;
  bool is_backward = false;
  When when = When::first_step;
  /// Among those of the plan.
  std::vector<std::size_t> kernels;
};

/// A program as kernels. Where it can, one work-group takes a row through all of a stage's phases,
/// and a sample through all the steps of a recurrence. A wide row is instead spread over many
/// groups, and a large product of reals is tiled over many rows. Either takes a launch for each
/// phase.
struct Plan {
  Plan(const Program& program, const Target& target);

  Layout layout;
  std::vector<KernelPlan> kernels;
  std::vector<Round> rounds;
  /// Why the device cannot run it, if it cannot.
  std::string obstacle;
};

}  // namespace spiketrace::gpu
