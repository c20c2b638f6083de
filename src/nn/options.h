#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <variant>
#include <vector>

#include "base/range.h"
#include "spiketrace/graph/spike.h"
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

struct Option {
  using Field = std::variant<bool*, std::int64_t*, double*, Dims*, Choice, TimeConstant*,
                             Surrogate*, Tensor*, std::optional<Tensor>*>;

  /// The key in a config, and the keyword in Python.
  std::string name;
  Field field;
  Range range = kAnyNumber;
  /// Where C++ and Python may give more than a config.
  std::optional<Range> range_in_code;
};

using OptionList = std::vector<Option>;

OptionList joined(OptionList first, const OptionList& second);

/// Refuses a real number outside its range. Time constants, counts and arrays are checked by the
/// parts that take them, such as Leak.
void check_ranges(const OptionList& options);

template <class Options>
Options checked(Options options, OptionList (*list)(Options&)) {
  check_ranges(list(options));
  return options;
}

// The lists that layers in other files share.
OptionList linear_options(LinearOptions& options);
OptionList conv_options(ConvOptions& options);

}  // namespace spiketrace::nn
