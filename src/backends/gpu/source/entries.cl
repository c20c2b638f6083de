// One entry of a result, from a row that lies in the address space NEAR. OpenCL 1.2 has no pointer
// that may be either, so this text is compiled twice: for GLOBAL, and for a work-group's LOCAL.

FUNCTION u32 IN_SPACE(bit_at)(const NEAR u32* bits, i64 i) { return bits[i >> 5] >> (i & 31) & 1; }

// The bits of the 32 entries from `first` on. Each thread begins at another, to keep to its own bank.
FUNCTION u32 IN_SPACE(pack_word)(const NEAR real* in, i64 first, i64 count) {
  u32 word = 0;
  NOT_UNROLLED for (int n = 0; n < 32; ++n) {
    const int b = (n + (int)(first >> 5)) & 31;
    if (first + b < count) word |= (u32)(in[first + b] != 0) << b;
  }
  return word;
}

// What `count` bits, moved from `from` to `to`, put into word `word`.
FUNCTION u32 IN_SPACE(spliced)(const NEAR u32* in, i64 from, i64 to, i64 count, i64 word) {
  const i64 first = to > 32 * word ? to : 32 * word;
  const i64 size = LEAST(to + count, 32 * word + 32) - first;
  if (size <= 0) return 0;
  const i64 source = from + first - to;
  u64 window = in[source >> 5];
  if ((source & 31) + size > 32) window |= (u64)in[(source >> 5) + 1] << 32;
  return (u32)((window >> (source & 31) & (((u64)1 << size) - 1)) << (first & 31));
}

// The sum or the largest of every `stride`th entry.
FUNCTION real IN_SPACE(reduce_every)(const NEAR real* in, i64 first, i64 stride, i64 count, int adds) {
  real result = in[first];
  for (i64 k = first + stride; k < count; k += stride) result = adds ? result + in[k] : larger(result, in[k]);
  return result;
}

FUNCTION real IN_SPACE(reduce_listed)(const NEAR real* in, const WORDS sources, const GLOBAL i64* range,
                                      int adds) {
  real result = adds ? 0 : -INFINITE;
  for (i64 k = range[0]; k < range[1]; ++k)
    result = adds ? result + in[sources[k]] : larger(result, in[sources[k]]);
  return result;
}

FUNCTION u32 IN_SPACE(count_bits)(const NEAR u32* words, int count) {
  u32 sum = 0;
  PARTLY_UNROLLED for (int w = 0; w < count; ++w) sum += COUNT_BITS(words[w]);
  return sum;
}

// A list of events is their number, their inputs, and zeros up to a multiple of IN_FLIGHT. This adds
// those of one word, which begins at input `first`, after the `listed` of earlier words.
FUNCTION void IN_SPACE(list_word)(NEAR u32* list, u32 listed, u32 word, u32 first, int is_last,
                                  GLOBAL u64* counters) {
  for (; word != 0; word &= word - 1) list[++listed] = first + LOWEST_BIT(word);
  if (!is_last) return;
  list[0] = listed;
  COUNT(EVENTS, listed);
  COUNT(EVENT_ROWS, 1);
  NOT_UNROLLED while (listed % IN_FLIGHT != 0) list[++listed] = 0;
}

// The sum of the listed rows of one column. A load takes hundreds of cycles, so IN_FLIGHT of them
// are issued before any is added.
FUNCTION real IN_SPACE(sum_events)(const NEAR u32* list, const REALS column, i64 outputs) {
  real sum = 0;
  NOT_UNROLLED for (int left = *list++; left > 0; left -= IN_FLIGHT, list += IN_FLIGHT) {
    real terms[IN_FLIGHT];
    UNROLLED for (int n = 0; n < IN_FLIGHT; ++n)
      terms[n] = *STRIDED(column, list[n], outputs * sizeof(real));
    UNROLLED for (int n = 0; n < IN_FLIGHT; ++n) sum += n < left ? terms[n] : 0;
  }
  return sum;
}

// A row of reals times one column, in the order that tiles.cl keeps too.
FUNCTION real IN_SPACE(sum_dense)(const NEAR real* x, const REALS column, i64 inputs, i64 outputs) {
  const i64 whole = inputs - inputs % (2 * IN_FLIGHT);
  real sum = 0;
  NOT_UNROLLED for (i64 done = 0; done < whole; done += 2 * IN_FLIGHT) {
    real weights[2 * IN_FLIGHT];
    UNROLLED for (int n = 0; n < 2 * IN_FLIGHT; ++n) weights[n] = column[(done + n) * outputs];
    UNROLLED for (int n = 0; n < 2 * IN_FLIGHT; ++n) sum = fma(x[done + n], weights[n], sum);
  }
  for (i64 n = whole; n < inputs; ++n) sum = fma(x[n], column[n * outputs], sum);
  return sum;
}
