#include "recipe/observer.h"

#include <fmt/core.h>

namespace spiketrace::recipe {

std::string describe(const Score& score) {
  std::string text = fmt::format("loss {:#.4g}", score.loss());
  if (score.accuracy()) text += fmt::format(", accuracy {:.1f}%", 100 * *score.accuracy());
  return text;
}

}  // namespace spiketrace::recipe
