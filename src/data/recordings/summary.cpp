#include "data/recordings/summary.h"

#include <algorithm>
#include <span>

#include "base/fail.h"
#include "data/recordings/decoder.h"

namespace spiketrace::data {

Summary::Summary(const std::filesystem::path& path, const RecordingOptions& options) {
  constexpr std::int64_t kFarthestTime = std::int64_t{1} << 61, kNmnistSide = 34;
  EventReader recording(path, options, true);
  bool has_own_times = false;
  for (std::span<const SensorEvent> some; !(some = recording.next()).empty();) {
    if (events == 0) earliest = latest = some[0].t;
    for (const StoredTime& time : recording.times()) {
      if (!has_own_times || time.is_before(first_time)) first_time = time;
      if (!has_own_times || last_time.is_before(time)) last_time = time;
      has_own_times = true;
    }
    for (const SensorEvent& event : some) {
      if (event.t < -kFarthestTime || event.t > kFarthestTime)
        fail<FileError>("{} is damaged: event {} has the time {}; use another copy", path.string(),
                        events, event.t);
      earliest = std::min(earliest, event.t);
      latest = std::max(latest, event.t);
      disorder = std::max(disorder, latest - event.t);
      reach = {std::max<std::int64_t>(reach.width, event.x + 1),
               std::max<std::int64_t>(reach.height, event.y + 1)};
      on_events += event.p;
      ++events;
    }
  }
  if (!has_own_times) {
    first_time = StoredTime::of_integer(earliest);
    last_time = StoredTime::of_integer(latest);
  }
  info = recording.info();
  if (info.format == "N-MNIST" && std::max(reach.width, reach.height) <= kNmnistSide)
    reach = {kNmnistSide, kNmnistSide};
}

}  // namespace spiketrace::data
