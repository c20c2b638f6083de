// Loops over one row. Each shares its entries among `lanes` threads of any number, and none has a
// barrier inside, so the caller may give it one work-group or many. Every sum has a fixed order.

#define LANES i64 lane, i64 lanes
#define EACH(i, count) for (i64 i = lane; i < (count); i += lanes)
#define REALS GLOBAL real*
#define WORDS GLOBAL u32*
#define NOT_A_NUMBER ((real)FLOAT_OF_BITS(0x7fc00000))
#define INFINITE ((real)FLOAT_OF_BITS(0x7f800000))

// The counters that the device keeps.
#define COUNT_EVENTS 0
#define COUNT_EVENT_ROWS 1
#define COUNT_DENSE_ROWS 2

// A run of bits fills whole 64-bit words.
FUNCTION i64 words_in(i64 bits) { return (bits + 63) / 64 * 2; }
FUNCTION u32 bit_at(const WORDS bits, i64 i) { return bits[i >> 5] >> (i & 31) & 1; }

// These two pass a NaN on.
FUNCTION real larger(real a, real b) { return b > a || b != b ? b : a; }
FUNCTION real smaller(real a, real b) { return b < a || b != b ? b : a; }

FUNCTION void clear_words(LANES, WORDS out, i64 count) { EACH(i, count) out[i] = 0; }
FUNCTION void copy_words(LANES, const WORDS in, WORDS out, i64 count) { EACH(i, count) out[i] = in[i]; }

// in, at `offset` among zeros.
FUNCTION void place(LANES, const REALS in, REALS out, i64 offset, i64 count, i64 width) {
  EACH(i, width) out[i] = i >= offset && i < offset + count ? in[i - offset] : 0;
}

FUNCTION void reduce_every(LANES, const REALS in, REALS out, i64 count, i64 ways, int adds) {
  EACH(i, ways) {
    real result = in[i];
    for (i64 k = i + ways; k < count; k += ways) result = adds ? result + in[k] : larger(result, in[k]);
    out[i] = result;
  }
}

FUNCTION void reduce_listed(LANES, const REALS in, REALS out, const GLOBAL i64* offsets,
                            const WORDS sources, i64 width, int adds) {
  EACH(i, width) {
    real result = adds ? 0 : -INFINITE;
    for (i64 k = offsets[i]; k < offsets[i + 1]; ++k)
      result = adds ? result + in[sources[k]] : larger(result, in[sources[k]]);
    out[i] = result;
  }
}

FUNCTION void pack(LANES, const REALS in, WORDS out, i64 runs, i64 inner) {
  EACH(n, runs * words_in(inner)) {
    const i64 run = n / words_in(inner), first = n % words_in(inner) * 32;
    u32 word = 0;
    for (int b = 0; b < 32; ++b) {
      if (first + b < inner) word |= (u32)(in[run * inner + first + b] != 0) << b;
    }
    out[n] = word;
  }
}

FUNCTION void unpack(LANES, const WORDS in, REALS out, i64 runs, i64 inner) {
  EACH(i, runs * inner) out[i] = (real)bit_at(in + i / inner * words_in(inner), i % inner);
}

// What `count` bits, moved from `from` to `to`, put into word `word`.
FUNCTION u32 spliced(const WORDS in, i64 from, i64 to, i64 count, i64 word) {
  const i64 first = to > 32 * word ? to : 32 * word;
  const i64 size = (to + count < 32 * word + 32 ? to + count : 32 * word + 32) - first;
  if (size <= 0) return 0;
  const i64 source = from + first - to;
  u64 window = in[source >> 5];
  if ((source & 31) + size > 32) window |= (u64)in[(source >> 5) + 1] << 32;
  return (u32)((window >> (source & 31) & (((u64)1 << size) - 1)) << (first & 31));
}

#define WORDS_IN_BLOCK 64
FUNCTION i64 blocks_in(i64 bits) { return (words_in(bits) + WORDS_IN_BLOCK - 1) / WORDS_IN_BLOCK; }

FUNCTION void count_blocks(LANES, const WORDS bits, WORDS counts, i64 runs, i64 inner) {
  EACH(n, runs * blocks_in(inner)) {
    const i64 first = n % blocks_in(inner) * WORDS_IN_BLOCK;
    u32 count = 0;
    for (i64 w = first; w < first + WORDS_IN_BLOCK && w < words_in(inner); ++w)
      count += COUNT_BITS(bits[n / blocks_in(inner) * words_in(inner) + w]);
    counts[n] = count;
  }
}

// Gives each run a list of inner + 1 entries: how many bits are set, and then where. `counts` is
// read only where a run has several blocks.
FUNCTION void compact(LANES, const WORDS bits, const WORDS counts, WORDS lists, i64 runs, i64 inner,
                      GLOBAL u64* counters) {
  EACH(n, runs * words_in(inner)) {
    const i64 run = n / words_in(inner), w = n % words_in(inner);
    const int is_last = w + 1 == words_in(inner);
    if (bits[n] == 0 && !is_last) continue;
    WORDS list = lists + run * (inner + 1);
    u32 listed = 0;
    for (i64 b = 0; b < w / WORDS_IN_BLOCK; ++b) listed += counts[run * blocks_in(inner) + b];
    for (i64 k = n - w % WORDS_IN_BLOCK; k < n; ++k) listed += COUNT_BITS(bits[k]);
    for (u32 word = bits[n]; word != 0; word &= word - 1) list[++listed] = 32 * w + LOWEST_BIT(word);
    if (!is_last) continue;
    list[0] = listed;
    ATOMIC_ADD_U64(counters + COUNT_EVENTS, (u64)listed);
    ATOMIC_ADD_U64(counters + COUNT_EVENT_ROWS, (u64)1);
  }
}

// Here and below, `values` is null where all are 1.
FUNCTION void event_product(LANES, const WORDS lists, const REALS values, const REALS matrix,
                            REALS out, i64 runs, i64 inputs, i64 outputs) {
  EACH(n, runs * outputs) {
    const i64 run = n / outputs;
    const WORDS list = lists + run * (inputs + 1);
    const u32 count = list[0];
    real sum = 0;
    // Unrolled, so that several rows are on their way from memory at once.
#pragma unroll 4
    for (u32 k = 1; k <= count; ++k) {
      const real weight = matrix[list[k] * outputs + n % outputs];
      sum = values ? fma(values[run * inputs + list[k]], weight, sum) : sum + weight;
    }
    out[n] = sum;
  }
}
