#pragma once

#include <string>

namespace spiketrace::gpu {

/// Such as "13.0". Throws a ValueError that says what to install if NVRTC is missing.
std::string nvrtc_version();

/// A cubin for an architecture such as "sm_90".
std::string compile_cuda(const std::string& source, const std::string& architecture);

}  // namespace spiketrace::gpu
