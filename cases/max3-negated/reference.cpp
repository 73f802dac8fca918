void max3_cpu(const int* in, int* out) {
  for (int i = 0; i < 256; i++) {
    const int* v = in + 4 * i;
    out[i] = -v[0];
    if (v[1] > out[i]) out[i] = v[1];
    if (v[2] > out[i]) out[i] = v[2];
  }
}
