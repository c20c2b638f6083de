#include "nn/options.h"

#include "base/fail.h"

namespace spiketrace::nn {
namespace {

std::string remedy(const std::string& name, const Range& range) {
  if (range.highest != kLargest) return fmt::format("a number {}", range.wording);
  if (range.lowest == -kLargest) return "a finite number";
  if (range.lowest == kJustAboveZero) return "a finite, positive " + name;
  return fmt::format("a finite number of at least {}", range.lowest);
}

}  // namespace

OptionList joined(OptionList first, const OptionList& second) {
  first.insert(first.end(), second.begin(), second.end());
  return first;
}

void check_ranges(const OptionList& options) {
  for (const Option& option : options) {
    if (!std::holds_alternative<double*>(option.field)) continue;
    const double value = *std::get<double*>(option.field);
    const Range range = option.range_in_code.value_or(option.range);
    if (!(value >= range.lowest && value <= range.highest))
      fail("{} is {}; give {}", option.name, value, remedy(option.name, range));
  }
}

}  // namespace spiketrace::nn
