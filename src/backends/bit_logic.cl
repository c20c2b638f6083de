// The phases of runtime/bit_logic.h, for every device: the CPU compiles this same text as C++.

#define BATCH const GLOBAL u64 *given, i64 components, GLOBAL u64 *work, GLOBAL u64 *results
#define COMPONENT const GLOBAL Component*
#define EACH_WORD(t) for (int t = 0; t < tile; ++t)
#define ALL (~(u64)0)

FUNCTION COMPONENT component_of(const GLOBAL u64* given, i64 components, int phase, i64 item) {
  COMPONENT all = (COMPONENT)given;
  i64 low = 0;
  for (i64 high = components; high - low > 1;) {
    const i64 middle = (low + high) / 2;
    if (all[middle].first_item[phase] <= item) low = middle; else high = middle;
  }
  return all + low;
}

// Bit k of each of the 64 numbers from 64 * word on.
FUNCTION u64 counting_bit(i64 k, i64 word) {
  if (k >= 6) return (word >> (k - 6) & 1) != 0 ? ALL : 0;
  return ALL / (((u64)1 << (1 << k)) + 1) << (1 << k);
}

FUNCTION void run_circuit(const GLOBAL i64* code, i64 at, i64 end, GLOBAL u64* rows, const int tile) {
  u64 changed = 0;
  while (at < end) {
    const i64 head = code[at], count = code[at + 1];
    if (head == REPEAT) {
      at += changed != 0 && count > 0 ? -count : 2;
      changed = 0;
      continue;
    }
    u64 body[TILE];
    EACH_WORD(t) body[t] = ALL;
    for (i64 k = 0; k < count; ++k) {
      const i64 literal = code[at + 2 + k];
      const u64 flip = literal < 0 ? ALL : 0;
      const GLOBAL u64* row = rows + (literal < 0 ? -literal : literal) * tile;
      EACH_WORD(t) body[t] &= row[t] ^ flip;
    }
    GLOBAL u64* derived = rows + head * tile;
    EACH_WORD(t) {
      changed |= body[t] & ~derived[t];
      derived[t] |= body[t];
    }
    at += 2 + count;
  }
}

// Generates 64 candidates, side by side, and keeps those that the bounds do not refute.
FUNCTION void propagate(BATCH, i64 item, GLOBAL u64* rows) {
  COMPONENT c = component_of(given, components, 0, item);
  const i64 word = item - c->first_item[0];
  for (i64 r = 0; r < c->bounds_rows; ++r) rows[r] = 0;
  for (i64 k = 0; k < c->modals; ++k) rows[c->atoms + 1 + k] = counting_bit(k, word);
  run_circuit((const GLOBAL i64*)given, c->bounds_code, c->bounds_end, rows, 1);
  work[c->alive + word] = ~rows[0];
}

FUNCTION int is_alive(COMPONENT c, const GLOBAL u64* work, i64 candidate) {
  return (work[c->alive + candidate / 64] >> candidate % 64 & 1) != 0;
}

#ifdef HAS_FLOAT64
FUNCTION u64 weighted_columns(const GLOBAL u64* weights) {
  u64 mask = 0;
  for (int b = 0; b < 64; ++b) mask |= (u64)(weights[b] != 0) << b;
  return mask;
}

FUNCTION void add_weights(GLOBAL u64* sum, const GLOBAL u64* weights, u64 columns) {
  double total = DOUBLE_OF_BITS(*sum);
  for (; columns != 0; columns &= columns - 1) total += DOUBLE_OF_BITS(weights[LOWEST_BIT_64(columns)]);
  *sum = BITS_OF_DOUBLE(total);
}
#else
#define weighted_columns(weights) ALL
#define add_weights(sum, weights, columns)
#endif

