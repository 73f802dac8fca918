void clamp_magnitude_cpu(const int* in, int* out) {
  for (int i = 0; i < 256; i++) {
    const int magnitude = in[i] < 0 ? -in[i] : in[i];
    out[i] = magnitude < 5 ? magnitude : 5;
  }
}
