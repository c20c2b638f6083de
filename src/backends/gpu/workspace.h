#pragma once

#include <optional>

#include "backends/gpu/compiler.h"
#include "backends/gpu/queue.h"
#include "backends/gpu/tally.h"
#include "backends/gpu/tuning.h"
#include "spiketrace/base/dtype.h"

namespace spiketrace::gpu {

/// What all of a device's kernels share.
struct Workspace {
  Workspace(const std::shared_ptr<Driver>& driver, std::optional<int> group_size,
            bool require_device)
      : queue(driver, require_device), compiler(driver), lanes(group_size) {}

  /// A trial that leaves no mark on any counter.
  Compiler::Trial uncounted(Compiler::Trial trial);
  /// The one kernel of the file `role`.cl, which is compiled and tried when first asked for.
  Handle fixed_kernel(const std::string& role, DType dtype, std::int64_t group_size,
                      const std::function<bool(Handle)>& passes_trial);
  /// For a kernel that is the same for every program: `wanted`, or what the device allows.
  std::int64_t fixed_lanes(std::int64_t wanted) const {
    return std::min(wanted, queue.info().largest_group);
  }

  Tuning tuning = Tuning::from_environment();
  Queue queue;
  Compiler compiler;
  std::optional<int> lanes;
  std::unique_ptr<Tally> tally = std::make_unique<Tally>(queue);
  std::optional<Allocation> arena;

 private:
  std::map<std::pair<std::string, DType>, Handle> fixed_kernels_;
};

}  // namespace spiketrace::gpu
