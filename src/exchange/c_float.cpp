// Writes the C file that computes in floats. The frozen step is compiled like any other, for one
// sample and one step, and backends/c turns that Program into statements. Each of its ports becomes
// a static array, which the functions share. To learn, a second program gives the gradient: as
// factors for the matrices that c_updates.h can update, and whole for the other parameters.

#include <algorithm>
#include <cstdint>
#include <functional>
#include <map>
#include <memory>
#include <set>
#include <string>
#include <vector>

#include "backends/c/program.h"
#include "backends/c/text.h"
#include "backends/for_each_kernel.h"
#include "base/fail.h"
#include "compiler/driver.h"
#include "exchange/c_files.h"
#include "exchange/c_updates.h"
#include "exchange/frozen.h"
#include "learn/own_settings.h"

namespace spiketrace::exchange {
namespace {

constexpr const char* kCHeading =
    R"(/* A model from spiketrace. It is C99, and needs no heap and no library beyond math.h.
 *
 *   void {0}_reset(void);
 *       Begins a sequence. Call it before the first step.
 *   void {0}_step(const {1} input[{2}], {1} output[{3}]);
 *       Takes one step. An input or a spike of 0 costs no multiplication by its weights.
{4} */

#include <math.h>

#define {5}_INPUTS {2}
#define {5}_OUTPUTS {3}
#define {5}_LEARNS {7}

{6}
)";

constexpr const char* kCLearning =
    R"( *   {1} {0}_learn(const {1} input[{2}], const {1} target[{4}], {1} rate, {1} output[{3}]);
 *       Takes one step, and then one of gradient descent under {5}. It returns the
 *       loss. A class is given as its number. With a null target it only keeps the traces up to
 *       date, which {0}_step does not.
 *   void {0}_settle(void);
 *       A row of weights may wait for its updates until its input is next read. This brings all
 *       rows up to date, for a program that reads the arrays itself.
)";

constexpr const char* kCLearningFunctions = R"(
real {name}_learn(const real* input, const real* given, real rate, real* output) {{
const real* const target = given ? given : {name}_no_target;
const real weight[1] = {{given ? 1 : 0}};
real loss[1];
{work}return given ? loss[0] : 0;
}}

void {name}_settle(void) {{
{settle}}}
)";

bool draws_random_numbers(const Program& program) {
  bool draws = false;
  for_each_kernel(program, [&](const Kernel& kernel) {
    draws |= std::holds_alternative<kernel::Noise>(kernel);
  });
  return draws;
}

/// Joins the programs of a step around the arrays that they share.
class FloatWriter {
 public:
  FloatWriter(const Learner& learner, const CSourceOptions& options)
      : options_(options),
        dtype_(learner.options().dtype),
        parameters_(learner.parameters()),
        optimizer_(learner.optimizer().value_or(Optimizer{})),
        step_(frozen_step(learner, options.learn, "C")) {
    Rule rule = options.learn ? learner.options().rule : Rule{};
    if (options.learn && learner.program_loss())
      fail("a program loss cannot be exported to C; export without learning, or set another loss");
    if (options.learn && !step_.loss)
      fail(
          "the model has no loss that has been used; train it, or take one gradient, before it is "
          "exported to learn");
    const LearningRule learning(rule);
    if (!learning.is_online() || learning.has_parameters())
      fail("C cannot learn by {}; choose an online rule such as d_rtrl with --rule",
           to_string(rule));
    if (rule.window) rule.window = 1;
    std::set<std::string> frozen;
    for (const StepParameter& parameter : step_.parameters) {
      if (parameter.momentum) frozen.insert(parameter.path);
    }
    analysis_ = analyse(step_, rule, dtype_, 1, frozen);
    if (options.learn) factored_ = plan_updates(*analysis_, analysis_->step).matrices;
  }

