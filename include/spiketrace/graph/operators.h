#pragma once

#include <cstdint>
#include <string>

#include "spiketrace/graph/value.h"

// The operators beyond `matmul`. Each is a product with a shared matrix underneath, and so is
// event-driven, and traced under every rule.
namespace spiketrace {

/// Each list has one entry for every spatial axis, or one for all.
struct ConvOptions {
  Dims stride{1};
  /// Zeros added at both ends.
  Dims padding{0};
  Dims dilation{1};
  /// The channels fall into this many groups, each with its own kernels.
  std::int64_t groups = 1;
};

/// Cross-correlation. x is [batch, positions..., channels], and `kernel` is
/// [offsets..., channels / groups, outputs].
Value conv(const Operand& x, const Operand& kernel, const ConvOptions& options = {});

/// Over windows of the axes between the batch and the channels. An empty `stride` is the window.
/// Positions that fill no window are left out.
Value average_pool(const Operand& x, const Dims& window, const Dims& stride = {});
/// At a tie, the winners share the gradient.
Value max_pool(const Operand& x, const Dims& window, const Dims& stride = {});

/// NumPy's einsum for two operands, with an explicit result, such as "bgi,gij->bgj". A batch axis
/// has a letter like any other, and stays first.
Value einsum(const std::string& subscripts, const Operand& a, const Operand& b);

/// table[indices], for a table [entries, size]. Indices that are the model's input are refused
/// outside the table; any others then give NaN.
Value embedding(const Operand& indices, const Operand& table);

}  // namespace spiketrace
