void twice_cpu(const int* in, int* out) {
  for (int i = 0; i < 64; i++) out[i] = 2 * in[i];
}
