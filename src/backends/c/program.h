#pragma once

#include <cstdint>
#include <functional>
#include <string>
#include <vector>

#include "backends/c/arrays.h"
#include "base/fail.h"
#include "runtime/program.h"

namespace spiketrace::c {

/// A program for one sample and one step, as C99 that needs no heap. Every row is an array of
/// reals, and the code needs `define_reals` before it. The program must have no Plasticity and no
/// Noise.
class CProgram {
 public:
  /// `port_names` gives the C array of each port. The program's own arrays begin with `prefix`.
  /// `catch_ups` name, for each lazy product's number, a function that brings a row up to date.
  CProgram(const Program& program, std::string prefix,
           const std::function<std::string(const Buffer&)>& port_names,
           std::vector<std::string> catch_ups = {});

  /// Loops over the synapses of input `i`: to output `j`, with the weight at `k`.
  std::string over_row(std::int64_t outputs, const Connection& connection, const std::string& body);

  /// The program's own.
  Arrays arrays;
  /// Statements to run whenever the shared ports have changed.
  std::string setup;
  /// Statements that take one step.
  std::string step;

 private:
  std::string row(Ref ref) const;
  std::int64_t width(Ref ref) const { return program_.buffers[ref.buffer].format.width; }
  std::string values(const Events& x) const { return row(x.values ? x.values : x.bits); }
  std::string value_of(const kernel::Map::Term& term) const;
  std::string write(const std::vector<Kernel>& kernels);
  std::string write(const Sweep& sweep);
  /// As over_row, for each non-zero entry `x` of an operand, which is input `i` of run `r`.
  std::string over_synapses(const Events& x, std::int64_t inputs, std::int64_t outputs,
                            const Connection& connection, const std::string& body);
  /// Declares a connection's lists, once, and returns how their names begin.
  std::string lists_of(const Connection& connection);

  std::string write(const kernel::Map& map);
  std::string write(const kernel::Gather& gather);
  std::string write(const kernel::Reduce& reduce);
  std::string write(const kernel::Repack& repack);
  std::string write(const kernel::Product& product);
  std::string write(const kernel::Outer& outer);
  std::string write(const kernel::Total& total);
  std::string write(const kernel::SynapseTrace& trace);
  std::string write(const kernel::Splice& splice);
  static std::string write(const kernel::Plasticity&);
  static std::string write(const kernel::Noise&);
  static std::string write(const DelayKernel auto&) { bug("C is given its delays as products"); }
  static std::string write(const WindowKernel auto&) {
    bug("C is given its windows as views and folds");
  }

  const Program& program_;
  std::string prefix_;
  std::vector<std::string> catch_ups_;
  std::vector<std::string> names_;
  std::vector<Connection> connections_;
};

}  // namespace spiketrace::c
