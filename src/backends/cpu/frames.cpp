#include "backends/cpu/frames.h"

#include <map>
#include <tuple>

#include "backends/cpu/memory.h"

namespace spiketrace::cpu {
namespace {

/// By buffer, the sweep that writes it, or null.
std::vector<const Sweep*> find_writers(const Program& program) {
  std::vector<const Sweep*> writers(program.buffers.size());
  for (const Sweep& sweep : program.sweeps) {
    for (const Kernel& kernel : sweep.kernels) {
      for (const KernelOperand& operand : operands_of(kernel)) {
        if (operand.access != Access::read) writers[operand.ref.buffer] = &sweep;
      }
    }
  }
  return writers;
}

/// What outlives the sweeps is read one buffer at a time, and a matrix may be read in its plain
/// form's place.
bool may_share(const Buffer& buffer) {
  return buffer.port.empty() && buffer.storage != Storage::block &&
         buffer.format.kind != RowFormat::Kind::panels;
}

}  // namespace

Frames::Frames(const Program& program, const std::vector<TapeLife>& lives, bool joins)
    : places_(program.buffers.size()) {
  // An offset must fit an instruction's 32 bits.
  constexpr std::int64_t kMostBytes = 1 << 24;
  constexpr std::int64_t kMostRowBytes = 1 << 15;
  const std::vector<const Sweep*> writers = find_writers(program);
  std::map<std::tuple<Storage, TapeLife, const Sweep*>, std::int32_t> open_frames;
  for (std::int32_t i = 0; i < std::ssize(places_); ++i) {
    const Buffer& buffer = program.buffers[i];
    const std::int64_t bytes = padded_row_bytes(buffer.format, program.dtype);
    const bool is_whole_tape = buffer.storage == Storage::tape && lives[i] == TapeLife::block;
    spans_block_.push_back(buffer.storage == Storage::block || is_whole_tape);
    if (!joins || !may_share(buffer) || bytes > kMostRowBytes) {
      places_[i] = {i, 0, bytes};
      continue;
    }
    std::int32_t& first =
        open_frames.try_emplace({buffer.storage, lives[i], writers[i]}, i).first->second;
    if (places_[first].bytes > kMostBytes) first = i;
    places_[i].first = first;
    places_[i].offset = places_[first].bytes;
    places_[first].bytes += round_up(bytes, kLine);
  }
  // Frames a large power of two apart would fall on the same few sets of the cache.
  for (const auto& [kind, first] : open_frames) {
    if (places_[first].bytes % (8 * kLine) == 0) places_[first].bytes += kLine;
  }
}

}  // namespace spiketrace::cpu
