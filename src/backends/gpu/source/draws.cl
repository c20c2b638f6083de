// The random numbers of base/random.cpp and events/draws-inl.h, to the bit.

#define INCREMENT 0x9e3779b97f4a7c15UL

FUNCTION u64 mixed(u64 x) {
  x = (x ^ x >> 30) * 0xbf58476d1ce4e5b9UL;
  x = (x ^ x >> 27) * 0x94d049bb133111ebUL;
  return x ^ x >> 31;
}

// Call number `n`, from 1, of Random(seed).fork(stream).bits().
FUNCTION u64 forked_bits(u64 seed, u64 stream, u64 n) {
  return mixed(mixed((mixed(seed + INCREMENT) ^ mixed(~stream)) + INCREMENT) + n * INCREMENT);
}

FUNCTION u32 stirred(u32 x, u32 odd) { return (x ^ x >> 15) * odd; }

FUNCTION int random_bits(u64 key, u32 counter) {
  const u32 x = stirred(counter + (u32)key, 0x9e3779b1u) + (u32)(key >> 32);
  return (int)(stirred(stirred(x, 0x85ebca6bu), 0xc2b2ae35u) >> 8);
}

FUNCTION float uniform_draw(u64 key, u32 counter) { return (float)random_bits(key, counter) * 0x1p-24f; }

FUNCTION float exponential_draw(u64 key, u32 counter) {
  const int bits = BITS_OF_FLOAT((float)(random_bits(key, counter) | 1));
  const int e = (bits - 0x3f3504f3) >> 23;
  const float m = FLOAT_OF_BITS(bits - (e << 23)), s = (m - 1) / (m + 1), q = s * s;
  const float log_m = s * (2 + q * (2.f / 3 + q * (2.f / 5 + q * (2.f / 7))));
  return (float)(24 - e) * 0.693147180559945309f - log_m;
}

NEVER_INLINED float normal_draw(u64 key, u32 counter) {
  const float e = exponential_draw(key, counter);
  const float a = (uniform_draw(~key, counter) - 0.5f) * 3.14159265358979324f, q = a * a;
  const float tail = -1.f / 5040 + q * (1.f / 362880 + q * (-1.f / 39916800));
  return sqrt(e + e) * (a * (1 + q * (-1.f / 6 + q * (1.f / 120 + q * tail))));
}

FUNCTION real noise_at(real high_key, real low_key, i64 stream, u32 i) {
  return uniform_draw(forked_bits((u64)high_key << 32 | (u64)low_key, stream, 1), i);
}

#define GENERATOR u64 key, float scale, real base, real spread, int is_normal

// Runs the next statement for each synapse of `source`, with its `target` and WEIGHT.
#define EACH_GENERATED(source, targets)                                                     \
  const u64 gap_key = forked_bits(key, source, 1), weight_key = forked_bits(key, source, 2); \
  i64 target = -1;                                                                          \
  for (u32 draw = 0; (target += next_gap(gap_key, draw, scale)) < (targets); ++draw)
#define WEIGHT \
  (spread == 0 ? base : base + spread * (is_normal ? normal_draw(weight_key, draw) : uniform_draw(weight_key, draw)))

NEVER_INLINED i64 next_gap(u64 key, u32 draw, float scale) {
  const float gap = exponential_draw(key, draw) * scale;
  return 1 + (i64)(gap < 0x1p31f ? (int)gap : 0x7fffffff);
}
