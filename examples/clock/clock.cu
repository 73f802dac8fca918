__global__ void read_clock(long long* cycles) { *cycles = clock64(); }

double milliseconds(long long cycles, int kilohertz) { return double(cycles) / kilohertz; }
