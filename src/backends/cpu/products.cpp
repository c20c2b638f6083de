// The three kernels that multiply by x: forward, into a gradient, and into a trace. The last two
// transpose x, so that all three sum rows in registers and none scatters.

#include <array>
#include <numeric>
#include <optional>

#include "backends/cpu/left_operand.h"
#include "backends/cpu/machine.h"
#include "backends/cpu/panels.h"
#include "backends/cpu/routine.h"
#include "base/fail.h"

namespace spiketrace::cpu {
namespace {

/// The most inputs that one slice transposes at once. Their lists' ends then fit the first cache.
constexpr std::int64_t kMaxTransposed = 1024;

/// The sizes of `x @ matrix`, in which x has `runs` runs of `inputs` entries.
struct ProductShape {
  ProductShape(const RowFormat& x, std::int64_t result_width)
      : inputs(x.inner), runs(x.width / x.inner), outputs(result_width / runs) {
    constexpr std::int64_t kMaxInputs = std::int64_t{1} << 31;
    if (inputs > kMaxInputs)
      fail("a matrix has {} rows; split it into parts of at most {}", inputs, kMaxInputs);
  }

  template <class T>
  EventRow<T> run_of(const Word* bits, const T* values, std::int64_t run) const {
    return {bits + run * words_for(inputs), values == nullptr ? nullptr : values + run * inputs};
  }

  template <class T>
  EventRow<T> run_at(const Worker& worker, const Events& x, std::int64_t sample, std::int64_t step,
                     std::int64_t run) const {
    return run_of<T>(worker.row<Word>(x.bits, sample, step),
                     x.values ? worker.row<T>(x.values, sample, step) : nullptr, run);
  }

  std::int64_t inputs, runs, outputs;
};

template <class T>
using Chunk = std::array<EventRow<T>, LeftOperand<T>::kMaxRows>;

template <class T>
class ProductRoutine final : public Routine {
 public:
  ProductRoutine(const kernel::Product& kernel, const Setting& setting)
      : kernel_(kernel),
        shape_(setting.format(kernel.x.bits), setting.format(kernel.out).width),
        // Event lists are indexed with 32 bits.
        most_rows_(
            std::clamp<std::int64_t>((1 << 24) / shape_.inputs, 1, LeftOperand<T>::kMaxRows)) {}

  void run(Worker& worker, const RowSpan& rows, const Slice&) override {
    const Rows<const Word> bits = worker.rows<const Word>(kernel_.x.bits, rows);
    const Rows<const T> values = worker.rows<const T>(kernel_.x.values, rows);
    const Rows<T> out = worker.rows<T>(kernel_.out, rows);
    if (shape_.runs == 1) return multiply(worker, bits, values, out, rows.count);
    for (std::int64_t r = 0; r < rows.count; ++r) {
      multiply(worker, {bits[r], words_for(shape_.inputs)},
               {values[r], kernel_.x.values ? shape_.inputs : 0}, {out[r], shape_.outputs},
               shape_.runs);
    }
  }

 private:
  void multiply(Worker& worker, Rows<const Word> bits, Rows<const T> values, Rows<T> out,
                std::int64_t count) const {
    const T* const weights = worker.row<T>(kernel_.matrix);
    const Panels<T> matrix = worker.has_plain_matrices
                                 ? Panels<T>{weights, shape_.outputs, shape_.outputs}
                                 : PanelLayout<T>(shape_.inputs, shape_.outputs).at(weights);
    LeftOperand<T> x = blank_;
    Chunk<T> chunk;
    for (std::int64_t first = 0; first < count; first += most_rows_) {
      const std::int64_t size = std::min(most_rows_, count - first);
      for (std::int64_t r = 0; r < size; ++r) chunk[r] = {bits[first + r], values[first + r]};
      x.assign(worker, std::span(chunk).first(size), shape_.inputs);
      x.multiply(0, matrix, {out[first], size, out.stride});
    }
  }

  const kernel::Product& kernel_;
  ProductShape shape_;
  std::int64_t most_rows_;
  LeftOperand<T> blank_;
};

/// Each slice owns a block of the sum and adds the rows to it in order, in chunks of a fixed size,
/// so the bits do not depend on the number of slices.
template <class T>
class OuterRoutine final : public Routine {
 public:
  OuterRoutine(const kernel::Outer& kernel, const Setting& setting)
      : kernel_(kernel), shape_(setting.format(kernel.x.bits), setting.format(kernel.g).width) {}

  std::int64_t slices(const Worker& launch, int threads) const override {
    const double work = static_cast<double>(row_count(launch)) * shape_.inputs * shape_.outputs;
    return std::min(slices_for(work / 16, threads), words_for(shape_.inputs) * panel_count());
  }

