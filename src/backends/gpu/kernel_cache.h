#pragma once

#include <filesystem>
#include <optional>
#include <string>

namespace spiketrace::gpu {

/// Compiled kernels on disk. They are code, so it uses only a folder that nobody else can write
/// to. Whatever goes wrong is a miss, and costs only the time to compile.
class KernelCache {
 public:
  static constexpr std::uintmax_t kMostBytes = 256 << 20;

  /// SPIKETRACE_CACHE, or else "spiketrace" in the user's cache folder.
  static std::filesystem::path usual_folder();
  explicit KernelCache(std::filesystem::path folder, std::uintmax_t most_bytes = kMostBytes);

  std::optional<std::string> find(const std::string& key) const;
  void store(const std::string& key, const std::string& binary) const;
  /// Removes the entries least recently used, down to the limit.
  void trim() const;

 private:
  bool is_private() const;

  std::filesystem::path folder_;
  std::uintmax_t most_bytes_;
};

}  // namespace spiketrace::gpu
