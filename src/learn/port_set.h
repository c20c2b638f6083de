#pragma once

#include <functional>
#include <map>
#include <memory>
#include <string>

#include "runtime/device.h"

namespace spiketrace {

/// Named arrays on one device, all of one real type.
class PortSet {
 public:
  PortSet(Device& device, DType dtype) : device_(&device), dtype_(dtype) {}

  Device& device() const { return *device_; }
  DType dtype() const { return dtype_; }

  /// The array of this name. One that is missing or too small is made anew, as zeros.
  Array& obtain(const std::string& name, const RowFormat& format, std::int64_t samples = 1,
                std::int64_t steps = 1);
  Array& obtain_reals(const std::string& name, std::int64_t width, std::int64_t samples = 1,
                      std::int64_t steps = 1) {
    return obtain(name, {RowFormat::Kind::reals, width}, samples, steps);
  }
  /// It must exist.
  Array& at(const std::string& name) const { return *arrays_.at(name); }
  bool contains(const std::string& name) const { return arrays_.contains(name); }
  void swap(const std::string& a, const std::string& b) { arrays_[a].swap(arrays_[b]); }
  void swap(const std::string& name, PortSet& other) { arrays_[name].swap(other.arrays_[name]); }
  void erase_all() { arrays_.clear(); }
  const std::map<std::string, std::unique_ptr<Array>>& arrays() const { return arrays_; }

  /// Writes `values`, which are `samples` rows, converting them.
  void upload(const std::string& name, const TensorView& values, std::int64_t samples = 1);
  /// The same for zeros and ones, which the array then holds as bits.
  void upload_bits(const std::string& name, const TensorView& values, std::int64_t samples);
  void set_number(const std::string& name, double value);
  /// The first `samples` rows, as an array of shape `dims`.
  Tensor download(const std::string& name, const Dims& dims, std::int64_t samples = 1) const;

 private:
  Device* device_;
  DType dtype_;
  std::map<std::string, std::unique_ptr<Array>> arrays_;
};

/// A program on its device.
class LoadedProgram {
 public:
  using Binder = std::function<Array&(const Buffer& port)>;

  LoadedProgram(Program program, Device& device);
  LoadedProgram(const LoadedProgram&) = delete;
  LoadedProgram& operator=(const LoadedProgram&) = delete;

  const Program& program() const { return program_; }
  bool checks_bounds() const { return executable_->checks_bounds(); }
  /// `launch.ports` is filled in by `bind`.
  void run(Launch launch, const Binder& bind);

 private:
  Program program_;
  std::unique_ptr<Executable> executable_;
  std::vector<Array*> ports_;
};

/// Whether every entry of a float32 or float64 tensor is finite.
bool is_finite(const Tensor& values);

/// `first`, followed by `rest`.
Dims prepend(Dims first, const Dims& rest);

}  // namespace spiketrace