  void run(Worker& worker, const RowSpan&, const Slice& slice) override {
    // Slices that share inputs each transpose them, and slices that share outputs each copy them.
    // With few rows, whole rows of the sum stay with the thread that next updates them.
    const bool wide = 2 * shape_.outputs >= shape_.inputs && row_count(worker) > 8;
    const std::int64_t across = wide ? std::gcd(slice.count, panel_count()) : 1;
    const Slice::Range outputs =
        Slice{slice.index % across, across}.of(shape_.outputs, Panels<T>::kColumns);
    const Slice::Range inputs =
        Slice{slice.index / across, slice.count / across}.of(shape_.inputs, kWordBits);
    const std::int64_t rows = inputs.count > 0 ? row_count(worker) : 0;
    if (rows == 1 && outputs.count == shape_.outputs) return add_one_row(worker, inputs);
    for (std::int64_t first = 0; first < rows; first += kChunk) {
      add_chunk(worker, {first, std::min(kChunk, rows - first)}, inputs, outputs);
    }
  }

 private:
  static constexpr std::int64_t kChunk = LeftOperand<T>::kMaxRows;

  std::int64_t panel_count() const { return divide_up(shape_.outputs, Panels<T>::kColumns); }
  std::int64_t steps(const Worker& launch) const {
    return kernel_.rows == Storage::block ? launch.steps : 1;
  }
  std::int64_t row_count(const Worker& launch) const {
    return (kernel_.rows == Storage::shared ? 1 : launch.samples) * steps(launch) * shape_.runs;
  }

  /// A lone row is its own transpose: each input's list is that row, or is empty.
  void add_one_row(Worker& worker, Slice::Range inputs) const {
    const EventRow<T> x = shape_.run_at<T>(worker, kernel_.x, 0, 0, 0);
    auto* const begin = worker.bounds.reserve<std::uint32_t>(3 * inputs.count);
    std::uint32_t *const end = begin + inputs.count, *const ids = end + inputs.count;
    for (std::uint32_t k = 0; k < inputs.count; ++k) {
      const std::uint64_t i = inputs.first + k;
      begin[k] = k;
      ids[k] = 0;
      end[k] = k + (x.bits[i / kWordBits] >> i % kWordBits & 1);
    }
    ++worker.counters.event_rows;
    worker.counters.events +=
        bit_kernels().count(x.bits + inputs.first / kWordBits, words_for(inputs.count));
    real_kernels<T>().event_product(
        {begin, end, ids, x.values == nullptr ? nullptr : x.values + inputs.first},
        {worker.row<T>(kernel_.g), shape_.outputs, shape_.outputs},
        {worker.row<T>(kernel_.sum) + inputs.first * shape_.outputs, inputs.count, shape_.outputs,
         true});
  }

  /// Short and evenly spaced rows need no copy in panels.
  std::optional<Panels<T>> rows_in_place(const Worker& worker, Slice::Range rows,
                                         Slice::Range outputs) const {
    const BufferView& view = worker.views[kernel_.g.buffer];
    const bool is_even = kernel_.rows == Storage::block && shape_.runs == 1 &&
                         view.sample_stride == worker.steps * view.step_stride;
    if (!is_even || view.step_stride > real_kernels<T>().plain_row_bytes) return std::nullopt;
    const std::int64_t stride = view.step_stride / sizeof(T);
    return Panels<T>{worker.row<T>(kernel_.g) + rows.first * stride + outputs.first, outputs.count,
                     stride};
  }

  void add_chunk(Worker& worker, Slice::Range rows, Slice::Range inputs,
                 Slice::Range outputs) const {
    const PanelLayout<T> layout(rows.count, outputs.count);
    const std::optional<Panels<T>> in_place = rows_in_place(worker, rows, outputs);
    T* const g = in_place ? nullptr : worker.panels.reserve<T>(layout.size());
    Chunk<T> chunk;
    std::int64_t run = rows.first % shape_.runs;
    std::int64_t step = rows.first / shape_.runs % steps(worker);
    std::int64_t sample = rows.first / shape_.runs / steps(worker);
    for (std::int64_t r = 0; r < rows.count; ++r) {
      chunk[r] = shape_.run_at<T>(worker, kernel_.x, sample, step, run);
      if (!in_place)
        layout.set_row(
            g, r, worker.row<T>(kernel_.g, sample, step) + run * shape_.outputs + outputs.first);
      if (++run < shape_.runs) continue;
      run = 0;
      if (++step < steps(worker)) continue;
      step = 0;
      ++sample;
    }
    LeftOperand<T> x;
    for (std::int64_t done = 0; done < inputs.count; done += kMaxTransposed) {
      const Slice::Range some{inputs.first + done, std::min(kMaxTransposed, inputs.count - done)};
      x.assign_transposed(worker, std::span(chunk).first(rows.count), some);
      T* const sum = worker.row<T>(kernel_.sum) + some.first * shape_.outputs + outputs.first;
      x.multiply(0, in_place.value_or(layout.at(g)), {sum, some.count, shape_.outputs, true});
    }
  }

  const kernel::Outer& kernel_;
  ProductShape shape_;
};

/// Each slice owns some inputs. It passes over their traces once, a few rows at a time, so that
/// reading, decaying and injecting all find them in the cache.
template <class T>
class TraceRoutine final : public Routine {
 public:
  TraceRoutine(const kernel::SynapseTrace& kernel, const Setting& setting)
      : kernel_(kernel),
        inputs_(kernel.inputs),
        outputs_(kernel.outputs),
        states_(std::max(std::ssize(kernel.signals), std::ssize(kernel.injections))),
        runs_(setting.format(kernel.traces).width / (states_ * inputs_ * outputs_)),
        shape_({RowFormat::Kind::bits, runs_ * inputs_, inputs_}, runs_ * outputs_) {}

