#include "learn/factored/held_matrix.h"

#include <cmath>
#include <numeric>
#include <optional>

#include "base/dispatch.h"
#include "compiler/block_task.h"
#include "learn/factored/gram.h"
#include "learn/factored/history.h"
#include "learn/factored/row_optimizer.h"

namespace spiketrace::factored {
namespace {

const std::string kUpdateNumbers = "update_numbers";

/// Those of `events` from the first of `rows` to the last.
RowList within(RowList events, RowList rows) {
  return {std::ranges::lower_bound(events, rows.front()),
          std::ranges::upper_bound(events, rows.back())};
}

template <class T>
class Matrix final : public HeldMatrix {
 public:
  Matrix(const FactoredMatrix& matrix, const Holder& holder)
      : matrix_(matrix),
        holder_(holder),
        adds_to_weights_(is_proportional(holder.updater, matrix)),
        history_(matrix.is_lazy && adds_to_weights_ ? std::optional(History(matrix))
                                                    : std::nullopt),
        kept_(holder.stream.device(), holder.stream.dtype()),
        scratch_(holder.stream.device(), holder.stream.dtype()),
        synapses_(matrix),
        factors_(matrix, holder.samples, holder.stream, holder.block),
        published_(holder.parameters.at(ports::parameter(matrix.path))),
        weights_(history_ ? copy_weights() : published_),
        traces_(hold_traces()),
        gram_(matrix, traces_, kept_),
        optimizer_(matrix, holder.updater, row_of(weights_)),
        column_squares_(scratch_row("column squares")),
        scales_(scratch_row("scales")),
        zeros_(scratch_row("zeros")),
        cotangents_(*scratch_.obtain_reals("cotangents", matrix.outputs, kMostTerms).on_host()),
        all_rows_(matrix.inputs) {
    std::iota(all_rows_.begin(), all_rows_.end(), 0);
    make_entries();
    divide_rows();
  }

  bool is_lazy() const override { return history_.has_value(); }
  Array& weights() override { return weights_; }

  void catch_up(const Word* rows) override {
    if (history_) replay(history_->take_missed(rows));
  }

  double measure(std::int64_t steps, bool has_gradient, bool has_values) override {
    factors_.read(steps, has_gradient, has_values);
    // A block need not have read the matrix at all.
    if (history_) replay(history_->take_missed(factors_.active_rows()));
    gram_.measure(factors_, column_squares_);
    // Rounding can leave a sum of squares just below zero.
    return std::abs(kernels_.sum(column_squares_, matrix_.outputs));
  }

  bool begin_update(const UpdateNumbers* numbers) override {
    if (numbers != nullptr) optimizer_.begin(*numbers, column_squares_, scales_);
    write_latest(numbers != nullptr ? scales_ : zeros_);
    sum_ = numbers != nullptr && adds_to_weights_ ? row_of(weights_) : nullptr;
    optimizes_ = numbers != nullptr;
    if (history_) update_lazily();
    return std::isfinite(gram_.advance(factors_) + some_squared_decays());
  }

  std::int64_t weights_to_visit() const override { return history_ ? 0 : matrix_.size(); }

  void update_part(std::int64_t part, std::int64_t parts) override {
    if (!history_) visit_groups(part, parts);
  }

  void store_gradient() override {
    if (history_) replay(history_->take_missed(all_rows_));
    kernels_.fill(1, matrix_.outputs, scales_);
    write_latest(scales_);
    sum_ = row_of(holder_.updater.gradients().at(ports::kGradientPrefix + matrix_.path));
    visit_groups(0, 1);
  }

  void publish() override {
    if (history_) std::copy_n(row_of(weights_), matrix_.size(), row_of(published_));
    const auto missed = history_ ? history_->all_missed() : std::span<const Missed>();
    for (std::size_t k = 0; k < traces_.size(); ++k) {
      const auto [kind, values] = traces_[k];
      T* const published = row_of(holder_.stream.at(kind->port), factors_.traces()[k].sample);
      if (values == published) continue;
      std::vector<T> of_inputs(kind->is_per_input ? matrix_.inputs : 0);
      T* const copy = kind->is_per_input ? of_inputs.data() : published;
      std::copy_n(values, matrix_.size_of(*kind), copy);
      synapses_.catch_up(row_of(published_), {kind, copy}, missed, entries_[k]);
      if (!kind->is_per_input || kind->is_kept_by_block) continue;
      for (std::int64_t i = 0; i < matrix_.inputs; ++i)
        synapses_.for_each(i, [&](auto, auto slot) { published[slot] = of_inputs[i]; });
    }
  }

