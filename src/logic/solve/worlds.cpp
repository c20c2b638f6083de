#include "logic/solve/worlds.h"

#include <algorithm>
#include <bit>
#include <cmath>
#include <cstring>
#include <set>

#include "base/fail.h"
#include "base/text.h"
#include "events/kernels/kernels.h"
#include "logic/syntax/terms.h"

namespace spiketrace::logic {
namespace {

Factor supplied_factor(std::int64_t inputs, const SolveOptions& options) {
  Factor factor{.inputs = inputs};
  const auto* events = std::get_if<CompactBinary>(&options.worlds);
  const TensorView& given =
      events != nullptr ? events->value() : std::get<TensorView>(options.worlds);
  if (given.dims.size() != 2 || given.strides.size() != 2 || given.dims[0] != inputs ||
      given.dims[1] < 1)
    fail(
        "the worlds have shape {}; give [{}, worlds], with a row for each input and at least one "
        "world",
        to_string(given.dims), inputs);
  factor.cases = given.dims[1];
  factor.is_packed = events != nullptr;
  if (events != nullptr) factor.kept = events->packed();
  const bool is_plain = given.dtype == DType::boolean && given.strides[1] == 1;
  if (events == nullptr && !is_plain) factor.kept = Tensor(given, DType::boolean);
  factor.matrix = events == nullptr && is_plain ? given : factor.kept.view();
  if (!options.weights) return factor;
  factor.weights = Tensor(*options.weights).to_doubles();
  const auto is_wrong = [](double weight) { return !(weight >= 0 && std::isfinite(weight)); };
  if (options.weights->dims != Dims{factor.cases} ||
      std::ranges::any_of(factor.weights, is_wrong) || std::ranges::max(factor.weights) == 0)
    fail("the weights have shape {}; give {} finite numbers of 0 or more, and not all 0",
         to_string(options.weights->dims), factor.cases);
  return factor;
}

Factor choice_factor(const Choice& choice, std::int64_t first_input) {
  if (!choice.is_valid())
    fail(
        "the probabilities of the choice of {} are negative or add up to more than 1; correct them",
        choice.options[0].atom);
  const std::vector<Choice::Case> cases = choice.cases();
  Factor factor{.first_input = first_input,
                .inputs = std::ssize(choice.options),
                .cases = std::ssize(cases),
                .is_choice = true};
  factor.kept = Tensor(DType::boolean, {factor.inputs, factor.cases});
  for (std::size_t which = 0; which < cases.size(); ++which) {
    const auto& [option, probability] = cases[which];
    if (option) factor.kept.values<bool>()[*option * cases.size() + which] = true;
    factor.weights.push_back(probability);
  }
  factor.matrix = factor.kept;
  return factor;
}

void set_bits(std::uint64_t* row, std::int64_t first, std::int64_t end) {
  for (std::int64_t size = 0; first < end; first += size) {
    size = std::min(end - first, kWordBits - first % kWordBits);
    row[first / kWordBits] |= ~std::uint64_t{0} >> (kWordBits - size) << first % kWordBits;
  }
}

}  // namespace

bool Factor::holds(std::int64_t input, std::int64_t which) const {
  if (!is_packed)
    return static_cast<const std::uint8_t*>(matrix.data)[input * matrix.strides[0] + which] != 0;
  return (static_cast<const std::uint32_t*>(matrix.data)[input * matrix.strides[0] + which / 32] >>
              which % 32 &
          1) != 0;
}

void Factor::pack(std::int64_t input, std::uint64_t* words) const {
  if (!is_packed)
    return bit_kernels().pack(
        static_cast<const std::uint8_t*>(matrix.data) + input * matrix.strides[0], cases, words);
  std::memcpy(words, static_cast<const std::uint32_t*>(matrix.data) + input * matrix.strides[0],
              matrix.dims[1] * sizeof(std::uint32_t));
}

std::vector<Factor> read_factors(const Grounding& grounding, const SolveOptions& options) {
  std::int64_t next = std::ssize(grounding.program.inputs);
  for (const Choice& choice : grounding.choices) next -= std::ssize(choice.options);
  const bool has_worlds = options.worlds.index() != 0;
  if (has_worlds != (next > 0) || (options.weights && !has_worlds))
    fail(
        "the program has {} inputs, and {} were supplied; name the inputs when it is made, and "
        "supply worlds each time it is solved",
        next, has_worlds ? "worlds" : "no worlds");
  std::vector<Factor> factors;
  if (has_worlds) factors.push_back(supplied_factor(next, options));

  std::map<std::string, double> changed;
  for (const auto& [atom, probability] : options.probabilities)
    changed[without_spaces(atom)] = probability;
  std::set<std::string> known;
  for (Choice choice : grounding.choices) {
    for (auto& [atom, probability] : choice.options) {
      const bool is_changed = !atom.empty() && changed.contains(atom);
      if (!known.insert(atom).second && is_changed)
        fail("{} has several probabilities in the program, so it is unclear which to replace",
             atom);
      if (is_changed) probability = changed[atom];
    }
    factors.push_back(choice_factor(choice, next));
    next += std::ssize(choice.options);
  }
  for (const auto& [atom, probability] : changed) {
    if (atom.empty() || !known.contains(atom))
      fail("the program gives {} no probability to replace; write one, as in 0.5::{}", atom, atom);
  }
  return factors;
}

double count_worlds(const Factors& factors) {
  double count = 1;
  for (const Factor* factor : factors) count *= factor->cases;
  return count;
}

bool has_weights(const Factors& factors) {
  return !factors.empty() && std::ranges::none_of(factors, [](const Factor* factor) {
    return factor->weights.empty();
  });
}

void write_worlds(const Factors& factors, std::int64_t stride, std::uint64_t* rows) {
  const auto count = static_cast<std::int64_t>(count_worlds(factors));
  // Each case of a factor lasts for a run of worlds, and the last factor's runs are shortest.
  std::int64_t run = count;
  for (const Factor* factor : factors) {
    run /= factor->cases;
    for (std::int64_t input = 0; input < factor->inputs; ++input, rows += stride) {
      if (factor->cases == count) factor->pack(input, rows);
      for (std::int64_t which = 0; factor->cases < count && which < factor->cases; ++which) {
        if (!factor->holds(input, which)) continue;
        for (std::int64_t first = which * run; first < count; first += run * factor->cases)
          set_bits(rows, first, first + run);
      }
    }
  }
}

bool write_weights(const Factors& factors, std::uint64_t* weights) {
  // There are at most 2^26 worlds, so their sum stays finite. Only the first factor can be supplied
  // worlds, whose weights have any scale; the others' are at most 1.
  constexpr int kTopExponent = 990, kMostShift = 2000;
  const int shift =
      std::min(kTopExponent - std::ilogb(std::ranges::max(factors[0]->weights)), kMostShift);
  // 2^shift may itself be out of range, so it is applied in two halves.
  const double half = std::ldexp(1.0, shift / 2);
  std::vector<double> products{half};
  bool has_raised = false;
  for (const Factor* factor : factors) {
    const double scale = factor == factors[0] ? half : 1;
    std::vector<double> longer;
    longer.reserve(products.size() * factor->weights.size());
    for (const double product : products) {
      for (const double weight : factor->weights) {
        const double exact = product * weight * scale;
        const bool is_too_light = exact < kLightestWorld && product > 0 && weight > 0;
        has_raised |= is_too_light;
        longer.push_back(is_too_light ? kLightestWorld : exact);
      }
    }
    products = std::move(longer);
  }
  std::ranges::transform(products, weights,
                         [](double weight) { return std::bit_cast<std::uint64_t>(weight); });
  return has_raised;
}

std::map<std::vector<Atom>, WideReal> distinct_cases(const Factor& factor, Atom first) {
  std::map<std::vector<Atom>, WideReal> cases;
  for (std::int64_t which = 0; which < factor.cases; ++which) {
    const double weight = factor.weights.empty() ? 1 : factor.weights[which];
    if (weight == 0) continue;
    std::vector<Atom> holding;
    for (Atom input = 0; input < factor.inputs; ++input) {
      if (factor.holds(input, which)) holding.push_back(first + input);
    }
    cases[std::move(holding)] += WideReal(weight);
    if (std::ssize(cases) > kMostDistinctCases)
      fail(
          "the rules that read the supplied worlds need a search or a circuit, which take at most "
          "{} distinct worlds; supply fewer, or simplify those rules",
          kMostDistinctCases);
  }
  return cases;
}

GroundProgram with_inputs_chosen(GroundProgram local, const Factors& factors) {
  Atom first = 1;
  for (const Factor* factor : factors) {
    const std::map<std::vector<Atom>, WideReal> cases = distinct_cases(*factor, first);
    GroundRule choice{.is_choice = true}, at_least_one, at_most_one{.bound = 2};
    for (const auto& [holding, weight] : cases) {
      choice.head.push_back(local.add_atom());
      at_least_one.body.push_back(-local.atoms);
      for (const Atom input : holding) local.rules.push_back({{input}, {local.atoms}});
    }
    at_most_one.body = choice.head;
    at_most_one.weights.assign(cases.size(), 1);
    local.rules.insert(local.rules.end(), {choice, at_least_one, at_most_one});
    first += static_cast<Atom>(factor->inputs);
  }
  local.inputs.clear();
  return local;
}

}  // namespace spiketrace::logic
