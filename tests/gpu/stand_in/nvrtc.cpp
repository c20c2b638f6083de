// An NVRTC that builds for the host, with emulator.cuh, which lies beside it. Its "cubin" is
// "HOST", a length and a shared library, which only the stand-in driver can load.

#include <dlfcn.h>
#include <nvrtc.h>
#include <unistd.h>

#include <algorithm>
#include <cstdlib>
#include <cstring>
#include <filesystem>
#include <fstream>
#include <sstream>
#include <string>

// NOLINTBEGIN(readability-inconsistent-declaration-parameter-name)
struct _nvrtcProgram {
  std::string source, log, image;
};

namespace {

namespace fs = std::filesystem;

std::string content_of(const fs::path& path) {
  std::ifstream file(path, std::ios::binary);
  return {std::istreambuf_iterator<char>(file), {}};
}

fs::path own_folder() {
  Dl_info found{};
  dladdr(reinterpret_cast<void*>(&content_of), &found);
  return fs::path(found.dli_fname).parent_path();
}

std::string with_exports(const std::string& source) {
  const std::string naming = "#define NAME ";
  std::string text = content_of(own_folder() / "emulator.cuh") + source;
  std::istringstream lines(source);
  for (std::string line; std::getline(lines, line);) {
    if (line.starts_with(naming)) text += "EXPORT_KERNEL(" + line.substr(naming.size()) + ")\n";
  }
  return text;
}

nvrtcResult give(const std::string& bytes, char* to) {
  std::ranges::copy(bytes, to);
  return NVRTC_SUCCESS;
}

}  // namespace

extern "C" {

nvrtcResult nvrtcVersion(int* major, int* minor) {
  *major = 12;
  *minor = 0;
  return NVRTC_SUCCESS;
}
nvrtcResult nvrtcGetNumSupportedArchs(int* count) { return *count = 1, NVRTC_SUCCESS; }
nvrtcResult nvrtcGetSupportedArchs(int* all) { return *all = 90, NVRTC_SUCCESS; }

nvrtcResult nvrtcCreateProgram(nvrtcProgram* program, const char* source, const char*, int,
                               const char* const*, const char* const*) {
  *program = new _nvrtcProgram{source};
  return NVRTC_SUCCESS;
}
nvrtcResult nvrtcDestroyProgram(nvrtcProgram* program) {
  delete *program;
  return NVRTC_SUCCESS;
}

nvrtcResult nvrtcCompileProgram(nvrtcProgram program, int, const char* const*) {
  std::string folder = fs::temp_directory_path() / "stand-in-XXXXXX";
  if (mkdtemp(folder.data()) == nullptr) return NVRTC_ERROR_INTERNAL_ERROR;
  std::ofstream(folder + "/a.cpp") << with_exports(program->source);
  const std::string command =
      "cd '" + folder + "' && c++ -w -shared -fPIC -ffp-contract=off a.cpp -o a.so 2>log";
  const int status = std::system(command.c_str());  // NOLINT(bugprone-command-processor)
  program->log = content_of(folder + "/log") + '\0';
  const std::string library = content_of(folder + "/a.so");
  program->image = "HOST" + std::to_string(library.size()) + " " + library;
  fs::remove_all(folder);
  return status == 0 ? NVRTC_SUCCESS : NVRTC_ERROR_COMPILATION;
}

nvrtcResult nvrtcGetProgramLogSize(nvrtcProgram program, std::size_t* size) {
  return *size = program->log.size(), NVRTC_SUCCESS;
}
nvrtcResult nvrtcGetProgramLog(nvrtcProgram program, char* to) { return give(program->log, to); }
nvrtcResult nvrtcGetCUBINSize(nvrtcProgram program, std::size_t* size) {
  return *size = program->image.size(), NVRTC_SUCCESS;
}
nvrtcResult nvrtcGetCUBIN(nvrtcProgram program, char* to) { return give(program->image, to); }
nvrtcResult nvrtcGetPTXSize(nvrtcProgram, std::size_t*) { return NVRTC_ERROR_INVALID_PROGRAM; }
nvrtcResult nvrtcGetPTX(nvrtcProgram, char*) { return NVRTC_ERROR_INVALID_PROGRAM; }
}
// NOLINTEND(readability-inconsistent-declaration-parameter-name)