  void save(NamedTensors& arrays) const override {
    for (const auto& [name, array] : kept_.arrays()) arrays[saved_name(name)] = copy_of(*array);
    if (!history_) return;
    arrays[saved_name(kUpdateNumbers)] =
        Tensor(Tensor::from({matrix_.inputs + 1}, history_->save()), DType::int16);
  }

  bool restore(const NamedTensors& arrays) override {
    for (const auto& [name, array] : kept_.arrays()) {
      const auto found = arrays.find(saved_name(name));
      if (found == arrays.end() || !overwrite(*array, found->second)) return false;
    }
    if (!history_) return agrees_with_published();
    const auto numbers = arrays.find(saved_name(kUpdateNumbers));
    return numbers != arrays.end() && history_->restore(numbers->second.to_doubles()) &&
           agrees_with_published();
  }

 private:
  static T* row_of(const Array& array, std::int64_t sample = 0) {
    return array.on_host()->row<T>(sample);
  }

  T* scratch_row(const char* name) { return row_of(scratch_.obtain_reals(name, matrix_.outputs)); }

  Array& copy_weights() {
    Array& copy = kept_.obtain_reals("weights", matrix_.size());
    std::copy_n(row_of(published_), matrix_.size(), row_of(copy));
    return copy;
  }

  Traces<T> hold_trace(const FactoredTrace& kind, std::int64_t sample) {
    const std::int64_t size = matrix_.size_of(kind);
    const std::int64_t width = kind.is_kept_by_block ? size : kind.states * matrix_.size();
    T* const published =
        row_of(holder_.stream.obtain_reals(kind.port, width, holder_.samples), sample);
    if (!history_ && !kind.is_per_input) return {&kind, published};
    T* const copy = row_of(kept_.obtain_reals("trace:" + kind.name, size, holder_.samples), sample);
    if (!kind.is_per_input || kind.is_kept_by_block) {
      std::copy_n(published, size, copy);
      return {&kind, copy};
    }
    for (std::int64_t i = 0; i < matrix_.inputs; ++i)
      synapses_.for_each(i, [&](auto, auto slot) { copy[i] = published[slot]; });
    return {&kind, copy};
  }

  std::vector<Traces<T>> hold_traces() {
    std::vector<Traces<T>> traces;
    for (const auto& trace : factors_.traces())
      traces.push_back(hold_trace(*trace.kind, trace.sample));
    return traces;
  }

  /// A matrix that is not lazy has room only for the latest.
  void make_entries() {
    for (const auto& trace : factors_.traces()) {
      const std::int64_t rows = rows_in_entry(trace.kind->states);
      const HostRows& all =
          *(history_ ? kept_ : scratch_)
               .obtain_reals("history:" + trace.kind->name, matrix_.outputs, holder_.samples,
                             rows * (history_ ? history_->length() : 1))
               .on_host();
      const std::int64_t pitch = all.step_stride / sizeof(T);
      entries_.push_back({all.row<T>(trace.sample), pitch, rows * pitch});
    }
  }

  void divide_rows() {
    constexpr std::int64_t kWeightsInGroup = 2048;
    std::int64_t largest = 1;
    for (std::int64_t first = 0, end = 0; first < matrix_.inputs; first = end) {
      const auto weights_until = [&](std::int64_t row) {
        return synapses_.before(row) - synapses_.before(first);
      };
      end = first + 1;
      while (end < matrix_.inputs && weights_until(end + 1) <= kWeightsInGroup) ++end;
      largest = std::max(largest, weights_until(end));
      groups_.push_back(RowList(all_rows_).subspan(first, end - first));
    }
    gradients_ = *scratch_.obtain_reals("gradients", largest, history_ ? 1 : kMostParts).on_host();
  }

