void bump_pairs_cpu(const int* in, int* out) {
  for (int i = 0; i < 256; i++) out[i] = (in[4 * i] + 1) % 1000 + 1000 * ((in[4 * i + 2] + 1) % 1000);
}
