#include "base/platform.h"

#include <fmt/core.h>
#include <sched.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <unistd.h>

#include <algorithm>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <fstream>
#include <memory>
#include <mutex>
#include <new>
#include <thread>
#include <utility>
#include <vector>

#ifdef __GLIBC__
#include <malloc.h>
#endif

namespace spiketrace {
namespace {

#ifdef __APPLE__
constexpr bool kIsApple = true;
#else
constexpr bool kIsApple = false;
#endif

using Condition = std::function<bool()>;

void* checked_pages(void* pages) {
  if (pages == MAP_FAILED) throw std::bad_alloc();
  return pages;
}

void* new_pages(std::size_t bytes) {
  return checked_pages(
      mmap(nullptr, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0));
}

int cores_of_machine() {
  return static_cast<int>(std::max(1U, std::thread::hardware_concurrency()));
}

void exit_now_if(const Condition& is_needed, int status) {
  if (!is_needed()) return;
  std::fflush(nullptr);
  _exit(status);
}

}  // namespace

std::int64_t machine_bytes() {
  static const std::int64_t kBytes = sysconf(_SC_PHYS_PAGES) * sysconf(_SC_PAGESIZE);
  return kBytes;
}

void free_pages(void* pages, std::size_t bytes) {
  if (pages != nullptr) munmap(pages, bytes);
}

std::string library_file(std::string_view name, std::string_view version) {
  const std::string dotted = version.empty() ? "" : fmt::format(".{}", version);
  return kIsApple ? fmt::format("lib{}{}.dylib", name, dotted)
                  : fmt::format("lib{}.so{}", name, dotted);
}

#if defined(__linux__) && defined(__GLIBC__) && !defined(SPIKETRACE_PORTABLE)

int available_cores() {
  cpu_set_t allowed;
  if (sched_getaffinity(0, sizeof allowed, &allowed) == 0) return CPU_COUNT(&allowed);
  return cores_of_machine();
}

std::int64_t resident_bytes() {
  std::int64_t size = 0;
  std::int64_t resident = 0;
  std::ifstream("/proc/self/statm") >> size >> resident;
  return resident * sysconf(_SC_PAGESIZE);
}

void release_freed_memory() { malloc_trim(0); }

void prefer_huge_pages(void* data, std::size_t bytes) {
  if (std::align(kHugePage, kHugePage, data, bytes) != nullptr)
    madvise(data, bytes / kHugePage * kHugePage, MADV_HUGEPAGE);
}

void* grow_pages(void* pages, std::size_t bytes, std::size_t wanted) {
  void* const grown = pages == nullptr
                          ? new_pages(wanted)
                          : checked_pages(mremap(pages, bytes, wanted, MREMAP_MAYMOVE));
  // All of it, since pages that differ in their advice cannot be remapped together.
  madvise(grown, wanted, MADV_HUGEPAGE);
  return grown;
}

void exit_abruptly_if(Condition is_needed) {
  const auto handle = [](int status, void* kept) {
    const std::unique_ptr<Condition> owned(static_cast<Condition*>(kept));
    exit_now_if(*owned, status);
  };
  on_exit(handle, new Condition(std::move(is_needed)));
}

#else

int available_cores() { return cores_of_machine(); }

std::int64_t resident_bytes() {
  rusage usage{};
  getrusage(RUSAGE_SELF, &usage);
  return usage.ru_maxrss * std::int64_t{kIsApple ? 1 : 1024};
}

void release_freed_memory() {}

void prefer_huge_pages(void* /*data*/, std::size_t /*bytes*/) {}

void* grow_pages(void* pages, std::size_t bytes, std::size_t wanted) {
  void* const grown = new_pages(wanted);
  if (pages != nullptr) std::memcpy(grown, pages, bytes);
  free_pages(pages, bytes);
  return grown;
}

void exit_abruptly_if(Condition is_needed) {
  static std::mutex mutex;
  static std::vector<Condition> conditions;
  const std::scoped_lock lock(mutex);
  conditions.push_back(std::move(is_needed));
  std::atexit([] {
    for (const Condition& condition : conditions) exit_now_if(condition, EXIT_FAILURE);
  });
}

#endif

}  // namespace spiketrace
