#pragma once

#include <memory>
#include <optional>
#include <string>
#include <string_view>

namespace spiketrace::formats {

/// Unpacks one frame at a time, into memory that it keeps.
class Decompressor {
 public:
  enum class Method { none, lz4, zstd };
  static constexpr std::size_t kLimit = 1 << 28;

  explicit Decompressor(Method method);

  /// As much as a frame gives, even if it is cut short. Nothing if it is damaged, or passes kLimit.
  std::optional<std::string_view> operator()(std::string_view frame);

 private:
  Method method_;
  std::shared_ptr<void> context_;
  std::string room_;
};

}  // namespace spiketrace::formats
