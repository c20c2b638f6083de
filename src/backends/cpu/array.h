#pragma once

#include "backends/cpu/memory.h"
#include "runtime/device.h"

namespace spiketrace::cpu {

class CpuArray final : public Array {
 public:
  CpuArray(const ArrayShape& shape, MemoryUse& use);

  void read(const Access& reader) const override { reader(rows_); }
  void write(const Access& writer) override { writer(rows_); }
  void clear() override;
  void copy_from(const Array& other) override;
  const HostRows* on_host() const override { return &rows_; }
  const HostRows& rows() const { return rows_; }
  /// With an array of the same shape.
  void swap_rows(CpuArray& other);

 private:
  Memory memory_;
  HostRows rows_;
};

}  // namespace spiketrace::cpu
