#include "learn/device_parameters.h"

#include <algorithm>

namespace spiketrace {

TensorExchange& required_exchange(const Engine& engine, std::string_view what) {
  if (engine.is_on_host())
    fail("{} needs a GPU, and the learner is on the cpu; leave it out", what);
  return *engine.device().exchange();
}

TensorExchange& exchange_for(const Engine& engine, const DeviceTensor& tensor,
                             std::string_view what) {
  if (engine.is_on_host())
    fail("{} is on {}, and the learner on the cpu; move one of them", what, tensor.device);
  return *engine.device().exchange();
}

DeviceTensor as_one_row(DeviceTensor tensor, const StepParameter& parameter) {
  if (parameter.is_shown_transposed) {
    std::ranges::reverse(tensor.dims);
    std::ranges::reverse(tensor.strides);
  }
  tensor.dims = prepend({1, 1}, tensor.dims);
  tensor.strides = prepend({0, 0}, tensor.strides);
  return tensor;
}

DeviceTensors export_parameters(Engine& engine) {
  TensorExchange& exchange = required_exchange(engine, "on_device");
  DeviceTensors values;
  for (const StepParameter& parameter : engine.model().parameters) {
    DeviceTensor& tensor = values[parameter.path];
    tensor = exchange.allocate(engine.options().dtype, parameter.shown_dims());
    exchange.export_steps(engine.shared_ports().at(ports::parameter(parameter.path)), 0, 1,
                          as_one_row(tensor, parameter));
  }
  exchange.wait();
  return values;
}

void import_parameters(Engine& engine, const DeviceTensors& values,
                       const std::function<void()>& before_change) {
  PortSet checked(engine.device(), engine.options().dtype);
  for (const auto& [path, value] : values) {
    require_strides(value, path);
    TensorExchange& exchange = exchange_for(engine, value, fmt::format("'{}'", path));
    const StepParameter& parameter = engine.parameter_shaped(path, value.dims, "value");
    exchange.import_steps(as_one_row(value, parameter), 0, 1,
                          checked.obtain_reals(path, element_count(parameter.dims)));
    if (!exchange.were_imports_sound()) engine.refuse_infinite(path, "value");
  }
  before_change();
  engine.parameters_changed();
  for (const auto& [path, array] : checked.arrays())
    engine.shared_ports().at(ports::parameter(path)).copy_from(*array);
}

}  // namespace spiketrace