  CFile write() {
    const std::string real = dtype_ == DType::float32 ? "float" : "double";
    const std::string& name = options_.name;
    const std::int64_t inputs = element_count(step_.input.dims);
    const std::int64_t outputs = element_count(step_.output.dims);
    std::string functions = fmt::format("void {}_step(const real* input, real* output) {{\n{}}}\n",
                                        name, body("run", {.is_factored = options_.learn}));
    std::string learning;
    if (options_.learn) {
      learning = fmt::format(kCLearning, name, real, inputs, outputs,
                             element_count(step_.loss->target_dims),
                             to_string(analysis_->rule.settings()));
      functions += learning_functions();
    }
    const std::string heading =
        fmt::format(kCHeading, name, real, inputs, outputs, learning, c::capitals(name),
                    c::define_reals(dtype_), options_.learn ? 1 : 0);
    const std::string code =
        fmt::format("{}{}\nvoid {}_reset(void) {{\n{}}}\n\n{}\n{}", declared_.text(),
                    update_functions_, name, reset_, functions, c::kUndefineReals);
    return {heading + c::indented(code), {declared_.flash(), declared_.ram()}};
  }

 private:
  std::string learning_functions() {
    const bool has_traces = analysis_->memory.traces_per_sample > 0;
    std::string work = body("learn", {.goal = BlockTask::Goal::loss_gradient,
                                      .reads_traces = has_traces,
                                      .writes_traces = has_traces,
                                      .is_factored = true});
    work += descent();
    declared_.add_constant(c::real_type(dtype_), options_.name + "_no_target",
                           element_count(step_.loss->target_dims), {});
    // What is owed to the weights is in the traces, which a reset clears.
    reset_ = settle_ + reset_;
    return fmt::format(kCLearningFunctions, fmt::arg("name", options_.name), fmt::arg("work", work),
                       fmt::arg("settle", settle_));
  }

  std::string body(const std::string& kind, const BlockTask& task) {
    const Program program = compile_block(*analysis_, analysis_->step, task);
    if (draws_random_numbers(program))
      fail("C cannot hold a rule that draws random numbers; choose another with --rule");
    std::vector<std::string> catch_ups(factored_.size());
    for (std::size_t k = 0; k < factored_.size(); ++k) catch_ups[k] = matrix_name(k) + "_catch_up";
    c::CProgram code(program, fmt::format("{}_{}", options_.name, kind),
                     std::bind_front(&FloatWriter::array_of, this), catch_ups);
    const std::string updates = task.wants_gradient() ? update_matrices(code) : "";
    declared_.add(code.arrays);
    std::string carry;
    for (const Buffer& buffer : program.buffers) {
      if (!buffer.port.starts_with(ports::kNextPrefix)) continue;
      Buffer now = buffer;
      now.port.erase(0, ports::kNextPrefix.size());
      carry +=
          each(buffer.format.width, fmt::format("{}[i] = {}[i];", array_of(now), array_of(buffer)));
    }
    // Weights that do not change are prepared once.
    if (!options_.learn) reset_ += code.setup;
    return (options_.learn ? code.setup : "") + code.step + updates + carry;
  }

  std::string matrix_name(std::size_t k) const {
    return fmt::format("{}_matrix{}", options_.name, k);
  }

  /// For the matrices whose factors `code` hands over.
  std::string update_matrices(c::CProgram& code) {
    const auto of_port = [this](const std::string& port, std::int64_t width) {
      return array_of({.format = {.width = width}, .port = port});
    };
    std::string text;
    for (std::size_t k = 0; k < factored_.size(); ++k) {
      const FactoredMatrix& matrix = factored_[k];
      const bool has_values = arrays_.contains(ports::factor_values(matrix.path));
      const std::string x =
          arrays_.at((has_values ? ports::factor_values : ports::factor_bits)(matrix.path));
      const CMatrixUpdate update(matrix, matrix_name(k), x, code, of_port);
      update.declare_history(declared_, dtype_);
      update_functions_ += update.definitions();
      settle_ += update.settle();
      const OwnSettings own(optimizer_, step_.parameter(matrix.path));
      if (own.is_bounded()) {
        fail("C cannot keep the matrix '{}' within bounds as it learns; lift them, or freeze it",
             matrix.path);
      }
      text += at_own_rate(own, update.update());
    }
    return text;
  }

