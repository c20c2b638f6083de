#pragma once

#include <memory>

#include "backends/gpu/driver.h"

namespace spiketrace::gpu {

/// For fail_after_fork. A vendor's driver serves only the process that first called it.
inline constexpr const char* kDriverIsLoaded = "a GPU's driver was loaded";

/// The same driver, but a forked child never calls it, not even to free memory: the threads that
/// would answer are gone. The child's work is refused.
std::shared_ptr<Driver> make_fork_safe(std::shared_ptr<Driver> driver);

}  // namespace spiketrace::gpu
