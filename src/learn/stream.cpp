#include "learn/stream.h"

#include <algorithm>
#include <cmath>
#include <utility>

#include "base/copy_bytes.h"
#include "base/dispatch.h"
#include "base/text.h"
#include "compiler/block_task.h"
#include "events/kernels/kernels.h"
#include "learn/sequence_view.h"
#include "spiketrace/events/binary.h"

namespace spiketrace {
namespace {

const std::string kSavedStream = "stream.";

std::string port_of(const StepState& state) { return ports::kStatePrefix + state.path; }

void check_values(const StepState& state, const Tensor& values, std::int64_t samples) {
  const Dims wanted = prepend({samples}, state.initial.dims());
  if (values.dims() != wanted) {
    fail("the state '{}' has shape {}, but was given {}; to change the batch size, reset first",
         state.path, to_string(wanted), to_string(values.dims()));
  }
  if (state.domain == Domain::real) return;
  for (const double value : values.to_doubles()) {
    const bool binary = state.domain == Domain::binary;
    if (binary ? value == 0 || value == 1 : value == std::floor(value)) continue;
    fail("the state '{}' was given {}; give {}", state.path, value,
         binary ? "0 or 1" : "whole numbers");
  }
}

void overwrite_samples(Array& array, const std::vector<std::int64_t>& samples, const Tensor& row) {
  array.update([&](const HostRows& rows) {
    for (const std::int64_t b : samples) copy_bytes(row.bytes(), rows.row<std::byte>(b));
  });
}

}  // namespace

CarriedPorts carried_ports(const Program& program) {
  CarriedPorts carried;
  for (const Buffer& buffer : program.buffers) {
    if (buffer.port.starts_with(ports::kNextPrefix))
      carried.emplace_back(buffer.port, buffer.port.substr(ports::kNextPrefix.size()));
  }
  return carried;
}

Stream::Stream(const Step& step, Device& device, DType dtype)
    : step_(step), ports_(device, dtype), watch_(step) {
  for (const StepState& state : step.states) {
    state_ports_.emplace_back(port_of(state));
    next_ports_.emplace_back(ports::kNextPrefix + port_of(state));
  }
}

void Stream::upload(const StepState& state, const TensorView& values, std::int64_t samples) {
  if (state.packed) return ports_.upload_bits(port_of(state), values, samples);
  ports_.upload(port_of(state), values, samples);
}

void Stream::note_values(const StepState& state, const Tensor& values) {
  const auto is_binary = [](double value) { return value == 0 || value == 1; };
  if (step_.stores_spikes(state) && !std::ranges::all_of(values.to_doubles(), is_binary))
    has_binary_states_ = false;
}

void Stream::begin(std::int64_t samples) {
  samples_ = 0;
  has_traces_ = false;
  has_binary_states_ = true;
  for (const StepState& state : step_.states) {
    note_values(state, state.initial);
    const std::span<const double> initial = state.initial.values<double>();
    if (state.packed || std::ranges::count(initial, 0) < std::ssize(initial)) {
      upload(state, repeated(state.initial, samples), samples);
    } else {
      ports_.obtain_reals(port_of(state), std::ssize(initial), samples).clear();
    }
  }
  samples_ = samples;
}

void Stream::go_on(std::int64_t samples) {
  if (samples_ == 0) begin(samples);
  if (samples_ == samples) return;
  fail(
      "the batch has {} samples, but the stream that it would continue has {}; reset the learner "
      "first",
      samples, samples_);
}

void Stream::end() {
  ports_.erase("");
  samples_ = 0;
  has_traces_ = false;
}

void Stream::restart_states(const std::vector<std::int64_t>& samples) {
  if (samples_ == 0) return;
  for (const std::int64_t sample : samples) {
    if (sample >= 0 && sample < samples_) continue;
    fail("sample {} cannot be reset, since the stream has {}; give one from 0 to {}", sample,
         samples_, samples_ - 1);
  }
  for (const StepState& state : step_.states) {
    note_values(state, state.initial);
    overwrite_samples(ports_.at(port_of(state)), samples,
                      state.packed ? bitpack(state.initial.reshaped({state.initial.size()}))
                                   : Tensor(state.initial, ports_.dtype()));
  }
}

void Stream::restart_traces(const std::vector<std::int64_t>& samples) {
  for (const auto& [name, array] : ports_.arrays()) {
    if (name.starts_with(ports::kTracePrefix))
      overwrite_samples(*array, samples, {ports_.dtype(), {array->shape().format.width}});
  }
}

void Stream::erase_traces() {
  drop_traces();
  ports_.erase(ports::kTracePrefix);
  ports_.erase(ports::kNextPrefix + ports::kTracePrefix);
}

void Stream::begin_traces() {
  if (std::exchange(has_traces_, true)) return;
  for (const auto& [name, array] : ports_.arrays()) {
    if (name.starts_with(ports::kTracePrefix)) array->clear();
  }
}

void Stream::require_exact_counts(const StepState& state) const {
  const double limit = ports_.dtype() == DType::float32 ? 0x1p24 : 0x1p53;
  const auto check = [&](const HostRows& rows) {
    with_real_type(ports_.dtype(), [&]<class T>(T) {
      for (std::int64_t b = 0; b < samples_; ++b) {
        for (const double value : std::span(rows.row<T>(b), state.initial.size())) {
          if (std::abs(value) < limit) continue;
          fail(
              "the integer state '{}' has reached {}, past which {} cannot count; reset it, or "
              "compile with float64",
              state.path, value, to_string(ports_.dtype()));
        }
      }
    });
  };
  ports_.at(next_ports_[&state - step_.states.data()]).read(std::cref(check));
}

std::vector<Divergence> Stream::find_divergences() {
  if (watch_.are_sound(ports_, samples_)) return {};
  std::vector<Divergence> found;
  for (const StateWatch::Entry& entry : watch_.entries()) {
    const Array& array = ports_.at(entry.port);
    array.read([&](const HostRows& rows) {
      for (std::int64_t sample = 0; sample < samples_; ++sample) {
        const std::byte* row = rows.row<std::byte>(sample);
        if (const auto value = entry.find_unsound(row, ports_.dtype()))
          found.push_back({&entry, sample, *value});
      }
    });
  }
  return found;
}

void Stream::advance(const CarriedPorts& written, bool has_traces) {
  has_traces_ = false;
  for (const StepState& state : step_.states) {
    if (state.domain == Domain::integer) require_exact_counts(state);
  }
  advance_traces(written, has_traces);
  has_binary_states_ = true;
}

void Stream::advance_traces(const CarriedPorts& written, bool has_traces) {
  for (const auto& [next, present] : written) ports_.swap(next, present);
  has_traces_ = has_traces;
}

std::int64_t Stream::record_size() const {
  std::int64_t size = 0;
  for (const StepState& state : step_.states) size += samples_ * state.initial.size();
  return size;
}

void Stream::record_states(StateRecord& record) const {
  record.is_binary = has_binary_states_;
  record.values.resize(record_size() * size_of(ports_.dtype()));
  with_real_type(ports_.dtype(), [&]<class T>(T) {
    T* to = reinterpret_cast<T*>(record.values.data());
    for (std::size_t k = 0; k < state_ports_.size(); ++k) {
      const std::int64_t width = step_.states[k].initial.size();
      const auto copy = [&](const HostRows& rows) {
        for (std::int64_t b = 0; b < samples_; ++b, to += width) {
          if (step_.states[k].packed) {
            real_kernels<T>().unpack(rows.row<Word>(b), width, to);
          } else {
            std::copy_n(rows.row<T>(b), width, to);
          }
        }
      };
      ports_.at(state_ports_[k]).read(std::cref(copy));
    }
  });
}

void Stream::return_to(const StateRecord& record) {
  has_binary_states_ = record.is_binary;
  with_real_type(ports_.dtype(), [&]<class T>(T) {
    const T* from = reinterpret_cast<const T*>(record.values.data());
    for (std::size_t k = 0; k < state_ports_.size(); ++k) {
      const std::int64_t width = step_.states[k].initial.size();
      const auto copy = [&](const HostRows& rows) {
        for (std::int64_t b = 0; b < samples_; ++b, from += width) {
          if (step_.states[k].packed) {
            real_kernels<T>().pack(from, width, rows.row<Word>(b));
          } else {
            std::copy_n(from, width, rows.row<T>(b));
          }
        }
      };
      ports_.at(state_ports_[k]).write(std::cref(copy));
    }
  });
}

void Stream::copy_states(StateCopy& copy) const {
  copy.is_binary = has_binary_states_;
  for (const PortName& port : state_ports_) {
    const Array& present = ports_.at(port);
    copy.ports.obtain(port.text(), present.shape().format, samples_).copy_from(present);
  }
}

void Stream::return_to(const StateCopy& copy) {
  has_binary_states_ = copy.is_binary;
  for (const PortName& port : state_ports_) ports_.at(port).copy_from(copy.ports.at(port.text()));
}

NamedTensors Stream::states() const {
  if (samples_ == 0) return {};
  NamedTensors values;
  for (const StepState& state : step_.states) {
    values[state.path] =
        ports_.download(port_of(state), prepend({samples_}, state.initial.dims()), samples_);
  }
  return values;
}

void Stream::set_states(const NamedTensors& values) {
  std::int64_t samples = samples_;
  for (const auto& [path, value] : values) {
    const auto state = std::ranges::find(step_.states, path, &StepState::path);
    if (state == step_.states.end()) {
      std::vector<std::string> known(step_.states.size());
      std::ranges::transform(step_.states, known.begin(), &StepState::path);
      fail("there is no state '{}'; {}", path, suggest(path, known));
    }
    if (samples == 0)
      samples = value.dims().empty() ? 1 : std::max<std::int64_t>(value.dims()[0], 1);
    check_values(*state, value, samples);
  }
  if (samples != samples_) begin(samples);
  for (const StepState& state : step_.states) {
    if (!values.contains(state.path)) continue;
    upload(state, values.at(state.path), samples_);
    note_values(state, values.at(state.path));
    watch_.note_given(state, values.at(state.path));
  }
}

NamedTensors Stream::traces() const {
  if (!has_traces_) return {};
  NamedTensors values;
  for (const auto& [name, array] : ports_.arrays()) {
    if (!name.starts_with(ports::kTracePrefix)) continue;
    values[name] = ports_.download(name, {samples_, array->shape().format.width}, samples_);
  }
  return values;
}

void Stream::set_traces(const NamedTensors& values) {
  for (const auto& [name, rows] : values) ports_.upload(name, rows, samples_);
  has_traces_ = !values.empty();
}

void Stream::save(NamedTensors& arrays) const {
  for (const auto& [path, values] : states())
    arrays[kSavedStream + ports::kStatePrefix + path] = values;
  for (const auto& [name, values] : traces()) arrays[kSavedStream + name] = values;
}

void Stream::restore(const NamedTensors& arrays,
                     const std::map<std::string, std::int64_t>& traces) {
  NamedTensors states;
  for (const StepState& state : step_.states) {
    const auto found = arrays.find(kSavedStream + port_of(state));
    if (found != arrays.end()) states[state.path] = found->second;
  }
  if (!states.empty() && states.size() < step_.states.size())
    fail("the saved stream lacks some of its states; use another copy");
  set_states(states);

  const auto is_saved = [&](const auto& trace) {
    return arrays.contains(kSavedStream + trace.first);
  };
  if (std::ranges::none_of(traces, is_saved)) return;
  for (const auto& [name, width] : traces) {
    const auto found = arrays.find(kSavedStream + name);
    if (samples_ == 0 || found == arrays.end() || found->second.dims() != Dims{samples_, width}) {
      fail("the saved stream lacks '{}' in the shape [{}, {}]; use another copy", name, samples_,
           width);
    }
    ports_.upload(name, found->second, samples_);
  }
  has_traces_ = true;
}

}  // namespace spiketrace
