#include "learn/returned_gradients.h"

#include <algorithm>
#include <utility>

#include "base/dispatch.h"
#include "compiler/block_task.h"
#include "learn/device_parameters.h"

namespace spiketrace {

double ReturnedGradients::Wanted::factor_for(const StepParameter& parameter) const {
  return parameter.momentum ? scale / std::max(summed, 1.0) : scale;
}

void ReturnedGradients::for_each(const auto& visit) const {
  for (const StepParameter& parameter : engine_.model().parameters) {
    if (!engine_.analysis()->is_frozen(parameter))
      visit(parameter, ports::kGradientPrefix + parameter.path);
  }
}

void ReturnedGradients::clear() {
  exported_.reset();
  for_each([&](const StepParameter& parameter, const std::string& port) {
    ports_.obtain_reals(port, element_count(parameter.dims)).clear();
  });
}

void ReturnedGradients::send(const Wanted& wanted) {
  if (!wanted.on_device)
    return for_each(
        [&](const StepParameter&, const std::string& port) { ports_.at(port).prefetch(); });
  TensorExchange& exchange = *ports_.device().exchange();
  DeviceTensors& tensors = exported_.emplace();
  for_each([&](const StepParameter& parameter, const std::string& port) {
    DeviceTensor& tensor = tensors[parameter.path];
    tensor = exchange.allocate(ports_.dtype(), parameter.shown_dims());
    exchange.export_gradient(ports_.at(port), 0, 1, wanted.factor_for(parameter),
                             as_one_row(tensor, parameter));
  });
}

void ReturnedGradients::collect(const Wanted& wanted, Result& result) {
  if (!wanted.on_device) {
    result.grads = download(wanted);
    return;
  }
  if (!exported_) send(wanted);
  // Only the host can say which is not.
  if (!ports_.device().exchange()->were_gradients_finite()) download(wanted);
  result.device_grads = *std::exchange(exported_, std::nullopt);
}

NamedTensors ReturnedGradients::download(const Wanted& wanted) const {
  NamedTensors grads;
  for_each([&](const StepParameter& parameter, const std::string& port) {
    const double factor = wanted.factor_for(parameter);
    Tensor& gradient = grads[parameter.path];
    gradient = parameter.reoriented(ports_.download(port, parameter.dims));
    with_real_type(ports_.dtype(), [&]<class T>(T) {
      if (factor == 1) return;
      for (T& value : gradient.values<T>()) value *= factor;
    });
    if (is_finite(gradient)) return;
    fail<DivergenceError>(
        "the gradient of '{}' is NaN or infinite. Scale the inputs or weights down, or look for a "
        "logarithm, root or division at zero",
        parameter.path);
  });
  return grads;
}

}  // namespace spiketrace
