#include "learn/program_objective.h"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "learn/snapshots.h"

namespace spiketrace {
namespace {

const std::string kSavedBeliefs = sum_product::kSavedLoss + ".log_beliefs";
const std::string kSavedMeans = sum_product::kSavedLoss + ".label_means";

/// No mean falls below this, so that its logarithm stays modest.
constexpr double kLeastMean = 1e-6;

}  // namespace

ProgramObjective::ProgramObjective(ProgramLoss loss, Engine& engine)
    : loss_(std::move(loss)), engine_(engine) {
  if (engine.rule().follows_modulator())
    fail("{} learns from a modulator, and not from a loss; choose another rule",
         to_string(engine.options().rule));
  if (engine.model().output.dims != Dims{loss_.outputs()})
    fail(
        "the model's output has the shape {}, and the program's networks have {} labels in all; "
        "make them equal",
        to_string(engine.model().output.dims), loss_.outputs());
  if (!loss_.options().balance) return;
  for (const auto& network : loss_.circuit().networks)
    label_means_.insert(label_means_.end(), network.outputs(), 1.0 / network.outputs());
}

ProgramObjective::Scales ProgramObjective::scales_for(const Request& request) const {
  const double all_steps = std::max(static_cast<double>(request.steps * request.samples), 1.0);
  if (engine_.model().penalty < 0 || !request.batch.mask) return {all_steps};
  const std::vector<double> mask = Tensor(*request.batch.mask).to_doubles();
  const double counted = std::max(std::reduce(mask.begin(), mask.end()), 1.0);
  // Processes weigh their means by `summed`, so there it must follow the groups, and not the mask.
  if (request.options.reduction == Reduction::mean) return {all_steps, all_steps / counted};
  return {counted};
}

ProgramObjective::Outcome ProgramObjective::run(const Request& request, const RunPass& run_pass) {
  const auto& [batch, options, steps, samples, stream, gradients] = request;
  const bool learns = gradients != nullptr;
  if (batch.per_step && *batch.per_step == (loss_.options().across == "samples"))
    fail("per_step is {}, and the loss's readings are {}; leave per_step out", *batch.per_step,
         loss_.options().across);
  sum_product::Call call{steps, samples, batch.targets, batch.mask};
  if (options.carry && std::ssize(log_beliefs_) == samples * loss_.circuit().states)
    call.log_beliefs = log_beliefs_;
  if (learns) call.label_means = label_means_;
  if (!infer_) infer_ = engine_.device().load_circuit(loss_.circuit());
  call.infer = infer_;
  const auto scorer = sum_product::Scorer::make(loss_.circuit(), std::move(call));

  const Scales scales = scales_for(request);
  CallOptions watching = options;
  watching.on_outputs = [&](std::int64_t first_step, const TensorView& outputs) {
    try {
      scorer->see(outputs);
    } catch (const DivergenceError&) {
      throw;
    } catch (const ValueError& error) {
      fail("{}{}", error.what(),
           request.options.carry ? ". The stream has gone part of the way, so reset it first" : "");
    }
    if (request.gradients == nullptr) scorer->forget_settled();
    if (request.options.on_outputs) request.options.on_outputs(first_step, outputs);
  };
  Pass pass;
  if (learns) {
    tape_.clear();
    pass.tape = &tape_;
    pass.after_forward_half = [&] { run_settled_blocks(request, scales, *scorer); };
  }
  Result result;
  try {
    result = run_pass(pass, watching);
  } catch (...) {
    if (learns && !tape_.blocks.empty()) stream.drop_traces();  // They would miss the steps taken.
    throw;
  }
  if (options.carry) log_beliefs_ = scorer->log_beliefs();
  if (learns) update_label_means(*scorer, options.sum_across);
  result.weight = static_cast<double>(scorer->groups());
  result.loss =
      scorer->loss() / (options.reduction == Reduction::mean ? std::max(result.weight, 1.0) : 1);
  return {std::move(result), scales.summed};
}

void ProgramObjective::run_settled_blocks(const Request& request, const Scales& scales,
                                          sum_product::Scorer& scorer) {
  const auto is_ready = [&] {
    if (tape_.blocks.empty()) return false;
    const StepRange& range = tape_.blocks.front().range;
    return range.first + range.count <= scorer.settled();
  };
  if (!is_ready()) return;
  const double scale =
      request.options.reduction == Reduction::sum
          ? 1
          : scales.summed / static_cast<double>(std::max<std::int64_t>(scorer.groups(), 1));
  go_back_in_time(engine_, request.stream, [&] {
    while (is_ready()) {
      TapedBlock& block = tape_.blocks.front();
      Tensor grads(DType::float64, {block.range.count, request.samples, loss_.outputs()});
      scorer.take(scale, grads.values<double>(), {});
      const bool is_last =
          !request.options.carry && block.range.first + block.range.count == request.steps;
      const auto stage = [&](TapedBlock&, PortSet& rows) {
        stage_output_gradient(grads, {0, block.range.count}, rows);
      };
      run_backward_half(engine_, block, request.stream,
                        {.stage_output_grads = stage,
                         .gradients = request.gradients,
                         .keeps_traces = !is_last,
                         .penalty_weights = {request.batch.mask, scales.of_penalty}},
                        request.options.poll);
      tape_.recycle_first_block();
    }
  });
}

void ProgramObjective::update_label_means(const sum_product::Scorer& scorer,
                                          const SumAcross& sum_across) {
  // A mean forgets over about so many readings for each label.
  constexpr double kReadingsPerLabel = 10;
  if (label_means_.empty()) return;
  std::vector<double> sums = scorer.label_sums();
  sums.push_back(static_cast<double>(scorer.groups() * loss_.options().group));
  if (sum_across) sum_across(sums);
  const double readings = sums.back();
  if (readings == 0) return;
  std::size_t k = 0;
  for (const auto& network : loss_.circuit().networks) {
    const std::int64_t labels = network.outputs();
    const double kept = std::exp(-readings / (kReadingsPerLabel * labels));
    for (const std::size_t end = k + labels; k < end; ++k)
      label_means_[k] =
          std::max(kept * label_means_[k] + (1 - kept) * sums[k] / readings, kLeastMean);
  }
}

void ProgramObjective::reset(const std::vector<std::int64_t>& samples) {
  if (log_beliefs_.empty()) return;
  const std::int64_t states = loss_.circuit().states;
  for (const std::int64_t sample : samples) {
    std::fill_n(&log_beliefs_[sample * states], states, -HUGE_VAL);
    log_beliefs_[sample * states] = 0;
  }
}

void ProgramObjective::save(Snapshot& snapshot) const {
  sum_product::save(loss_.circuit(), snapshot);
  snapshot.tensors[kSavedBeliefs] = Tensor::from({std::ssize(log_beliefs_)}, log_beliefs_);
  snapshot.tensors[kSavedMeans] = Tensor::from({std::ssize(label_means_)}, label_means_);
}

void ProgramObjective::restore(const Snapshot& snapshot, Stream& stream) {
  std::vector<double> beliefs = saved_entry(snapshot.tensors, kSavedBeliefs).to_doubles();
  std::vector<double> means = saved_entry(snapshot.tensors, kSavedMeans).to_doubles();
  const std::int64_t for_each_sample = loss_.circuit().states;
  // A model with no states has nothing else to show its batch size.
  if (engine_.model().states.empty() && for_each_sample > 0 &&
      std::ssize(beliefs) >= for_each_sample)
    stream.go_on(std::ssize(beliefs) / for_each_sample);
  if ((!beliefs.empty() && std::ssize(beliefs) != stream.samples() * for_each_sample) ||
      !std::ranges::all_of(beliefs, [](double log) { return log < 1; }) ||
      means.size() != label_means_.size() ||
      !std::ranges::all_of(means, [](double mean) { return mean > 0 && mean < 2; }))
    fail("the saved program loss's beliefs or means are damaged; use another copy");
  log_beliefs_ = std::move(beliefs);
  label_means_ = std::move(means);
}

}  // namespace spiketrace
