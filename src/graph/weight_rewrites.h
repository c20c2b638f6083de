#pragma once

#include "graph/expr.h"

// Slices and joins next to a product are moved onto its matrix. Each matrix then drives one state
// position by position, as eligibility traces need, and spikes reach their product as spikes.
namespace spiketrace {

/// view(x, layout), where a slice of `a @ w + b` becomes `a @ slice(w) + slice(b)`.
Expr view_through_products(Expr x, const Strided& layout);

/// product(x, matrix, inner), where `concatenate(a, b) @ w` becomes `a @ w[:n] + b @ w[n:]`.
Expr product_by_parts(Expr x, Expr matrix, std::int64_t inner);

}  // namespace spiketrace
