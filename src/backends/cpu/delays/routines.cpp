// The kernels of a delay line. loops.h has the method.

#include "backends/cpu/delays/line.h"
#include "backends/cpu/machine.h"

namespace spiketrace::cpu {
namespace {

using delays::LineReader;
using delays::whole_lag;

/// A kernel on a cycle gets one step of several samples. Any other gets all of one sample's block.
bool is_whole_block(const RowSpan& rows) { return rows.direction != 0; }

template <class T>
delays::Synapses<T> synapses_of(const auto& kernel, const Worker& worker, std::int64_t inputs,
                                std::int64_t outputs, std::int64_t longest) {
  return {.lags = worker.row<T>(kernel.lags),
          .near = worker.row<T>(kernel.taps.near),
          .far = worker.row<T>(kernel.taps.far),
          .inputs = inputs,
          .outputs = outputs,
          .longest = longest};
}

template <class T>
class DelayRoutine final : public Routine {
 public:
  DelayRoutine(const kernel::Delay& kernel, const Setting& setting)
      : kernel_(kernel), line_(kernel.line, setting), outputs_(setting.format(kernel.out).width) {}

  void run(Worker& worker, const RowSpan& rows, const Slice&) override {
    const T* const lags = worker.row<T>(kernel_.lags);
    const Rows<T> out = worker.rows<T>(kernel_.out, rows);
    if (!kernel_.taps.near) {
      for (std::int64_t r = 0; r < rows.count; ++r) pick(worker, rows.single(r), lags, out[r]);
      return;
    }
    const delays::Synapses<T> synapses =
        synapses_of<T>(kernel_, worker, line_.inputs, outputs_, line_.length - 1);
    if (is_whole_block(rows) && line_.suits_timelines(rows.count)) {
      const delays::LineEvents<T> x = line_.list_events(worker, rows.sample);
      worker.counters.events += x.begin[line_.inputs];
      worker.counters.event_rows += rows.count;
      T* const room = worker.panels.reserve<T>(delays::room_for_timelines(rows.count - x.earliest));
      return loops_.scatter(synapses, x, out, rows.count, room);
    }
    worker.counters.dense_rows += rows.count;
    for (std::int64_t r = 0; r < rows.count; ++r)
      loops_.receive(synapses, line_.recent(worker, rows.single(r), outputs_), out[r]);
  }

 private:
  void pick(const Worker& worker, const RowSpan& at, const T* lags, T* out) const {
    for (std::int64_t i = 0; i < line_.inputs; ++i)
      out[i] = line_.row(worker, at.sample, at.step - whole_lag(lags[i], line_.length))[i];
  }

  const delays::Loops<T>& loops_ = delays::loops<T>();
  const kernel::Delay& kernel_;
  LineReader<T> line_;
  std::int64_t outputs_;
};

template <class T>
class DelayBackRoutine final : public Routine {
 public:
  DelayBackRoutine(const kernel::DelayBack& kernel, const Setting& setting)
      : kernel_(kernel),
        inputs_(setting.format(kernel.out).width),
        outputs_(setting.format(kernel.g).width) {}

  void run(Worker& worker, const RowSpan& rows, const Slice&) override {
    if (is_whole_block(rows) && kernel_.taps.near) return send_block_back(worker, rows.sample);
    const Rows<T> out = worker.rows<T>(kernel_.out, rows);
    for (std::int64_t r = 0; r < rows.count; ++r) send_step_back(worker, rows.single(r), out[r]);
  }

 private:
  /// Longer than any line.
  static constexpr std::int64_t kAnyLag = 1 << 30;

  std::int64_t window(const Worker& launch) const {
    return kernel_.window > 0 ? kernel_.window : launch.steps;
  }

  bool wraps(const Worker& worker, std::int64_t sample, std::int64_t window_start) const {
    return kernel_.started && (window_start > 0 || *worker.row<T>(kernel_.started, sample) != 0);
  }

