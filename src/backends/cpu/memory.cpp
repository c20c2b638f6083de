#include "backends/cpu/memory.h"

#include <cstdlib>
#include <cstring>

#include "base/fail.h"
#include "base/platform.h"
#include "base/text.h"
#include "events/kernels/kernels.h"

namespace spiketrace::cpu {
namespace {

[[noreturn]] void refuse(double bytes) {
  fail(
      "this needs {:.1f} GiB of memory or more, and the machine has {}. Use a smaller batch, block "
      "or window, or the rule pp_prop, whose traces are smallest",
      bytes / (1 << 30), format_bytes(machine_bytes()));
}

}  // namespace

std::int64_t padded_row_bytes(const RowFormat& format, DType dtype) {
  if (format.kind == RowFormat::Kind::bits) return row_bytes(format, dtype);
  if (format.kind == RowFormat::Kind::reals) return round_up(row_bytes(format, dtype), kLine);
  const std::int64_t matrix_row = format.width / format.inner * size_of(dtype);
  return format.inner * round_up(matrix_row, matrix_row < kPanelBytes ? kLine : kPanelBytes);
}

std::int64_t bytes_for(std::int64_t samples, std::int64_t steps, std::int64_t row) {
  const double bytes = static_cast<double>(samples) * steps * row;
  if (bytes > static_cast<double>(machine_bytes())) refuse(bytes);
  return samples * steps * row;
}

void Memory::Release::operator()(std::byte* data) const {
  use->current -= bytes;
  std::free(data);
}

void Memory::grow(std::int64_t bytes) {
  MemoryUse* use = data_.get_deleter().use;
  data_.reset();
  // Asking first, since the system would grant it and kill the process when it is touched.
  const std::int64_t total = use->current + bytes;
  if (total > machine_bytes()) refuse(static_cast<double>(total));

  const std::int64_t alignment = bytes >= kHugePage ? kHugePage : kLine;
  const std::int64_t padded = round_up(bytes + kReadSlack, alignment);
  void* data = std::aligned_alloc(alignment, padded);
  if (data == nullptr) refuse(static_cast<double>(total));
  prefer_huge_pages(data, padded);
  std::memset(data, 0, bytes + kReadSlack);
  data_ = {static_cast<std::byte*>(data), {use, bytes}};
  const std::int64_t now = use->current += bytes;
  for (std::int64_t peak = use->peak; peak < now && !use->peak.compare_exchange_weak(peak, now);) {
  }
}

}  // namespace spiketrace::cpu
