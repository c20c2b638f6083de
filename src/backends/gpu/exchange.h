#pragma once

#include <map>

#include "backends/gpu/queue.h"
#include "runtime/device.h"

namespace spiketrace::gpu {

class GpuExchange final : public TensorExchange {
 public:
  explicit GpuExchange(Queue& queue) : queue_(queue) {}
  ~GpuExchange() override { queue_.settle(); }

  DeviceTensor allocate(DType dtype, const Dims& dims) override;
  bool import_steps(const DeviceTensor& from, std::int64_t first, std::int64_t count,
                    Array& to) override;
  void export_steps(const Array& from, std::int64_t first, std::int64_t count,
                    const DeviceTensor& to) override;
  Tensor download(const DeviceTensor& tensor) override;

 private:
  /// Runs `statement` for each `i` below `width`, in each row of those steps.
  void run(const DeviceTensor& tensor, std::int64_t first, std::int64_t count, const Array& array,
           std::int64_t width, const std::string& statement);

  Queue& queue_;
  std::optional<Allocation> flag_;
  std::map<std::string, std::unique_ptr<Kernels>> kernels_;
};

}  // namespace spiketrace::gpu
