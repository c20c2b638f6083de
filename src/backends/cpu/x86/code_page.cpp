#include "backends/cpu/x86/code_page.h"

#include <sys/mman.h>

#include <cstring>

namespace spiketrace::cpu::x86 {

CodePage::CodePage(std::span<const std::uint8_t> code) : bytes_(code.size()) {
  void* const pages =
      mmap(nullptr, bytes_, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (pages == MAP_FAILED) return;
  std::memcpy(pages, code.data(), bytes_);
  if (mprotect(pages, bytes_, PROT_READ | PROT_EXEC) == 0) {
    pages_ = pages;
  } else {
    munmap(pages, bytes_);
  }
}

CodePage::~CodePage() {
  if (pages_ != nullptr) munmap(pages_, bytes_);
}

}  // namespace spiketrace::cpu::x86
