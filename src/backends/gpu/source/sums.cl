// Sums over all the samples of a block: gradients and per-synapse traces. A thread owns a synapse,
// and takes its events in order, so none needs an atomic.
//
// First each input's events are listed, for each *segment* of the block: one run of a few samples,
// over up to 256 steps. An event is 16 bits, for its sample and its step within the segment.

#define STEPS_IN_SEGMENT 256

typedef struct {
  GLOBAL u16* events;
  WORDS counts;
  i64 samples_in_segment, samples, steps, runs, inputs;
} Listing;

ALWAYS_INLINED Listing listing_at(GLOBAL u16* events, WORDS counts, i64 samples_in_segment, i64 samples,
                                  i64 steps, i64 runs, i64 inputs) {
  Listing listing = {events, counts, samples_in_segment, samples, steps, runs, inputs};
  return listing;
}

FUNCTION u32 spans_in(Listing all) { return (all.steps + STEPS_IN_SEGMENT - 1) / STEPS_IN_SEGMENT; }

FUNCTION i64 segments_in(Listing all) {
  return (all.samples + all.samples_in_segment - 1) / all.samples_in_segment * all.runs * spans_in(all);
}

typedef struct {
  i64 sample, step, run;
  int samples, steps;
  // Of one input. There is room for an event in every row.
  GLOBAL u16* events;
} Segment;

// They are numbered by samples, then by run, and then by steps.
ALWAYS_INLINED Segment segment_at(Listing all, u32 number, i64 input) {
  const u32 use = number / spans_in(all);
  Segment found;
  found.sample = use / (u32)all.runs * all.samples_in_segment;
  found.run = use % (u32)all.runs;
  found.step = (i64)(number - use * spans_in(all)) * STEPS_IN_SEGMENT;
  found.samples = LEAST(all.samples_in_segment, all.samples - found.sample);
  found.steps = LEAST(STEPS_IN_SEGMENT, all.steps - found.step);
  found.events = all.events + ((found.run * all.inputs + input) * all.samples + found.sample) * all.steps +
                 found.samples * found.step;
  return found;
}

FUNCTION void list_by_input(LANES, Listing all, Rows bits) {
  EACH(n, segments_in(all) * all.inputs) {
    const i64 input = n % all.inputs;
    const Segment segment = segment_at(all, n / all.inputs, input);
    const i64 word = segment.run * words_in(all.inputs) + input / 32;
    u32 count = 0;
    NOT_UNROLLED for (int sample = 0; sample < segment.samples; ++sample) {
      NOT_UNROLLED for (int done = 0; done < segment.steps; done += IN_FLIGHT) {
        u32 active = 0;
        UNROLLED for (int b = 0; b < IN_FLIGHT; ++b) {
          const i64 step = segment.step + LEAST(done + b, segment.steps - 1);
          const WORDS row = (const WORDS)row_of(bits, segment.sample + sample, step);
          active |= (row[word] >> input % 32 & (done + b < segment.steps)) << b;
        }
        for (; active != 0; active &= active - 1)
          segment.events[count++] = sample * STEPS_IN_SEGMENT + done + LOWEST_BIT(active);
      }
    }
    all.counts[n] = count;
  }
}

// The entry of an event's row, given that of the segment's first.
FUNCTION real at_event(const REALS first, Rows rows, u32 event) {
  return *STRIDED(STRIDED(first, event / STEPS_IN_SEGMENT, rows.sample_stride), event % STEPS_IN_SEGMENT,
                  rows.step_stride);
}

// sum + the sum of x[i] g[j] over one segment, with loads in flight as in sum_events. What lies
// past the last event is read, and replaced by the segment's first row.
ALWAYS_INLINED real add_segment(real sum, Listing all, i64 number, int has_values, Rows values, Rows g,
                                i64 outputs, i64 i, i64 j) {
  const Segment segment = segment_at(all, number, i);
  const REALS first_g = row_of(g, segment.sample, segment.step) + segment.run * outputs + j;
  const REALS first_x = row_of(values, segment.sample, segment.step) + segment.run * all.inputs + i;
  const GLOBAL u16* events = segment.events;
  NOT_UNROLLED for (int left = all.counts[number * all.inputs + i]; left > 0; left -= IN_FLIGHT) {
    real x[IN_FLIGHT], terms[IN_FLIGHT];
    UNROLLED for (int n = 0; n < IN_FLIGHT; ++n) {
      const u32 event = events[n] & -(n < left);
      terms[n] = at_event(first_g, g, event);
      x[n] = has_values ? at_event(first_x, values, event) : 1;
    }
    UNROLLED for (int n = 0; n < IN_FLIGHT; ++n) sum = n < left ? fma(x[n], terms[n], sum) : sum;
    events += IN_FLIGHT;
  }
  return sum;
}

// The same over every `stride`th segment.
ALWAYS_INLINED real add_segments(real sum, Listing all, i64 first, i64 end, i64 stride, int has_values,
                                 Rows values, Rows g, i64 outputs, i64 i, i64 j) {
  NOT_UNROLLED for (i64 number = first; number < end; number += stride)
    sum = add_segment(sum, all, number, has_values, values, g, outputs, i, j);
  return sum;
}

// Of entry i.
FUNCTION real sum_samples(Rows rows, int samples, i64 i) {
  real sum = 0;
  PARTLY_UNROLLED for (int sample = 0; sample < samples; ++sample) sum += row_of(rows, sample, 0)[i];
  return sum;
}

// sum + signal[j] trace[s], over every `stride`th run of the samples. Those two are the rows of
// one state, and a run of them is `outputs` and `run_width` entries long.
FUNCTION real add_traces(real sum, Rows traces, Rows signal, u32 first, u32 stride, i64 samples, u32 runs,
                         i64 run_width, i64 outputs, i64 s, i64 j) {
  PARTLY_UNROLLED for (u32 use = first; use < (u32)(samples * runs); use += stride) {
    sum = fma(row_of(signal, use / runs, 0)[use % runs * outputs + j],
              row_of(traces, use / runs, 0)[use % runs * run_width + s], sum);
  }
  return sum;
}
