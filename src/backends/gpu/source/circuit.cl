// The inference of sum_product/inference.h, in logarithms, for many groups at once.
//
// Every quantity is a sum of products of two others: a node of its edges' weights and nodes, a
// state of the earlier states and their transitions, and so on. So the circuit is given as tables,
// which list those pairs for each sum. A work-group takes one group's nodes a level at a time.

// As in circuit.cpp.
enum { SOFTMAXES, CASES, LEVELS, EDGES, PARENTS, SEEDS, USES, ARRIVALS, DEPARTURES };

#define TABLES const GLOBAL int* tables
// By group, `given` has the logits and then the cases, and `found` the probabilities, the posteriors
// and the log-likelihood. By chain, `bounds` has its first group.
#define PARAMETERS                                                                               \
  TABLES, i64 logits, i64 observations, i64 weights, i64 nodes, i64 states, i64 levels,          \
      const REALS constants, const REALS given, REALS found, REALS scratch, i64 chains,          \
      i64 window, const GLOBAL i64 *bounds, REALS beliefs
#define ARGUMENTS                                                                                \
  tables, logits, observations, weights, nodes, states, levels, constants, given, found, scratch, \
      chains, window, bounds, beliefs

// A table has, for each sum and one more, where its pairs begin.
#define FOR_PAIRS(table, sum)                                                                   \
  for (const GLOBAL int *pair = tables + tables[tables[table] + (sum)],                         \
                        *end = tables + tables[tables[table] + (sum) + 1]; pair < end; pair += 2)
#define SHARE_PAIRS(table, sum)                                                                 \
  for (const GLOBAL int *pair = tables + tables[tables[table] + (sum)] + 2 * LANE_IN_GROUP,     \
                        *end = tables + tables[tables[table] + (sum) + 1]; pair < end;          \
       pair += 2 * GROUP_SIZE)

// One group's scratch. `before` is the belief that it starts from, and `later` by state the
// probability of the evidence after it, as a share of its own and that.
#define FIND_GROUP(group)                                                          \
  REALS weight = scratch + (group) * (weights + 2 * nodes + 2 * states);           \
  REALS value = weight + weights;                                                  \
  REALS by_node = value + nodes;                                                   \
  REALS before = by_node + nodes;                                                  \
  REALS later = before + states;                                                   \
  REALS probability = found + (group) * (2 * logits + 1);                          \
  REALS posterior = probability + logits;                                          \
  REALS likelihood = posterior + logits

FUNCTION real log_add(real a, real b) {
  return a == -INFINITE ? b : fmax(a, b) + log1p(exp(-fabs(a - b)));
}

NEVER_INLINED real log_sum(TABLES, int table, int sum, const REALS a, const REALS b) {
  real largest = -INFINITE, total = 0;
  FOR_PAIRS(table, sum) largest = fmax(largest, a[pair[0]] + b[pair[1]]);
  if (largest == -INFINITE) return largest;
  FOR_PAIRS(table, sum) total += exp(a[pair[0]] + b[pair[1]] - largest);
  return largest + log(total);
}

// Returns the logarithm of what they added up to.
NEVER_INLINED real normalize_logs(const REALS in, REALS out, i64 count) {
  real largest = -INFINITE, total = 0;
  for (i64 k = 0; k < count; ++k) largest = fmax(largest, in[k]);
  if (largest == -INFINITE) return largest;
  for (i64 k = 0; k < count; ++k) total += exp(in[k] - largest);
  for (i64 k = 0; k < count; ++k) out[k] = in[k] - largest - log(total);
  return largest + log(total);
}

ALWAYS_INLINED void go_up(PARAMETERS) {
  FIND_GROUP(GROUP);
  const REALS logit = given + GROUP * (logits + observations);
  for (i64 k = logits + LANE_IN_GROUP; k < weights; k += GROUP_SIZE) weight[k] = constants[k - logits];
  SHARE_PAIRS(SOFTMAXES, 0) normalize_logs(logit + pair[0], weight + pair[0], pair[1]);
  BARRIER;
  // Level 0 is node 0 alone, which reads no weight.
  SHARE_PAIRS(CASES, 0) weight[pair[1] + (i64)logit[logits + pair[0]]] = 0;
  int level = 0;
  do {
    SHARE_PAIRS(LEVELS, level) value[pair[0]] = pair[0] == 0 ? 0 : log_sum(tables, EDGES, pair[0], weight, value);
    BARRIER;
  } while (++level < levels);
}

// The forward-backward algorithm, on the groups from `first` to `end`.
FUNCTION void smooth(PARAMETERS, i64 first, i64 end, REALS belief) {
  normalize_logs(belief, belief, states);
  for (i64 group = first; group < end; ++group) {
    FIND_GROUP(group);
    for (int s = 0; s < states; ++s) before[s] = belief[s];
    for (int s = 0; s < states; ++s) belief[s] = log_sum(tables, ARRIVALS, s, before, value);
    *likelihood = normalize_logs(belief, belief, states);
  }
  const i64 stride = weights + 2 * nodes + 2 * states;
  for (i64 group = end - 1; group >= first; --group) {
    FIND_GROUP(group);
    for (int s = 0; s < states; ++s) {
      const real rest = group + 1 == end ? 0 : log_sum(tables, DEPARTURES, s, later + stride, value + stride);
      later[s] = rest - *likelihood;
    }
  }
}

// A thread takes a chain.
FUNCTION void smooth_chains(PARAMETERS) {
  const i64 chain = GROUP * GROUP_SIZE + LANE_IN_GROUP;
  if (chain >= chains) return;
  for (i64 first = bounds[chain]; first < bounds[chain + 1]; first += window)
    smooth(ARGUMENTS, first, LEAST(first + window, bounds[chain + 1]), beliefs + chain * states);
}

ALWAYS_INLINED void go_down(PARAMETERS) {
  FIND_GROUP(GROUP);
  int level = levels;
  do {
    --level;
    SHARE_PAIRS(LEVELS, level) {
      by_node[pair[0]] = log_add(log_sum(tables, SEEDS, pair[0], before, later),
                                 log_sum(tables, PARENTS, pair[0], weight, by_node));
    }
    BARRIER;
  } while (level > 0);
  for (int k = LANE_IN_GROUP; k < logits; k += GROUP_SIZE) {
    probability[k] = exp(weight[k]);
    posterior[k] = exp(fmin(weight[k] + log_sum(tables, USES, k, by_node, value), REAL(0.0)));
  }
  BARRIER;
  // The paths that skip a reading leave it as it was.
  SHARE_PAIRS(SOFTMAXES, 0) {
    real skipped = 1;
    for (int k = pair[0]; k < pair[0] + pair[1]; ++k) skipped -= posterior[k];
    for (int k = pair[0]; k < pair[0] + pair[1]; ++k) posterior[k] += fmax(skipped, REAL(0.0)) * probability[k];
  }
}
