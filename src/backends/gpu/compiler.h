#pragma once

#include <functional>
#include <map>

#include "backends/gpu/driver.h"
#include "spiketrace/base/error.h"

namespace spiketrace::gpu {

/// The text of one kernel, which it declares as `KERNEL(GROUP_SIZE) NAME(...)`.
struct KernelSource {
  /// Its name begins with this.
  std::string role;
  std::int64_t lanes = 0;
  std::string text;
};

/// A compiled kernel allows fewer threads in a group than it was written for.
struct GroupTooLarge : ValueError {
  GroupTooLarge(const std::string& message, std::int64_t most)
      : ValueError(message), allowed(most) {}

  std::int64_t allowed;
};

/// Turns sources into a device's kernels. Each kernel is compiled once, whichever programs have it:
/// it is kept for the life of the device, and on disk.
class Compiler {
 public:
  /// Says whether some kernels, in the order of their sources, compute what the CPU does.
  using Trial = std::function<bool(const std::vector<Handle>&)>;

  explicit Compiler(std::shared_ptr<Driver> driver) : driver_(std::move(driver)) {}

  /// `library` comes between the driver's prelude and each source. Kernels that fail their trial
  /// are compiled again with the driver's optimiser off. Nothing if they fail then too.
  std::optional<std::vector<Handle>> try_compile(const std::string& library,
                                                 std::span<const KernelSource> sources,
                                                 const Trial& trial);
  /// The same, but that is an error.
  std::vector<Handle> compile(const std::string& library, std::span<const KernelSource> sources,
                              const Trial& trial);
  /// Why `try_compile` gave nothing.
  std::string describe_failure() const;

 private:
  class Job;

  std::shared_ptr<Driver> driver_;
  /// By their names.
  std::map<std::string, Handle> modules_;
  std::map<std::string, LoadedKernel> kernels_;
  bool has_warned_ = false;
};

}  // namespace spiketrace::gpu
