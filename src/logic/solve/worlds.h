#pragma once

#include <limits>
#include <optional>
#include <vector>

#include "logic/ground/grounding.h"
#include "sum_product/wide_real.h"

namespace spiketrace::logic {

/// One independent source of uncertainty, of which exactly one case holds: the supplied worlds, or
/// a choice. It settles some consecutive inputs.
struct Factor {
  bool holds(std::int64_t input, std::int64_t which) const;
  /// Writes an input's bit for each case.
  void pack(std::int64_t input, std::uint64_t* words) const;

  std::int64_t first_input = 0, inputs = 0, cases = 0;
  /// [inputs, cases]: booleans, or with `is_packed` uint32 words of them.
  TensorView matrix;
  bool is_packed = false;
  bool is_choice = false;
  Tensor kept;
  /// For each case, or empty.
  std::vector<double> weights;
};

/// Checks the options against the program's inputs.
std::vector<Factor> read_factors(const Grounding& grounding, const SolveOptions& options);

/// A component's factors, in the order of its inputs.
using Factors = std::vector<const Factor*>;

/// How many combinations of cases there are.
double count_worlds(const Factors& factors);
bool has_weights(const Factors& factors);
/// Writes a row of `stride` words for each input.
void write_worlds(const Factors& factors, std::int64_t stride, std::uint64_t* rows);

/// A world that can happen must not vanish by underflow, so it weighs at least this.
inline constexpr double kLightestWorld = std::numeric_limits<double>::min();
/// Writes the bits of each world's weight, on a scale that puts the heaviest near the top of f64's
/// range. Returns whether any had to be raised to kLightestWorld.
bool write_weights(const Factors& factors, std::uint64_t* weights);

inline constexpr std::int64_t kMostDistinctCases = 1 << 16;
/// The different sets of inputs that the factor can make true, with their weights if it has any.
/// Its inputs are the atoms from `first` on.
std::map<std::vector<Atom>, WideReal> distinct_cases(const Factor& factor, Atom first);

/// `local`, with rules that choose a case of each factor in place of its inputs.
GroundProgram with_inputs_chosen(GroundProgram local, const Factors& factors);

}  // namespace spiketrace::logic
