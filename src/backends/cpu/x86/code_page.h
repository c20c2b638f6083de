#pragma once

#include <cstddef>
#include <cstdint>
#include <span>

namespace spiketrace::cpu::x86 {

/// Machine code, in pages of its own. They are written first and made executable afterwards, and
/// are never both.
class CodePage {
 public:
  using Function = void (*)(std::byte* block);

  explicit CodePage(std::span<const std::uint8_t> code);
  CodePage(const CodePage&) = delete;
  CodePage& operator=(const CodePage&) = delete;
  ~CodePage();

  /// Null if the system forbids executable memory, or has none left.
  Function function() const { return reinterpret_cast<Function>(pages_); }

 private:
  void* pages_ = nullptr;
  std::size_t bytes_;
};

}  // namespace spiketrace::cpu::x86
