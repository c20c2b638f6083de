#pragma once

#include <memory>
#include <vector>

#include "backends/open_device.h"

namespace spiketrace::test {

using Term = kernel::Map::Term;
/// By buffer, its one row.
using Columns = std::vector<std::vector<double>>;

inline Term load(std::int32_t buffer) { return {Term::Kind::load, {buffer}}; }

/// Maps of one width, on so many shared ports. Port k is named "pk".
inline Program program_of(const std::vector<kernel::Map>& maps, std::size_t ports, DType dtype) {
  Program program{.dtype = dtype, .finish = {maps.begin(), maps.end()}};
  for (std::size_t k = 0; k < ports; ++k)
    program.buffers.push_back(
        {.format = {.width = maps[0].width}, .port = "p" + std::to_string(k)});
  return program;
}

/// Runs maps on one row of each buffer, and returns what the buffers hold afterwards.
inline Columns run_maps(const std::vector<kernel::Map>& maps, Columns buffers, DType dtype,
                        const DeviceOptions& options = {.threads = 1}) {
  const Program program = program_of(maps, buffers.size(), dtype);
  const RowFormat& format = program.buffers[0].format;
  const auto device = open_device(options);
  std::vector<std::unique_ptr<Array>> arrays;
  std::vector<Array*> ports;
  for (const std::vector<double>& values : buffers) {
    ports.push_back(arrays.emplace_back(device->allocate({dtype, format})).get());
    ports.back()->write([&](const HostRows& rows) {
      convert(Tensor::from({format.width}, values), dtype, rows.data);
    });
  }
  device->load(program)->run({.ports = ports});
  for (std::size_t i = 0; i < buffers.size(); ++i) {
    ports[i]->read([&](const HostRows& rows) {
      convert({rows.data, dtype, {format.width}, {1}}, DType::float64, buffers[i].data());
    });
  }
  return buffers;
}

}  // namespace spiketrace::test