  void send_block_back(Worker& worker, std::int64_t sample) const {
    const delays::Synapses<T> synapses =
        synapses_of<T>(kernel_, worker, inputs_, outputs_, kAnyLag);
    T* const room = worker.panels.reserve<T>(delays::room_for_windows(inputs_, worker.steps));
    worker.counters.dense_rows += worker.steps;
    for (std::int64_t first = 0; first < worker.steps;) {
      const std::int64_t left = worker.steps - first;
      delays::Windows alike{std::min(window(worker), left), 1, wraps(worker, sample, first)};
      if (alike.wraps == wraps(worker, sample, first + 1)) alike.count = left / alike.length;
      const RowSpan span{sample, first, left, 1};
      loops_.send_back(synapses, worker.rows<const T>(kernel_.g, span), alike,
                       worker.rows<T>(kernel_.out, span), room);
      first += alike.length * alike.count;
    }
  }

  void send_step_back(const Worker& worker, const RowSpan& at, T* out) const {
    const std::int64_t start = at.step / window(worker) * window(worker);
    const std::int64_t length = std::min(window(worker), worker.steps - start);
    const bool goes_round = wraps(worker, at.sample, start);
    const Rows<const T> g = worker.rows<const T>(kernel_.g, {at.sample, start, length, 1});
    const auto later = [&](std::int64_t lag, std::int64_t j) -> T {
      const std::int64_t step = at.step - start + lag;
      if (step < length) return g[step][j];
      return goes_round ? g[step % length][j] : 0;
    };
    const T* const lags = worker.row<T>(kernel_.lags);
    if (!kernel_.taps.near) {
      for (std::int64_t i = 0; i < inputs_; ++i) out[i] = later(whole_lag(lags[i], kAnyLag), i);
      return;
    }
    const T* const near = worker.row<T>(kernel_.taps.near);
    const T* const far = worker.row<T>(kernel_.taps.far);
    for (std::int64_t i = 0, s = 0; i < inputs_; ++i) {
      T sum = 0;
      for (std::int64_t j = 0; j < outputs_; ++j, ++s) {
        const std::int64_t lag = whole_lag(lags[s], kAnyLag);
        sum += near[s] * later(lag, j) + far[s] * later(lag + 1, j);
      }
      out[i] = sum;
    }
  }

  const delays::Loops<T>& loops_ = delays::loops<T>();
  const kernel::DelayBack& kernel_;
  std::int64_t inputs_, outputs_;
};

/// Each slice owns some synapses, and takes the samples in order. Timelines are of outputs, so
/// those are what slices share out. Without them it is the inputs, whose rows lie together.
template <class T>
class DelaySumRoutine final : public Routine {
 public:
  DelaySumRoutine(const kernel::DelaySum& kernel, const Setting& setting)
      : kernel_(kernel),
        line_(kernel.line, setting),
        outputs_(setting.format(kernel.lags).width / line_.inputs),
        taps_(2 * line_.inputs * outputs_),
        states_(std::max(std::ssize(kernel.signals), std::ssize(kernel.injections))) {}

  double work(const Worker& launch) const override {
    return static_cast<double>(launch.samples) * states_ * taps_ * launch.steps;
  }

  std::int64_t slices(const Worker& launch, int threads) const override {
    const bool has_timelines = line_.suits_timelines(launch.steps);
    const std::int64_t most = has_timelines ? divide_up(outputs_, delays::kTile) : line_.inputs;
    return std::min(Routine::slices(launch, threads), most);
  }

  void run(Worker& worker, const RowSpan&, const Slice& slice) override {
    delays::Synapses<T> synapses{.lags = worker.row<T>(kernel_.lags),
                                 .inputs = line_.inputs,
                                 .outputs = outputs_,
                                 .longest = line_.length - 1};
    if (line_.suits_timelines(worker.steps)) {
      synapses.columns = slice.of(outputs_, delays::kTile);
    } else {
      synapses.rows = slice.of(line_.inputs, 1);
    }
    for (std::int64_t sample = 0; sample < worker.samples; ++sample) {
      T* const sums = worker.row<T>(kernel_.traces ? kernel_.traces : kernel_.sum, sample);
      if (!kernel_.signals.empty()) {
        for (const std::int64_t tap : {0, 1}) read_and_decay(worker, sample, synapses, tap);
      } else if (kernel_.traces) {
        clear(synapses, sums);
      }
      if (!kernel_.injections.empty()) inject(worker, sample, synapses, sums);
    }
  }

