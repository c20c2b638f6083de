#include "learn/returned_gradients.h"

#include "base/dispatch.h"
#include "compiler/block_task.h"

namespace spiketrace {

void ReturnedGradients::clear() {
  for (const StepParameter& parameter : model_.parameters) {
    ports_.obtain_reals(ports::kGradientPrefix + parameter.path, element_count(parameter.dims))
        .clear();
  }
}

NamedTensors ReturnedGradients::download(double scale) const {
  NamedTensors grads;
  for (const StepParameter& parameter : model_.parameters) {
    Tensor& gradient = grads[parameter.path];
    gradient = ports_.download(ports::kGradientPrefix + parameter.path, parameter.dims);
    with_real_type(ports_.dtype(), [&]<class T>(T) {
      if (scale == 1) return;
      for (T& value : gradient.values<T>()) value *= scale;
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
