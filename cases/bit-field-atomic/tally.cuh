#pragma once

// Two bit-fields of different types in one 64-bit word, so that one atomicCAS updates both.
struct __align__(8) Tally {
  int sum : 32;
  unsigned long long count : 32;
};

static_assert(sizeof(Tally) == sizeof(unsigned long long), "a tally is one word");

__device__ inline void add(unsigned long long* word, int value) {
  unsigned long long seen = *word, expected;
  do {
    expected = seen;
    Tally tally;
    memcpy(&tally, &expected, sizeof tally);
    tally.sum += value;
    tally.count += 1;
    unsigned long long next;
    memcpy(&next, &tally, sizeof next);
    seen = atomicCAS(word, expected, next);
  } while (seen != expected);
}
