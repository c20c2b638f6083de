#include "learn/returned_gradients.h"

#include <algorithm>

#include "base/dispatch.h"
#include "compiler/block_task.h"

namespace spiketrace {

void ReturnedGradients::clear() {
  for (const StepParameter& parameter : engine_.model().parameters) {
    if (engine_.analysis()->is_frozen(parameter)) continue;
    ports_.obtain_reals(ports::kGradientPrefix + parameter.path, element_count(parameter.dims))
        .clear();
  }
}

NamedTensors ReturnedGradients::download(double scale, double summed) const {
  NamedTensors grads;
  for (const StepParameter& parameter : engine_.model().parameters) {
    if (engine_.analysis()->is_frozen(parameter)) continue;
    const double factor = parameter.momentum ? scale / std::max(summed, 1.0) : scale;
    Tensor& gradient = grads[parameter.path];
    gradient = parameter.reoriented(
        ports_.download(ports::kGradientPrefix + parameter.path, parameter.dims));
    with_real_type(ports_.dtype(), [&]<class T>(T) {
      if (factor == 1) return;
      for (T& value : gradient.values<T>()) value *= factor;
    });
    if (is_finite(gradient)) continue;
    fail<DivergenceError>(
        "the gradient of '{}' is NaN or infinite. Scale the inputs or weights down, or look for a "
        "logarithm, root or division at zero",
        parameter.path);
  }
  return grads;
}

}  // namespace spiketrace
