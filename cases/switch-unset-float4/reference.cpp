void pick_cpu(const int* selector, float* out) {
  for (int i = 0; i < 64; i++) out[i] = 0.5f * selector[63 - i];
}