  /// A parameter's own learning rate keeps its ratio to the optimiser's, for which `rate` stands.
  std::string at_own_rate(const OwnSettings& own, const std::string& statements) const {
    if (!own.learning_rate) return statements;
    if (optimizer_.learning_rate == 0)
      fail("C scales its rate by each parameter's over the optimizer's, which is 0; raise that");
    return fmt::format(
        "{{\nconst real own_rate = rate * {};\n{{\nconst real rate = own_rate;\n{}}}\n}}\n",
        c::number(*own.learning_rate / optimizer_.learning_rate, dtype_), statements);
  }

  /// For the other parameters.
  std::string descent() {
    std::string text;
    for (const StepParameter& parameter : step_.parameters) {
      const std::string gradient = ports::kGradientPrefix + parameter.path;
      if (!arrays_.contains(gradient)) continue;
      const RowFormat format{.width = element_count(parameter.dims)};
      const std::string values =
          array_of({.format = format, .port = ports::parameter(parameter.path)});
      const OwnSettings own(optimizer_, step_.parameter(parameter.path));
      std::string body =
          fmt::format("{0}[i] -= rate * {1}[i];\n{1}[i] = 0;", values, arrays_[gradient]);
      for (const auto& [beyond, bound] : {std::pair{'<', own.low}, {'>', own.high}}) {
        if (std::isinf(bound)) continue;
        body += fmt::format("\nif ({0}[i] {1} {2}) {0}[i] = {2};", values, beyond,
                            c::number(bound, dtype_));
      }
      text += at_own_rate(own, each(format.width, body));
    }
    return text;
  }

  static std::string each(std::int64_t count, const std::string& statement) {
    return c::loop("i", count, statement + "\n");
  }

  /// The name of a port's array. The first call declares it, and has a reset fill it if need be.
  std::string array_of(const Buffer& buffer) {
    const std::string& port = buffer.port;
    if (port == ports::kInput || port == ports::kOutput || port == ports::kTarget ||
        port == ports::kWeight || port == ports::kLoss)
      return port;
    if (arrays_.contains(port)) return arrays_[port];
    std::string name = arrays_[port] =
        fmt::format("{}_{}_{}", options_.name, c::label(port), arrays_.size());

    std::vector<double> initial{port == ports::kWindowStart || port == ports::kWindowEnd ? 1.0
                                                                                         : 0.0};
    for (const auto& [path, values] : parameters_) {
      if (port == ports::parameter(path))
        initial = step_.parameter(path).reoriented(values).to_doubles();
    }
    declared_.add_variable(c::real_type(dtype_), name, buffer.format.width, initial);
    if (port.starts_with(ports::kTracePrefix))
      reset_ += each(buffer.format.width, name + "[i] = 0;");
    for (const StepState& state : step_.states) {
      if (port != ports::kStatePrefix + state.path) continue;
      const std::vector<double> values = state.initial.to_doubles();
      const bool is_uniform = std::ranges::count(values, values[0]) == std::ssize(values);
      if (!is_uniform)
        declared_.add_constant(c::real_type(dtype_), name + "_initial", std::ssize(values), values);
      reset_ += each(buffer.format.width,
                     fmt::format("{}[i] = {};", name,
                                 is_uniform ? c::number(values[0], dtype_) : name + "_initial[i]"));
    }
    return name;
  }

  CSourceOptions options_;
  DType dtype_;
  NamedTensors parameters_;
  Optimizer optimizer_;
  Step step_;
  std::shared_ptr<const Analysis> analysis_;
  std::map<std::string, std::string> arrays_;
  std::vector<FactoredMatrix> factored_;
  c::Arrays declared_;
  std::string update_functions_, reset_, settle_;
};

}  // namespace

CFile float_file(const Learner& learner, const CSourceOptions& options) {
  return FloatWriter(learner, options).write();
}

}  // namespace spiketrace::exchange
