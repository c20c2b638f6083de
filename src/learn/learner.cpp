#include "spiketrace/learn/learner.h"

#include <cmath>
#include <utility>

#include "graph/int8_weights.h"
#include "graph/saved_step.h"
#include "graph/trace.h"
#include "learn/device_parameters.h"
#include "learn/objective.h"
#include "learn/pass.h"
#include "learn/program_objective.h"
#include "learn/saved_settings.h"
#include "learn/snapshots.h"
#include "learn/stepper.h"
#include "learn/tapes.h"

namespace spiketrace {
namespace {

using Goal = BlockTask::Goal;

Step step_to_compile(Module& model, const TracingShape& inputs, const CompileOptions& options) {
  Step step = trace_step(model, inputs);
  return options.int8 ? with_int8_weights(std::move(step)) : std::move(step);
}

}  // namespace

class Learner::Impl {
 public:
  Impl(Step step, Loss loss, const CompileOptions& options)
      : engine(std::move(step), options),
        objective(engine.model(), engine.rule(), std::move(loss)),
        stream(engine.model(), engine.device(), options.dtype),
        gradients(engine),
        stepper_(engine, objective, program, stream, updater, gradients),
        fresh_(engine.model(), engine.device(), options.dtype),
        tapes_(engine, stream, fresh_, gradients) {}

  /// All that uses the stream's traces or changes the parameters goes through it.
  Stepper& stepper() {
    tapes_.close();
    return stepper_;
  }

  Result forward(const Input& input, const CallOptions& options, const TapeOptions& wanted) {
    if (options.carry) tapes_.close();
    return tapes_.forward(wanted, options.carry,
                          [&](TapedCall& tape) { return call({.tape = &tape}, input, options); });
  }

  Result backward(const Tape& tape, const auto& output_grads, const std::function<void()>& poll) {
    engine.collect_counters();
    Result result = tapes_.backward(tape, output_grads, poll);
    engine.collect_counters();
    return result;
  }

  /// Runs a pass that needs no loss.
  Result call(Pass pass, const Input& input, const CallOptions& options) {
    const InputFeed inputs(input, engine.model().input.dims, engine.device());
    pass.step = &engine.model();
    pass.inputs = &inputs;
    if (const TensorView* given = pass.output_gradient) {
      require_output_gradient(
          *given, prepend({inputs.steps(), inputs.samples()}, engine.model().output.dims));
    }
    return run(pass, options);
  }

  /// Runs a pass with the loss.
  Result call(Pass pass, const Batch& batch, const CallOptions& options) {
    const InputFeed inputs(batch.inputs, engine.model().input.dims, engine.device());
    if (program) return call_program(pass, inputs, batch, options);
    auto [step, per_step] = objective.read(batch, inputs.steps(), inputs.samples());
    TargetFeed targets(*step->loss, std::move(per_step), batch.mask, options.poll);
    pass.step = step;
    pass.inputs = &inputs;
    pass.targets = &targets;
    return run(pass, options);
  }

  void close_tape() { tapes_.close(); }

  void require_traced_loss(const char* method) const {
    if (program)
      fail(
          "{} takes one step's target, and a program loss judges whole groups; give those to train "
          "or grad, with carry",
          method);
  }

  void erase_traces() {
    stream.erase_traces();
    fresh_.erase_traces();
  }

  Updater& required_updater() const {
    if (!updater) fail("the learner has no optimizer; set one before training");
    return *updater;
  }

  Engine engine;
  Objective objective;
  /// If there is one, it is the loss.
  std::optional<ProgramObjective> program;
  Stream stream;
  std::unique_ptr<Updater> updater;
  ReturnedGradients gradients;
  Snapshot extras;

