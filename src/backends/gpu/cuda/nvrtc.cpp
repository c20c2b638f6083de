#include "backends/gpu/cuda/nvrtc.h"

#include <algorithm>
#include <cstdlib>
#include <map>
#include <optional>

#include "backends/gpu/cuda/api.h"
#include "base/fail.h"
#include "base/fork.h"
#include "base/platform.h"
#include "base/shared_library.h"
#include "base/text.h"

namespace spiketrace::gpu {
namespace {

constexpr const char* kInstallNvrtc =
    "run pip install \"spiketrace[cuda]\", or name a CUDA toolkit's folder in CUDA_HOME";

void require_nvrtc(int status) {
  if (status != 0) fail<Error>("NVRTC failed with status {}; reinstall it", status);
}

std::vector<std::string>& added_nvrtc_folders() {
  static std::vector<std::string> folders;
  return folders;
}

}  // namespace

struct Nvrtc::Library {
  /// `folder` ends in a slash, or is empty for the system's own.
  Library(const std::string& folder, const char* major_version)
      : library({folder + library_file("nvrtc", major_version)}, kInstallNvrtc) {
    require_nvrtc(nvrtcVersion(&major, &minor));
    int count = 0;
    require_nvrtc(nvrtcGetNumSupportedArchs(&count));
    architectures.resize(count);
    require_nvrtc(nvrtcGetSupportedArchs(architectures.data()));
    // It will ask for these by name alone, and pip's copy does not say where to look.
    SharedLibrary::preload(folder + library_file("nvrtc-builtins", version()));
  }

  /// Null if there is none, or it is too old to have our calls. Libraries stay open for good.
  static const Library* open(const std::string& folder, const char* major_version) {
    static auto& opened = *new std::map<std::string, Library>;
    const std::string path = folder + library_file("nvrtc", major_version);
    try {
      return &opened.try_emplace(path, folder, major_version).first->second;
    } catch (const Error&) {
      return nullptr;
    }
  }

  static std::vector<const Library*> newest_first(const std::vector<std::string>& folders) {
    std::vector<const Library*> found;
    for (const std::string& folder : folders) {
      for (const char* major_version : {"13", "12", "11.2", ""}) {
        if (const Library* library = open(folder, major_version)) found.push_back(library);
      }
    }
    std::ranges::stable_sort(found, std::greater(), &Library::number);
    return found;
  }

  std::string version() const { return fmt::format("{}.{}", major, minor); }
  int number() const { return 1000 * major + 10 * minor; }

  /// A driver runs the machine code of any compiler of its own major version, or of an earlier one.
  bool gives_machine_code(int architecture, int driver_version) const {
    return major <= driver_version / 1000 && std::ranges::count(architectures, architecture) > 0;
  }

  /// It reads only PTX that is no newer than itself. This is the nearest older architecture, or 0.
  int architecture_for_ptx(int architecture, int driver_version) const {
    int nearest = 0;
    for (const int known : architectures) {
      if (known <= architecture && number() <= driver_version) nearest = std::max(nearest, known);
    }
    return nearest;
  }

  SharedLibrary library;
  SPIKETRACE_NVRTC_CALLS(SPIKETRACE_FIND_CALL)
  int major = 0, minor = 0;
  std::vector<int> architectures;
};

void add_nvrtc_folders(const std::vector<std::filesystem::path>& folders) {
  const ForkDelay lock;
  for (const auto& folder : folders) added_nvrtc_folders().push_back(folder.string() + "/");
}

Nvrtc::Nvrtc(int architecture, int driver_version) : architecture_(architecture) {
  const ForkDelay lock;
  std::vector<std::vector<std::string>> places{added_nvrtc_folders()};
  places[0].insert(places[0].end(), {"", "/usr/local/cuda/lib64/"});
  if (const char* home = std::getenv("CUDA_HOME"); home != nullptr && *home != '\0')
    places.insert(places.begin(), {home + std::string("/lib64/"), home + std::string("/lib/")});
  std::vector<std::string> unfit;
  for (const std::vector<std::string>& folders : places) {
    const std::vector<const Library*> found = Library::newest_first(folders);
    for (const Library* library : found) {
      library_ = library;
      if (library->gives_machine_code(architecture, driver_version)) return;
    }
    for (const Library* library : found) {
      const int older = library->architecture_for_ptx(architecture, driver_version);
      if (std::ranges::count(unfit, library->version()) == 0) unfit.push_back(library->version());
      if (older == 0) continue;
      library_ = library;
      architecture_ = older;
      gives_ptx_ = true;
      return;
    }
  }
  if (unfit.empty())
    fail("NVRTC 11.2 or later, CUDA's compiler, cannot be loaded; {}", kInstallNvrtc);
  fail("NVRTC {} cannot serve an sm_{} GPU whose driver is for CUDA {}.{}; update the driver, {}",
       join(unfit), architecture, driver_version / 1000, driver_version % 1000 / 10, kInstallNvrtc);
}

std::string Nvrtc::describe() const {
  return fmt::format("{}_{}, NVRTC {}", gives_ptx_ ? "compute" : "sm", architecture_,
                     library_->version());
}

std::string Nvrtc::compile(const std::string& source, Optimization optimization) const {
  const Library& api = *library_;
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
  const std::string target =
      fmt::format("--gpu-architecture={}_{}", gives_ptx_ ? "compute" : "sm", architecture_);
  std::vector options{target.c_str(), "--std=c++17", "--fmad=false", "--disable-warnings"};
  if (optimization == Optimization::none) options.push_back("--device-debug");
  if (api.nvrtcCompileProgram(program, static_cast<int>(options.size()), options.data()) != 0) {
    fail<Error>(
        "a kernel does not compile for {}; another version of NVRTC may serve. It says:\n{}",
        describe(), fetch(api.nvrtcGetProgramLogSize, api.nvrtcGetProgramLog).c_str());
  }
  return gives_ptx_ ? fetch(api.nvrtcGetPTXSize, api.nvrtcGetPTX)
                    : fetch(api.nvrtcGetCUBINSize, api.nvrtcGetCUBIN);
}

}  // namespace spiketrace::gpu
