#include "backends/gpu/fork_safe_driver.h"

#include <utility>

#include "backends/gpu/forwarding_driver.h"
#include "base/fork.h"

namespace spiketrace::gpu {
namespace {

class ForkSafeDriver final : public ForwardingDriver {
 public:
  explicit ForkSafeDriver(std::shared_ptr<Driver> driver)
      : held_(std::make_unique<std::shared_ptr<Driver>>(std::move(driver))) {
    info_ = (*held_)->info();
  }
  ForkSafeDriver(const ForkSafeDriver&) = delete;
  ForkSafeDriver& operator=(const ForkSafeDriver&) = delete;
  ~ForkSafeDriver() override {
    if (!is_inherited()) return;
    // Its destructor would call the vendor's driver, so it is leaked.
    [[maybe_unused]] const auto* abandoned = held_.release();
  }

 private:
  bool is_inherited() const { return generation_ != fork_generation(); }
  bool may_free() const override { return !is_inherited(); }

  Driver& inner() const override {
    if (is_inherited()) fail_after_fork(kDriverIsLoaded);
    return **held_;
  }

  std::unique_ptr<std::shared_ptr<Driver>> held_;
  std::uint32_t generation_ = fork_generation();
};

}  // namespace

std::shared_ptr<Driver> make_fork_safe(std::shared_ptr<Driver> driver) {
  return std::make_shared<ForkSafeDriver>(std::move(driver));
}

}  // namespace spiketrace::gpu
