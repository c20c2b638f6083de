// DNI (Jaderberg et al. 2017). An affine map M of a group's states estimates the derivative of all
// later losses. Its estimate at a window's end is backpropagated through the window, for the
// parameters that have no trace. M is fitted, by half the squared error, to what reaches the
// window's start, and to zero at the end of the sequence.

#include "compiler/rules/synthetic.h"

#include <fmt/core.h>

#include <algorithm>

#include "base/fail.h"
#include "compiler/analysis/groups.h"

namespace spiketrace {
namespace {

std::string matrix_path(const Step& step, int from, int to) {
  return fmt::format("synthesizer.{}.from.{}", step.states[to].path, step.states[from].path);
}

std::string bias_path(const Step& step, int to) {
  return fmt::format("synthesizer.{}.bias", step.states[to].path);
}

/// M acts along the last axis.
std::int64_t last_size(const StepState& state) {
  return state.initial.dims().empty() ? 1 : state.initial.dims().back();
}

/// One state's row of M, applied to the states before or after a step.
class Estimate {
 public:
  Estimate(Credit& credit, const Group& group, int to, NodeId StepState::* when)
      : credit_(credit), bias_(parameter(bias_path(credit.step, to))) {
    const std::int64_t size = last_size(credit.step.states[to]);
    value = spread_ = view(credit.node(bias_.node),
                           {{credit.step.states[to].initial.size() / size, size}, {0, 1}});
    for (const int from : group.states) {
      const StepParameter& matrix = parameter(matrix_path(credit.step, from, to));
      terms_.emplace_back(&matrix, product(credit.node(credit.step.states[from].*when),
                                           credit.node(matrix.node), size));
      value = value + terms_.back().second;
    }
  }

  void add_gradients(Expr error) const {
    error = expand(error, Rate::step);
    for (const auto& [matrix, term] : terms_)
      credit_.add_gradient(*matrix, reverse_derivative(term, 1, error));
    credit_.add_gradient(bias_, spread_.id == bias_.node
                                    ? total(error)
                                    : reverse_derivative(spread_, 0, total(error)));
  }

  Expr value;

 private:
  const StepParameter& parameter(const std::string& path) const {
    return *std::ranges::find(credit_.step.parameters, path, &StepParameter::path);
  }

  Credit& credit_;
  const StepParameter& bias_;
  Expr spread_;
  std::vector<std::pair<const StepParameter*, Expr>> terms_;
};

}  // namespace

void declare_synthesizers(Step& step, const std::vector<Group>& groups) {
  const auto declare = [&](const std::string& path, const Dims& dims) {
    if (std::ranges::count(step.parameters, path, &StepParameter::path) > 0)
      fail("dni needs the path '{}' for itself; rename that parameter", path);
    const Expr node = port(step.graph, ports::parameter(path), Rate::shared, element_count(dims));
    step.parameters.push_back({.path = path, .dims = dims, .node = node.id, .of_rule = true});
  };
  for (const Group& group : groups) {
    for (const int to : group.states) {
      const std::int64_t size = last_size(step.states[to]);
      declare(bias_path(step, to), {size});
      for (const int from : group.states) declare(matrix_path(step, from, to), {size, size});
    }
  }
}

void add_synthetic_gradients(Credit& credit) {
  const Step& step = credit.step;
  const auto where = [&](const std::string& mark, Expr x) {
    return select(port(credit.block.graph, mark, Rate::step, 1), x, x.like(0));
  };
  Derivatives at_exit;
  for (const Group& group : credit.analysis.groups) {
    for (const int state : group.states) {
      const Estimate after(credit, group, state, &StepState::next);
      at_exit.add(step.states[state].next, where(ports::kWindowEnd, after.value));
      if (credit.task.ends_sequence) after.add_gradients(where(ports::kSequenceEnd, after.value));
    }
  }
  const Derivatives synthetic = credit.backpropagate(at_exit);
  const Derivatives gradients = credit.to_parameters(synthetic.up_to(step.graph.size()), {});
  for (std::size_t p = 0; p < credit.analysis.traced_in.size(); ++p) {
    if (credit.analysis.traced_in[p].empty())
      credit.add_gradient(step.parameters[p], gradients[step.parameters[p].node]);
  }
  for (const Group& group : credit.analysis.groups) {
    for (const int state : group.states) {
      const Estimate before(credit, group, state, &StepState::previous);
      Expr target = credit.window_signal(step.states[state].previous);
      accumulate(target, credit.at_window_start(synthetic[step.states[state].previous]));
      const Expr estimate = credit.at_window_start(before.value);
      before.add_gradients(target ? estimate - target : estimate);
    }
  }
}

}  // namespace spiketrace
