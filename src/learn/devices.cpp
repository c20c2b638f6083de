#include "spiketrace/learn/devices.h"

#include <algorithm>

#include "backends/cpu/device.h"
#include "base/fail.h"
#include "base/text.h"
#include "base/thread_pool.h"
#include "learn/open_device.h"

namespace spiketrace {

std::vector<DeviceInfo> list_devices() {
  return {{"cpu", fmt::format("{} cores, {}", available_cores(), cpu::instruction_set())}};
}

std::unique_ptr<Device> open_device(const DeviceOptions& options) {
  if (options.name != "cpu") {
    fail("this build has no device '{}'; {}", options.name, suggest(options.name, {"cpu"}));
  }
  return cpu::open_device(
      options.threads.value_or(std::min(available_cores(), ThreadPool::kMaxThreads)));
}

}  // namespace spiketrace
