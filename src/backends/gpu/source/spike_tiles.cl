// The sum of the outer products of spikes and reals, over all the rows of a block: the gradient of
// a dense matrix whose input is spikes.
//
// Each row of g is wanted by dozens of inputs, and main memory is too slow to give it to each. So a
// work-group takes a *strip* of DEPTH columns through its own memory, CHUNK rows at a time. A thread
// owns one input, holds that input's sums for the strip in registers, and adds the rows in which it
// fired, in order. To find those, the spikes are first transposed.

#define CHUNK 128
// A row of a strip is read in PIECES pieces of 16 bytes, which between them fill the banks.
#define PIECES 8
#define IN_PIECE (DEPTH / PIECES)

// Bit r of fired[w][input] is the input's spike in row 32 w + r. Zeros fill up the last chunk.
FUNCTION void transpose_spikes(LANES, WORDS fired, Rows bits, i64 samples, i64 steps, i64 inputs) {
  const u32 rows = samples * steps;
  EACH(n, (rows + CHUNK - 1) / CHUNK * (CHUNK / 32) * inputs) {
    const u32 input = n % inputs, first = n / inputs * 32;
    u32 word = 0;
    PARTLY_UNROLLED for (int r = 0; r < 32; ++r) {
      const u32 row = LEAST(first + r, rows - 1);
      const WORDS spikes = (const WORDS)row_of(bits, row / (u32)steps, row % (u32)steps);
      word |= (spikes[input / 32] >> input % 32 & (first + r < rows)) << r;
    }
    fired[n] = word;
  }
}

// Threads share the fetching of a chunk: PIECES to a row, and so many rows for each.
#define ROWS_AT_ONCE (SIDE * SIDE / PIECES)
#define ROWS_FETCHED (CHUNK / ROWS_AT_ONCE)

ALWAYS_INLINED void fetch_chunk(real* fetched, Rows g, i64 first_row, i64 rows, i64 steps, i64 first_output,
                                i64 outputs) {
  UNROLLED for (int n = 0; n < ROWS_FETCHED; ++n) {
    const i64 row = first_row + n * ROWS_AT_ONCE + LANE_IN_GROUP / PIECES;
    fetch(fetched + n * IN_PIECE, IN_PIECE, run_of(g, LEAST(row, rows - 1), steps, 1, outputs),
          first_output + LANE_IN_GROUP % PIECES, PIECES, outputs);
  }
}

// Which of 64 rows an input fired in.
ALWAYS_INLINED u64 fired_in(const WORDS fired, i64 first_row, i64 input, i64 inputs) {
  if (input >= inputs) return 0;
  const WORDS words = fired + first_row / 32 * inputs + input;
  return words[0] | (u64)words[inputs] << 32;
}

// Neighbouring threads read different rows. Each takes the pieces in an order of its own, so that
// no two want one bank.
ALWAYS_INLINED int piece_at(int turn) { return turn ^ LANE_IN_GROUP % PIECES; }

// The chunks are dealt out to `parts` partial sums, as in dense_outer. The grid has a group for each
// SIDE x SIDE inputs of each strip of each part. `strip` has room for CHUNK rows.
ALWAYS_INLINED void spike_outer(LOCAL real* strip, const WORDS fired, Rows g, REALS partial, int parts,
                                int begins, i64 samples, i64 steps, i64 inputs, i64 outputs) {
  const int down = (inputs + SIDE * SIDE - 1) / (SIDE * SIDE), across = (outputs + DEPTH - 1) / DEPTH;
  const int part = GROUP / down / across;
  const i64 rows = samples * steps;
  const i64 input = (i64)(GROUP % down) * SIDE * SIDE + LANE_IN_GROUP;
  const i64 first_output = (i64)(GROUP / down % across) * DEPTH;

  real sums[DEPTH] = {0}, fetched[ROWS_FETCHED * IN_PIECE];
  i64 next = part * CHUNK;
  fetch_chunk(fetched, g, next, rows, steps, first_output, outputs);
  NOT_UNROLLED do {
    u64 early = fired_in(fired, next, input, next < rows ? inputs : 0);
    u64 late = fired_in(fired, next + 64, input, next < rows ? inputs : 0);
    UNROLLED for (int n = 0; n < ROWS_FETCHED; ++n) {
      const int row = n * ROWS_AT_ONCE + LANE_IN_GROUP / PIECES;
      put(fetched + n * IN_PIECE, IN_PIECE, strip + row * DEPTH + LANE_IN_GROUP % PIECES, PIECES);
    }
    BARRIER;
    next += parts * CHUNK;
    fetch_chunk(fetched, g, next, rows, steps, first_output, outputs);
    // One loop for both words, since a warp goes round it as often as its busiest thread.
    NOT_UNROLLED while ((early | late) != 0) {
      const int is_early = early != 0;
      const u64 word = is_early ? early : late;
      const LOCAL real* row = strip + (LOWEST_BIT_64(word) + (is_early ? 0 : 64)) * DEPTH;
      early &= early - 1;
      late = is_early ? late : late & (late - 1);
      UNROLLED for (int n = 0; n < DEPTH; ++n) sums[n] += row[piece_at(n / IN_PIECE) * IN_PIECE + n % IN_PIECE];
    }
    BARRIER;
  } while (next < rows);

  UNROLLED for (int n = 0; n < DEPTH; ++n) {
    const i64 output = first_output + piece_at(n / IN_PIECE) * IN_PIECE + n % IN_PIECE;
    const i64 at = (part * inputs + input) * outputs + output;
    if (input < inputs && output < outputs) partial[at] = begins ? sums[n] : partial[at] + sums[n];
  }
}
