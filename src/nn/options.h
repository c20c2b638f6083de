#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <variant>
#include <vector>

#include "base/range.h"
#include "spiketrace/base/snapshot.h"
#include "spiketrace/graph/spike.h"
#include "spiketrace/nn/delays.h"
#include "spiketrace/nn/leak.h"
#include "spiketrace/nn/linear.h"

// A layer's options are listed once, beside its constructor, by a function that takes its struct of
// options and names each field. The constructor's checks, the reader of configs and the Python
// bindings all walk that list. A default is what the field holds in a fresh struct.
namespace spiketrace::nn {

/// A field that is an enumeration, whose values have these names in order.
struct Choice {
  template <class Enum>
  Choice(Enum& field, std::vector<std::string> value_names)
      : names(std::move(value_names)),
        get([&field] { return static_cast<std::size_t>(field); }),
        set([&field](std::size_t index) { field = static_cast<Enum>(index); }) {}

  std::vector<std::string> names;
  std::function<std::size_t()> get;
  std::function<void(std::size_t)> set;
};

/// A field that is a surrogate, with the name of the one that it holds by default.
struct Slope {
  Surrogate* field = nullptr;
  const char* name = "fast_sigmoid";
};

struct Option {
  using Field = std::variant<bool*, std::int64_t*, double*, Dims*, Choice, TimeConstant*, Slope,
                             Tensor*, std::optional<Tensor>*>;

  /// The key in a config, and the keyword in Python.
  std::string name;
  Field field;
  Range range = kAnyNumber;
  /// Where C++ and Python may give more than a config.
  std::optional<Range> range_in_code;
  /// For a number that each neuron may have its own of: the arrays that stand in for such numbers.
  NamedTensors* arrays = nullptr;
};

using OptionList = std::vector<Option>;

OptionList joined(OptionList first, const OptionList& second);
/// Lets `arrays` hold a value for each neuron, in place of any of these numbers.
OptionList for_each_neuron(NamedTensors& arrays, OptionList numbers);

/// Refuses a real number outside its range. Time constants, counts and arrays are checked by the
/// parts that take them, such as Leak.
void check_ranges(const OptionList& options);

/// Refuses an array that stands for no option, or does not have one value in range for each neuron.
void check_arrays(const OptionList& options, std::int64_t neurons);

template <class Options>
Options checked(Options options, OptionList (*list)(Options&), std::int64_t neurons = 1) {
  const OptionList listed = list(options);
  check_ranges(listed);
  check_arrays(listed, neurons);
  return options;
}

/// A constant of so many neurons, as float64: the array of this name, or else `number` for all.
Tensor values_for(std::int64_t neurons, const NamedTensors& arrays, const std::string& name,
                  double number);
/// The same, inside a step.
Value own_constant(const NamedTensors& arrays, const std::string& name, double number);

// The lists that layers in other files share.
OptionList linear_options(LinearOptions& options);
OptionList conv_options(ConvOptions& options);
/// Without those of its weights.
OptionList delay_options(DelayedLinearOptions& options);

}  // namespace spiketrace::nn
