#pragma once

#include <cstdint>
#include <optional>
#include <string>

namespace spiketrace {

/// What a device did. The CPU shares the host's memory, so it makes no copies and no waits.
struct ExecutionTrace {
  /// Kernels on a GPU. On the CPU, programs: one for each block, and two for each weight update.
  std::int64_t launches = 0;
  /// Non-zero inputs that products took one at a time.
  std::int64_t events = 0;
  /// Rows that products took by the event path, and by the dense one.
  std::int64_t event_rows = 0;
  std::int64_t dense_rows = 0;
  /// The most memory that the device held at once.
  std::int64_t peak_bytes = 0;
  /// By the device's own clock.
  std::int64_t kernel_nanoseconds = 0;

  /// Copies of data to the device, and from it.
  std::int64_t uploads = 0;
  std::int64_t upload_bytes = 0;
  std::int64_t downloads = 0;
  std::int64_t download_bytes = 0;
  /// Those uploads that went beside running kernels.
  std::int64_t overlapped_uploads = 0;
  /// The arguments of launches, and the counters and flags read back.
  std::int64_t metadata_uploads = 0;
  std::int64_t metadata_upload_bytes = 0;
  std::int64_t metadata_downloads = 0;
  std::int64_t metadata_download_bytes = 0;
  std::int64_t host_waits = 0;

  /// Those copies and waits that came in the middle of a block.
  std::int64_t hot_path_copies = 0;
  std::int64_t hot_path_waits = 0;
  /// Those of the copies that went to the device.
  std::int64_t hot_path_uploads = 0;
  /// Blocks that a GPU could not run, and that ran on the CPU.
  std::int64_t cpu_fallbacks = 0;

  bool operator==(const ExecutionTrace&) const = default;
};

/// Calls `visit(name, pointer to member)` for each field.
void for_each_trace_field(auto&& visit) {
  visit("launches", &ExecutionTrace::launches);
  visit("events", &ExecutionTrace::events);
  visit("event_rows", &ExecutionTrace::event_rows);
  visit("dense_rows", &ExecutionTrace::dense_rows);
  visit("peak_bytes", &ExecutionTrace::peak_bytes);
  visit("kernel_nanoseconds", &ExecutionTrace::kernel_nanoseconds);
  visit("uploads", &ExecutionTrace::uploads);
  visit("upload_bytes", &ExecutionTrace::upload_bytes);
  visit("downloads", &ExecutionTrace::downloads);
  visit("download_bytes", &ExecutionTrace::download_bytes);
  visit("overlapped_uploads", &ExecutionTrace::overlapped_uploads);
  visit("metadata_uploads", &ExecutionTrace::metadata_uploads);
  visit("metadata_upload_bytes", &ExecutionTrace::metadata_upload_bytes);
  visit("metadata_downloads", &ExecutionTrace::metadata_downloads);
  visit("metadata_download_bytes", &ExecutionTrace::metadata_download_bytes);
  visit("host_waits", &ExecutionTrace::host_waits);
  visit("hot_path_copies", &ExecutionTrace::hot_path_copies);
  visit("hot_path_waits", &ExecutionTrace::hot_path_waits);
  visit("hot_path_uploads", &ExecutionTrace::hot_path_uploads);
  visit("cpu_fallbacks", &ExecutionTrace::cpu_fallbacks);
}

/// One after the other: the larger peak, and the sum of all else. Nothing if a sum overflows.
std::optional<ExecutionTrace> try_add(const ExecutionTrace& a, const ExecutionTrace& b);
/// The same, but overflow is a ValueError.
ExecutionTrace operator+(const ExecutionTrace& a, const ExecutionTrace& b);

/// One field a line.
std::string to_string(const ExecutionTrace& counters);

}  // namespace spiketrace
