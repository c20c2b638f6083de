#pragma once

#include <cstdint>
#include <string>

#include "formats/byte_stream.h"
#include "spiketrace/io/recording.h"

namespace spiketrace::data {

/// The lines "% key value" above the events of a DAT or RAW file. Its texts are in lower case.
struct PropheseeHeader {
  /// Takes the lines from the stream.
  explicit PropheseeHeader(formats::ByteStream& bytes);

  /// Of a RAW file, such as "evt2", "evt21" or "evt3". Empty if the header does not tell.
  std::string encoding;
  /// Of EVT 2.1: "little", or "legacy" where the halves of each word are swapped.
  std::string endianness;
  /// Of a DAT file. Empty if it states none.
  std::string version;
  /// 0 by 0 if the header does not tell.
  Sensor sensor;
  /// In microseconds. faery takes this off every time as it writes a file.
  std::int64_t time_offset = 0;
};

}  // namespace spiketrace::data
