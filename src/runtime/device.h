#pragma once

#include <cstddef>
#include <exception>
#include <functional>
#include <memory>
#include <span>

#include "runtime/bit_logic.h"
#include "runtime/program.h"
#include "spiketrace/runtime/device_tensor.h"
#include "spiketrace/runtime/execution_trace.h"
#include "sum_product/inference.h"

namespace spiketrace {

struct ArrayShape {
  DType dtype = DType::float32;
  RowFormat format;
  std::int64_t samples = 1;
  std::int64_t steps = 1;
};

/// An array's rows as the host sees them. Strides count bytes.
struct HostRows {
  std::byte* data = nullptr;
  std::int64_t sample_stride = 0;
  std::int64_t step_stride = 0;

  template <class T>
  T* row(std::int64_t sample = 0, std::int64_t step = 0) const {
    return reinterpret_cast<T*>(data + sample * sample_stride + step * step_stride);
  }
};

/// Rows in a device's memory, zero at first.
class Array {
 public:
  using Access = std::function<void(const HostRows&)>;

  explicit Array(const ArrayShape& shape) : shape_(shape) {}
  Array(const Array&) = delete;
  Array& operator=(const Array&) = delete;
  virtual ~Array() = default;

  const ArrayShape& shape() const { return shape_; }
  virtual void read(const Access& reader) const = 0;
  /// What `writer` leaves alone is lost.
  virtual void write(const Access& writer) = 0;
  /// What `writer` leaves alone keeps its value.
  virtual void update(const Access& writer) { write(writer); }
  virtual void clear() = 0;
  /// The samples that both have, of an array on this device with the same rows and steps.
  virtual void copy_from(const Array& other) = 0;
  /// Says that it is about to be read. A GPU begins to copy it, so that one wait serves many reads.
  virtual void prefetch() const {}
  /// Where the rows lie at any time, if that is in the host's memory, and otherwise null.
  virtual const HostRows* on_host() const { return nullptr; }

 private:
  ArrayShape shape_;
};

/// A claim that no entry of some rows of reals is NaN, or as large as `limit` in magnitude.
struct Bound {
  Ref ref;
  /// Whether there is a row for each sample, or for each sample and step.
  Storage rows = Storage::block;
  double limit = 0;
};

/// One of a launch's bounds did not hold. It is for the caller to say what that means.
struct BoundExceeded : std::exception {};

using CatchUp = std::function<void(std::int32_t matrix, const std::uint64_t* rows)>;

/// One run of a program.
struct Launch {
  std::int64_t samples = 1;
  std::int64_t steps = 1;
  /// By buffer, with null for those that are no port. Each has at least the rows above.
  std::span<Array* const> ports;
  /// Whether any shared port may differ from this executable's last launch.
  bool shared_changed = true;
  /// If set, called on the launching thread while no port has yet been updated in place. It may
  /// throw.
  const std::function<void()>* poll = nullptr;
  /// Checked after the sweeps. If one does not hold, BoundExceeded is thrown with no sum touched.
  /// Only for an executable that `checks_bounds`.
  std::span<const Bound> bounds;
  /// If set, called just before the bounds are checked, and on the same terms. It may throw.
  const std::function<void()>* after_sweeps = nullptr;
  /// Says that matrices change every few launches, so that none is worth packing.
  bool has_changing_matrices = false;
  /// If set, called on the launching thread before a lazy product reads the rows that have a bit.
  /// Only for the CPU, and with changing matrices.
  const CatchUp* catch_up = nullptr;
};

/// An internal error unless the launch has the arrays that the program needs.
void require_ports(const Program& program, const Launch& launch);

/// A program, loaded on a device.
class Executable {
 public:
  virtual ~Executable() = default;
  virtual void run(const Launch& launch) = 0;
  /// Whether a launch may have bounds. A device that would have to stop and wait for them says no.
  virtual bool checks_bounds() const { return false; }
};

/// Moves steps between arrays and a caller's tensors [time, batch, ...] on the same GPU.
class TensorExchange {
 public:
  virtual ~TensorExchange() = default;
  virtual DeviceTensor allocate(DType dtype, const Dims& dims) = 0;
  virtual void import_steps(const DeviceTensor& from, std::int64_t first, std::int64_t count,
                            Array& to) = 0;
  /// Since this was last asked: whether each entry was finite, and 0 or 1 if it became a bit.
  virtual bool were_imports_sound() = 0;
  virtual void export_steps(const Array& from, std::int64_t first, std::int64_t count,
                            const DeviceTensor& to) = 0;
  /// The same, times `scale`.
  virtual void export_gradient(const Array& from, std::int64_t first, std::int64_t count,
                               double scale, const DeviceTensor& to) = 0;
  /// Since this was last asked.
  virtual bool were_gradients_finite() = 0;
  /// Until all exports are complete.
  virtual void wait() = 0;
  virtual Tensor download(const DeviceTensor& tensor) = 0;
  /// Of one that `allocate` made. The copy is complete when this returns.
  virtual DeviceTensor duplicate(const DeviceTensor& tensor) = 0;
};

/// An array of reals, with one row for each sample, that should hold no NaN.
struct Watched {
  const Array* array = nullptr;
  bool may_be_infinite = false;
};

/// It must outlive its arrays and executables.
class Device {
 public:
  virtual ~Device() = default;
  virtual std::unique_ptr<Array> allocate(const ArrayShape& shape) = 0;
  /// `program` must outlive the result.
  virtual std::unique_ptr<Executable> load(const Program& program) = 0;
  /// The same for `circuit`.
  virtual sum_product::Infer load_circuit(const sum_product::Circuit& circuit) {
    return sum_product::on_host(circuit);
  }
  /// Returns the batch's results.
  virtual std::vector<std::uint64_t> run(const BitLogic& batch) = 0;
  /// Whether the first `samples` rows of each are free of NaN, and of infinities that it may not
  /// hold. A GPU looks where they lie, and waits once, for a flag.
  virtual bool are_sound(std::span<const Watched> arrays, std::int64_t samples) = 0;
  /// What has happened since the last call of this. It waits for any kernels.
  virtual ExecutionTrace take_counters() = 0;
  /// Calls `work(0)` to `work(count - 1)` on the host, on the device's threads if it has any.
  virtual void share(std::int64_t count, const std::function<void(std::int64_t)>& work) {
    for (std::int64_t k = 0; k < count; ++k) work(k);
  }
  /// Null for the CPU. Only a device that has one computes while the host goes on.
  virtual TensorExchange* exchange() { return nullptr; }
};

}  // namespace spiketrace
