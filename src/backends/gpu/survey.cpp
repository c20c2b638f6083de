#include "backends/gpu/survey.h"

#include <algorithm>
#include <cmath>

#include "backends/gpu/array.h"
#include "base/dispatch.h"

namespace spiketrace::gpu {

void Survey::look_at(Handle kernel, const Watched& watched, std::int64_t samples) {
  constexpr std::int64_t kMostGroups = 1024;
  const auto& array = static_cast<const GpuArray&>(*watched.array);
  const std::int64_t count = samples * array.shape().format.width;
  const std::int64_t groups = std::min(count / lanes_ + 1, kMostGroups);
  workspace_.queue.launch({kernel, groups, lanes_,
                           arguments_of(array.memory().use(), workspace_.tally->use(), count,
                                        groups, watched.may_be_infinite)});
}

bool Survey::passes_trial(Handle kernel, DType dtype) {
  constexpr std::int64_t kWidth = 201;
  GpuArray array(workspace_.queue, {dtype, {.width = kWidth}});
  for (const double last : {1.0, HUGE_VAL, std::nan("")}) {
    array.write([&](const HostRows& rows) {
      with_real_type(dtype, [&]<class T>(T) { rows.row<T>()[kWidth - 1] = static_cast<T>(last); });
    });
    for (const bool may_be_infinite : {false, true}) {
      look_at(kernel, {&array, may_be_infinite}, 1);
      const bool is_sound = may_be_infinite ? !std::isnan(last) : std::isfinite(last);
      if (is_sound != (workspace_.tally->take(Tally::kUnsoundStates) == 0)) return false;
    }
  }
  return true;
}

Handle Survey::kernel_for(DType dtype) {
  return workspace_.fixed_kernel("survey", dtype, lanes_,
                                 [&](Handle tried) { return passes_trial(tried, dtype); });
}

bool Survey::are_sound(std::span<const Watched> arrays, std::int64_t samples) {
  for (const Watched& watched : arrays)
    look_at(kernel_for(watched.array->shape().dtype), watched, samples);
  return arrays.empty() || workspace_.tally->take(Tally::kUnsoundStates) == 0;
}

}  // namespace spiketrace::gpu
