#pragma once

#include <memory>
#include <vector>

#include "compiler/analysis/analysis.h"
#include "compiler/block_graph.h"
#include "compiler/block_task.h"
#include "runtime/program.h"

// The way into the compiler. driver.cpp lists the passes in order.
namespace spiketrace {

/// Long enough that passing over the traces once a block costs little.
inline constexpr std::int64_t kDefaultBlock = 256;

/// Runs the passes that a model needs once. `block` is the user's choice, if any, and `frozen` the
/// paths of the parameters that are not to learn.
std::shared_ptr<const TraceGraph> analyse(Step step, const Rule& rule, DType dtype,
                                          std::optional<std::int64_t> block,
                                          std::set<std::string> frozen = {});

/// Applies the rule and lowers the result. `step` is `analysis.step`, or that with a loss added.
Program compile_block(const Analysis& analysis, const Step& step, const BlockTask& task);

/// How the blocks of that step treat each parameter, where their task is factored.
UpdatePlan plan_updates(const Analysis& analysis, const Step& step);

/// Lowers a graph that no rule made, such as an optimiser's.
Program lower(BlockGraph block, DType dtype);

/// What each pass leaves, for a block in the middle of a stream.
std::vector<PassListing> list_passes(const Analysis& analysis);

}  // namespace spiketrace
