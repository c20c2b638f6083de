// Dense products over many rows at once, so that a matrix is read once for dozens of them.
//
// A work-group of 16 x 16 threads makes one *tile* of the result, of which each thread holds `tall`
// x `wide` entries in registers. The two operands pass through the group's memory in slices of
// DEPTH terms, and each slice is fetched while the one before is multiplied. Every entry adds its
// terms in order, whatever the tile's size.

#define SIDE 16
#define MOST_HELD 4
#define DEPTH (128 / (int)sizeof(real))
// The padding spreads a transposing store over the banks.
#define PITCH (SIDE * MOST_HELD + 4)
#define SLICE (DEPTH * PITCH)
// A slice's entries for each thread, where the tile has `held` for each.
#define FETCHED(held) ((held) * DEPTH / SIDE)
#define TILE LOCAL real *left, LOCAL real *right, int tall, int wide

// Run number `n` among all those of a block, which has so many steps and runs of `width`.
FUNCTION REALS run_of(Rows rows, i64 n, i64 steps, i64 runs, i64 width) {
  const u32 row = n / runs;
  return row_of(rows, row / (u32)steps, row % (u32)steps) + n % runs * width;
}

// Every `stride`th entry from `first` on, with zeros from `end` on.
ALWAYS_INLINED void fetch(real* fetched, int count, const REALS row, i64 first, int stride, i64 end) {
  UNROLLED for (int n = 0; n < FETCHED(MOST_HELD); ++n) {
    if (n < count) fetched[n] = first + n * stride < end ? row[first + n * stride] : 0;
  }
}

ALWAYS_INLINED void put(const real* fetched, int count, LOCAL real* first, int stride) {
  UNROLLED for (int n = 0; n < FETCHED(MOST_HELD); ++n) {
    if (n < count) first[n * stride] = fetched[n];
  }
}

// Both slices have a row for each term.
ALWAYS_INLINED void multiply_slices(TILE, real* sums) {
  const LOCAL real* own_left = left + LANE_IN_GROUP / SIDE * tall;
  const LOCAL real* own_right = right + LANE_IN_GROUP % SIDE * wide;
  NOT_UNROLLED for (int done = 0; done < DEPTH; done += 4) {
    UNROLLED for (int term = 0; term < 4; ++term) {
      UNROLLED for (int n = 0; n < MOST_HELD * MOST_HELD; ++n) {
        const int at = (done + term) * PITCH, r = n / MOST_HELD, c = n % MOST_HELD;
        if (r < tall && c < wide) sums[n] = fma(own_left[at + r], own_right[at + c], sums[n]);
      }
    }
  }
}

