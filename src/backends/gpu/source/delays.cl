// Learnable delays, as runtime/program.h defines them. Each synapse looks up what arrives now.

// One sample's input at any step. `length` is the rows of its past.
typedef struct {
  Rows x;
  const REALS past;
  i64 sample, inputs, length;
} Line;

ALWAYS_INLINED Line line_of(Rows x, Rows past, i64 sample, i64 inputs, i64 length) {
  Line line = {x, row_of(past, sample, 0), sample, inputs, length};
  return line;
}

FUNCTION real line_at(Line line, i64 step, i64 i) {
  const REALS row = step >= 0 ? row_of(line.x, line.sample, step) : line.past + (-step - 1) * line.inputs;
  return row[i];
}

// Safe for any number, such as one from a damaged file.
FUNCTION int whole_lag(real lag, i64 longest) { return lag > 0 ? (int)LEAST(lag, (real)longest) : 0; }

// The three matrices begin at the output's column.
FUNCTION real sum_arrivals(Line line, i64 step, const REALS lags, const REALS near, const REALS far,
                           i64 outputs) {
  real sum = 0;
  for (i64 i = 0; i < line.inputs; ++i) {
    const i64 sent = step - whole_lag(lags[i * outputs], line.length - 1);
    sum = fma(near[i * outputs], line_at(line, sent, i), sum);
    sum = fma(far[i * outputs], line_at(line, sent - 1, i), sum);
  }
  return sum;
}

// sum + the sum over a block's steps of g[j] times what arrives from input i, at the near tap 0 or
// the far tap 1.
FUNCTION real add_arrivals(real sum, Line line, real lag, int tap, Rows g, i64 steps, i64 i, i64 j) {
  const i64 age = whole_lag(lag, line.length - 1) + tap;
  for (i64 step = 0; step < steps; ++step) {
    const real x = line_at(line, step - age, i);
    if (x != 0) sum = fma(x, row_of(g, line.sample, step)[j], sum);
  }
  return sum;
}

// The later steps that one step's input reaches, within its window.
typedef struct {
  Rows g;
  i64 sample, start, length, step;
  int wraps;
} Reach;

ALWAYS_INLINED Reach reach_of(Rows g, i64 sample, i64 step, i64 steps, i64 window, int may_wrap,
                              int has_started) {
  const i64 start = step / window * window;
  Reach reach = {g, sample, start, LEAST(window, steps - start), step - start,
                 may_wrap && (start > 0 || has_started)};
  return reach;
}

#define ANY_LAG (1 << 30)

FUNCTION real later_by(Reach reach, i64 lag, i64 j) {
  const i64 step = reach.step + lag;
  if (step < reach.length) return row_of(reach.g, reach.sample, reach.start + step)[j];
  return reach.wraps ? row_of(reach.g, reach.sample, reach.start + (u32)step % (u32)reach.length)[j] : 0;
}

// The three matrices begin at the input's row.
FUNCTION real sum_reached(Reach reach, const REALS lags, const REALS near, const REALS far, i64 outputs) {
  real sum = 0;
  for (i64 j = 0; j < outputs; ++j) {
    const i64 lag = whole_lag(lags[j], ANY_LAG);
    sum = fma(near[j], later_by(reach, lag, j), sum);
    sum = fma(far[j], later_by(reach, lag + 1, j), sum);
  }
  return sum;
}
