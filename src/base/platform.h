#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <string>
#include <string_view>

// All that depends on the operating system beyond POSIX. Each has a form for Linux, and a portable
// one, which -DSPIKETRACE_PORTABLE=ON chooses on Linux too.
namespace spiketrace {

/// Those that this process may run on.
int available_cores();

/// The size of this machine's memory.
std::int64_t machine_bytes();
/// The memory that this process holds. The portable form gives the most that it has held.
std::int64_t resident_bytes();
/// Gives what has been freed back to the system. glibc would keep it for the thread that freed it.
void release_freed_memory();

inline constexpr std::int64_t kHugePage = 2 << 20;
/// Call before the memory is first written. Spikes pick rows at random, which on small pages would
/// miss the address cache.
void prefer_huge_pages(void* data, std::size_t bytes);

/// Gives pages `wanted` bytes in place of `bytes`, where Linux need not copy them. They may move.
/// Null stands for none so far. What is not touched costs nothing.
void* grow_pages(void* pages, std::size_t bytes, std::size_t wanted);
void free_pages(void* pages, std::size_t bytes);

/// If `is_needed` holds when the process exits, it ends there and then, with no older destructor
/// run. The portable form cannot learn the exit status, and so ends with a failure.
void exit_abruptly_if(std::function<bool()> is_needed);

/// Such as libclingo.so.4, from "clingo" and "4". The version may be empty.
std::string library_file(std::string_view name, std::string_view version);

}  // namespace spiketrace