// out = x matrix. The grid has a group for each tile, row after row.
ALWAYS_INLINED void dense_product(TILE, Rows x, const REALS matrix, Rows out, i64 samples, i64 steps,
                                  i64 runs, i64 inputs, i64 outputs, GLOBAL u64* counters) {
  const int across = (outputs + SIDE * wide - 1) / (SIDE * wide);
  const i64 rows = samples * steps * runs;
  const i64 first_row = (i64)(GROUP / across) * SIDE * tall;
  const i64 first_column = (i64)(GROUP % across) * SIDE * wide;
  if (GROUP == 0 && LANE_IN_GROUP == 0) COUNT(DENSE_ROWS, rows);

  // So many threads share a row of x, and so many a row of the matrix.
  const int on_x = SIDE / tall, on_matrix = SIDE * SIDE / DEPTH;
  const int x_row = LANE_IN_GROUP / on_x, x_term = LANE_IN_GROUP % on_x;
  const int matrix_term = LANE_IN_GROUP / on_matrix, matrix_column = LANE_IN_GROUP % on_matrix;
  const REALS own_x = run_of(x, LEAST(first_row + x_row, rows - 1), steps, runs, inputs);

  real sums[MOST_HELD * MOST_HELD] = {0}, of_x[FETCHED(MOST_HELD)], of_matrix[FETCHED(MOST_HELD)];
  fetch(of_x, FETCHED(tall), own_x, x_term, on_x, inputs);
  fetch(of_matrix, FETCHED(wide), matrix + matrix_term * outputs, first_column + matrix_column, on_matrix,
        matrix_term < inputs ? outputs : 0);
  i64 next = 0;
  NOT_UNROLLED do {
    put(of_x, FETCHED(tall), left + x_term * PITCH + x_row, on_x * PITCH);
    put(of_matrix, FETCHED(wide), right + matrix_term * PITCH + matrix_column, on_matrix);
    BARRIER;
    next += DEPTH;
    fetch(of_x, FETCHED(tall), own_x, next + x_term, on_x, inputs);
    fetch(of_matrix, FETCHED(wide), matrix + (next + matrix_term) * outputs, first_column + matrix_column,
          on_matrix, next + matrix_term < inputs ? outputs : 0);
    multiply_slices(left, right, tall, wide, sums);
    BARRIER;
  } while (next < inputs);

  const i64 row = first_row + LANE_IN_GROUP / SIDE * tall, column = first_column + LANE_IN_GROUP % SIDE * wide;
  UNROLLED for (int n = 0; n < MOST_HELD * MOST_HELD; ++n) {
    const int r = n / MOST_HELD, c = n % MOST_HELD;
    if (r < tall && c < wide && row + r < rows && column + c < outputs)
      run_of(out, row + r, steps, runs, outputs)[column + c] = sums[n];
  }
}

// The sum of the outer products of x and g, dealt out by slices to `parts` partial sums. Each adds
// to its own unless it `begins` it. The grid has a group for each tile of each part.
ALWAYS_INLINED void dense_outer(TILE, Rows x, Rows g, REALS partial, int parts, int begins, i64 samples,
                                i64 steps, i64 runs, i64 inputs, i64 outputs) {
  const int across = (outputs + SIDE * wide - 1) / (SIDE * wide);
  const int down = (inputs + SIDE * tall - 1) / (SIDE * tall);
  const int part = GROUP / across / down;
  const i64 rows = samples * steps * runs;
  const i64 first_input = (i64)(GROUP / across % down) * SIDE * tall;
  const i64 first_output = (i64)(GROUP % across) * SIDE * wide;

  const int on_row = SIDE * SIDE / DEPTH, term = LANE_IN_GROUP / on_row, entry = LANE_IN_GROUP % on_row;
  real sums[MOST_HELD * MOST_HELD] = {0}, of_x[FETCHED(MOST_HELD)], of_g[FETCHED(MOST_HELD)];
#define FETCH_SLICES(row)                                                                         \
  fetch(of_x, FETCHED(tall), run_of(x, row, steps, runs, inputs), first_input + entry, on_row,    \
        row < rows ? inputs : 0);                                                                 \
  fetch(of_g, FETCHED(wide), run_of(g, row, steps, runs, outputs), first_output + entry, on_row,  \
        row < rows ? outputs : 0)
  i64 next = part * DEPTH;
  FETCH_SLICES((next + term));
  NOT_UNROLLED do {
    put(of_x, FETCHED(tall), left + term * PITCH + entry, on_row);
    put(of_g, FETCHED(wide), right + term * PITCH + entry, on_row);
    BARRIER;
    next += parts * DEPTH;
    FETCH_SLICES((next + term));
    multiply_slices(left, right, tall, wide, sums);
    BARRIER;
  } while (next < rows);

  const i64 i = first_input + LANE_IN_GROUP / SIDE * tall, j = first_output + LANE_IN_GROUP % SIDE * wide;
  UNROLLED for (int n = 0; n < MOST_HELD * MOST_HELD; ++n) {
    const int r = n / MOST_HELD, c = n % MOST_HELD;
    const i64 at = (part * inputs + i + r) * outputs + j + c;
    if (r < tall && c < wide && i + r < inputs && j + c < outputs)
      partial[at] = begins ? sums[n] : partial[at] + sums[n];
  }
}
