#pragma once

#include <span>
#include <string>

#include "data/recordings/summary.h"
#include "formats/png.h"

namespace spiketrace::data {

enum class View {
  frame,   ///< the sensor, with y downwards
  raster,  ///< time to the right, and x downwards
};

/// Adds up all the events. ON is red and OFF blue, or with one axis all are black.
formats::Picture draw(Recording& recording, const Summary& summary, View view);

/// Replaces `text` by a line "t,x,y,p" for each event.
void write_rows(std::span<const SensorEvent> events, std::string& text);

}  // namespace spiketrace::data
