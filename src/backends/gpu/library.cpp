#include "backends/gpu/library.h"

#include <algorithm>
#include <cstdlib>
#include <filesystem>
#include <fstream>
#include <iterator>

#include "backends/gpu/sources.h"
#include "base/fail.h"

namespace spiketrace::gpu {

std::string source_file(std::string_view name) {
  if (const char* folder = std::getenv("SPIKETRACE_GPU_SOURCES")) {
    if (!std::filesystem::is_directory(folder))
      fail("SPIKETRACE_GPU_SOURCES is '{}', which is no folder; correct it, or unset it", folder);
    if (std::ifstream file{std::filesystem::path(folder) / name})
      return {std::istreambuf_iterator<char>(file), {}};
  }
  const auto* const found =
      std::ranges::find(kSourceFiles, name, [](const auto& file) { return file.first; });
  ensure(found != kSourceFiles.end(), "a kernel's file is among those built in");
  return std::string(found->second);
}

std::string basic_library(DType dtype) {
  // A literal with no suffix is a double, which some devices lack.
  constexpr const char* kSingle =
      "typedef float real;\n"
      "#define REAL(x) (x##f)\n"
      "#define REAL_OF_BITS(x) FLOAT_OF_BITS((int)(x))\n";
  constexpr const char* kDouble =
      "typedef double real;\n"
      "#define REAL(x) (x)\n"
      "#define REAL_OF_BITS(x) DOUBLE_OF_BITS(x)\n";
  return (dtype == DType::float32 ? kSingle : kDouble) + source_file("rows.cl");
}

std::string program_library(DType dtype, const Tuning& tuning) {
  std::string text = basic_library(dtype) + fmt::format("#define IN_FLIGHT {}\n", tuning.in_flight);
  for (const auto& [space, suffix] : {std::pair{"GLOBAL", "global"}, {"LOCAL", "local"}}) {
    text += fmt::format("#define NEAR {}\n#define IN_SPACE(name) name##_{}\n", space, suffix);
    text += source_file("entries.cl");
    text += "#undef NEAR\n#undef IN_SPACE\n";
  }
  for (const char* name : {"draws.cl", "sparse.cl", "sums.cl", "tiles.cl", "delays.cl"})
    text += source_file(name);
  return text;
}

}  // namespace spiketrace::gpu
