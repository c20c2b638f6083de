#pragma once

#include "spiketrace/events/connectivity.h"
#include "spiketrace/graph/value.h"

// Sparse and generated matrices, and plasticity, inside a step.
namespace spiketrace {

/// x @ matrix, with the matrix's weights as constants.
Value matmul(const Operand& x, const Connectivity& matrix);

/// x @ matrix, with `weights` in place of Connectivity::weights. A parameter trains online, with a
/// trace on each stored synapse. A plastic state gives each sample its own weights, which pass no
/// gradient.
Value matmul(const Operand& x, const Connectivity& matrix, const Operand& weights);

/// `weights`, with post_trace[j] added to each synapse (i, j) of an active source i. It passes no
/// gradient. Where a state is set to its own update, a step costs only the synapses touched.
Value update_on_pre(const Connectivity& matrix, const Operand& weights, const Operand& pre_spikes,
                    const Operand& post_trace, const WeightBounds& bounds = {});
/// The same, adding pre_trace[i] to each synapse (i, j) of an active target j.
Value update_on_post(const Connectivity& matrix, const Operand& weights, const Operand& pre_trace,
                     const Operand& post_spikes, const WeightBounds& bounds = {});

}  // namespace spiketrace
