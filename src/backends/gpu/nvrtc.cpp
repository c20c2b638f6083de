#include "backends/gpu/nvrtc.h"

#include <array>
#include <cstdlib>
#include <memory>

#include "backends/gpu/cuda_api.h"
#include "base/fail.h"
#include "base/platform.h"
#include "base/shared_library.h"

namespace spiketrace::gpu {
namespace {

std::vector<std::string> nvrtc_names() {
  std::vector<std::string> folders{"", "/usr/local/cuda/lib64/"}, names;
  if (const char* home = std::getenv("CUDA_HOME"))
    folders.insert(folders.begin() + 1, std::string(home) + "/lib64/");
  for (const std::string& folder : folders) {
    for (const char* version : {"13", "12", "11.2", ""})
      names.push_back(folder + library_file("nvrtc", version));
  }
  return names;
}

struct Nvrtc {
  SharedLibrary library{nvrtc_names(),
                        "install the CUDA toolkit, 11.2 or later, and name its folder in CUDA_HOME "
                        "unless that is /usr/local/cuda"};
  SPIKETRACE_NVRTC_CALLS(SPIKETRACE_FIND_CALL)
};

const Nvrtc& nvrtc() {
  static const Nvrtc kCalls;
  return kCalls;
}

void require_nvrtc(int status) {
  if (status != 0) fail<Error>("NVRTC failed with status {}; reinstall the CUDA toolkit", status);
}

}  // namespace

std::string nvrtc_version() {
  int major = 0, minor = 0;
  require_nvrtc(nvrtc().nvrtcVersion(&major, &minor));
  return fmt::format("{}.{}", major, minor);
}

std::string compile_cuda(const std::string& source, const std::string& architecture) {
  const Nvrtc& api = nvrtc();
  _nvrtcProgram* program = nullptr;
  require_nvrtc(
      api.nvrtcCreateProgram(&program, source.c_str(), "spiketrace.cu", 0, nullptr, nullptr));
  const std::unique_ptr<_nvrtcProgram*, int (*)(_nvrtcProgram**)> owner(&program,
                                                                        api.nvrtcDestroyProgram);
  const auto fetch = [&](auto get_size, auto get) {
    std::size_t size = 0;
    require_nvrtc(get_size(program, &size));
    std::string bytes(size, '\0');
    require_nvrtc(get(program, bytes.data()));
    return bytes;
  };
  const std::string target = "--gpu-architecture=" + architecture;
  const std::array options{target.c_str(), "--std=c++17", "--fmad=false", "--disable-warnings"};
  if (api.nvrtcCompileProgram(program, options.size(), options.data()) != 0) {
    fail<Error>("NVRTC {} cannot compile for {}; a toolkit that matches the GPU may. It says:\n{}",
                nvrtc_version(), architecture,
                fetch(api.nvrtcGetProgramLogSize, api.nvrtcGetProgramLog).c_str());
  }
  return fetch(api.nvrtcGetCUBINSize, api.nvrtcGetCUBIN);
}

}  // namespace spiketrace::gpu
