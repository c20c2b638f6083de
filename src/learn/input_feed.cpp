#include "learn/input_feed.h"

#include <algorithm>
#include <atomic>
#include <cmath>
#include <map>

#include "base/dispatch.h"
#include "base/prefetch.h"
#include "compiler/block_task.h"
#include "events/kernels/kernels.h"
#include "learn/event_check.h"
#include "spiketrace/runtime/devices.h"

namespace spiketrace {
namespace {

/// Calls `visit(sample)` on the device's threads, if the events are enough to repay waking them.
void share_events(Device& device, const EventInput& input, const auto& visit) {
  constexpr std::size_t kFewEvents = 1 << 14;
  std::size_t events = 0;
  for (const std::span<const Event> sample : input.samples) events += sample.size();
  if (events > kFewEvents) return device.share(std::ssize(input.samples), visit);
  share_samples(device, std::ssize(input.samples), std::max<std::int64_t>(input.steps, 1), visit);
}

/// Returns whether every sample's events are a list, as EventFindings means it.
bool check_events(Device& device, const EventInput& input, std::int64_t width) {
  std::vector<EventFindings> findings(input.samples.size());
  share_events(device, input, [&](std::int64_t sample) {
    findings[sample] = inspect_events(input.samples[sample], input.steps, width);
  });
  for (std::size_t sample = 0; sample < findings.size(); ++sample) {
    const Event* const event = findings[sample].unsound;
    if (event == nullptr) continue;
    fail(
        "sample {} has an event of value {} at step {}, channel {}; give finite events in order of "
        "step, within {} steps and {} channels",
        sample, event->value, event->step, event->channel, input.steps, width);
  }
  return std::ranges::all_of(findings, &EventFindings::is_list);
}

std::span<const Event> events_in(std::span<const Event> events, StepRange range) {
  return {std::ranges::lower_bound(events, range.first, {}, &Event::step),
          std::ranges::lower_bound(events, range.first + range.count, {}, &Event::step)};
}

bool pack_sample(std::span<const Event> events, StepRange range, std::int64_t width,
                 const HostRows& rows, std::int64_t sample) {
  for (std::int64_t t = 0; t < range.count; ++t)
    std::fill_n(rows.row<Word>(sample, t), words_for(width), 0);
  for (const auto& [step, channel, value] : events_in(events, range)) {
    Word& word = rows.row<Word>(sample, step - range.first)[channel / kWordBits];
    const Word bit = Word{1} << channel % kWordBits;
    if (value != 1 || (word & bit) != 0) return false;
    word |= bit;
  }
  return true;
}

bool pack_events(Device& device, const EventInput& input, StepRange range, std::int64_t width,
                 const HostRows& rows) {
  std::atomic<bool> binary = true;
  share_events(device, input, [&](std::int64_t b) {
    if (binary && !pack_sample(input.samples[b], range, width, rows, b)) binary = false;
  });
  return binary;
}

template <class T>
void spread_events(Device& device, const EventInput& input, StepRange range, std::int64_t width,
                   const HostRows& rows) {
  device.share(std::ssize(input.samples), [&](std::int64_t b) {
    const std::span<const Event> events = events_in(input.samples[b], range);
    auto event = events.begin();
    for (std::int64_t t = 0; t < range.count; ++t) {
      T* const row = rows.row<T>(b, t);
      std::fill_n(row, width, 0);
      for (; event != events.end() && event->step == range.first + t; ++event)
        row[event->channel] += event->value;
    }
  });
}

template <class T>
void list_sample(std::span<const Event> events, StepRange range, std::int64_t width,
                 const HostRows& bit_rows, const HostRows& value_rows, std::int64_t sample) {
  // Another core has usually had both the events and the rows last, and its cache is far away.
  constexpr std::int64_t kStepsAhead = 6;
  const std::int64_t usual = std::ssize(events) / range.count + 1;
  const Event* event = events.data();
  const Event* const end = event + events.size();
  for (std::int64_t t = 0; t < range.count; ++t) {
    if (t + kStepsAhead < range.count) prefetch(value_rows.row<T>(sample, t + kStepsAhead), usual);
    if (end - event > (kStepsAhead + 1) * usual) prefetch(event + kStepsAhead * usual, usual);
    Word* const bits = bit_rows.row<Word>(sample, t);
    T* value = value_rows.row<T>(sample, t);
    std::fill_n(bits, words_for(width), 0);
    for (const std::int64_t step = range.first + t; event != end && event->step == step; ++event) {
      const std::uint32_t channel = event->channel;
      bits[channel / kWordBits] |= Word{1} << channel % kWordBits;
      *value++ = event->value;
    }
  }
}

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
    : input_(input), width_(element_count(dims)), size_(input_size(input, dims)) {
  if (const auto* events = std::get_if<EventInput>(&input))
    has_lists_ = check_events(device, *events, width_);
}

bool InputFeed::stage_from_device(const DeviceTensor& tensor, StepRange range,
                                  PortSet& ports) const {
  TensorExchange& exchange = *ports.device().exchange();
  exchange.import_steps(tensor, range.first, range.count, obtain_bits(range, ports));
  if (tensor.dtype == DType::boolean || exchange.were_imports_sound()) return true;
  exchange.import_steps(tensor, range.first, range.count,
                        ports.obtain_reals(ports::kInput, width_, samples(), range.count));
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

bool InputFeed::stage_bits(StepRange range, PortSet& ports) const {
  std::atomic<bool> binary = true;
  obtain_bits(range, ports).write([&](const HostRows& rows) {
    if (const auto* events = std::get_if<EventInput>(&input_)) {
      binary = pack_events(ports.device(), *events, range, width_, rows);
      return;
    }
    share_steps(ports.device(), range, samples(), width_, rows,
                [&](StepRange some, const HostRows& own) {
                  with_real_type(ports.dtype(), [&]<class T>(T) {
                    if (binary && !pack_array<T>(std::get<TensorView>(input_), some, width_, own))
                      binary = false;
                  });
                });
  });
  return binary;
}

void InputFeed::stage_reals(StepRange range, PortSet& ports) const {
  ports.obtain_reals(ports::kInput, width_, samples(), range.count)
      .write([&](const HostRows& rows) {
        with_real_type(ports.dtype(), [&]<class T>(T) {
          if (const auto* events = std::get_if<EventInput>(&input_))
            return spread_events<T>(ports.device(), *events, range, width_, rows);
          share_steps(ports.device(), range, samples(), width_, rows,
                      [&](StepRange some, const HostRows& own) {
                        copy_array<T>(std::get<TensorView>(input_), some, width_, own);
                      });
        });
      });
}

bool InputFeed::is_worth_listing(StepRange range) const {
  // Short rows are multiplied densely in any case, and a few stay in the cache.
  constexpr std::int64_t kLeastWidth = 128, kLeastRows = 256, kEntriesForEvent = 4;
  const std::int64_t rows = samples() * range.count;
  if (!has_lists_ || width_ < kLeastWidth || rows < kLeastRows) return false;
  std::int64_t events = 0;
  for (const auto sample : std::get<EventInput>(input_).samples)
    events += std::ssize(events_in(sample, range));
  return events * kEntriesForEvent / width_ < rows;
}

void InputFeed::stage_listed(StepRange range, PortSet& ports) const {
  Array& values = ports.obtain_reals(ports::kInputValues, width_, samples(), range.count);
  const auto& input = std::get<EventInput>(input_);
  obtain_bits(range, ports).write([&](const HostRows& bit_rows) {
    values.write([&](const HostRows& value_rows) {
      share_events(ports.device(), input, [&](std::int64_t b) {
        with_real_type(ports.dtype(), [&]<class T>(T) {
          list_sample<T>(events_in(input.samples[b], range), range, width_, bit_rows, value_rows,
                         b);
        });
      });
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
