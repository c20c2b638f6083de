#include "nn/options.h"

#include <algorithm>
#include <set>

#include "base/fail.h"
#include "nn/checks.h"

namespace spiketrace::nn {
namespace {

std::string remedy(const std::string& name, const Range& range) {
  if (range.highest != kLargest) return fmt::format("a number {}", range.wording);
  if (range.lowest == -kLargest) return "a finite number";
  if (range.lowest == kJustAboveZero) return "a finite, positive " + name;
  return fmt::format("a finite number of at least {}", range.lowest);
}

void check_range(const Option& option, double value) {
  const Range range = option.range_in_code.value_or(option.range);
  if (!(value >= range.lowest && value <= range.highest))
    fail("{} is {}; give {}", option.name, value, remedy(option.name, range));
}

void check_names(const NamedTensors& arrays, const OptionList& options) {
  std::vector<std::string> names;
  for (const Option& option : options) {
    if (option.arrays == &arrays) names.push_back(option.name);
  }
  for (const auto& [name, array] : arrays) {
    if (std::ranges::count(names, name) == 0)
      fail("'{}' cannot be among these arrays; {}", name, suggest(name, names));
  }
}

}  // namespace

OptionList joined(OptionList first, const OptionList& second) {
  first.insert(first.end(), second.begin(), second.end());
  return first;
}

OptionList for_each_neuron(NamedTensors& arrays, OptionList numbers) {
  for (Option& option : numbers) option.arrays = &arrays;
  return numbers;
}

void check_ranges(const OptionList& options) {
  for (const Option& option : options) {
    if (double* const* number = std::get_if<double*>(&option.field)) check_range(option, **number);
  }
}

void check_arrays(const OptionList& options, std::int64_t neurons) {
  std::set<const NamedTensors*> seen;
  for (const Option& option : options) {
    if (option.arrays == nullptr) continue;
    if (seen.insert(option.arrays).second) check_names(*option.arrays, options);
    const auto found = option.arrays->find(option.name);
    if (found == option.arrays->end()) continue;
    require_one_for_each(option.name, found->second, neurons);
    for (const double value : found->second.to_doubles()) check_range(option, value);
  }
}

Tensor values_for(std::int64_t neurons, const NamedTensors& arrays, const std::string& name,
                  double number) {
  if (!arrays.contains(name)) return Tensor::full({neurons}, number);
  return Tensor(arrays.at(name), DType::float64).reshaped({neurons});
}

Value own_constant(const NamedTensors& arrays, const std::string& name, double number) {
  if (!arrays.contains(name)) return Operand(number);
  return constant(values_for(arrays.at(name).size(), arrays, name, number));
}

}  // namespace spiketrace::nn
