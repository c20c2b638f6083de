#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

namespace spiketrace::gpu {

/// One of a driver's objects, such as a CUdeviceptr or a cl_mem.
using Handle = std::uint64_t;

struct DriverInfo {
  /// Such as "cuda:0".
  std::string name;
  std::string description;
  /// All that a compiled kernel depends on, besides its source.
  std::string identity;
  /// Goes before every source.
  std::string prelude;
  std::int64_t memory_bytes = 0;
  std::int64_t largest_allocation = 0;
  std::int64_t largest_group = 0;
  std::int64_t most_arguments = 0;
  bool has_float64 = true;
  /// Whether it divides and takes roots of floats as IEEE 754 does, which generated matrices need.
  bool rounds_exactly = true;
  /// Whether the prelude defines BALLOT.
  bool has_ballots = false;
  /// Whether it can `record` launches.
  bool has_graphs = false;
  /// Whether several threads may `compile` at once.
  bool compiles_in_parallel = false;
};

enum class Optimization : std::uint8_t { full, none };

struct LoadedKernel {
  Handle handle = 0;
  /// A kernel may allow fewer threads in a group than its device does.
  std::int64_t largest_group = 0;
};

struct KernelLaunch {
  Handle kernel = 0;
  std::int64_t groups = 1;
  std::int64_t lanes = 1;
  /// Each is a Handle of memory, or an integer.
  std::vector<std::uint64_t> arguments;

  bool operator==(const KernelLaunch&) const = default;
};

/// What CUDA and OpenCL have in common: memory, a compiler, and a stream that works in order. Only
/// the Queue gives one any work, so that nothing goes uncounted.
class Driver {
 public:
  /// An upload on the transfer stream goes beside the work before it. Later work waits for it.
  enum class Stream : std::uint8_t { compute, transfer };

  virtual ~Driver() = default;
  const DriverInfo& info() const { return info_; }

  /// Nothing if the memory is full.
  virtual std::optional<Handle> allocate(std::int64_t bytes) = 0;
  /// Any thread may call it. Memory that `was_given_away` may still be in use by another library.
  virtual void release(Handle memory, bool was_given_away) noexcept = 0;
  /// Memory of the host that the device can copy by itself, while the host goes on.
  virtual std::byte* pin(std::int64_t bytes) = 0;
  virtual void unpin(std::byte* memory) noexcept = 0;

  virtual void fill(Handle memory, std::int64_t bytes, std::uint8_t value) = 0;
  virtual void copy(Handle from, Handle to, std::int64_t bytes) = 0;
  /// These two need their bytes until the next wait.
  virtual void upload(Stream stream, Handle memory, std::span<const std::byte> bytes) = 0;
  virtual void download(Handle memory, std::int64_t offset, std::span<std::byte> bytes) = 0;
  /// They may be timed as one.
  virtual void launch(std::span<const KernelLaunch> launches) = 0;
  /// Returns the nanoseconds that the kernels waited for took, by the device's clock.
  virtual std::int64_t wait() = 0;

  /// A graph of launches, which the device can then replay with no help from the host.
  virtual Handle record(std::span<const KernelLaunch> launches) = 0;
  virtual void replay(Handle graph) = 0;
  virtual void forget(Handle graph) noexcept = 0;

  /// A binary for `load`.
  virtual std::string compile(const std::string& source, Optimization optimization) = 0;
  /// A module, which lasts as long as the driver. Nothing if the binary is not one for this driver.
  virtual std::optional<Handle> load(const std::string& binary) = 0;
  virtual LoadedKernel find(Handle module, const std::string& name) = 0;

 protected:
  DriverInfo info_;
};

/// These throw a ValueError that says what to install where there is no such device.
std::vector<DriverInfo> list_cuda();
std::vector<DriverInfo> list_opencl();
std::shared_ptr<Driver> open_cuda(int index);
std::shared_ptr<Driver> open_opencl(int index);

}  // namespace spiketrace::gpu
