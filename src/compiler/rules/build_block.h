#pragma once

#include "compiler/analysis/analysis.h"
#include "compiler/block_graph.h"
#include "compiler/block_task.h"
#include "compiler/rules/axes.h"

namespace spiketrace {

/// Makes each state a recurrence, adds the outputs that the task wants, and then the gradient.
BlockGraph apply_rule(const RuleAxes& rule, const Analysis& analysis, const Step& step,
                      const BlockTask& task);

}  // namespace spiketrace
