void is_negative_cpu(const int* in, int* out) {
  for (int i = 0; i < 4; i++) out[i] = ((in[i] & 0xffff) * 50000ull >> 31) & 1;
}
