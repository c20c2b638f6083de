// Loops over a sparse or generated matrix, for one row.

// `slots` is null where each weight lies at its synapse's own position.
#define FANOUT const GLOBAL i64 *offsets, const WORDS ends, const WORDS slots
#define SLOT(e) (slots ? (i64)slots[e] : (e))
#define LANES_IN_EVENT 32

FUNCTION real input_at(const WORDS bits, const REALS values, i64 run, i64 inputs, i64 i) {
  return values ? values[run * inputs + i] : (real)bit_at_global(bits + run * words_in(inputs), i);
}

// The fanout lists each output's inputs. `weights` is null where all are `base`.
FUNCTION void gather_stored(LANES, const WORDS bits, const REALS values, REALS out, i64 runs,
                            i64 inputs, i64 outputs, GLOBAL u64* counters, const REALS weights,
                            real base, FANOUT) {
  if (lane == 0) COUNT(DENSE_ROWS, runs);
  EACH(n, runs * outputs) {
    real sum = 0;
    for (i64 e = offsets[n % outputs]; e < offsets[n % outputs + 1]; ++e) {
      const real x = input_at(bits, values, n / outputs, inputs, ends[e]);
      if (x != 0) sum += x * (weights ? weights[SLOT(e)] : base);
    }
    out[n] = sum;
  }
}

// The product with a generated matrix's transpose.
FUNCTION void gather_generated(LANES, const WORDS bits, const REALS values, REALS out, i64 runs,
                               i64 inputs, i64 outputs, GLOBAL u64* counters, GENERATOR) {
  if (lane == 0) COUNT(DENSE_ROWS, runs);
  EACH(n, runs * outputs) {
    real sum = 0;
    EACH_GENERATED(n % outputs, inputs) sum += input_at(bits, values, n / outputs, inputs, target) * WEIGHT;
    out[n] = sum;
  }
}

// Events reach an output in any order, and only integers add up alike in every order. So a first
// pass finds each output's largest exponent, and a second adds its terms in fixed point, with
// `precision` bits below that. Where all terms are equal, one pass counts them.
#define FIND_SCALES 0
#define ADD_TERMS 1
#define COUNT_TERMS 2
#define SUMS int pass, WORDS scales, GLOBAL u64 *sums, int precision
#define SCALE_BIAS 2048
#define NOT_FINITE 0xffffffffu

FUNCTION void deposit(SUMS, i64 j, real term) {
  if (pass == COUNT_TERMS) {
    ATOMIC_ADD_U64(sums + j, (u64)1);
  } else if (term != 0 && pass == FIND_SCALES) {
    ATOMIC_MAX_U32(scales + j, isfinite(term) ? (u32)(ilogb(term) + 1 + SCALE_BIAS) : NOT_FINITE);
  } else if (term != 0 && scales[j] != NOT_FINITE) {
    ATOMIC_ADD_U64(sums + j, (u64)(i64)rint(ldexp(term, precision + SCALE_BIAS - (int)scales[j])));
  }
}

FUNCTION void collect(LANES, SUMS, REALS out, i64 width, real each) {
  EACH(j, width) {
    const real sum = (real)(i64)sums[j];
    if (pass == COUNT_TERMS) {
      out[j] = sum * each;
    } else {
      out[j] = scales[j] == NOT_FINITE ? NOT_A_NUMBER : ldexp(sum, (int)scales[j] - SCALE_BIAS - precision);
    }
  }
}

FUNCTION void scatter_stored(LANES, SUMS, const WORDS list, const REALS weights, real base, FANOUT) {
  EACH(n, (i64)list[0] * LANES_IN_EVENT) {
    const i64 i = list[1 + n / LANES_IN_EVENT];
    for (i64 e = offsets[i] + n % LANES_IN_EVENT; e < offsets[i + 1]; e += LANES_IN_EVENT)
      deposit(pass, scales, sums, precision, ends[e], weights ? weights[SLOT(e)] : base);
  }
}

FUNCTION void scatter_generated(LANES, SUMS, const WORDS lists, const REALS values, i64 runs,
                                i64 inputs, i64 outputs, GENERATOR) {
  for (i64 run = 0; run < runs; ++run) {
    const WORDS list = lists + run * (inputs + IN_FLIGHT);
    EACH(k, list[0]) {
      const real x = values ? values[run * inputs + list[k + 1]] : 1;
      EACH_GENERATED(list[k + 1], outputs) deposit(pass, scales, sums, precision, run * outputs + target, x * WEIGHT);
    }
  }
}

FUNCTION void update_synapses(LANES, const WORDS list, const REALS trace, REALS weights, real low,
                              real high, FANOUT) {
  EACH(n, (i64)list[0] * LANES_IN_EVENT) {
    const i64 i = list[1 + n / LANES_IN_EVENT];
    for (i64 e = offsets[i] + n % LANES_IN_EVENT; e < offsets[i + 1]; e += LANES_IN_EVENT)
      weights[SLOT(e)] = smaller(larger(weights[SLOT(e)] + trace[ends[e]], low), high);
  }
}
