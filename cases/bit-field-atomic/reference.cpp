void tally_cpu(const int* in, unsigned long long* word) {
  const unsigned long long count = 128;
  int sum = 0;
  for (unsigned i = 0; i < count; i++) sum += in[i];
  *word = count << 32 | (unsigned)sum;
}