 private:
  /// `wanted` says what a traced loss would be run for.
  Result call_program(const Pass& wanted, const InputFeed& inputs, const Batch& batch,
                      const CallOptions& options) {
    Updater* const trainer = wanted.updater;
    if (trainer != nullptr && trainer->settings().update_every)
      fail(
          "update_every is {}, and under a program loss the weights change once a call; leave it "
          "out, and give shorter calls with carry",
          *trainer->settings().update_every);
    PortSet* sums = trainer != nullptr ? &trainer->gradients() : &gradients.ports();
    if (wanted.goal != Goal::loss_gradient) sums = nullptr;
    Stream& own = options.carry ? stream : fresh_;
    const auto run_model = [&](Pass pass, const CallOptions& watching) {
      pass.step = &engine.model();
      pass.inputs = &inputs;
      begin({.step = pass.step, .inputs = &inputs, .updater = trainer}, options);
      if (trainer != nullptr) engine.release();
      if (sums == &gradients.ports()) gradients.clear();
      return run_pass(pass, watching, engine, own, gradients.ports());
    };
    ProgramObjective::Outcome outcome;
    try {
      outcome =
          program->run({batch, options, inputs.steps(), inputs.samples(), own, sums}, run_model);
    } catch (...) {
      if (trainer != nullptr) trainer->discard();
      throw;
    }
    auto& [result, summed] = outcome;
    if (trainer != nullptr) {
      // The model's own terms may have a gradient, even where no group was scored.
      if (result.weight == 0) trainer->discard();
      trainer->gather(inputs.steps(), result.weight > 0 ? summed : 0);
      engine.parameters_changed();
      if (options.sum_across) trainer->join(options.sum_across);
      trainer->update(options.reduction, wanted.rate_scale);
    } else if (sums != nullptr) {
      const bool averages = options.reduction == Reduction::mean;
      gradients.collect({averages ? 1 / summed : 1, averages ? 1 : summed, options.grads_on_device},
                        result);
    }
    engine.collect_counters();
    return std::move(result);
  }

  void begin(const Pass& pass, const CallOptions& options) {
    const std::int64_t samples = pass.inputs->samples();
    if (options.grads_on_device) required_exchange(engine, "grads_on_device");
    engine.collect_counters();
    engine.bind_batch(*pass.step, samples);
    if (pass.step->input_entries > 0) pass.inputs->require_indices(pass.step->input_entries);
    if (options.carry) {
      stream.go_on(samples);
      stepper().settle();
    } else {
      fresh_.begin(samples);
    }
    if (pass.updater != nullptr) stepper().catch_up();
    engine.bind_batch(*pass.step, samples);  // The stepper has bound its own.
  }

  ReturnedGradients::Wanted wanted_of(const Pass& pass, const CallOptions& options) const {
    auto summed = static_cast<double>(pass.inputs->samples() * pass.inputs->steps());
    if (pass.targets != nullptr)
      summed = options.reduction == Reduction::sum ? pass.targets->total_weight() : 1;
    return {late_scale(pass, options, engine), summed, options.grads_on_device};
  }

  Result run(Pass pass, const CallOptions& options) {
    begin(pass, options);
    const bool returns_gradient = pass.goal >= Goal::loss_gradient && pass.updater == nullptr;
    if (returns_gradient) gradients.clear();
    if (returns_gradient && !engine.is_on_host())
      pass.after_last_launch = [&] { gradients.send(wanted_of(pass, options)); };
    Result result =
        run_pass(pass, options, engine, options.carry ? stream : fresh_, gradients.ports());
    if (returns_gradient) gradients.collect(wanted_of(pass, options), result);
    engine.collect_counters();
    return result;
  }

