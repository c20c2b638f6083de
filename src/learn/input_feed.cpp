#include "learn/input_feed.h"

#include <algorithm>
#include <atomic>
#include <cmath>
#include <map>

#include "base/dispatch.h"
#include "compiler/block_task.h"
#include "events/kernels/kernels.h"
#include "spiketrace/runtime/devices.h"

namespace spiketrace {
namespace {

/// Calls `visit(step in range, sample, row)` while it returns true. Rows are read in place where
/// their type and layout allow, and otherwise converted a step at a time.
template <class T, class Visit>
bool for_each_row(const TensorView& input, DType dtype, StepRange range, Visit&& visit) {
  const Strided row_layout = Strided{
      {input.dims.begin() + 2, input.dims.end()},
      {input.strides.begin() + 2,
       input.strides.end()}}.merged();
  const bool in_place = input.dtype == dtype && row_layout.strides == Dims{1};
  std::vector<T> converted(in_place ? 0 : input.dims[1] * row_layout.size());
  const std::int64_t stride = in_place ? input.strides[1] : row_layout.size();
  for (std::int64_t t = 0; t < range.count; ++t) {
    const T* rows = converted.data();
    if (in_place) {
      rows = static_cast<const T*>(input.data) + (range.first + t) * input.strides[0];
    } else {
      convert(steps_of(input, {range.first + t, 1}), dtype, converted.data());
    }
    for (std::int64_t b = 0; b < input.dims[1]; ++b) {
      if (!visit(t, b, rows + b * stride)) return false;
    }
  }
  return true;
}

template <class T>
bool pack_array(const TensorView& input, StepRange range, std::int64_t width,
                const HostRows& rows) {
  if (input.dtype == DType::boolean || input.dtype == DType::uint8) {
    const auto pack = bit_kernels().pack;
    return for_each_row<std::uint8_t>(
        input, input.dtype, range, [&](auto t, auto b, const std::uint8_t* row) {
          pack(row, width, rows.row<Word>(b, t));
          return input.dtype == DType::boolean || bit_kernels().is_binary(row, width);
        });
  }
  const RealKernels<T>& kernels = real_kernels<T>();
  return for_each_row<T>(input, dtype_of<T>(), range, [&](auto t, auto b, const T* row) {
    kernels.pack(row, width, rows.row<Word>(b, t));
    return kernels.survey(row, width) == Contents::binary;
  });
}

template <class T>
void copy_array(const TensorView& input, StepRange range, std::int64_t width,
                const HostRows& rows) {
  for_each_row<T>(input, dtype_of<T>(), range, [&](auto t, auto b, const T* row) {
    require_finite(row, width, range.first + t, b);
    std::copy_n(row, width, rows.row<T>(b, t));
    return true;
  });
}

/// Calls `work(some steps, their rows)` on the device's threads. A step has `samples` rows.
void share_steps(Device& device, StepRange range, std::int64_t samples, std::int64_t width,
                 const HostRows& rows, const auto& work) {
  constexpr std::int64_t kEntriesInPart = 1 << 18;
  // However short a row is, it costs as much as this many entries.
  constexpr std::int64_t kLeastWidth = 64;
  const std::int64_t steps =
      kEntriesInPart / std::max<std::int64_t>(samples * std::max(width, kLeastWidth), 1) + 1;
  device.share((range.count + steps - 1) / steps, [&](std::int64_t part) {
    work(StepRange{range.first + part * steps, std::min(steps, range.count - part * steps)},
         HostRows{rows.row<std::byte>(0, part * steps), rows.sample_stride, rows.step_stride});
  });
}

}  // namespace

template <class T>
void require_finite(const T* row, std::int64_t width, std::int64_t step, std::int64_t sample) {
  if (real_kernels<T>().survey(row, width) != Contents::not_finite) return;
  const T* bad = std::find_if(row, row + width, [](T value) { return !std::isfinite(value); });
  fail("the input is {} at step {}, sample {}, entry {} (as {}); replace it with a finite number",
       *bad, step, sample, bad - row, to_string(dtype_of<T>()));
}

template void require_finite(const float*, std::int64_t, std::int64_t, std::int64_t);
template void require_finite(const double*, std::int64_t, std::int64_t, std::int64_t);

InputSize input_size(const Input& input, const Dims& dims) {
  if (const auto* events = std::get_if<EventInput>(&input)) {
    if (events->steps < 0) fail("the input has {} steps; give 0 or more", events->steps);
    return {events->steps, std::ssize(events->samples)};
  }
  const auto read_shape = [&](const auto& array) {
    require_strides(array, "the input");
    if (array.dims.size() != dims.size() + 2 ||
        !std::equal(dims.begin(), dims.end(), array.dims.begin() + 2)) {
      fail("the input has shape {}, but the model takes [time, batch] followed by {}",
           to_string(array.dims), to_string(dims));
    }
    element_count(array.dims);
    return InputSize{array.dims[0], array.dims[1]};
  };
  const auto* array = std::get_if<TensorView>(&input);
  return array != nullptr ? read_shape(*array) : read_shape(std::get<DeviceTensor>(input));
}

InputFeed::InputFeed(const Input& input, const Dims& dims, Device& device)
    : input_(input), device_(device), width_(element_count(dims)), size_(input_size(input, dims)) {
  if (const auto* events = std::get_if<EventInput>(&input))
    has_lists_ = check_events(device, *events, width_);
}

bool InputFeed::stage_from_device(const DeviceTensor& tensor, StepRange range,
                                  PortSet& ports) const {
  TensorExchange& exchange = *device_.exchange();
  exchange.import_steps(tensor, range.first, range.count, obtain_bits(range, ports));
  if (tensor.dtype == DType::boolean || exchange.were_imports_sound()) return true;
  exchange.import_steps(tensor, range.first, range.count, obtain_reals(range, ports));
  if (is_float(tensor.dtype) && !exchange.were_imports_sound()) {
    fail(
        "the input is NaN or infinite, as {}, somewhere in steps {} to {}; replace that with a "
        "finite number",
        to_string(ports.dtype()), range.first, range.first + range.count - 1);
  }
  return false;
}

bool InputFeed::stage(StepRange range, PortSet& ports) const {
  if (const auto* tensor = std::get_if<DeviceTensor>(&input_))
    return stage_from_device(*tensor, range, ports);
  if (stage_bits(range, ports)) return true;
  stage_reals(range, ports);
  return false;
}

Array& InputFeed::obtain_bits(StepRange range, PortSet& ports) const {
  return ports.obtain(ports::kInputBits, {RowFormat::Kind::bits, width_, width_}, samples(),
                      range.count);
}

Array& InputFeed::obtain_reals(StepRange range, PortSet& ports) const {
  return ports.obtain_reals(ports::kInput, width_, samples(), range.count);
}

EventBlock InputFeed::event_block(StepRange range) const {
  return {device_, std::get<EventInput>(input_), width_, range};
}

bool InputFeed::stage_bits(StepRange range, PortSet& ports) const {
  std::atomic<bool> binary = true;
  obtain_bits(range, ports).write([&](const HostRows& rows) {
    if (std::holds_alternative<EventInput>(input_)) {
      binary = event_block(range).write_bits(rows);
      return;
    }
    share_steps(device_, range, samples(), width_, rows, [&](StepRange some, const HostRows& own) {
      with_real_type(ports.dtype(), [&]<class T>(T) {
        if (binary && !pack_array<T>(std::get<TensorView>(input_), some, width_, own))
          binary = false;
      });
    });
  });
  return binary;
}

void InputFeed::stage_reals(StepRange range, PortSet& ports) const {
  obtain_reals(range, ports).write([&](const HostRows& rows) {
    if (std::holds_alternative<EventInput>(input_))
      return event_block(range).write_reals(ports.dtype(), rows);
    share_steps(device_, range, samples(), width_, rows, [&](StepRange some, const HostRows& own) {
      with_real_type(ports.dtype(), [&]<class T>(T) {
        copy_array<T>(std::get<TensorView>(input_), some, width_, own);
      });
    });
  });
}

bool InputFeed::is_worth_listing(StepRange range) const {
  // Short rows are multiplied densely in any case, and a few stay in the cache.
  constexpr std::int64_t kLeastWidth = 128;
  constexpr std::int64_t kLeastRows = 256;
  constexpr std::int64_t kEntriesForEvent = 4;
  const std::int64_t rows = samples() * range.count;
  if (!has_lists_ || width_ < kLeastWidth || rows < kLeastRows) return false;
  return event_block(range).count() * kEntriesForEvent / width_ < rows;
}

void InputFeed::stage_listed(StepRange range, PortSet& ports) const {
  obtain_bits(range, ports).write([&](const HostRows& bits) {
    obtain_reals(range, ports).write([&](const HostRows& values) {
      event_block(range).write_lists(ports.dtype(), bits, values);
    });
  });
}

void InputFeed::check(PortSet& ports, std::int64_t block, const std::function<void()>& poll) const {
  const auto* tensor = std::get_if<DeviceTensor>(&input_);
  for (std::int64_t first = 0; tensor != nullptr && is_float(tensor->dtype) && first < steps();
       first += block)
    stage_from_device(*tensor, {first, std::min(block, steps() - first)}, ports);
  const DType dtype = ports.dtype();
  const auto* array = std::get_if<TensorView>(&input_);
  if (array == nullptr || !is_float(array->dtype)) return;
  with_real_type(dtype, [&]<class T>(T) {
    for_each_row<T>(*array, dtype, {0, steps()}, [&](auto t, auto b, const T* row) {
      if (poll && b == 0) poll();
      require_finite(row, width_, t, b);
      return true;
    });
  });
}

void InputFeed::require_indices(std::int64_t entries) const {
  const auto require = [&](double index) {
    if (index >= 0 && index < static_cast<double>(entries) && index == std::floor(index)) return;
    fail("the input holds {}, but indexes an embedding; give whole numbers from 0 to {}", index,
         entries - 1);
  };
  if (const auto* array = std::get_if<TensorView>(&input_)) {
    std::ranges::for_each(Tensor(*array).to_doubles(), require);
    return;
  }
  if (const auto* tensor = std::get_if<DeviceTensor>(&input_)) {
    std::ranges::for_each(to_host(*tensor).to_doubles(), require);
    return;
  }
  for (const std::span<const Event> sample : std::get<EventInput>(input_).samples) {
    std::map<std::pair<std::int32_t, std::int32_t>, double> sums;
    for (const Event& event : sample) sums[{event.step, event.channel}] += event.value;
    for (const auto& [place, sum] : sums) require(sum);
  }
}

}  // namespace spiketrace
