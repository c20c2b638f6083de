#include "backends/gpu/fallback.h"

#include <cstring>
#include <utility>

#include "backends/cpu/device.h"

namespace spiketrace::gpu {
namespace {

void copy_rows(const Array& from, Array& to) {
  const ArrayShape& shape = from.shape();
  from.read([&](const HostRows& source) {
    to.write([&](const HostRows& target) {
      for (std::int64_t b = 0; b < shape.samples; ++b) {
        for (std::int64_t t = 0; t < shape.steps; ++t)
          std::memcpy(target.row<std::byte>(b, t), source.row<std::byte>(b, t),
                      row_bytes(shape.format, shape.dtype));
      }
    });
  });
}

class Fallback final : public Executable {
 public:
  Fallback(const Program& program, Queue& queue, std::string reason)
      : queue_(queue),
        reason_(std::move(reason)),
        cpu_(cpu::open_device()),
        executable_(cpu_->load(program)) {}

  void run(const Launch& launch) override {
    queue_.fall_back(reason_);
    const Queue::HotPath hot(queue_);
    std::vector<std::unique_ptr<Array>> copies;
    std::vector<Array*> ports;
    for (const Array* port : launch.ports) {
      ports.push_back(port == nullptr ? nullptr
                                      : copies.emplace_back(cpu_->allocate(port->shape())).get());
      if (port != nullptr) copy_rows(*port, *ports.back());
    }
    Launch on_cpu = launch;
    on_cpu.ports = ports;
    executable_->run(on_cpu);
    for (std::size_t i = 0; i < ports.size(); ++i) {
      if (ports[i] != nullptr) copy_rows(*ports[i], *launch.ports[i]);
    }
  }

 private:
  Queue& queue_;
  std::string reason_;
  std::unique_ptr<Device> cpu_;
  std::unique_ptr<Executable> executable_;
};

}  // namespace

std::unique_ptr<Executable> make_fallback(const Program& program, Queue& queue,
                                          std::string reason) {
  return std::make_unique<Fallback>(program, queue, std::move(reason));
}

}  // namespace spiketrace::gpu
