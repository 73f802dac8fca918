void walk_cpu(int* out) {
  const int ring[] = {10, 30, 20};
  for (int i = 0; i < 32; i++) out[i] = ring[i % 3];
}
