void polynomial_cpu(const float* x, float* y, int n) {
  for (int i = 0; i < n; i++) y[i] = (x[i] * x[i] * 0.37f + x[i] * 1.13f) * x[i] - 2.7f;
}
