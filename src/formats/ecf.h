#pragma once

#include <cstdint>
#include <optional>
#include <string_view>
#include <vector>

namespace spiketrace::formats {

/// HDF5's number for Prophesee's Event Codec Format.
inline constexpr int kEcfFilter = 0x8ecf;

/// Laid out as a record of CD/events is.
struct EcfEvent {
  std::uint16_t x = 0, y = 0;
  std::int16_t p = 0;
  std::int64_t t = 0;
};

/// The events of one chunk. Nothing if it is damaged.
std::optional<std::vector<EcfEvent>> decode_ecf(std::string_view chunk);

}  // namespace spiketrace::formats
