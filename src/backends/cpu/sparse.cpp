// The kernels whose matrix is sparse or generated.

#include "events/sparse.h"

#include "backends/cpu/left_operand.h"
#include "backends/cpu/routine.h"
#include "events/visit.h"

namespace spiketrace::cpu {
namespace {

/// Lists the events of a product's left operand, in the worker's memory.
template <class T>
class EventLister {
 public:
  EventLister(const Events& x, const Connection& connection)
      : x_(x), inputs_(connection.inputs()) {}

  /// `inputs` begin at a whole word.
  ActiveRow<T> list(Worker& worker, const RowSpan& at, std::int64_t run,
                    Slice::Range inputs) const {
    const Word* bits = worker.row<Word>(x_.bits, at.sample, at.step) + run * words_for(inputs_) +
                       inputs.first / kWordBits;
    const std::int64_t words = words_for(inputs.count), count = kernels_.count(bits, words);
    worker.counters.events += count;
    ++worker.counters.event_rows;
    if (count == 0) return {};
    const std::int64_t room = room_for_events(count);
    const std::span ids(worker.ids.reserve<std::uint32_t>(room), count);
    kernels_.compact(bits, words, static_cast<double>(count) / words, ids.data());
    for (std::uint32_t& id : ids) id += inputs.first;
    if (!x_.values) return {ids};
    const T* const all = worker.row<T>(x_.values, at.sample, at.step) + run * inputs_;
    T* const values = worker.values.reserve<T>(room);
    std::ranges::transform(ids, values, [&](std::uint32_t id) { return all[id]; });
    return {ids, values};
  }

  ActiveRow<T> list(Worker& worker, const RowSpan& at, std::int64_t run) const {
    return list(worker, at, run, {0, inputs_});
  }

 private:
  const BitKernels& kernels_ = bit_kernels();
  Events x_;
  std::int64_t inputs_;
};

template <class T>
class SparseProductRoutine final : public Routine {
 public:
  SparseProductRoutine(const kernel::Product& kernel, const Setting& setting)
      : kernel_(kernel),
        lister_(kernel.x, kernel.connection),
        runs_(setting.format(kernel.out).width / kernel.connection.outputs()),
        has_shared_weights_(!kernel.matrix ||
                            setting.program.buffers[kernel.matrix.buffer].storage ==
                                Storage::shared) {}

  Slicing slicing() const override {
    // Each slice passes over every synapse of the events, which pays only where those are few.
    constexpr double kMostFanIn = 200;
    const Connection& connection = kernel_.connection;
    const bool is_light = !connection.wiring->generator() &&
                          connection.wiring->size() < kMostFanIn * connection.outputs();
    // Values or plastic weights might be overwritten by another slice.
    const bool is_safe = runs_ == 1 && !kernel_.x.values && has_shared_weights_;
    return {.width = is_light && is_safe ? connection.outputs() : 0, .reads_all = true};
  }

  void run(Worker& worker, const RowSpan& rows, const Slice& slice) override {
    const Connection& connection = kernel_.connection;
    const auto [first, count] = slice.of(connection.outputs(), Slicing::kUnit);
    const ExecutionTrace before = worker.counters;
    const Rows<const T> weights = worker.rows<const T>(kernel_.matrix, rows);
    const Rows<T> out = worker.rows<T>(kernel_.out, rows);
    for (std::int64_t r = 0; r < rows.count; ++r) {
      for (std::int64_t run = 0; run < runs_; ++run) {
        const ActiveRow<T> x = lister_.list(worker, rows.single(r), run);
        T* const spare =
            worker.panels.reserve<T>(SparseKernels<T>::spare_for(connection, std::ssize(x.ids)));
        SparseKernels<T>::product(connection, x, weights[r], {first, count},
                                  out[r] + run * connection.outputs(), spare,
                                  slice.count == 1 ? worker.idle_pool : nullptr);
      }
    }
    // Every slice has listed all the events, and they count once.
    if (slice.index > 0) worker.counters = before;
  }

 private:
  const kernel::Product& kernel_;
  EventLister<T> lister_;
  std::int64_t runs_;
  bool has_shared_weights_;
};

/// Each slice owns some inputs, and so their synapses.
template <class T>
class SparseOuterRoutine final : public Routine {
 public:
  SparseOuterRoutine(const kernel::Outer& kernel, const Setting& setting)
      : kernel_(kernel),
        lister_(kernel.x, kernel.connection),
        runs_(setting.format(kernel.g).width / kernel.connection.outputs()) {}

  double work(const Worker& launch) const override {
    return 0.25 * kernel_.connection.wiring->size() * launch.samples * launch.steps;
  }

  void run(Worker& worker, const RowSpan&, const Slice& slice) override {
    const Connection& connection = kernel_.connection;
    const Slice::Range inputs = slice.of(connection.inputs(), kWordBits);
    const std::int64_t samples = kernel_.rows == Storage::shared ? 1 : worker.samples;
    const std::int64_t steps = kernel_.rows == Storage::block ? worker.steps : 1;
    for (std::int64_t sample = 0; sample < samples; ++sample) {
      for (std::int64_t step = 0; step < steps; ++step) {
        for (std::int64_t run = 0; run < runs_; ++run) {
          SparseKernels<T>::outer(
              connection, lister_.list(worker, {sample, step}, run, inputs),
              worker.row<T>(kernel_.g, sample, step) + run * connection.outputs(),
              worker.row<T>(kernel_.sum));
        }
      }
    }
  }

