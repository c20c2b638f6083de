#include "backends/gpu/survey.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>

#include "backends/gpu/array.h"
#include "backends/gpu/plan.h"

namespace spiketrace::gpu {

std::int64_t Survey::lanes() const {
  return std::min<std::int64_t>(256, queue_.info().largest_group);
}

Kernels& Survey::kernels_for(DType dtype) {
  constexpr const char* kSource = R"(
KERNEL({0}) survey(const REALS x, WORDS flag, i64 count, i64 groups, i64 may_be_infinite) {{
  const i64 lane = GROUP * {0} + LANE_IN_GROUP, lanes = groups * {0};
  EACH(i, count) {{
    if (may_be_infinite ? isnan(x[i]) : !isfinite(x[i])) ATOMIC_MAX_U32(flag, 1u);
  }}
}}
)";
  std::unique_ptr<Kernels>& kernels = kernels_[dtype];
  if (!kernels) kernels = queue_.compile(preamble(dtype) + fmt::format(kSource, lanes()));
  return *kernels;
}

bool Survey::are_sound(std::span<const Watched> arrays, std::int64_t samples) {
  constexpr std::int64_t kMostGroups = 1024;
  if (arrays.empty()) return true;
  if (!flag_) flag_.emplace(queue_, sizeof(std::uint32_t));
  for (const auto& [array, may_be_infinite] : arrays) {
    const std::int64_t count = samples * array->shape().format.width;
    const std::int64_t groups = std::min(count / lanes() + 1, kMostGroups);
    const std::array<std::uint64_t, 5> arguments{
        static_cast<const GpuArray&>(*array).memory().use(), flag_->use(),
        static_cast<std::uint64_t>(count), static_cast<std::uint64_t>(groups),
        may_be_infinite ? 1U : 0U};
    queue_.launch(kernels_for(array->shape().dtype), "survey", groups, lanes(), arguments);
  }
  if (queue_.download(flag_->use(), 0, 1, Queue::Cargo::metadata)[0] == std::byte{0}) return true;
  queue_.fill(*flag_, 0);
  return false;
}

}  // namespace spiketrace::gpu
