#include "learn/engine.h"

#include <algorithm>
#include <utility>

#include "backends/open_device.h"
#include "base/dispatch.h"
#include "base/text.h"
#include "learn/direct_descent.h"

namespace spiketrace {
namespace {

DType checked(DType dtype) {
  if (!is_float(dtype))
    fail("dtype is {}; a learner computes in float32 or float64", to_string(dtype));
  return dtype;
}

CompiledBlock::Binding binding_of(const Buffer& buffer, std::span<const FactoredMatrix> held) {
  using Source = CompiledBlock::Binding::Source;
  const std::string& port = buffer.port;
  if (buffer.storage == Storage::sample) return {Source::stream, port};
  if (buffer.storage == Storage::block) {
    if (port.starts_with(ports::kTapePrefix)) return {Source::taped, port};
    const bool is_supplied = port == ports::kNoise || port == ports::kWindowStart ||
                             port == ports::kWindowEnd || port == ports::kSequenceEnd;
    return {is_supplied ? Source::supplied : Source::block, port};
  }
  if (port.starts_with(ports::kGradientPrefix))
    return {Source::gradient, port, ports::parameter(port.substr(ports::kGradientPrefix.size()))};
  for (std::int32_t k = 0; k < std::ssize(held); ++k) {
    if (port == ports::parameter(held[k].path))
      return {.source = Source::held, .name = port, .matrix = k};
  }
  return {Source::shared, port};
}

}  // namespace

CompiledBlock::CompiledBlock(Program program, std::span<const FactoredMatrix> held, Device& device)
    : loaded(std::move(program), device), carried(carried_ports(loaded.program())) {
  const std::vector<Buffer>& buffers = loaded.program().buffers;
  for (const Buffer& buffer : buffers) bindings.push_back(binding_of(buffer, held));
  for (const FactoredMatrix& matrix : held) {
    has_input_values.push_back(
        std::ranges::count(buffers, ports::factor_values(matrix.path), &Buffer::port) > 0);
  }
  if (loaded.checks_bounds() && allows_direct_descent(loaded.program()))
    descent_bounds = direct_descent_bounds(loaded.program());
}

Engine::Engine(Step step, const CompileOptions& options)
    : options_(options),
      first_analysis_(
          analyse(std::move(step), options.rule, checked(options.dtype), options.block)),
      analysis_(first_analysis_),
      device_(open_device(options.device)),
      shared_ports_(*device_, options.dtype),
      block_ports_(*device_, options.dtype),
      prefetcher_(*device_, options.dtype) {
  options_.rule = rule().settings();
}

void Engine::collect_counters() {
  latest_counters_ = device_->take_counters();
  total_counters_ = total_counters_ + latest_counters_;
}

NamedTensors Engine::parameters() {
  publish();
  NamedTensors values;
  for (const StepParameter& parameter : model().parameters) {
    values[parameter.path] = parameter.reoriented(
        shared_ports_.download(ports::parameter(parameter.path), parameter.dims));
  }
  return values;
}

const StepParameter& Engine::parameter_shaped(const std::string& path, const Dims& dims,
                                              std::string_view what) const {
  const std::vector<StepParameter>& parameters = model().parameters;
  const auto parameter = std::ranges::find(parameters, path, &StepParameter::path);
  if (parameter == parameters.end()) {
    std::vector<std::string> known(parameters.size());
    std::ranges::transform(parameters, known.begin(), &StepParameter::path);
    fail("there is no parameter '{}'; {}", path, suggest(path, known));
  }
  if (dims != parameter->shown_dims()) {
    fail("the {} for '{}' has shape {}; give the parameter's shape, {}", what, path,
         to_string(dims), to_string(parameter->shown_dims()));
  }
  return *parameter;
}

void Engine::refuse_infinite(const std::string& path, std::string_view what) const {
  fail("the {} for '{}' is not finite as {}; replace its NaN, infinite or huge entries", what, path,
       to_string(options_.dtype));
}

void Engine::check_like_parameters(const NamedTensors& values, std::string_view what) const {
  for (const auto& [path, value] : values) {
    parameter_shaped(path, value.dims(), what);
    if (!is_finite({value, options_.dtype})) refuse_infinite(path, what);
  }
}

void Engine::set_parameters(const NamedTensors& values) {
  release();
  parameters_changed();
  for (const auto& [path, value] : values)
    shared_ports_.upload(ports::parameter(path), model().parameter(path).reoriented(value));
}

void Engine::bind_batch(const Step& step, std::int64_t samples) {
  if (bound_ == std::pair(&step, samples)) return;
  if (samples < 1) fail("the batch has no samples; give at least one");
  if (step.batch.is_static() && step.batch.to_int() != samples) {
    fail(
        "the batch has {} samples, but the learner was compiled for {}; to serve every size, name "
        "the axis, as in inputs=(\"batch\", ...)",
        samples, step.batch.str());
  }
  const Bindings sizes{{step.batch.str(), samples}};
  for (const TracingBool& condition : step.conditions) {
    if (condition.evaluate(sizes)) continue;
    fail("the model checks that {}, which is false for {} = {}; give a batch that meets it",
         condition.str(), step.batch.str(), samples);
  }
  bound_ = {};
  for (const auto& [name, size] : step.size_ports)
    shared_ports_.set_number(name, size.evaluate(sizes));
  for (const auto& [name, holds] : step.condition_ports)
    shared_ports_.set_number(name, holds.evaluate(sizes) ? 1 : 0);
  if (!step.size_ports.empty() || !step.condition_ports.empty()) ++shared_version_;
  bound_ = {&step, samples};
}

std::int64_t Engine::block_steps(std::int64_t samples, std::int64_t steps,
                                 bool differentiates) const {
  constexpr std::int64_t kTapeBytes = 256 << 20;
  const MemoryNeed& need = analysis_->memory;
  if (need.block == 0 && differentiates) return steps;
  const std::int64_t longest =
      need.block == 0 ? options_.block.value_or(kDefaultBlock) : need.block;
  if (options_.block) return longest;
  // A tape may always be as large as the traces, since a shorter block passes over them more often.
  const std::int64_t affordable =
      std::max(kTapeBytes / samples, need.traces_per_sample) / need.tape_per_sample_step;
  const std::int64_t window = options_.rule.window.value_or(1);
  return std::clamp(affordable / window * window, window, longest);
}

std::map<std::string, std::int64_t> Engine::trace_widths() const {
  std::map<std::string, std::int64_t> widths;
  const BlockTask task{.writes_traces = true};
  for (const Buffer& buffer : compile_block(*analysis_, model(), task).buffers) {
    const std::string name = buffer.port.substr(
        buffer.port.starts_with(ports::kNextPrefix) ? ports::kNextPrefix.size() : 0);
    if (name.starts_with(ports::kTracePrefix)) widths[name] = buffer.format.width;
  }
  return widths;
}

void Engine::freeze(std::set<std::string> paths) {
  analysis_ = analyse(model(), options_.rule, options_.dtype, options_.block, std::move(paths));
  parameters_changed();
  forget_programs();
}

void Engine::set_completion(double share) {
  completion_ = share;
  if (!shared_ports_.contains(ports::kCompletion)) return;
  shared_ports_.set_number(ports::kCompletion, share);
  parameters_changed();
}

void Engine::set_training(bool training) {
  if (std::exchange(training_, training) == training) return;
  shared_ports_.set_number(ports::kTraining, training ? 1 : 0);
  ++shared_version_;
}

void Engine::supply(const std::string& port, Array& rows, const BlockTask& task,
                    const Launch& launch) const {
  if (port == ports::kNoise) return noise_.stage(rows, launch.samples, launch.steps);
  const std::int64_t window = *options_.rule.window;
  const bool marks_starts = port == ports::kWindowStart;
  const bool marks_sequence_end = port == ports::kSequenceEnd;
  const auto is_marked = [&](std::int64_t t) {
    if (marks_starts) return t % window == 0;
    const bool ends_block = t + 1 == launch.steps;
    const bool ends_sequence = ends_block && task.ends_sequence;
    if (marks_sequence_end) return ends_sequence;
    const bool ends_window = ends_block || (t + 1) % window == 0;
    return ends_window && !ends_sequence;
  };
  const auto write_marks = [&](const HostRows& marks) {
    with_real_type(options_.dtype, [&]<class T>(T) {
      for (std::int64_t t = 0; t < launch.steps; ++t) {
        const T mark = is_marked(t) ? 1 : 0;
        for (std::int64_t b = 0; b < launch.samples; ++b) *marks.row<T>(b, t) = mark;
      }
    });
  };
  rows.write(std::cref(write_marks));
}

CompiledBlock& Engine::compile(const Step& step, const BlockTask& task) {
  auto found = programs_.find({&step, task});
  if (found == programs_.end()) {
    BlockTask on_device = task;
    on_device.has_window_kernels = is_on_host();
    Program program = compile_block(*analysis_, step, on_device);
    if (step.reads_completion()) shared_ports_.set_number(ports::kCompletion, completion_);
    std::span<const FactoredMatrix> held;
    if (task.is_factored) held = plan_for(step).matrices;
    found = programs_.try_emplace({&step, task}, std::move(program), held, *device_).first;
  }
  return found->second;
}

bool Engine::takes_listed_input(const Step& step, const BlockTask& task) {
  const std::vector<Buffer>& buffers = compile(step, task).loaded.program().buffers;
  return std::ranges::count(buffers, ports::kInputBits, &Buffer::port) > 0;
}

bool Engine::can_descend(const Step& step, const BlockTask& task, std::int64_t rows) {
  // A few rows' gradient is far cheaper to make than to store, check and apply.
  constexpr std::int64_t kFewRows = 64;
  // Its bounds are checked on whole rows, which a list does not fill.
  return rows <= kFewRows && !task.prefers_listed_input && rule().is_linear_in_loss() &&
         compile(step, task).descent_bounds.has_value();
}

const CompiledBlock& Engine::run(const Step& step, const BlockTask& task, std::int64_t steps,
                                 Stream& stream, PortSet* gradients,
                                 const std::function<void()>& poll,
                                 const std::function<void()>& after_sweeps) {
  using Source = CompiledBlock::Binding::Source;
  CompiledBlock& compiled = compile(step, task);
  const bool descends = gradients == nullptr;
  Launch launch{.samples = stream.samples(),
                .steps = steps,
                .shared_changed = compiled.shared_version != shared_version_,
                .poll = poll ? &poll : nullptr,
                .after_sweeps = after_sweeps ? &after_sweeps : nullptr,
                .has_changing_matrices = task.is_factored,
                .catch_up = task.is_factored ? held_->catch_up() : nullptr};
  if (descends) launch.bounds = compiled.descent_bounds.value();
  const Buffer* const first = compiled.loaded.program().buffers.data();
  const auto bind = [&](const Buffer& port) -> Array& {
    const auto& [source, name, parameter, matrix] = compiled.bindings[&port - first];
    switch (source) {
      case Source::stream: return stream.ports().obtain(name, port.format, launch.samples);
      case Source::shared: return shared_ports_.at(name);
      case Source::gradient: return descends ? shared_ports_.at(parameter) : gradients->at(name);
      case Source::held: return held_->weights(matrix);
      case Source::taped:
        ensure(task.half == BlockTask::Half::forward || block_ports_.contains(port.port),
               "a tape has all that any backward half reads");
        break;
      case Source::block:
      case Source::supplied: break;
    }
    Array& rows = block_ports_.obtain(name, port.format, launch.samples, steps);
    if (source == Source::supplied) supply(port.port, rows, task, launch);
    return rows;
  };
  try {
    compiled.loaded.run(launch, bind);
  } catch (const BoundExceeded&) {
    refuse_direct_descent();
  }
  if (step.noise_streams > 0 || rule().draws_noise()) noise_.advance(steps);
  compiled.shared_version = shared_version_;
  if (descends) parameters_changed();
  return compiled;
}

void Engine::forget_programs() {
  programs_.clear();
  plans_.clear();
  held_for_ = nullptr;
  bound_ = {};
}

const UpdatePlan& Engine::plan_for(const Step& step) {
  auto found = plans_.find(&step);
  if (found == plans_.end()) found = plans_.emplace(&step, plan_updates(*analysis_, step)).first;
  return found->second;
}

bool Engine::should_hold(const Step& step, std::int64_t samples, std::int64_t steps) {
  return is_on_host() && factored::is_worth_factoring(plan_for(step), samples, steps);
}

void Engine::hold(const Step& step, Stream& stream, Updater& updater) {
  if (held_ && held_for_ != &step && held_->matrices() != plan_for(step).matrices) release();
  if (!held_) {
    stream.begin_traces();
    held_ = std::make_unique<factored::Updates>(
        plan_for(step).matrices,
        factored::Holder{updater, shared_ports_, stream.ports(), block_ports_, stream.samples()});
  }
  held_for_ = &step;
}

void Engine::update_held(const CompiledBlock& block, const factored::Updates::Block& update,
                         Updater& updater) {
  using Outcome = factored::Updates::Outcome;
  if (update.weight > 0) parameters_changed();
  const Outcome outcome = held_->update(update, block.has_input_values);
  if (outcome != Outcome::applied) release();
  if (outcome == Outcome::stored) updater.update(update.reduction, update.rate_scale);
}

void Engine::publish() {
  if (held_ && held_->publish()) parameters_changed();
}

void Engine::release() {
  publish();
  held_.reset();
}

void Engine::save_held(NamedTensors& arrays) const {
  if (held_) held_->save(arrays);
}

void Engine::restore_held(const NamedTensors& arrays, Stream& stream, Updater& updater) {
  const auto saved = arrays.lower_bound(factored::kSavedLazy);
  if (saved == arrays.end() || !saved->first.starts_with(factored::kSavedLazy)) return;
  if (stream.samples() == 0 || !should_hold(model(), stream.samples(), 1)) return;
  hold(model(), stream, updater);
  // The weights and traces are whole without it, and they are what a user may have edited.
  if (!held_->restore(arrays)) held_.reset();
}

}  // namespace spiketrace