  /// Those of a trace, from the entry for this update on.
  Entries<T> latest(std::size_t k) const {
    Entries<T> entries = entries_[k];
    entries.data = entries.row(history_ ? history_->now() : 0, 0);
    return entries;
  }

  /// Writes this update's entries and cotangents, with each column of the gradient scaled.
  void write_latest(const T* scales) {
    const Combination<T> gradient = factors_.gradient();
    const auto scale = [&](std::int64_t term, T* to) {
      kernels_.multiply(gradient[term].coefficients, scales, matrix_.outputs, to);
    };
    for (std::size_t k = 0; k < traces_.size(); ++k) {
      const auto& trace = factors_.traces()[k];
      const std::int64_t states = trace.kind->states;
      const std::int64_t decays = trace.kind->is_per_input ? 1 : matrix_.outputs;
      for (std::int64_t c = 0; c < states; ++c) scale(trace.term + c, latest(k).row(0, c));
      for (std::int64_t c = 0; c < states * states; ++c)
        std::copy_n(trace.decays[c], decays, latest(k).row(0, states + c));
    }
    for (std::int64_t r = 0; r < std::ssize(factors_.inputs()); ++r)
      scale(factors_.trace_terms() + r, cotangents_.row<T>(r));
  }

  /// A sample's first input is taken in the same pass as its traces, so that most updates need
  /// only one. It reaches the weights with the first of them.
  Injection<T> first_injection(std::size_t k) const {
    const auto& trace = factors_.traces()[k];
    const std::int64_t input = trace.sample * std::ssize(factors_.inputs()) / holder_.samples;
    const bool is_samples_first = trace.kind == matrix_.traces.data();
    return {factors_.inputs()[input].values, is_samples_first ? cotangents_.row<T>(input) : zeros_,
            trace.injections.data()};
  }

  /// Adds these rows of the scaled gradient to `sum`, and advances their traces.
  void update_rows(RowList rows, Destination<T> sum) const {
    const auto inputs = factors_.inputs();
    const std::int64_t steps = std::ssize(inputs) / holder_.samples;
    for (std::size_t k = 0; k < traces_.size(); ++k) {
      const auto& trace = factors_.traces()[k];
      const std::int64_t first = trace.sample * steps;
      synapses_.advance(sum, traces_[k], rows, latest(k), first_injection(k));
      for (std::int64_t t = 1; t < steps; ++t) {
        synapses_.inject(traces_[k], within(inputs[first + t].events(), rows),
                         inputs[first + t].values, &trace.injections[t * trace.kind->states]);
      }
    }
    for (std::int64_t r = 0; r < std::ssize(inputs); ++r) {
      if (!traces_.empty() && r % steps == 0) continue;
      synapses_.add_outer(sum, within(inputs[r].events(), rows), inputs[r].values,
                          cotangents_.row<T>(r));
    }
  }

  /// Whether the gradient is only a trace per input and one input, each times a row.
  bool has_two_dense_terms() const {
    return !matrix_.connection && factors_.gradient().size() == 2 && traces_.size() == 1 &&
           traces_[0].kind->is_per_input;
  }

  void visit_groups(std::int64_t part, std::int64_t parts) {
    const std::int64_t first = std::ssize(groups_) * part / parts;
    const std::int64_t end = std::ssize(groups_) * (part + 1) / parts;
    T* const gradient = gradients_.row<T>(part);
    for (const RowList rows : std::span(groups_).subspan(first, end - first)) {
      if (sum_ == nullptr && optimizes_ && has_two_dense_terms()) {
        kernels_.advance_and_optimize(optimizer_.pass(), traces_[0].values, rows, matrix_.outputs,
                                      latest(0), first_injection(0));
        continue;
      }
      update_rows(rows, sum_ != nullptr ? Destination<T>{sum_} : Destination<T>{gradient, rows[0]});
      if (sum_ != nullptr) continue;
      synapses_.for_each_run(rows, [&](auto slot, auto place, auto adjacent) {
        if (optimizes_)
          return kernels_.optimize(optimizer_.pass(), slot, gradient + place, adjacent);
        std::fill_n(gradient + place, adjacent, 0);
      });
    }
  }

