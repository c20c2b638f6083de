#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

namespace spiketrace::gpu {

/// A CUdeviceptr or a cl_mem.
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
};

/// Compiled kernels. They must not outlive their driver.
class Kernels {
 public:
  virtual ~Kernels() = default;
  /// Queues `name` on the compute stream. Each argument is a Handle or a 64-bit integer.
  virtual void launch(const std::string& name, std::int64_t groups, std::int64_t lanes,
                      std::span<const std::uint64_t> arguments) = 0;
};

/// What CUDA and OpenCL have in common: memory, and two streams that each work in order. Only the
/// Queue uses one, so that nothing goes uncounted.
class Driver {
 public:
  enum class Stream : std::uint8_t { compute, transfer };

  virtual ~Driver() = default;
  const DriverInfo& info() const { return info_; }

  /// Nothing if the memory is full.
  virtual std::optional<Handle> allocate(std::int64_t bytes) = 0;
  /// Any thread may call it.
  virtual void release(Handle memory) noexcept = 0;
  virtual void fill(Handle memory, std::int64_t bytes, std::uint8_t value) = 0;
  /// These two need their bytes until the stream has been waited for.
  virtual void upload(Stream stream, Handle memory, std::span<const std::byte> bytes) = 0;
  virtual void download(Handle memory, std::int64_t offset, std::span<std::byte> bytes) = 0;
  /// Returns the nanoseconds that the kernels waited for took, by the device's clock.
  virtual std::int64_t wait(Stream stream) = 0;

  /// A binary for `load`.
  virtual std::string compile(const std::string& source) = 0;
  /// Null if the binary is refused.
  virtual std::unique_ptr<Kernels> load(const std::string& binary) = 0;

 protected:
  DriverInfo info_;
};

/// These throw a ValueError that says what to install where there is no such device.
std::vector<DriverInfo> list_cuda();
std::vector<DriverInfo> list_opencl();
std::shared_ptr<Driver> open_cuda(int index);
std::shared_ptr<Driver> open_opencl(int index);

}  // namespace spiketrace::gpu