// Finds one candidate's stable models among one chunk of columns.
FUNCTION void evaluate_chunk(const GLOBAL u64* given, COMPONENT c, i64 candidate, i64 first, GLOBAL u64* record, GLOBAL u64* rows, const int tile) {
  const i64 atoms = c->atoms, guess_rows = atoms + c->modals + 1;
  const GLOBAL u64* weights = given + c->weights + 64 * first;
  u64 present[TILE], seen[TILE], stable[TILE];
  EACH_WORD(t) {
    const i64 left = c->columns - 64 * (first + t);
    present[t] = left >= 64 ? ALL : left > 0 ? ((u64)1 << left) - 1 : 0;
    if (c->weights != 0) present[t] &= weighted_columns(weights + 64 * t);
    seen[t] = 0;
  }
  for (i64 guess = 0; guess < (c->inputs > 0 ? (i64)1 << c->guesses : 1); ++guess) {
    for (i64 w = 0, size = c->rows * tile; w < size; ++w) rows[w] = 0;
    for (i64 k = 0; k < c->inputs; ++k) {
      const GLOBAL u64* world = given + c->worlds + k * c->chunks * tile + first;
      EACH_WORD(t) rows[(k + 1) * tile + t] = world[t];
    }
    for (i64 k = 0; k < c->modals; ++k) EACH_WORD(t) rows[(atoms + 1 + k) * tile + t] = (candidate >> k & 1) != 0 ? ALL : 0;
    for (i64 k = 0; k < c->guesses; ++k) EACH_WORD(t) rows[(guess_rows + k) * tile + t] = c->inputs > 0 ? counting_bit(k + 6, guess) : counting_bit(k, first + t);
    run_circuit((const GLOBAL i64*)given, c->code, c->code_end, rows, tile);
    u64 again = 0;
    EACH_WORD(t) {
      stable[t] = present[t] & ~rows[t];
      again |= seen[t] & stable[t];
      seen[t] |= stable[t];
      rows[t] = ALL;  // Row 0 then records the stable models themselves.
    }
    if (again != 0) record[0] |= SEVERAL;
    for (i64 a = 0; a <= atoms; ++a) {
      u64 with = 0, without = 0;
      EACH_WORD(t) {
        with |= stable[t] & rows[a * tile + t];
        without |= stable[t] & ~rows[a * tile + t];
      }
      record[2 * a] |= (with != 0 ? SOMEWHERE_TRUE : 0) | (without != 0 ? SOMEWHERE_FALSE : 0);
      if (c->weights == 0 || with == 0) continue;
      EACH_WORD(t) add_weights(record + 2 * a + 1, weights + 64 * t, stable[t] & rows[a * tile + t]);
    }
  }
}

FUNCTION void evaluate(BATCH, i64 item, GLOBAL u64* rows) {
  COMPONENT c = component_of(given, components, 1, item);
  const i64 own = item - c->first_item[1], candidate = own / c->chunks, size = 2 * (c->atoms + 1);
  GLOBAL u64* record = work + c->partial + own * size;
  for (i64 w = 0; w < size; ++w) record[w] = 0;
  if (!is_alive(c, work, candidate)) return;
  // With the tile a constant, its loops become vector instructions.
  if (c->tile == 1) evaluate_chunk(given, c, candidate, own % c->chunks, record, rows, 1);
  if (c->tile == TILE) evaluate_chunk(given, c, candidate, own % c->chunks * TILE, record, rows, TILE);
}

FUNCTION void merge(BATCH, i64 item, GLOBAL u64* rows) {
  COMPONENT c = component_of(given, components, 2, item);
  const i64 own = item - c->first_item[2], size = c->atoms + 1;
  GLOBAL u64* record = results + c->records + 2 * own;
  record[0] = record[1] = 0;
  for (i64 chunk = 0; chunk < c->chunks; ++chunk) {
    const GLOBAL u64* part = work + c->partial + 2 * ((own / size * c->chunks + chunk) * size + own % size);
    record[0] |= part[0];
    if (c->weights != 0) add_weights(record + 1, part + 1, 1);
  }
}

FUNCTION void test(BATCH, i64 item, GLOBAL u64* rows) {
  COMPONENT c = component_of(given, components, 3, item);
  const i64 candidate = item - c->first_item[3];
  const GLOBAL u64* record = results + c->records + 2 * candidate * (c->atoms + 1);
  u64 verdict = !is_alive(c, work, candidate) ? PRUNED : (record[0] & SOMEWHERE_TRUE) == 0 ? NO_MODEL : ACCEPTED;
  for (i64 k = 0; verdict == ACCEPTED && k < c->modals; ++k) {
    const i64 target = (i64)given[c->targets + k];
    const int holds = target > 0 ? (record[2 * target] & SOMEWHERE_FALSE) == 0 : (record[-2 * target] & SOMEWHERE_TRUE) != 0;
    if (holds != (candidate >> k & 1)) verdict = NOT_REPRODUCED;
  }
  results[c->verdicts + candidate] = verdict;
}
