#include <nanobind/stl/filesystem.h>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/pair.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/vector.h>

#include <algorithm>
#include <cstdint>
#include <filesystem>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <utility>
#include <vector>

#include "base/copy_bytes.h"
#include "base/platform.h"
#include "bindings/arrays.h"
#include "bindings/bindings.h"
#include "bindings/data.h"
#include "spiketrace/io/dataset.h"

namespace spiketrace::python {
namespace {

using EventBytes = nb::ndarray<nb::numpy, std::uint8_t, nb::ndim<1>>;

/// Grows by remapping its pages, so that no event is copied twice.
class EventPages {
 public:
  EventPages() = default;
  EventPages(const EventPages&) = delete;
  EventPages& operator=(const EventPages&) = delete;
  ~EventPages() { free_pages(data_, room_); }

  void append(std::span<const std::byte> bytes) {
    constexpr std::size_t kPage = 1 << 12, kLarge = 1 << 25;
    if (size_ + bytes.size() > room_) {
      // Moving splits huge pages, so the room grows in few steps.
      const std::size_t room = std::max(room_ < kLarge ? 32 * room_ : 2 * room_,
                                        (size_ + bytes.size() + kPage) / kPage * kPage);
      data_ = grow_pages(data_, room_, room);
      room_ = room;
    }
    copy_bytes(bytes, static_cast<std::byte*>(data_) + std::exchange(size_, size_ + bytes.size()));
  }

  static EventBytes to_numpy(std::unique_ptr<EventPages> pages) {
    EventPages* const kept = pages.release();
    return {kept->data_, {kept->size_}, nb::capsule(kept, [](void* owned) noexcept {
              delete static_cast<EventPages*>(owned);
            })};
  }

 private:
  void* data_ = nullptr;
  std::size_t size_ = 0, room_ = 0;
};

/// The GIL is kept, since it is what lets threads share a recording.
EventBytes read_events(Recording& recording, bool reads_all) {
  if (!reads_all) {
    const std::span<const SensorEvent> events = recording.next();
    auto* const copy = new std::vector<SensorEvent>(events.begin(), events.end());
    return {copy->data(), {events.size_bytes()}, nb::capsule(copy, [](void* owned) noexcept {
              delete static_cast<std::vector<SensorEvent>*>(owned);
            })};
  }
  auto pages = std::make_unique<EventPages>();
  for (std::span<const SensorEvent> events; !(events = recording.next()).empty();) {
    pages->append(std::as_bytes(events));
    if (PyErr_CheckSignals() != 0) throw nb::python_error();
  }
  return EventPages::to_numpy(std::move(pages));
}

}  // namespace

void bind_data(nb::module_& module) {
  using Text = std::optional<std::string>;
  using Size = std::int64_t;
  using Numbers = std::vector<double>;
  const auto arg = nb::arg();
  const auto none = nb::arg().none();
  nb::class_<Cochlea>(module, "Cochlea").def(nb::init<Size, double, double>());
  nb::class_<RecordingOptions>(module, "RecordingOptions")
      .def(nb::init<Text, std::optional<Size>, Text, Size, Text, std::optional<Cochlea>>(), none,
           none, none, arg, none, none);
  nb::class_<Recording>(module, "Recording")
      .def(nb::init<const std::filesystem::path&, const RecordingOptions&>())
      .def("read", read_events)
      .def("format", [](const Recording& self) { return self.info().format; })
      .def("warnings", [](const Recording& self) { return as_text(self.info().warnings); })
      .def("sensor", [](const Recording& self) {
        const std::optional<Sensor>& sensor = self.info().sensor;
        return sensor ? std::optional(std::pair(sensor->width, sensor->height)) : std::nullopt;
      });
  nb::class_<Binning>(module, "Binning")
      .def(nb::init<std::optional<double>, std::optional<Size>, bool, Text, std::optional<Dims>,
                    std::optional<Dims>, Size, Text>(),
           none, none, arg, none, none, none, arg, none)
      .def_ro("sensor", &Binning::sensor)
      .def_ro("layout", &Binning::layout);
  nb::class_<Encoding>(module, "Encoding")
      .def(nb::init<Text, Numbers, Numbers, double, Size>(), none, arg, arg, arg, arg)
      .def_ro("low", &Encoding::low)
      .def_ro("high", &Encoding::high);
  nb::class_<DatasetOptions>(module, "DatasetOptions")
      .def(nb::init<std::optional<std::filesystem::path>, Binning, Encoding, RecordingOptions,
                    std::optional<Dims>, std::vector<std::string>, std::vector<std::string>>(),
           none, arg, arg, arg, none, arg, arg)
      .def_ro("binning", &DatasetOptions::binning)
      .def_ro("encoding", &DatasetOptions::encoding)
      .def_ro("inputs", &DatasetOptions::inputs)
      .def_ro("classes", &DatasetOptions::classes)
      .def_ro("input_names", &DatasetOptions::input_names);
  nb::class_<Dataset>(module, "Dataset")
      .def("inputs", [](const Dataset& self) { return to_numpy(self.inputs); })
      .def("targets",
           [](const Dataset& self) {
             return self.targets ? std::optional(to_numpy(*self.targets)) : std::nullopt;
           })
      .def("roles", [](const Dataset& self) { return as_pairs(self.roles); })
      .def_ro("lengths", &Dataset::lengths)
      .def_ro("options", &Dataset::options)
      .def_prop_ro("warnings", [](const Dataset& self) { return as_text(self.warnings); });
  module.def("load_dataset", load_dataset, nb::call_guard<nb::gil_scoped_release>());
  module.def("encode", [](nb::handle series, const Encoding& encoding) {
    return to_numpy(encode(BorrowedArray(series, "series").view(), encoding));
  });
}

}  // namespace spiketrace::python
