#pragma once

#include <cstdint>
#include <map>
#include <string>

#include "spiketrace/base/snapshot.h"
#include "spiketrace/graph/module.h"
#include "spiketrace/graph/spike.h"

// Models in physical units, with times in ms and voltages in mV. Each step lasts `dt`, and is taken
// by exponential_euler. Inputs, outputs and `arrays` are as in neurons.h.
namespace spiketrace::nn {

/// In pF, nS and pA. The defaults are those of the paper's regular-spiking cell.
struct AdExOptions {
  double capacitance = 281;
  double g_leak = 30;
  double e_leak = -70.6;
  double v_threshold = -50.4;
  double slope_factor = 2;
  double tau_adaptation = 144;
  double a = 4;
  double b = 80.5;
  double v_reset = -70.6;
  double v_peak = -40.4;
  double dt = 0.1;
  Surrogate surrogate = spiketrace::surrogate();
  NamedTensors arrays;
};

/// Adaptive exponential integrate-and-fire (Brette and Gerstner 2005), from v = e_leak and w = 0:
///
///   capacitance dv/dt = g_leak (e_leak - v + slope_factor exp((v - v_threshold) / slope_factor))
///                       - w + x
///   tau_adaptation dw/dt = a (v - e_leak) - w           z = spike((v - v_peak) / 10)
///
/// A spike z' first sets v' to v_reset and adds b to w', with no gradient through z'.
class AdEx : public Module {
 public:
  explicit AdEx(std::int64_t size, AdExOptions options = {},
                SourceLocation where = std::source_location::current());

 private:
  Value step(const Value& x) override;

  AdExOptions options_;
  State v_, w_;
};

/// In uF, mS and uA, each for a square centimetre. The defaults are those of the squid's axon.
struct HodgkinHuxleyOptions {
  double capacitance = 1;
  double g_na = 120;
  double g_k = 36;
  double g_leak = 0.3;
  double e_na = 50;
  double e_k = -77;
  double e_leak = -54.387;
  double v_threshold = 0;
  /// Makes the three conductances parameters, of the same names, which never go below 0.
  bool learn_conductances = false;
  double dt = 0.025;
  Surrogate surrogate = spiketrace::surrogate();
  NamedTensors arrays;
};

/// Hodgkin and Huxley (1952), from rest at v = -65, with their rates for the gates m, h and n:
///
///   capacitance dv/dt = g_na m^3 h (e_na - v) + g_k n^4 (e_k - v) + g_leak (e_leak - v) + x
///
/// z = spike((v - v_threshold) / 10) in the step that takes v above v_threshold, and otherwise 0.
class HodgkinHuxley : public Module {
 public:
  explicit HodgkinHuxley(std::int64_t size, HodgkinHuxleyOptions options = {},
                         SourceLocation where = std::source_location::current());

 private:
  Value step(const Value& x) override;

  HodgkinHuxleyOptions options_;
  State v_, m_, h_, n_;
  std::map<std::string, Param> learned_;
};

struct ShortTermPlasticityOptions {
  /// The share of its resources that a rested source releases.
  double utilization = 0.2;
  double tau_facilitation = 50;
  double tau_depression = 200;
  double dt = 1;
  NamedTensors arrays;
};

/// Facilitation and depression (Tsodyks, Pawelzik and Markram 1998). It takes a source's spikes,
/// where any input but 0 is one spike, and gives what each releases. From u = 0 and r = 1:
///
///   du/dt = -u / tau_facilitation           dr/dt = (1 - r) / tau_depression
///
/// and then a spike adds utilization (1 - u) to u, releases u r, and takes that from r.
class ShortTermPlasticity : public Module {
 public:
  explicit ShortTermPlasticity(std::int64_t size, ShortTermPlasticityOptions options = {},
                               SourceLocation where = std::source_location::current());

 private:
  Value step(const Value& x) override;

  ShortTermPlasticityOptions options_;
  State u_, r_;
};

}  // namespace spiketrace::nn