 private:
  void clear(const delays::Synapses<T>& synapses, T* traces) const {
    const auto [first, count] = synapses.rows;
    for (std::int64_t matrix = 0; matrix < 2 * states_; ++matrix) {
      for (std::int64_t i = first; i < first + count; ++i) {
        T* const row = traces + (matrix * line_.inputs + i) * outputs_;
        std::fill_n(row + synapses.columns.first, synapses.columns.count, 0);
      }
    }
  }

  void read_and_decay(Worker& worker, std::int64_t sample, const delays::Synapses<T>& synapses,
                      std::int64_t tap) const {
    const Slice::Range columns = synapses.columns;
    const std::int64_t first_row = (tap * line_.inputs + synapses.rows.first) * outputs_;
    const T** const signals = worker.bounds.reserve<const T*>(states_ + states_ * states_);
    const T** const decays = signals + states_;
    const auto find = [&](Ref ref) { return worker.row<T>(ref, sample) + columns.first; };
    std::ranges::transform(kernel_.signals, signals, find);
    std::ranges::transform(kernel_.decays, decays, find);
    machine_kernels<T>().read_and_decay(
        {.traces = find(kernel_.traces) + first_row,
         .sum = find(kernel_.sum) + first_row,
         .signals = signals,
         .decays = kernel_.decays.empty() ? nullptr : decays,
         .states = states_,
         .state_stride = taps_,
         .rows = synapses.rows.count,
         .row_stride = outputs_,
         .columns = columns.count,
         .spare = worker.values.reserve<T>(states_ * kLine / sizeof(T))});
  }

  void inject(Worker& worker, std::int64_t sample, const delays::Synapses<T>& synapses,
              T* sums) const {
    const std::vector<Ref>& injections = kernel_.injections;
    if (line_.suits_timelines(worker.steps)) {
      const delays::LineEvents<T> x = line_.list_events(worker, sample);
      T* const room =
          worker.panels.reserve<T>(delays::room_for_timelines(worker.steps - x.earliest));
      for (std::int64_t a = 0; a < states_; ++a) {
        const Rows<const T> g = worker.rows<const T>(injections[a], {sample, 0, worker.steps, 1});
        loops_.gather(synapses, x, g, worker.steps, sums + a * taps_, room);
      }
      return;
    }
    const std::span g(worker.values.reserve<const T*>(states_), states_);
    for (std::int64_t step = 0; step < worker.steps; ++step) {
      for (std::int64_t a = 0; a < states_; ++a) g[a] = worker.row<T>(injections[a], sample, step);
      loops_.correlate(synapses, line_.recent(worker, {sample, step}, outputs_), g, sums);
    }
  }

  const delays::Loops<T>& loops_ = delays::loops<T>();
  const kernel::DelaySum& kernel_;
  LineReader<T> line_;
  std::int64_t outputs_, taps_, states_;
};

template <class T>
class RememberRoutine final : public Routine {
 public:
  RememberRoutine(const kernel::Remember& kernel, const Setting& setting)
      : out_(kernel.out), line_(kernel.line, setting) {}

  void run(Worker& worker, const RowSpan& rows, const Slice&) override {
    for (std::int64_t r = 0; r < rows.count; ++r) {
      const std::int64_t sample = rows.single(r).sample;
      T* const out = worker.row<T>(out_, sample);
      for (std::int64_t age = 0; age < line_.length; ++age) {
        std::copy_n(line_.row(worker, sample, worker.steps - 1 - age), line_.inputs,
                    out + age * line_.inputs);
      }
    }
  }

 private:
  Ref out_;
  LineReader<T> line_;
};

}  // namespace

RoutinePtr prepare(const kernel::Delay& kernel, const Setting& setting) {
  return make_routine<DelayRoutine>(kernel, setting);
}

RoutinePtr prepare(const kernel::DelayBack& kernel, const Setting& setting) {
  return make_routine<DelayBackRoutine>(kernel, setting);
}

RoutinePtr prepare(const kernel::DelaySum& kernel, const Setting& setting) {
  return make_routine<DelaySumRoutine>(kernel, setting);
}

RoutinePtr prepare(const kernel::Remember& kernel, const Setting& setting) {
  return make_routine<RememberRoutine>(kernel, setting);
}

}  // namespace spiketrace::cpu