  void update_lazily() {
    const RowList active = factors_.active_rows();
    if (!active.empty()) update_rows(active, {row_of(weights_)});
    for (std::size_t k = 0; k < traces_.size(); ++k) {
      const Entries<T>& entries = entries_[k];
      const std::int64_t states = traces_[k].kind->states;
      const TracedRows<T> columns{.weights = entries.data,
                                  .traces = entries.row(0, states),
                                  .is_per_input = traces_[k].kind->is_per_input,
                                  .states = states,
                                  .columns = matrix_.outputs,
                                  .row_stride = entries.pitch,
                                  .trace_stride = entries.pitch,
                                  .state_stride = states * entries.pitch};
      kernels_.catch_up(columns, history_->columns_to_extend(states), entries);
    }
    if (traces_.empty()) return;  // Then a silent row misses nothing.
    history_->advance(active);
    replay(history_->take_overdue());
  }

  void replay(std::span<const Missed> missed) {
    for (std::size_t k = 0; k < traces_.size() && !missed.empty(); ++k)
      synapses_.catch_up(row_of(weights_), traces_[k], missed, entries_[k]);
  }

  /// The history's decays can overflow with no trace to show it, where a neuron is unstable and its
  /// inputs are all silent. Their squares do so well before.
  T some_squared_decays() {
    T sum = 0;
    for (std::size_t k = 0; k < traces_.size() && history_; ++k) {
      const FactoredTrace& kind = *traces_[k].kind;
      for (std::int64_t c = kind.states; c < rows_in_entry(kind.states) && !kind.is_per_input;
           ++c) {
        const T* const decays = entries_[k].row(history_->some_long_entry(), c);
        kernels_.multiply(decays, decays, matrix_.outputs, scales_);
        sum += kernels_.sum(scales_, matrix_.outputs);
      }
    }
    return sum;
  }

  std::string saved_name(const std::string& name) const {
    return kSavedLazy + matrix_.path + "/" + name;
  }

  bool agrees_with_published() {
    std::vector<Array*> arrays{&published_};
    for (const FactoredTrace& trace : matrix_.traces)
      arrays.push_back(&holder_.stream.at(trace.port));
    std::vector<Tensor> before(arrays.size());
    std::ranges::transform(arrays, before.begin(), [](Array* array) { return copy_of(*array); });
    publish();
    bool agrees = true;
    for (std::size_t k = 0; k < arrays.size(); ++k) {
      agrees = agrees && std::ranges::equal(copy_of(*arrays[k]).bytes(), before[k].bytes());
      overwrite(*arrays[k], before[k]);
    }
    return agrees;
  }

  const Kernels<T>& kernels_ = kernels<T>();
  const FactoredMatrix& matrix_;
  Holder holder_;
  bool adds_to_weights_;
  /// Set if it is lazy.
  std::optional<History> history_;
  /// What is saved, and what is not.
  PortSet kept_, scratch_;
  Synapses<T> synapses_;
  BlockFactors<T> factors_;
  /// The learner's weights, and those that are worked on.
  Array& published_;
  Array& weights_;
  /// Both in the order of `factors_.traces()`.
  std::vector<Traces<T>> traces_;
  std::vector<Entries<T>> entries_;
  Gram<T> gram_;
  RowOptimizer<T> optimizer_;

  // Rows with an entry for each output.
  T* column_squares_;
  T* scales_;
  const T* zeros_;
  /// By input.
  HostRows cotangents_;

  std::vector<std::uint32_t> all_rows_;
  /// All the rows, in groups that fit the first cache.
  std::vector<RowList> groups_;
  /// For each part: zeros, for the gradient of a group.
  HostRows gradients_;
  /// Where the groups' gradient is added. If null, it goes to the optimiser or nowhere.
  T* sum_ = nullptr;
  bool optimizes_ = false;
};

}  // namespace

std::unique_ptr<HeldMatrix> HeldMatrix::make(const FactoredMatrix& matrix, const Holder& holder) {
  return with_real_type(holder.stream.dtype(), [&]<class T>(T) -> std::unique_ptr<HeldMatrix> {
    return std::make_unique<Matrix<T>>(matrix, holder);
  });
}

}  // namespace spiketrace::factored
