// Reports a CUDA error that the program leaves unread. Link with -Xlinker --wrap=main.
#include <cuda_runtime.h>
#include <stdio.h>

extern "C" int __real_main(int, char**, char**);

extern "C" int __wrap_main(int argc, char** argv, char** env) {
  int status = __real_main(argc, argv, env);
  cudaError_t error = cudaPeekAtLastError();
  if (!error) error = cudaDeviceSynchronize();
  if (error) fprintf(stderr, "CUDA error %d: %s\n", (int)error, cudaGetErrorString(error));
  return status ? status : error != cudaSuccess;
}
