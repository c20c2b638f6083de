#include "backends/gpu/loops.h"

#include <algorithm>
#include <cmath>
#include <utility>

namespace spiketrace::gpu {

std::string LoopWriter::pointer(const char* type, Ref ref, Use use) {
  if (!ref) return "0";
  accesses_.push_back({ref.buffer, (use & kWrite) != 0, (use & kOwn) != 0});
  return fmt::format("((GLOBAL {}*)({}))", type, layout.address(ref, "sample", step));
}

std::string LoopWriter::rows(Ref ref, Use use) {
  if (!ref) return "rows_at(0, 0, 0)";
  accesses_.push_back({ref.buffer, (use & kWrite) != 0, (use & kOwn) != 0});
  return layout.rows(ref);
}

std::string LoopWriter::number(double value) {
  if (std::isnan(value)) return "NOT_A_NUMBER";
  if (std::isinf(value)) return value > 0 ? "INFINITE" : "(-INFINITE)";
  return fmt::format("REAL({:a})", value);
}

void LoopWriter::add(const Extent& size, std::string code) {
  for (const Loop::Access& access : accesses_) {
    if (access.writes)
      std::erase_if(lists, [&](const auto& list) { return list.first.buffer == access.region; });
  }
  loops.push_back({size, std::move(code), std::exchange(accesses_, {})});
}

void LoopWriter::clear(Ref ref, std::int64_t bytes) {
  call("clear_words", {bytes / 4}, words(ref, kWrite), bytes / 4);
}

void LoopWriter::copy(Ref from, Ref to) {
  const std::int64_t count = row_bytes(format(from), program_.dtype) / 4;
  call("copy_words", {count}, words(from), words(to, kWrite), count);
}

}  // namespace spiketrace::gpu
