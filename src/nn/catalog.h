#pragma once

#include <functional>
#include <map>
#include <memory>
#include <string>
#include <type_traits>

#include "nn/options.h"
#include "spiketrace/events/connectivity.h"

// The built-in layers that have options, by the names that configs and the Python package use.
namespace spiketrace::nn {

/// A layer that is not built yet: set its options, and then build it.
struct Blueprint {
  /// Their fields are in a struct that `build` owns.
  OptionList options;
  /// `sizes` are the integers that the layer's constructor begins with.
  std::function<std::shared_ptr<Module>(const Dims& sizes, Random, const SourceLocation&)> build;
};

/// Each call of an entry gives a fresh blueprint, with the default options.
using Catalog = std::map<std::string, std::function<Blueprint()>>;

/// These take a size. A config puts them behind weights of their own.
Catalog neuron_catalog();
/// The parts of that which have files of their own.
Catalog oscillator_catalog();
Catalog biophysical_catalog();
/// These take a size too, and give a result in the shape of their input.
Catalog filter_catalog();
/// These take the inputs and a size.
Catalog cell_catalog();
/// Linear and its kin.
Catalog linear_catalog();
Blueprint readout_blueprint();
Blueprint delayed_linear_blueprint();
Blueprint running_norm_blueprint();
Blueprint short_term_plasticity_blueprint();
Blueprint projection_blueprint(const Connectivity& matrix);

/// `make` is called with the sizes, the random numbers, the options and the place.
template <class Options, class Make>
Blueprint make_blueprint(OptionList (*list)(Options&), const Make& make) {
  const auto options = std::make_shared<Options>();
  return {list(*options), [=](const Dims& sizes, Random random, const SourceLocation& where) {
            return make(sizes, random, *options, where);
          }};
}

/// The catalog's entry for a layer whose constructor takes one size or two, random numbers if it
/// needs any, and the options in `list`.
template <class Layer, class Options>
std::function<Blueprint()> entry(OptionList (*list)(Options&)) {
  const auto make = [](const Dims& sizes, [[maybe_unused]] Random random, const Options& options,
                       const SourceLocation& where) {
    if constexpr (std::is_constructible_v<Layer, std::int64_t, Options>) {
      return std::make_shared<Layer>(sizes.at(0), options, where);
    } else if constexpr (std::is_constructible_v<Layer, std::int64_t, Random, Options>) {
      return std::make_shared<Layer>(sizes.at(0), random, options, where);
    } else {
      return std::make_shared<Layer>(sizes.at(0), sizes.at(1), random, options, where);
    }
  };
  return [=] { return make_blueprint(list, make); };
}

}  // namespace spiketrace::nn