  std::int64_t slices(const Worker& launch, int threads) const override {
    const double work = static_cast<double>(launch.samples) * runs_ * inputs_ * outputs_;
    return std::max(std::min(slices_for(work, threads), words_for(inputs_)),
                    divide_up(inputs_, kMaxTransposed));
  }

  void run(Worker& worker, const RowSpan&, const Slice& slice) override {
    const Slice::Range inputs = slice.of(inputs_, kWordBits);
    for (std::int64_t sample = 0; sample < worker.samples; ++sample) {
      for (std::int64_t run = 0; run < runs_; ++run) {
        std::int64_t step = 0;
        do {
          const std::int64_t count =
              kernel_.injections.empty() ? 0 : std::min(kChunk, worker.steps - step);
          pass(worker, sample, run, {step, count}, inputs);
          step += kChunk;
        } while (!kernel_.injections.empty() && step < worker.steps);
      }
    }
  }

 private:
  static constexpr std::int64_t kChunk = LeftOperand<T>::kMaxRows;
  static constexpr std::int64_t kRowsAtOnce = 24;

  void pass(Worker& worker, std::int64_t sample, std::int64_t run, Slice::Range steps,
            Slice::Range inputs) const {
    const PanelLayout<T> layout(steps.count, outputs_);
    T* const injections = worker.panels.reserve<T>(states_ * (layout.size() + outputs_));
    T* const spare = injections + states_ * layout.size();
    Chunk<T> chunk;
    for (std::int64_t t = 0; t < steps.count; ++t) {
      chunk[t] = shape_.run_at<T>(worker, kernel_.x, sample, steps.first + t, run);
      for (std::int64_t a = 0; a < states_; ++a) {
        layout.set_row(
            injections + a * layout.size(), t,
            worker.row<T>(kernel_.injections[a], sample, steps.first + t) + run * outputs_);
      }
    }
    LeftOperand<T> x;
    if (steps.count > 0) x.assign_transposed(worker, std::span(chunk).first(steps.count), inputs);

    const bool has_past = !kernel_.signals.empty();
    const Rows<T> traces{worker.row<T>(kernel_.traces, sample) + run * states_ * inputs_ * outputs_,
                         inputs_ * outputs_};
    for (std::int64_t done = 0; done < inputs.count; done += kRowsAtOnce) {
      const std::int64_t first = inputs.first + done;
      const std::int64_t count = std::min(kRowsAtOnce, inputs.count - done);
      for (std::int64_t i = first; has_past && steps.first == 0 && i < first + count; ++i) {
        read_and_decay(worker, sample, run, i, {traces.data + i * outputs_, traces.stride}, spare);
      }
      for (std::int64_t a = 0; steps.count > 0 && a < states_; ++a) {
        x.multiply(done, layout.at(injections + a * layout.size()),
                   {traces[a] + first * outputs_, count, outputs_, has_past || steps.first > 0});
      }
    }
  }

  /// `trace` has one row for each state.
  void read_and_decay(const Worker& worker, std::int64_t sample, std::int64_t run,
                      std::int64_t input, Rows<T> trace, T* spare) const {
    const auto contract = [&](const Ref* factors, T* to, bool accumulate) {
      for (std::int64_t c = 0; c < states_; ++c) {
        kernels_.multiply(worker.row<T>(factors[c], sample) + run * outputs_, trace[c], outputs_,
                          to, accumulate || c > 0);
      }
    };
    contract(kernel_.signals.data(), worker.row<T>(kernel_.sum) + input * outputs_, true);
    if (kernel_.decays.empty()) return;
    if (states_ == 1) return contract(kernel_.decays.data(), trace[0], false);
    for (std::int64_t a = 0; a < states_; ++a)
      contract(&kernel_.decays[a * states_], spare + a * outputs_, false);
    for (std::int64_t a = 0; a < states_; ++a)
      std::copy_n(spare + a * outputs_, outputs_, trace[a]);
  }

  const MachineKernels<T>& kernels_ = machine_kernels<T>();
  const kernel::SynapseTrace& kernel_;
  std::int64_t inputs_, outputs_, states_, runs_;
  ProductShape shape_;
};

}  // namespace

RoutinePtr prepare(const kernel::Product& kernel, const Setting& setting) {
  if (kernel.connection) return prepare_sparse(kernel, setting);
  return make_routine<ProductRoutine>(kernel, setting);
}

RoutinePtr prepare(const kernel::Outer& kernel, const Setting& setting) {
  if (kernel.connection) return prepare_sparse(kernel, setting);
  return make_routine<OuterRoutine>(kernel, setting);
}

RoutinePtr prepare(const kernel::SynapseTrace& kernel, const Setting& setting) {
  if (kernel.connection) return prepare_sparse(kernel, setting);
  return make_routine<TraceRoutine>(kernel, setting);
}

}  // namespace spiketrace::cpu
