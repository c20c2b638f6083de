// Looks for NaN, and for infinities unless they are allowed.

KERNEL(GROUP_SIZE) NAME(const REALS x, GLOBAL u64* counters, i64 count, i64 groups, i64 may_be_infinite) {
  const int lane = GROUP * GROUP_SIZE + LANE_IN_GROUP, lanes = groups * GROUP_SIZE;
  int is_unsound = 0;
  EACH(i, count) is_unsound |= may_be_infinite ? isnan(x[i]) : !isfinite(x[i]);
  if (is_unsound) COUNT(UNSOUND_STATES, 1);
}
