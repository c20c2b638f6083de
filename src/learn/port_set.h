#pragma once

#include <algorithm>
#include <map>
#include <memory>
#include <string>
#include <utility>

#include "runtime/device.h"

namespace spiketrace {

/// A name that remembers where a PortSet keeps its array, for those who ask at every step.
class PortName {
 public:
  PortName(std::string text) : text_(std::move(text)) {}
  PortName(const char* text) : text_(text) {}

  const std::string& text() const { return text_; }

 private:
  friend class PortSet;

  std::string text_;
  mutable std::uint64_t set_ = 0;
  mutable std::unique_ptr<Array>* place_ = nullptr;
};

/// Named arrays on one device, all of one real type.
class PortSet {
 public:
  PortSet(Device& device, DType dtype);
  PortSet(const PortSet&) = delete;
  PortSet& operator=(const PortSet&) = delete;

  Device& device() const { return *device_; }
  DType dtype() const { return dtype_; }

  /// The array of this name. One that is missing or too small is made anew, as zeros.
  Array& obtain(const PortName& name, const RowFormat& format, std::int64_t samples = 1,
                std::int64_t steps = 1);
  Array& obtain_reals(const PortName& name, std::int64_t width, std::int64_t samples = 1,
                      std::int64_t steps = 1) {
    return obtain(name, {RowFormat::Kind::reals, width}, samples, steps);
  }
  /// It must exist.
  Array& at(const PortName& name) const { return *place_of(name); }
  bool contains(const std::string& name) const { return arrays_.contains(name); }
  void swap(const PortName& a, const PortName& b) { make_place(a).swap(make_place(b)); }
  void swap(const PortName& name, PortSet& other) { make_place(name).swap(other.make_place(name)); }
  /// With a set of the same device and type.
  void swap_all(PortSet& other) noexcept {
    std::swap(identity_, other.identity_);
    arrays_.swap(other.arrays_);
  }
  /// Those whose names begin so.
  void erase(std::string_view prefix);
  const std::map<std::string, std::unique_ptr<Array>>& arrays() const { return arrays_; }

  /// Writes `values`, which are `samples` rows, converting them.
  void upload(const std::string& name, const TensorView& values, std::int64_t samples = 1);
  /// The same for zeros and ones, which the array then holds as bits.
  void upload_bits(const std::string& name, const TensorView& values, std::int64_t samples);
  void set_number(const PortName& name, double value);
  /// The first `samples` rows, as an array of shape `dims`.
  Tensor download(const std::string& name, const Dims& dims, std::int64_t samples = 1) const;

 private:
  std::unique_ptr<Array>& place_of(const PortName& name) const {
    return name.set_ == identity_ ? *name.place_ : find(name);
  }
  std::unique_ptr<Array>& make_place(const PortName& name) {
    if (name.set_ != identity_) arrays_.try_emplace(name.text());
    return place_of(name);
  }
  std::unique_ptr<Array>& find(const PortName& name) const;

  Device* device_;
  DType dtype_;
  /// No other set has had it, and it changes whenever a name is erased.
  std::uint64_t identity_;
  mutable std::map<std::string, std::unique_ptr<Array>> arrays_;
};

/// While it lives, each of two sets has the other's arrays.
class SwappedPorts {
 public:
  SwappedPorts(PortSet& a, PortSet& b) : a_(a), b_(b) { a_.swap_all(b_); }
  SwappedPorts(const SwappedPorts&) = delete;
  SwappedPorts& operator=(const SwappedPorts&) = delete;
  ~SwappedPorts() { a_.swap_all(b_); }

 private:
  PortSet& a_;
  PortSet& b_;
};

/// A program on its device.
class LoadedProgram {
 public:
  LoadedProgram(Program program, Device& device);
  LoadedProgram(const LoadedProgram&) = delete;
  LoadedProgram& operator=(const LoadedProgram&) = delete;

  const Program& program() const { return program_; }
  bool checks_bounds() const { return executable_->checks_bounds(); }
  /// `launch.ports` is filled in by `bind(buffer)`.
  void run(Launch launch, const auto& bind) {
    for (const std::size_t i : port_indices_) ports_[i] = &bind(program_.buffers[i]);
    launch.ports = ports_;
    executable_->run(launch);
  }

 private:
  Program program_;
  std::unique_ptr<Executable> executable_;
  std::vector<std::size_t> port_indices_;
  std::vector<Array*> ports_;
};

/// Calls `visit(sample)` for each, on the device's threads if there are many rows.
void share_samples(Device& device, std::int64_t samples, std::int64_t steps, const auto& visit) {
  constexpr std::int64_t kRowsInPart = 4096;
  const std::int64_t in_part = kRowsInPart / steps + 1;
  device.share((samples + in_part - 1) / in_part, [&](std::int64_t part) {
    for (std::int64_t b = part * in_part; b < std::min(samples, (part + 1) * in_part); ++b)
      visit(b);
  });
}

/// All the rows of an array of reals, as [samples, steps, width].
Tensor copy_of(const Array& array);
/// The inverse. False if the values do not fit.
bool overwrite(Array& array, const Tensor& values);

/// Whether every entry is finite.
bool is_finite(const Tensor& values);

/// `first`, followed by `rest`.
Dims prepend(Dims first, const Dims& rest);

}  // namespace spiketrace
