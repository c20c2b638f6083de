#pragma once

#include "backends/gpu/driver.h"

namespace spiketrace::gpu {

/// Hands every call to another driver.
class ForwardingDriver : public Driver {
 public:
  std::optional<Handle> allocate(std::int64_t bytes) override { return inner().allocate(bytes); }
  void release(Handle memory, bool was_given_away) noexcept override {
    if (may_free()) inner().release(memory, was_given_away);
  }
  std::byte* pin(std::int64_t bytes) override { return inner().pin(bytes); }
  void unpin(std::byte* memory) noexcept override {
    if (may_free()) inner().unpin(memory);
  }

  void fill(Handle memory, std::int64_t bytes, std::uint8_t value) override {
    inner().fill(memory, bytes, value);
  }
  void copy(Handle from, Handle to, std::int64_t bytes) override { inner().copy(from, to, bytes); }
  void upload(Stream stream, Handle memory, std::span<const std::byte> bytes) override {
    inner().upload(stream, memory, bytes);
  }
  void download(Handle memory, std::int64_t offset, std::span<std::byte> bytes) override {
    inner().download(memory, offset, bytes);
  }
  void launch(std::span<const KernelLaunch> launches) override { inner().launch(launches); }
  std::int64_t wait() override { return inner().wait(); }

  Handle record(std::span<const KernelLaunch> launches) override {
    return inner().record(launches);
  }
  void replay(Handle graph) override { inner().replay(graph); }
  void forget(Handle graph) noexcept override {
    if (may_free()) inner().forget(graph);
  }

  std::string compile(const std::string& source, Optimization optimization) override {
    return inner().compile(source, optimization);
  }
  std::optional<Handle> load(const std::string& binary) override { return inner().load(binary); }
  LoadedKernel find(Handle module, const std::string& name) override {
    return inner().find(module, name);
  }

 protected:
  /// It may throw, unless `may_free` holds.
  virtual Driver& inner() const = 0;
  virtual bool may_free() const { return true; }
};

}  // namespace spiketrace::gpu
