// Loops over all the samples of a block: gradients and per-synapse traces. A thread owns a synapse,
// and takes its events in order, so none needs an atomic.

// Strides count bytes. `data` is null where there are no such rows.
typedef struct {
  GLOBAL char* data;
  i64 sample_stride, step_stride;
} Rows;

FUNCTION Rows rows_at(GLOBAL char* data, i64 sample_stride, i64 step_stride) {
  Rows rows = {data, sample_stride, step_stride};
  return rows;
}

FUNCTION REALS row_of(Rows rows, i64 sample, i64 step) {
  return (REALS)(rows.data + sample * rows.sample_stride + step * rows.step_stride);
}

// Each sample applies the matrix `runs` times. The two lists give each synapse's ends, and are null
// for a dense matrix.
#define MATRIX \
  i64 samples, i64 runs, i64 inputs, i64 outputs, i64 synapses, const WORDS input_of, const WORDS output_of
#define INPUT_OF(s) (input_of ? (i64)input_of[s] : (s) / outputs)
#define OUTPUT_OF(s) (output_of ? (i64)output_of[s] : (s) % outputs)

// For each run of each sample, and each 32 steps: a word for each input, of when it was active.
FUNCTION void transpose_bits(LANES, Rows bits, WORDS times, i64 steps, i64 samples, i64 runs, i64 inputs) {
  const i64 words = (steps + 31) / 32;
  EACH(n, samples * runs * words * inputs) {
    const i64 first = n / inputs % words * 32, use = n / inputs / words;
    u32 word = 0;
    for (int b = 0; b < 32 && first + b < steps; ++b) {
      const WORDS row = (const WORDS)row_of(bits, use / runs, first + b);
      word |= bit_at(row + use % runs * words_in(inputs), n % inputs) << b;
    }
    times[n] = word;
  }
}

// sum + the sum over steps of x[i] g[j], for one run of one sample.
FUNCTION real add_events(real sum, const WORDS times, Rows values, Rows g, i64 steps, i64 use,
                         i64 runs, i64 inputs, i64 outputs, i64 i, i64 j) {
  const i64 words = (steps + 31) / 32, sample = use / runs, run = use % runs;
  for (i64 w = 0; w < words; ++w) {
    for (u32 word = times[(use * words + w) * inputs + i]; word != 0; word &= word - 1) {
      const i64 step = 32 * w + LOWEST_BIT(word);
      const real term = row_of(g, sample, step)[run * outputs + j];
      sum = values.data ? fma(row_of(values, sample, step)[run * inputs + i], term, sum) : sum + term;
    }
  }
  return sum;
}

// These deal the samples out to `parts` partial sums. Each adds to its own unless it `begins` it.
#define PARTS REALS partial, i64 parts, int begins

FUNCTION void add_outer(LANES, PARTS, const WORDS times, Rows values, Rows g, i64 steps, MATRIX) {
  EACH(n, parts * synapses) {
    const i64 i = INPUT_OF(n % synapses), j = OUTPUT_OF(n % synapses);
    real sum = 0;
    for (i64 use = n / synapses; use < samples * runs; use += parts)
      sum = add_events(sum, times, values, g, steps, use, runs, inputs, outputs, i, j);
    partial[n] = begins ? sum : partial[n] + sum;
  }
}

FUNCTION void add_rows(LANES, PARTS, Rows rows, i64 samples, i64 width) {
  EACH(n, parts * width) {
    real sum = 0;
    for (i64 sample = n / width; sample < samples; sample += parts) sum += row_of(rows, sample, 0)[n % width];
    partial[n] = begins ? sum : partial[n] + sum;
  }
}

#define TRACE(use, state, s) row_of(traces, (use) / runs, 0)[((use) % runs * states + (state)) * synapses + (s)]
#define FACTOR(rows, use, j) row_of(rows, (use) / runs, 0)[(use) % runs * outputs + (j)]

FUNCTION void add_traces(LANES, PARTS, Rows traces, i64 states, i64 state, Rows signal, MATRIX) {
  EACH(n, parts * synapses) {
    const i64 s = n % synapses, j = OUTPUT_OF(s);
    real sum = 0;
    for (i64 use = n / synapses; use < samples * runs; use += parts)
      sum = fma(FACTOR(signal, use, j), TRACE(use, state, s), sum);
    partial[n] = begins ? sum : partial[n] + sum;
  }
}

FUNCTION void inject_traces(LANES, Rows traces, i64 states, i64 state, int begins, const WORDS times,
                            Rows values, Rows injection, i64 steps, MATRIX) {
  EACH(n, samples * runs * synapses) {
    const i64 use = n / synapses, s = n % synapses;
    TRACE(use, state, s) = add_events(begins ? 0 : TRACE(use, state, s), times, values, injection, steps,
                                      use, runs, inputs, outputs, INPUT_OF(s), OUTPUT_OF(s));
  }
}
