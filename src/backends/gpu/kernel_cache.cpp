#include "backends/gpu/kernel_cache.h"

#include <fmt/core.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cstdlib>
#include <fstream>
#include <map>
#include <utility>

namespace spiketrace::gpu {
namespace {

namespace fs = std::filesystem;

constexpr const char* kEntryPrefix = "kernel-";

std::string digest(std::string_view bytes) {
  return fmt::format("{:016x}", std::hash<std::string_view>()(bytes));
}

/// An entry is this, the binary, and the binary's digest. The whole key rules out collisions.
std::string heading(const std::string& key) {
  return fmt::format("spiketrace kernels, version 1, {}\n{}", key.size(), key);
}

}  // namespace

fs::path KernelCache::usual_folder() {
  for (const auto& [variable, rest] : {std::pair{"SPIKETRACE_CACHE", ""},
                                       {"XDG_CACHE_HOME", "spiketrace"},
                                       {"HOME", ".cache/spiketrace"}}) {
    const char* value = std::getenv(variable);
    if (value != nullptr && *value != '\0') return fs::path(value) / rest;
  }
  return {};
}

KernelCache::KernelCache(fs::path folder, std::uintmax_t most_bytes)
    : folder_(std::move(folder)), most_bytes_(most_bytes) {
  std::error_code ignored;
  if (fs::create_directories(folder_, ignored))
    fs::permissions(folder_, fs::perms::owner_all, ignored);
}

bool KernelCache::is_private() const {
  struct stat status{};
  return stat(folder_.c_str(), &status) == 0 && S_ISDIR(status.st_mode) &&
         status.st_uid == geteuid() && (status.st_mode & (S_IWGRP | S_IWOTH)) == 0;
}

std::optional<std::string> KernelCache::find(const std::string& key) const {
  const fs::path path = folder_ / (kEntryPrefix + digest(key));
  const std::string start = heading(key);
  const std::size_t digest_size = digest("").size();
  std::error_code ignored;
  const std::uintmax_t size = fs::file_size(path, ignored);
  if (!is_private() || size > most_bytes_ || size < start.size() + digest_size) return std::nullopt;
  std::string entry(size, '\0');
  std::ifstream(path, std::ios::binary).read(entry.data(), static_cast<std::streamsize>(size));
  std::string binary = entry.substr(start.size(), size - start.size() - digest_size);
  if (!entry.starts_with(start) || !entry.ends_with(digest(binary))) return std::nullopt;
  fs::last_write_time(path, fs::file_time_type::clock::now(), ignored);
  return binary;
}

void KernelCache::store(const std::string& key, const std::string& binary) const {
  const fs::path path = folder_ / (kEntryPrefix + digest(key));
  std::string partial = path.string() + ".XXXXXX";
  const int file = is_private() ? mkstemp(partial.data()) : -1;
  if (file < 0) return;
  const std::string entry = heading(key) + binary + digest(binary);
  const bool is_whole = write(file, entry.data(), entry.size()) == std::ssize(entry);
  if (close(file) != 0 || !is_whole || std::rename(partial.c_str(), path.c_str()) != 0)
    unlink(partial.c_str());
}

void KernelCache::trim() const {
  if (!is_private()) return;
  std::multimap<fs::file_time_type, fs::path, std::greater<>> newest_first;
  std::error_code error, ignored;
  for (fs::directory_iterator entry(folder_, error); !error && entry != fs::directory_iterator();
       entry.increment(error)) {
    if (entry->path().filename().string().starts_with(kEntryPrefix))
      newest_first.emplace(entry->last_write_time(ignored), entry->path());
  }
  std::uintmax_t total = 0;
  for (const auto& [time, path] : newest_first) {
    const std::uintmax_t size = fs::file_size(path, error);
    if (error) continue;
    total += size;
    if (total > most_bytes_) fs::remove(path, ignored);
  }
}

}  // namespace spiketrace::gpu
