#include "runtime/program.h"

#include "events/kernels/kernels.h"

namespace spiketrace {

void for_each_ref(Kernel& kernel, const std::function<void(Ref&, bool)>& visit) {
  const auto use = [&](Ref& ref, bool written = false) {
    if (ref) visit(ref, written);
  };
  std::visit(
      [&](auto& k) {
        if constexpr (requires { k.terms; }) {
          for (auto& term : k.terms) use(term.source), use(term.destination, true);
        }
        if constexpr (requires { k.pieces; }) {
          for (auto& piece : k.pieces) use(piece.in);
        }
        if constexpr (requires { k.matrix; }) use(k.x.bits), use(k.x.values), use(k.matrix);
        if constexpr (requires { k.spikes; }) use(k.spikes), use(k.trace);
        if constexpr (requires { k.key; }) use(k.key);
        if constexpr (requires { k.in; }) use(k.in);
        if constexpr (requires { k.out; }) use(k.out, true);
      },
      kernel);
}

std::int64_t row_bytes(const RowFormat& format, DType dtype) {
  if (format.kind != RowFormat::Kind::bits) return format.width * size_of(dtype);
  return format.width / format.inner * words_for(format.inner) * sizeof(Word);
}

}  // namespace spiketrace
