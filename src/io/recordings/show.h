#pragma once

#include <span>
#include <string>

#include "io/png.h"
#include "io/recordings/summary.h"

namespace spiketrace::io {

enum class View {
  frame,   ///< the sensor, with y downwards
  raster,  ///< time to the right, and x downwards
};

/// Adds up all the events. ON is red and OFF blue, or with one axis all are black.
Picture draw(Recording& recording, const Summary& summary, View view);

/// Replaces `text` by a line "t,x,y,p" for each event.
void write_rows(std::span<const SensorEvent> events, std::string& text);

}  // namespace spiketrace::io
