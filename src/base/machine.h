#pragma once

#include <unistd.h>

#include <cstdint>

namespace spiketrace {

/// The size of this machine's memory.
inline std::int64_t machine_bytes() {
  static const std::int64_t kBytes = sysconf(_SC_PHYS_PAGES) * sysconf(_SC_PAGESIZE);
  return kBytes;
}

}  // namespace spiketrace
