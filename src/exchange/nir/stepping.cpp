#include "exchange/nir/stepping.h"

#include <algorithm>
#include <cmath>

#include "base/fail.h"
#include "base/text.h"

namespace spiketrace::exchange::nir {
namespace {

/// Files often hold float32.
bool is_about(double value, double wanted) { return std::abs(value / wanted - 1) < 1e-5; }

/// Infinite if the node has no such numbers.
double least_of(const Node& node, const std::string& key) {
  if (!node.has(key) || node.array(key).size() == 0) return INFINITY;
  return std::ranges::min(node.array(key).to_doubles());
}

/// snnTorch's exporter leaves no name, but gives each neuron r = tau / 1e-4.
bool is_as_snntorch_writes(const Node& node) {
  const std::string tau = node.type == "LIF" ? "tau" : "tau_mem";
  return node.has(tau) && node.has("r") &&
         std::ranges::equal(
             node.array(tau).to_doubles(), node.array("r").to_doubles(),
             [](double time, double r) { return is_about(time, r * kDefaultNirDt); });
}

void check_snntorch(const Graph& graph, const NirOptions& options,
                    std::vector<std::string>& warnings) {
  const auto fits = [](const Node& node) { return !node.spikes() || is_as_snntorch_writes(node); };
  if (graph.dt || std::ranges::none_of(graph.nodes, &Node::spikes) ||
      !std::ranges::all_of(graph.nodes, fits))
    return;
  if (!options.reset && !graph.reset) {
    warnings.emplace_back(
        "it looks like snnTorch's, which does not record how its neurons reset, and they are read "
        "as resetting to zero. Give the reset 'subtract_after_leak' for snnTorch's default, or "
        "'zero' if that is right");
  }
  if (options.dt && !is_about(*options.dt, kDefaultNirDt)) {
    warnings.push_back(fmt::format(
        "it looks like snnTorch's, which writes times for a dt of {0} whatever the data's. With a "
        "dt of {1} its neurons differ from those that were trained; give a dt of {0}",
        kDefaultNirDt, *options.dt));
  }
}

/// A step of Euler's method keeps 1 - dt / tau of a state, which should lie between 0 and 1.
void check_time_constants(const Node& node, double dt, bool is_files_dt,
                          std::vector<std::string>& warnings) {
  for (const char* key : {"tau", "tau_mem", "tau_syn"}) {
    const double tau = least_of(node, key);
    if (!(tau > 0 && tau < dt) || is_about(tau, dt)) continue;
    const bool blows_up = dt > 2 * tau;
    const std::string message = fmt::format(
        "the {0} node '{1}' has a '{2}' of {3:.6g}, below the dt of {4}, so its state would {5}; "
        "give a dt of at most {3:.6g}, or write its times in seconds",
        node.type, node.name, key, tau, dt, blows_up ? "grow without bound" : "overshoot");
    // At its own dt, an export of ours is its model exactly, however odd that is.
    if (blows_up && !is_files_dt) fail("{}", message);
    warnings.push_back(message);
  }
}

void check_subtraction(const Node& node, std::vector<std::string>& warnings) {
  if (!node.has("v_threshold")) return;
  const auto is_zero = [](double level) { return level == 0; };
  const bool has_level =
      node.has("v_reset") && !std::ranges::all_of(node.array("v_reset").to_doubles(), is_zero);
  const bool is_negative = least_of(node, "v_threshold") < 0;
  if (!has_level && !is_negative) return;
  warnings.push_back(fmt::format(
      "the {} node '{}' loses its threshold at a spike, which {}; give the reset 'zero' to go to "
      "v_reset",
      node.type, node.name,
      is_negative ? "is negative and so raises its voltage" : "leaves its v_reset unused"));
}

}  // namespace

const std::string& name_of(nn::Reset reset) {
  return kResetNames.at(static_cast<std::size_t>(reset));
}

nn::Reset parse_reset(const std::string& name) {
  const auto found = std::ranges::find(kResetNames, name);
  if (found == kResetNames.end())
    fail("reset is '{}'; give one of '{}'", name, join(kResetNames, "', '"));
  return static_cast<nn::Reset>(found - kResetNames.begin());
}

Stepping choose_stepping(const Graph& graph, const NirOptions& options) {
  const std::optional<double> dt = options.dt ? options.dt : graph.dt;
  if (dt && !(*dt > 0 && std::isfinite(*dt)))
    fail("dt is {}; give a positive number of seconds", *dt);
  return {dt, options.reset ? *options.reset : parse_reset(graph.reset.value_or("zero"))};
}

std::vector<std::string> check_stepping(const Graph& graph, const NirOptions& options) {
  const Stepping stepping = choose_stepping(graph, options);
  std::vector<std::string> warnings;
  check_snntorch(graph, options, warnings);
  for (const Node& node : graph.nodes) {
    if (stepping.dt) check_time_constants(node, *stepping.dt, stepping.dt == graph.dt, warnings);
    if (stepping.reset != nn::Reset::zero) check_subtraction(node, warnings);
  }
  return warnings;
}

}  // namespace spiketrace::exchange::nir
