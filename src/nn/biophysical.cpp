#include "spiketrace/nn/biophysical.h"

#include <cmath>
#include <utility>

#include "nn/catalog.h"
#include "nn/checks.h"
#include "spiketrace/graph/array.h"
#include "spiketrace/graph/equations.h"

namespace spiketrace::nn {
namespace {

/// A surrogate sees voltages in units of so many mV.
constexpr double kSurrogateMillivolts = 10;

constexpr double kRestingVoltage = -65;
// Where each gate settles at that voltage.
constexpr double kRestingM = 0.05293248525724958;
constexpr double kRestingH = 0.5961207535084603;
constexpr double kRestingN = 0.3176769140606974;

OptionList stepping_options(auto& options) {
  return {{"dt", &options.dt, kPositive}, {"surrogate", Slope{&options.surrogate}}};
}

OptionList adex_options(AdExOptions& options) {
  const OptionList constants{{"capacitance", &options.capacitance, kPositive},
                             {"g_leak", &options.g_leak, kPositive},
                             {"e_leak", &options.e_leak},
                             {"v_threshold", &options.v_threshold},
                             {"slope_factor", &options.slope_factor, kPositive},
                             {"tau_adaptation", &options.tau_adaptation, kPositive},
                             {"a", &options.a},
                             {"b", &options.b},
                             {"v_reset", &options.v_reset},
                             {"v_peak", &options.v_peak}};
  return joined(for_each_neuron(options.arrays, constants), stepping_options(options));
}

OptionList hodgkin_huxley_options(HodgkinHuxleyOptions& options) {
  const OptionList constants{{"capacitance", &options.capacitance, kPositive},
                             {"g_na", &options.g_na, kNotNegative},
                             {"g_k", &options.g_k, kNotNegative},
                             {"g_leak", &options.g_leak, kNotNegative},
                             {"e_na", &options.e_na},
                             {"e_k", &options.e_k},
                             {"e_leak", &options.e_leak},
                             {"v_threshold", &options.v_threshold}};
  return joined(
      for_each_neuron(options.arrays, constants),
      joined({{"learn_conductances", &options.learn_conductances}}, stepping_options(options)));
}

OptionList short_term_options(ShortTermPlasticityOptions& options) {
  constexpr Range kShare{0, 1, "from 0 to 1"};
  const OptionList constants{{"utilization", &options.utilization, kShare},
                             {"tau_facilitation", &options.tau_facilitation, kPositive},
                             {"tau_depression", &options.tau_depression, kPositive}};
  return joined(for_each_neuron(options.arrays, constants), {{"dt", &options.dt, kPositive}});
}

State starting_at(double value, std::int64_t size, const SourceLocation& where) {
  return State({positive("size", size)}, {Tensor::full({}, value)}, where);
}

Equation gate(const State& open, const Value& opening, const Value& closing) {
  return {open, opening - (opening + closing) * open.value()};
}

}  // namespace

Catalog biophysical_catalog() {
  return {{"adex", entry<AdEx>(adex_options)},
          {"hodgkin_huxley", entry<HodgkinHuxley>(hodgkin_huxley_options)}};
}

Blueprint short_term_plasticity_blueprint() {
  return entry<ShortTermPlasticity>(short_term_options)();
}

AdEx::AdEx(std::int64_t size, AdExOptions options, SourceLocation where)
    : options_(checked(std::move(options), adex_options, size)),
      v_(add("v", State({positive("size", size)},
                        {values_for(size, options_.arrays, "e_leak", options_.e_leak)}, where))),
      w_(add("w", starting_at(0, size, where))) {
  set_origin(std::move(where));
}

Value AdEx::step(const Value& x) {
  const auto own = std::bind_front(own_constant, std::cref(options_.arrays));
  const Value capacitance = own("capacitance", options_.capacitance);
  const Value g_leak = own("g_leak", options_.g_leak);
  const Value e_leak = own("e_leak", options_.e_leak);
  const Value slope_factor = own("slope_factor", options_.slope_factor);
  const auto fire = [&] {
    return spike((v_.value() - own("v_peak", options_.v_peak)) / kSurrogateMillivolts,
                 options_.surrogate);
  };
  const Value fired = detach(fire());
  v_.set(where(fired, own("v_reset", options_.v_reset), v_.value()));
  w_.set(w_.value() + own("b", options_.b) * fired);

  const Value v = v_.value();
  const Value w = w_.value();
  // Past this, the upswing grows by more than exp(5) in one step, and might overflow.
  const Value steepest = log(5 / options_.dt * capacitance / g_leak);
  const Value excess = (v - own("v_threshold", options_.v_threshold)) / slope_factor;
  const Value upswing = slope_factor * exp(minimum(excess, steepest));
  const Value current = g_leak * (e_leak - v + upswing) - w + as_units(*this, x, v_.dims()[0]);
  const Value adaptation = own("a", options_.a) * (v - e_leak) - w;
  exponential_euler({{v_, current / capacitance},
                     {w_, adaptation / own("tau_adaptation", options_.tau_adaptation)}},
                    options_.dt);
  return shaped_like(fire(), x);
}

HodgkinHuxley::HodgkinHuxley(std::int64_t size, HodgkinHuxleyOptions options, SourceLocation where)
    : options_(checked(std::move(options), hodgkin_huxley_options, size)),
      v_(add("v", starting_at(kRestingVoltage, size, where))),
      m_(add("m", starting_at(kRestingM, size, where))),
      h_(add("h", starting_at(kRestingH, size, where))),
      n_(add("n", starting_at(kRestingN, size, where))) {
  set_origin(std::move(where));
  if (!options_.learn_conductances) return;
  for (const auto& [name, number] :
       {std::pair{"g_na", options_.g_na}, {"g_k", options_.g_k}, {"g_leak", options_.g_leak}}) {
    const Param conductance(values_for(size, options_.arrays, name, number), 0, INFINITY, origin());
    learned_.emplace(name, add(name, conductance));
  }
}

Value HodgkinHuxley::step(const Value& x) {
  const auto own = [&](const std::string& name, double number) -> Value {
    if (learned_.contains(name)) return Operand(learned_.at(name));
    return own_constant(options_.arrays, name, number);
  };
  const Value v = v_.value();
  const Value sodium = own("g_na", options_.g_na) * square(m_.value()) * m_.value() * h_.value();
  const Value potassium = own("g_k", options_.g_k) * square(square(n_.value()));
  const Value current = sodium * (own("e_na", options_.e_na) - v) +
                        potassium * (own("e_k", options_.e_k) - v) +
                        own("g_leak", options_.g_leak) * (own("e_leak", options_.e_leak) - v) +
                        as_units(*this, x, v_.dims()[0]);
  const Value s = v - kRestingVoltage;
  exponential_euler({{v_, current / own("capacitance", options_.capacitance)},
                     gate(m_, 1 / exprel(2.5 - 0.1 * s), 4 * exp(-1.0 / 18 * s)),
                     gate(h_, 0.07 * exp(-0.05 * s), sigmoid(0.1 * s - 3)),
                     gate(n_, 0.1 / exprel(1 - 0.1 * s), 0.125 * exp(-0.0125 * s))},
                    options_.dt);
  const Value threshold = own("v_threshold", options_.v_threshold);
  const Value is_above = spike((v_.value() - threshold) / kSurrogateMillivolts, options_.surrogate);
  return shaped_like(is_above * (v <= threshold), x);
}

ShortTermPlasticity::ShortTermPlasticity(std::int64_t size, ShortTermPlasticityOptions options,
                                         SourceLocation where)
    : options_(checked(std::move(options), short_term_options, size)),
      u_(add("u", starting_at(0, size, where))),
      r_(add("r", starting_at(1, size, where))) {
  set_origin(std::move(where));
}

Value ShortTermPlasticity::step(const Value& x) {
  const auto own = std::bind_front(own_constant, std::cref(options_.arrays));
  const Value z = binarize(as_units(*this, x, u_.dims()[0]));
  exponential_euler({{u_, -u_.value() / own("tau_facilitation", options_.tau_facilitation)},
                     {r_, (1 - r_.value()) / own("tau_depression", options_.tau_depression)}},
                    options_.dt);
  u_.set(u_.value() + z * own("utilization", options_.utilization) * (1 - u_.value()));
  const Value released = z * u_.value() * r_.value();
  r_.set(r_.value() - released);
  return shaped_like(released, x);
}

}  // namespace spiketrace::nn
