#include "backends/gpu/fork_safe_driver.h"

#include <utility>

#include "base/fork.h"

namespace spiketrace::gpu {
namespace {

/// A smart pointer that only the process that made it may follow or free.
template <class Pointer>
class OfThisProcess {
 public:
  explicit OfThisProcess(Pointer pointer) : held_(std::make_unique<Pointer>(std::move(pointer))) {}
  OfThisProcess(const OfThisProcess&) = delete;
  OfThisProcess& operator=(const OfThisProcess&) = delete;
  ~OfThisProcess() {
    if (is_inherited()) [[maybe_unused]]
      const Pointer* abandoned = held_.release();
  }

  bool is_inherited() const { return generation_ != fork_generation(); }

  const Pointer& operator->() const {
    if (is_inherited()) fail_after_fork(kDriverIsLoaded);
    return *held_;
  }

 private:
  std::unique_ptr<Pointer> held_;
  std::uint32_t generation_ = fork_generation();
};

class ForkSafeKernels final : public Kernels {
 public:
  explicit ForkSafeKernels(std::unique_ptr<Kernels> kernels) : kernels_(std::move(kernels)) {}

  void launch(const std::string& name, std::int64_t groups, std::int64_t lanes,
              std::span<const std::uint64_t> arguments) override {
    kernels_->launch(name, groups, lanes, arguments);
  }

 private:
  OfThisProcess<std::unique_ptr<Kernels>> kernels_;
};

class ForkSafeDriver final : public Driver {
 public:
  explicit ForkSafeDriver(std::shared_ptr<Driver> driver) : driver_(std::move(driver)) {
    info_ = driver_->info();
  }

  std::optional<Handle> allocate(std::int64_t bytes) override { return driver_->allocate(bytes); }
  void release(Handle memory) noexcept override {
    if (!driver_.is_inherited()) driver_->release(memory);
  }
  void fill(Handle memory, std::int64_t bytes, std::uint8_t value) override {
    driver_->fill(memory, bytes, value);
  }
  void upload(Stream stream, Handle memory, std::span<const std::byte> bytes) override {
    driver_->upload(stream, memory, bytes);
  }
  void download(Handle memory, std::int64_t offset, std::span<std::byte> bytes) override {
    driver_->download(memory, offset, bytes);
  }
  std::int64_t wait(Stream stream) override { return driver_->wait(stream); }

  std::string compile(const std::string& source) override { return driver_->compile(source); }
  std::unique_ptr<Kernels> load(const std::string& binary) override {
    std::unique_ptr<Kernels> kernels = driver_->load(binary);
    return kernels ? std::make_unique<ForkSafeKernels>(std::move(kernels)) : nullptr;
  }

 private:
  OfThisProcess<std::shared_ptr<Driver>> driver_;
};

}  // namespace

std::shared_ptr<Driver> make_fork_safe(std::shared_ptr<Driver> driver) {
  return std::make_shared<ForkSafeDriver>(std::move(driver));
}

}  // namespace spiketrace::gpu
