#include "learn/step_data.h"

#include <algorithm>

#include "base/dispatch.h"
#include "learn/input_feed.h"
#include "learn/target_feed.h"

namespace spiketrace {

void StepInput::read(const TensorView& values, DType dtype) {
  dtype_ = dtype;
  samples_ = values.dims[0];
  width_ = element_count(values.dims) / samples_;
  bits_.resize(samples_ * words_for(width_));
  is_binary_ = pack_bytes(values);
  if (is_binary_) return;

  reals_.resize(samples_ * width_ * size_of(dtype));
  convert(values, dtype, reals_.data());
  with_real_type(dtype, [&]<class T>(T) {
    const RealKernels<T>& kernels = real_kernels<T>();
    const T* const reals = reinterpret_cast<const T*>(reals_.data());
    const Contents contents = kernels.survey(reals, samples_ * width_);
    is_binary_ = contents == Contents::binary;
    for (std::int64_t b = 0; b < samples_; ++b) {
      if (contents == Contents::not_finite) require_finite(reals + b * width_, width_, 0, b);
      if (is_binary_) kernels.pack(reals + b * width_, width_, &bits_[b * words_for(width_)]);
    }
  });
}

bool StepInput::pack_bytes(const TensorView& values) {
  const bool has_bytes = values.dtype == DType::boolean || values.dtype == DType::uint8;
  if (!has_bytes || !is_row_major(values)) return false;
  const BitKernels& kernels = bit_kernels();
  const auto* const bytes = static_cast<const std::uint8_t*>(values.data);
  if (values.dtype == DType::uint8 && !kernels.is_binary(bytes, samples_ * width_)) return false;
  for (std::int64_t b = 0; b < samples_; ++b)
    kernels.pack(bytes + b * width_, width_, &bits_[b * words_for(width_)]);
  return true;
}

void StepInput::write_bits(const HostRows& rows, std::int64_t step) const {
  const std::int64_t words = words_for(width_);
  for (std::int64_t b = 0; b < samples_; ++b)
    std::copy_n(&bits_[b * words], words, rows.row<Word>(b, step));
}

void StepInput::write_reals(const HostRows& rows, std::int64_t step) const {
  with_real_type(dtype_, [&]<class T>(T) {
    for (std::int64_t b = 0; b < samples_; ++b) {
      T* const row = rows.row<T>(b, step);
      if (is_binary_) {
        real_kernels<T>().unpack(&bits_[b * words_for(width_)], width_, row);
      } else {
        std::copy_n(reinterpret_cast<const T*>(reals_.data()) + b * width_, width_, row);
      }
    }
  });
}

void StepTarget::read(const Step& step, const TensorView& values,
                      const std::optional<TensorView>& mask) {
  const std::int64_t samples = values.dims[0];
  if (mask && (mask->dims.size() != 1 || mask->dims[0] != samples)) {
    fail("the mask has shape {}; give one weight for each sample, [{}]", to_string(mask->dims),
         samples);
  }
  step_ = nullptr;
  width_ = element_count(step.loss->target_dims);
  values_.resize(samples * width_);
  convert(values, DType::float64, values_.data());
  weights_.assign(samples, 1);
  if (mask) convert(*mask, DType::float64, weights_.data());

  total_weight_ = 0;
  for (std::int64_t b = 0; b < samples; ++b) {
    const std::span<const double> target(values_of(b), width_);
    const bool has_no_label = step.loss->classes > 0 && std::ranges::count(target, -1) == width_;
    check_target(has_no_label ? target.first(0) : target, weights_[b], step.loss->classes, 0, b);
    if (has_no_label) weights_[b] = 0;
    total_weight_ += weights_[b];
  }
  step_ = &step;
}

}  // namespace spiketrace
