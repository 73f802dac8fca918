// A stand-in for libcudart_static.a, which works with no driver but NVIDIA's. It runs the canary.
// A kernel named `fault_N` raises CUDA error N, and any other does nothing.

#include <cstdlib>
#include <cstring>

struct Dim3 {
  unsigned x, y, z;
};

static struct {
  const void* function;
  const char* name;
} kernels[64];
static int count, last, sticky;
static Dim3 next_grid, next_block;

static int raised(int error) { return error ? last = error : 0; }

extern "C" {

void** __cudaRegisterFatBinary(void*) { return (void**)&count; }
void __cudaRegisterFatBinaryEnd(void**) {}
void __cudaUnregisterFatBinary(void**) {}
void __cudaRegisterVar() {}
char __cudaInitModule(void**) { return 1; }

void __cudaRegisterFunction(void**, const char* function, char* name) {
  kernels[count++] = {function, name};
}

unsigned __cudaPushCallConfiguration(Dim3 grid, Dim3 block, size_t, void*) {
  return next_grid = grid, next_block = block, 0;
}

int __cudaPopCallConfiguration(Dim3* grid, Dim3* block, size_t* shared, void** stream) {
  return *grid = next_grid, *block = next_block, *shared = 0, *stream = nullptr, 0;
}

int cudaLaunchKernel(const void* function, Dim3, Dim3 block, void** arguments, size_t, void*) {
  if (sticky) return raised(sticky);
  if (block.x > 1024) return raised(9);
  const char* name = "";
  for (int i = 0; i < count; i++)
    if (kernels[i].function == function) name = kernels[i].name;
  if (!strcmp(name, "canary"))
    for (unsigned i = 0; i < block.x; i++) (*(unsigned**)arguments[0])[i] = 3 * i + 1;
  const char* fault = strstr(name, "fault_");
  int error = fault ? atoi(fault + 6) : 0;
  if (error >= 700) sticky = error;
  return error >= 700 ? 0 : raised(error);
}

int __cudaGetKernel(const void** kernel, const void* function) { return *kernel = function, 0; }

int __cudaLaunchKernel(const void* kernel, Dim3 grid, Dim3 block, void** arguments, size_t shared, void* stream) {
  return cudaLaunchKernel(kernel, grid, block, arguments, shared, stream);
}

int cudaMalloc(void** address, size_t size) {
  if (sticky || size > 1ul << 40) return raised(sticky ? sticky : 2);
  return *address = calloc(size, 1), 0;
}

int cudaFree(void* address) { return free(address), raised(sticky); }
int cudaMemcpy(void* to, const void* from, size_t size, int) { return memcpy(to, from, size), raised(sticky); }
int cudaDeviceSynchronize() { return raised(sticky); }
int cudaDeviceReset() { return last = sticky = 0; }
int cudaPeekAtLastError() { return last; }
int cudaDriverGetVersion(int* version) { return *version = 13000, 0; }
const char* cudaGetErrorString(int) { return "a fake error"; }

int cudaGetLastError() {
  int error = last;
  last = sticky;
  return error;
}
}
