#include "runtime/device.h"

#include "base/fail.h"

namespace spiketrace {

void require_ports(const Program& program, const Launch& launch) {
  for (std::size_t i = 0; i < program.buffers.size(); ++i) {
    const Buffer& buffer = program.buffers[i];
    if (buffer.port.empty()) continue;
    const ArrayShape& shape = launch.ports[i]->shape();
    ensure(shape.format == buffer.format && shape.dtype == program.dtype &&
               (buffer.storage == Storage::shared || shape.samples >= launch.samples) &&
               (buffer.storage != Storage::block || shape.steps >= launch.steps),
           "a port's array has the rows that the launch needs");
  }
}

}  // namespace spiketrace