  Stepper stepper_;
  /// For calls that do not carry.
  Stream fresh_;
  Tapes tapes_;
};

Learner::Learner(Module& model, const TracingShape& inputs, Loss loss,
                 const CompileOptions& options)
    : impl_(std::make_unique<Impl>(step_to_compile(model, inputs, options), std::move(loss),
                                   options)) {
  NamedTensors initial;
  for (const StepParameter& parameter : impl_->engine.model().parameters)
    initial[parameter.path] = parameter.of_rule ? Tensor(DType::float64, parameter.dims)
                                                : parameter.reoriented(parameter.handle->initial());
  set_parameters(initial);
}

Learner::Learner(const Snapshot& snapshot, const DeviceOptions& device,
                 const std::optional<Rule>& rule) {
  CompileOptions options = load_options(saved_entry(snapshot.text, "rule"));
  options.device = device;
  options.rule = rule.value_or(options.rule);
  impl_ = std::make_unique<Impl>(load_step(saved_entry(snapshot.text, "model"), snapshot.tensors),
                                 Loss{}, options);

  NamedTensors values;
  for (const StepParameter& parameter : impl_->engine.model().parameters) {
    const std::string name = kSavedParameters + parameter.path;
    const bool is_new = parameter.of_rule && !snapshot.tensors.contains(name);
    values[parameter.path] =
        is_new ? Tensor(DType::float64, parameter.dims) : saved_entry(snapshot.tensors, name);
  }
  set_parameters(values);
  set_extras(snapshot);
  impl_->engine.noise().restore(snapshot.tensors);
  set_completion(saved_completion(snapshot));
  // The optimiser comes first, since what it freezes has no traces.
  if (snapshot.text.contains("optimizer"))
    set_optimizer(load_optimizer(snapshot.text.at("optimizer")));
  impl_->stream.restore(snapshot.tensors, rule ? std::map<std::string, std::int64_t>{}
                                               : impl_->engine.trace_widths());
  if (impl_->updater && rule) {
    // Another rule may bring parameters of its own, which have no moments yet.
    impl_->updater->restore_known(snapshot.tensors);
  } else if (impl_->updater) {
    impl_->updater->restore(snapshot.tensors);
    impl_->engine.restore_held(snapshot.tensors, impl_->stream, *impl_->updater);
  }
  if (!rule) impl_->stepper().restore(snapshot.tensors);
  if (const auto circuit = sum_product::load(snapshot))
    impl_->program.emplace(ProgramLoss(circuit), impl_->engine).restore(snapshot, impl_->stream);
}

Learner::Learner(Learner&&) noexcept = default;
Learner& Learner::operator=(Learner&&) noexcept = default;
Learner::~Learner() = default;

Snapshot Learner::snapshot() const {
  Snapshot snapshot = impl_->extras;
  const Step* const awaited = impl_->stepper().step_of_targets();
  snapshot.text["model"] =
      save_step(awaited != nullptr ? *awaited : impl_->objective.to_save(), snapshot.tensors);
  snapshot.text["rule"] = save_options(options());
  for (const auto& [path, values] : parameters()) {
    if (!is_finite(values))
      fail<DivergenceError>(
          "the parameter '{}' has overflowed, so it was not saved; lower the learning rate", path);
    snapshot.tensors[kSavedParameters + path] = values;
  }
  if (completion() != 0) snapshot.tensors[kSavedCompletion] = Tensor::full({}, completion());
  impl_->engine.noise().save(snapshot.tensors);
  impl_->stream.save(snapshot.tensors);
  impl_->engine.save_held(snapshot.tensors);
  impl_->stepper().save(snapshot.tensors);
  if (impl_->program) impl_->program->save(snapshot);
  if (impl_->updater) {
    snapshot.text["optimizer"] = save_optimizer(impl_->updater->settings());
    impl_->updater->save(snapshot.tensors);
  }
  return snapshot;
}

const Snapshot& Learner::extras() const { return impl_->extras; }

void Learner::set_extras(const Snapshot& entries) {
  Snapshot extras;
  for (const auto& [name, text] : entries.text) {
    if (!is_learners_text(name)) extras.text.emplace(name, text);
  }
  for (const auto& [name, tensor] : entries.tensors) {
    if (!is_learners_tensor(name)) extras.tensors.emplace(name, tensor);
  }
  impl_->extras = std::move(extras);
}

Result Learner::run(const Input& inputs, const CallOptions& options) {
  return impl_->call({Goal::outputs}, inputs, options);
}

Result Learner::evaluate(const Batch& batch, const CallOptions& options) {
  return impl_->call({Goal::loss}, batch, options);
}

Result Learner::grad(const Batch& batch, const CallOptions& options) {
  return impl_->call({.goal = Goal::loss_gradient, .traces = true}, batch, options);
}

Result Learner::backward(const Input& inputs, const TensorView& output_grads,
                         const CallOptions& options) {
  return impl_->call(
      {.goal = Goal::given_gradient, .output_gradient = &output_grads, .traces = true}, inputs,
      options);
}

Result Learner::forward(const Input& inputs, const CallOptions& options, const TapeOptions& tape) {
  return impl_->forward(inputs, options, tape);
}

Result Learner::backward(const Tape& tape, const TensorView& output_grads,
                         const std::function<void()>& poll) {
  return impl_->backward(tape, output_grads, poll);
}

Result Learner::backward_on_device(const Tape& tape, const DeviceTensor& output_grads,
                                   const std::function<void()>& poll) {
  return impl_->backward(tape, output_grads, poll);
}

Result Learner::train(const Batch& batch, const CallOptions& options, double rate_scale) {
  if (!(std::isfinite(rate_scale) && rate_scale >= 0))
    fail("rate_scale is {}; give 0 or more", rate_scale);
  return impl_->call({.goal = Goal::loss_gradient,
                      .traces = true,
                      .updater = &impl_->required_updater(),
                      .rate_scale = rate_scale},
                     batch, options);
}

Result Learner::step(const TensorView& input, const std::optional<TensorView>& target) {
  Result result;
  step(input, target, {}, result);
  return result;
}

void Learner::step(const TensorView& input, const std::optional<TensorView>& target,
                   const StepOptions& options, Result& result) {
  if (target) impl_->require_traced_loss("step");
  impl_->stepper().step(input, target, options, result);
}

Result Learner::predict(const TensorView& input, const PredictOptions& options) {
  Result result;
  impl_->stepper().predict(input, options, result);
  return result;
}

Result Learner::learn(const TensorView& target, std::int64_t delay,
                      const std::optional<TensorView>& mask) {
  impl_->require_traced_loss("learn");
  Result result;
  impl_->stepper().learn(target, delay, mask, result);
  return result;
}

void Learner::set_optimizer(const Optimizer& optimizer) {
  if (impl_->updater && impl_->updater->adopt(optimizer)) return;
  Engine& engine = impl_->engine;
  auto updater =
      std::make_unique<Updater>(optimizer, engine.model(), engine.shared_ports(), engine.device());
  impl_->stepper().catch_up();
  engine.release();
  std::set<std::string> frozen = frozen_paths(optimizer, engine.model());
  // One count corrects the bias of all moments, so those of a thawed parameter cannot start alone.
  const bool thaws = !std::ranges::includes(frozen, engine.analysis()->frozen);
  if (frozen != engine.analysis()->frozen) {
    engine.freeze(std::move(frozen));
    impl_->erase_traces();
  }
  if (impl_->updater && impl_->updater->settings().name == optimizer.name && !thaws)
    updater->continue_from(*impl_->updater);
  impl_->updater = std::move(updater);
}

std::optional<Optimizer> Learner::optimizer() const {
  return impl_->updater ? std::optional(impl_->updater->settings()) : std::nullopt;
}

void Learner::apply(const NamedTensors& grads) {
  Updater& updater = impl_->required_updater();
  impl_->engine.check_like_parameters(grads, "gradient");
  for (const StepParameter& parameter : impl_->engine.model().parameters) {
    const bool is_frozen = impl_->engine.analysis()->is_frozen(parameter);
    if (is_frozen && grads.contains(parameter.path))
      fail("there is a gradient for '{}', which is frozen; leave it out", parameter.path);
    if (!is_frozen && !grads.contains(parameter.path))
      fail("there is no gradient for '{}'; give zeros for it", parameter.path);
  }
  impl_->stepper().catch_up();
  impl_->engine.release();
  impl_->engine.parameters_changed();
  updater.update(Reduction::mean, 1);
  for (const auto& [path, values] : grads)
    updater.gradients().upload(ports::kGradientPrefix + path,
                               impl_->engine.model().parameter(path).reoriented(values));
  updater.gather(1, 1);
  updater.update(Reduction::sum, 1);
}

void Learner::set_loss(Loss loss) {
  impl_->stepper().catch_up();
  impl_->engine.forget_programs();
  impl_->objective = Objective(impl_->engine.model(), impl_->engine.rule(), std::move(loss));
  impl_->program.reset();
}

void Learner::set_program_loss(const ProgramLoss& loss) {
  if (impl_->program && impl_->program->loss().circuit() == loss.circuit()) return;
  ProgramObjective checked(loss, impl_->engine);
  set_loss({});
  impl_->program.emplace(std::move(checked));
}

std::optional<ProgramLoss> Learner::program_loss() const {
  return impl_->program ? std::optional(impl_->program->loss()) : std::nullopt;
}

void Learner::trace_loss(const Batch& batch) {
  if (impl_->program) return;
  const auto [steps, samples] = input_size(batch.inputs, input_dims());
  impl_->objective.read(batch, steps, samples);
}

bool Learner::predicts_by_largest_output(const Batch& batch) {
  if (impl_->program) return false;
  const auto [steps, samples] = input_size(batch.inputs, input_dims());
  Objective& objective = impl_->objective;
  return objective.predicts_by_largest_output(*objective.read(batch, steps, samples).step);
}

bool Learner::has_loss() const { return impl_->program || impl_->objective.exists(); }
NamedTensors Learner::parameters() const { return impl_->engine.parameters(); }

void Learner::set_parameters(const NamedTensors& values) {
  impl_->engine.check_like_parameters(values, "value");
  impl_->stepper().catch_up();
  impl_->engine.set_parameters(values);
}

DeviceTensors Learner::device_parameters() const { return export_parameters(impl_->engine); }

void Learner::set_device_parameters(const DeviceTensors& values) {
  import_parameters(impl_->engine, values, [&] { impl_->stepper().catch_up(); });
}

NamedTensors Learner::state() const { return impl_->stream.states(); }

void Learner::set_state(const NamedTensors& values) {
  impl_->stream.set_states(values);
  impl_->stepper().interrupt();
}

void Learner::reset() {
  impl_->stepper().end();
  if (impl_->program) impl_->program->reset();
}

void Learner::reset(const std::vector<std::int64_t>& samples) {
  impl_->stepper().restart(samples);
  if (impl_->program) impl_->program->reset(samples);
}

double Learner::completion() const { return impl_->engine.completion(); }

void Learner::set_completion(double share) {
  if (!(share >= 0 && share <= 1)) fail("the completion is {}; give a share from 0 to 1", share);
  impl_->close_tape();
  impl_->engine.set_completion(share);
}

void Learner::reseed(std::uint64_t seed) { impl_->engine.noise() = NoiseFeed(seed); }
const CompileOptions& Learner::options() const { return impl_->engine.options(); }
const Dims& Learner::input_dims() const { return impl_->engine.model().input.dims; }
const Dims& Learner::output_dims() const { return impl_->engine.model().output.dims; }
std::shared_ptr<const TraceGraph> Learner::graph() const { return impl_->engine.analysis(); }
ExecutionTrace Learner::execution_trace() const { return impl_->engine.latest_counters(); }
ExecutionTrace Learner::total_execution_trace() const { return impl_->engine.total_counters(); }

}  // namespace spiketrace
