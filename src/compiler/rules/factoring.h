#pragma once

#include "compiler/analysis/analysis.h"
#include "compiler/block_graph.h"
#include "compiler/rules/axes.h"

// Which matrices can leave a block as the factors of their gradient, and which of those are lazy.
namespace spiketrace {

/// The matrices that can be factored. Their traces are not listed yet, and none is lazy.
UpdatePlan find_factorable(const RuleAxes& rule, const Analysis& analysis, const Step& step);

/// Completes that from a block in mid-stream, which hands their factors over.
void find_lazy(const Step& step, const BlockGraph& block, UpdatePlan& plan);

}  // namespace spiketrace
