#pragma once

#include "backends/gpu/workspace.h"
#include "runtime/device.h"

namespace spiketrace::gpu {

class GpuExchange final : public TensorExchange {
 public:
  explicit GpuExchange(Workspace& workspace) : workspace_(workspace), queue_(workspace.queue) {}

  DeviceTensor allocate(DType dtype, const Dims& dims) override;
  void import_steps(const DeviceTensor& from, std::int64_t first, std::int64_t count,
                    Array& to) override;
  bool were_imports_sound() override;
  void export_steps(const Array& from, std::int64_t first, std::int64_t count,
                    const DeviceTensor& to) override;
  void export_gradient(const Array& from, std::int64_t first, std::int64_t count, double scale,
                       const DeviceTensor& to) override;
  bool were_gradients_finite() override;
  void wait() override { queue_.wait(); }
  Tensor download(const DeviceTensor& tensor) override;
  DeviceTensor duplicate(const DeviceTensor& tensor) override;

 private:
  /// As in source/exchange.cl.
  enum class Task : std::uint8_t { import_bits, import_reals, export_any, export_finite };

  /// One launch, on some steps of a tensor.
  struct Copy {
    Task task;
    const DeviceTensor& tensor;
    std::int64_t first, count;
    const Array& array;
    double scale = 1;
  };

  void run(const Copy& copy);
  void launch(Handle kernel, const Copy& copy);
  bool passes_trial(Handle kernel, DType dtype);
  bool imports_well(Handle kernel, DType dtype, DType given);

  Workspace& workspace_;
  Queue& queue_;
  std::int64_t lanes_ = workspace_.fixed_lanes(128);
};

}  // namespace spiketrace::gpu
