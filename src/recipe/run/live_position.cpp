#include "recipe/run/live_position.h"

#include <cmath>
#include <string>
#include <utility>

#include "base/fail.h"
#include "learn/port_set.h"
#include "learn/snapshots.h"

namespace spiketrace::recipe {
namespace {

constexpr std::string_view kBeforeOpen = "before_open.";
constexpr std::int64_t kMostStreamSteps = std::int64_t{1} << 53;

bool changes_in_steps(const std::string& name) {
  return is_learners_tensor(name) && !name.starts_with("model.");
}

template <class T>
Tensor list_tensor(const std::vector<T>& values) {
  return Tensor::from<T>({std::ssize(values)}, values);
}

class PositionReader {
 public:
  explicit PositionReader(const exchange::Checkpoint& saved) : saved_(saved) {}

  std::int64_t whole(const std::string& name) const {
    const auto found = saved_.stream.find(name);
    if (found == saved_.stream.end() || found->second.size() != 1 ||
        found->second.dtype() != DType::int64)
      refuse(name);
    return found->second.values<std::int64_t>()[0];
  }

  std::int64_t count(const std::string& name) const {
    const std::int64_t number = whole(name);
    if (number < 0 || number > kMostStreamSteps) refuse(name);
    return number;
  }

  /// None if there is no such entry.
  std::vector<double> numbers(const std::string& name) const {
    if (!saved_.stream.contains(name)) return {};
    const Tensor values(saved_.stream.at(name), DType::float64);
    if (!is_finite(values)) refuse(name);
    return values.to_doubles();
  }

  data::StoredTime time(const std::string& name) const {
    constexpr double kMostRemainder = 1 << 11;
    const std::vector<double> fields = numbers(name);
    if (fields.size() != 4) refuse(name);
    const double value = fields[0];
    const double unit = fields[1];
    const double precision = fields[2];
    const double remainder = fields[3];
    const bool is_time = unit >= 1e-3 && unit <= 1e6 && std::abs(value * unit) < 0x1p63 &&
                         std::abs(remainder) <= kMostRemainder;
    if (!is_time || precision < data::StoredTime::kHalf || precision > data::StoredTime::kExact)
      refuse(name);
    return {value, unit, static_cast<int>(precision), static_cast<int>(remainder)};
  }

 private:
  [[noreturn]] void refuse(const std::string& name) const {
    fail<FileError>("{} is damaged in its stream's '{}'; use another copy, or --init", saved_.file,
                    name);
  }

  const exchange::Checkpoint& saved_;
};

}  // namespace

LivePosition LivePosition::from(const exchange::Checkpoint& saved) {
  if (saved.stream.empty()) return {};
  const PositionReader reader(saved);
  LivePosition position{.steps = reader.count("steps"), .encoder = reader.numbers("encoder")};
  if (saved.stream.contains("open.number")) {
    position.open = {.first_time = reader.time("open.first_time"),
                     .number = reader.count("open.number"),
                     .input = reader.numbers("open.input"),
                     .target = reader.numbers("open.target"),
                     .was_predicted = reader.whole("open.was_predicted") != 0};
  }
  for (const auto& [name, tensor] : saved.stream) {
    if (name.starts_with(kBeforeOpen))
      position.before_open[name.substr(kBeforeOpen.size())] = tensor;
  }
  return position;
}

NamedTensors LivePosition::to_tensors() const {
  NamedTensors tensors{{"steps", list_tensor<std::int64_t>({steps})}};
  if (!encoder.empty()) tensors["encoder"] = list_tensor(encoder);
  if (open) {
    const auto& [value, unit, precision, remainder] = open->first_time;
    tensors["open.first_time"] = list_tensor<double>(
        {value, unit, static_cast<double>(precision), static_cast<double>(remainder)});
    tensors["open.number"] = list_tensor<std::int64_t>({open->number});
    tensors["open.input"] = list_tensor(open->input);
    if (!open->target.empty()) tensors["open.target"] = list_tensor(open->target);
    tensors["open.was_predicted"] = list_tensor<std::int64_t>({open->was_predicted ? 1 : 0});
  }
  for (const auto& [name, tensor] : before_open) tensors[std::string(kBeforeOpen) + name] = tensor;
  return tensors;
}

exchange::Checkpoint LivePosition::rewound(exchange::Checkpoint saved) const {
  if (before_open.empty()) return saved;
  NamedTensors& tensors = saved.snapshot.tensors;
  std::erase_if(tensors, [](const auto& entry) { return changes_in_steps(entry.first); });
  tensors.insert(before_open.begin(), before_open.end());
  return saved;
}

NamedTensors changing_tensors(const Learner& learner) {
  NamedTensors tensors = learner.snapshot().tensors;
  std::erase_if(tensors, [](const auto& entry) { return !changes_in_steps(entry.first); });
  return tensors;
}

}  // namespace spiketrace::recipe