 private:
  const kernel::Outer& kernel_;
  EventLister<T> lister_;
  std::int64_t runs_;
};

/// A sample's traces are e[run][state][synapse]. Each slice owns some inputs.
template <class T>
class SparseTraceRoutine final : public Routine {
 public:
  SparseTraceRoutine(const kernel::SynapseTrace& kernel, const Setting& setting)
      : kernel_(kernel),
        lister_(kernel.x, kernel.connection),
        synapses_(kernel.connection.wiring->stored()),
        states_(std::max(std::ssize(kernel.signals), std::ssize(kernel.injections))),
        runs_(setting.format(kernel.traces).width / (states_ * synapses_)) {}

  double work(const Worker& launch) const override { return 4.0 * launch.samples * synapses_; }

  void run(Worker& worker, const RowSpan&, const Slice& slice) override {
    const Slice::Range inputs = slice.of(kernel_.inputs, kWordBits);
    for (std::int64_t sample = 0; sample < worker.samples; ++sample) {
      for (std::int64_t run = 0; run < runs_; ++run) {
        const Rows<T> traces{worker.row<T>(kernel_.traces, sample) + run * states_ * synapses_,
                             synapses_};
        read_and_decay(worker, sample, run, inputs, traces);
        for (std::int64_t step = 0; !kernel_.injections.empty() && step < worker.steps; ++step) {
          const ActiveRow<T> x = lister_.list(worker, {sample, step}, run, inputs);
          for (std::int64_t a = 0; a < states_; ++a) {
            SparseKernels<T>::outer(
                kernel_.connection, x,
                worker.row<T>(kernel_.injections[a], sample, step) + run * kernel_.outputs,
                traces[a]);
          }
        }
      }
    }
  }

 private:
  void read_and_decay(Worker& worker, std::int64_t sample, std::int64_t run, Slice::Range inputs,
                      Rows<T> traces) const {
    const auto** const factors = worker.bounds.reserve<const T*>(states_ * (states_ + 1));
    std::int64_t count = 0;
    for (const std::vector<Ref>* list : {&kernel_.signals, &kernel_.decays}) {
      for (const Ref ref : *list)
        factors[count++] = worker.row<T>(ref, sample) + run * kernel_.outputs;
    }
    T* const before = worker.panels.reserve<T>(states_);
    T* const sum = count > 0 ? worker.row<T>(kernel_.sum) : nullptr;
    const auto contract = [&](std::int64_t row, std::int64_t j) {
      T total = 0;
      for (std::int64_t c = 0; c < states_; ++c) total += factors[row * states_ + c][j] * before[c];
      return total;
    };
    const Fanout& fanout = kernel_.connection.by_input();
    for (std::int64_t i = inputs.first; i < inputs.first + inputs.count; ++i) {
      for_each_stored(fanout, i, [&](std::int64_t j, std::int64_t slot) {
        for (std::int64_t a = 0; a < states_; ++a) before[a] = traces[a][slot];
        if (sum != nullptr) sum[slot] += contract(0, j);
        if (kernel_.injections.empty()) return;
        for (std::int64_t a = 0; a < states_; ++a)
          traces[a][slot] = sum != nullptr ? contract(a + 1, j) : 0;
      });
    }
  }

  const kernel::SynapseTrace& kernel_;
  EventLister<T> lister_;
  std::int64_t synapses_, states_, runs_;
};

template <class T>
class PlasticityRoutine final : public Routine {
 public:
  PlasticityRoutine(const kernel::Plasticity& kernel, const Setting&)
      : kernel_(kernel), lister_({kernel.spikes}, kernel.connection) {}

  void run(Worker& worker, const RowSpan& rows, const Slice&) override {
    const Rows<T> in = worker.rows<T>(kernel_.in, rows), out = worker.rows<T>(kernel_.out, rows),
                  trace = worker.rows<T>(kernel_.trace, rows);
    for (std::int64_t r = 0; r < rows.count; ++r) {
      if (in[r] != out[r]) std::copy_n(in[r], kernel_.connection.wiring->stored(), out[r]);
      SparseKernels<T>::update(kernel_.connection, lister_.list(worker, rows.single(r), 0).ids,
                               trace[r], kernel_.low, kernel_.high, out[r]);
    }
  }

 private:
  const kernel::Plasticity& kernel_;
  EventLister<T> lister_;
};

}  // namespace

RoutinePtr prepare_sparse(const kernel::Product& kernel, const Setting& setting) {
  return make_routine<SparseProductRoutine>(kernel, setting);
}

RoutinePtr prepare_sparse(const kernel::Outer& kernel, const Setting& setting) {
  return make_routine<SparseOuterRoutine>(kernel, setting);
}

RoutinePtr prepare_sparse(const kernel::SynapseTrace& kernel, const Setting& setting) {
  return make_routine<SparseTraceRoutine>(kernel, setting);
}

RoutinePtr prepare(const kernel::Plasticity& kernel, const Setting& setting) {
  return make_routine<PlasticityRoutine>(kernel, setting);
}

}  // namespace spiketrace::cpu
