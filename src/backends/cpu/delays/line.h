#pragma once

#include <algorithm>
#include <numeric>

#include "backends/cpu/delays/loops.h"
#include "backends/cpu/routine.h"

namespace spiketrace::cpu::delays {

/// Reads a DelayLine. What it returns lives in the worker's memory.
template <class T>
class LineReader {
 public:
  LineReader(const DelayLine& line, const Setting& setting)
      : inputs(setting.format(line.x).width),
        length(setting.format(line.past).width / inputs),
        line_(line) {}

  /// Steps before 0 are in the past.
  const T* row(const Worker& worker, std::int64_t sample, std::int64_t step) const {
    if (step >= 0) return worker.row<T>(line_.x, sample, step);
    return worker.row<T>(line_.past, sample) + (-step - 1) * inputs;
  }

  /// Timelines take all the events of the past, though few of them may arrive in a short block.
  bool suits_timelines(std::int64_t steps) const { return steps >= 4 && 16 * steps >= length; }

  LineEvents<T> list_events(Worker& worker, std::int64_t sample) const {
    // A counting sort. Input i is counted at i + 2, so that placing its events leaves the begins.
    auto* const begin = worker.bounds.reserve<std::int64_t>(inputs + 2);
    std::fill_n(begin, inputs + 2, 0);
    std::int64_t earliest = -length;
    while (earliest < 0 && active(worker, row(worker, sample, earliest)).empty()) ++earliest;
    for (std::int64_t step = earliest; step < worker.steps; ++step) {
      for (const std::int64_t i : active(worker, row(worker, sample, step))) ++begin[i + 2];
    }
    std::partial_sum(begin, begin + inputs + 2, begin);
    auto* const events = worker.ids.reserve<TimedValue<T>>(begin[inputs + 1]);
    for (std::int64_t step = earliest; step < worker.steps; ++step) {
      const T* const x = row(worker, sample, step);
      for (const std::int64_t i : active(worker, x)) events[begin[i + 1]++] = {step, x[i]};
    }
    return {begin, events, earliest};
  }

  Recent<T> recent(Worker& worker, const RowSpan& at, std::int64_t outputs) const {
    const T** const rows = worker.bounds.reserve<const T*>(length + 1);
    for (std::int64_t age = 0; age <= length; ++age)
      rows[age] = row(worker, at.sample, at.step - age);
    return {rows, worker.panels.reserve<T>(room_for_arrivals(inputs, outputs, length - 1))};
  }

  std::int64_t inputs;
  /// The rows of the past.
  std::int64_t length;

 private:
  /// The inputs that are not 0 in this row.
  std::span<const std::uint32_t> active(Worker& worker, const T* x) const {
    auto* const ids = worker.values.reserve<std::uint32_t>(inputs);
    return {ids, ids + loops_.find_active(x, inputs, ids)};
  }

  const Loops<T>& loops_ = loops<T>();
  DelayLine line_;
};

}  // namespace spiketrace::cpu::delays
