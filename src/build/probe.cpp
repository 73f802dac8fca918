// Linked into every program case with the linker's --wrap, so that the case's own source stays
// untouched. It appends lines of a word and a number to the file that CUREGRESS_PROBE names:
// verdict/program.rs reads them. Its references to the CUDA runtime are weak, so it also links
// into a program that has none.

#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#define WEAK __attribute__((weak))

struct Dim3 {
  unsigned x, y, z;
};

extern "C" {
int __real_main(int, char**, char**);
int __real_cudaGetLastError() WEAK;
int __real_cudaDeviceReset() WEAK;
int cudaPeekAtLastError() WEAK;
int cudaDeviceSynchronize() WEAK;
int cudaDriverGetVersion(int*) WEAK;
}

static int owner, last_launch_error, lines;
static long launches;
static bool has_ended;

// A forked child has no use of its parent's context, and its exit is not the program's.
static bool is_owner() { return owner == 0 || owner == getpid(); }

static void report(const char* word, long number) {
  static const char* const path = getenv("CUREGRESS_PROBE");
  int file = path ? open(path, O_WRONLY | O_APPEND | O_CREAT | O_CLOEXEC, 0644) : -1;
  if (file < 0) return;
  dprintf(file, "%s %ld\n", word, number);
  close(file);
}

static void report_error(const char* word, int error) {
  // 4, 201 and 709 say that the runtime or its context is gone, which is no fault at the end.
  if (error == 0 || error == 4 || error == 201 || error == 709) return;
  if (__sync_add_and_fetch(&lines, 1) < 10000 || word[0] == 'p') report(word, error);
}

static void report_pending() {
  if (!cudaPeekAtLastError || !cudaDeviceSynchronize) return;
  report_error("pending", cudaPeekAtLastError());
  report_error("pending", cudaDeviceSynchronize());
}

static void end(int status) {
  if (!is_owner() || has_ended) return;
  has_ended = true;
  report_pending();
  int driver = 0;
  if (cudaDriverGetVersion) cudaDriverGetVersion(&driver);
  report("driver", driver);
  report("launches", launches);
  report("exit", status);
}

extern "C" {

int __wrap_main(int count, char** arguments, char** environment) {
  owner = getpid();
  report("main", 0);
  int status = __real_main(count, arguments, environment);
  end(status);
  return status;
}

#define WRAP_EXIT(name)            \
  void __real_##name(int);         \
  void __wrap_##name(int status) { \
    end(status);                   \
    __real_##name(status);         \
  }
WRAP_EXIT(exit)
WRAP_EXIT(_exit)
WRAP_EXIT(_Exit)
WRAP_EXIT(quick_exit)

#define WRAP_LAUNCH(name)                                                                     \
  int __real_##name(void*, Dim3, Dim3, void**, size_t, void*) WEAK;                           \
  int __wrap_##name(void* kernel, Dim3 grid, Dim3 block, void** args, size_t shared,          \
                    void* stream) {                                                           \
    int error = __real_##name(kernel, grid, block, args, shared, stream);                     \
    if (error) last_launch_error = error;                                                     \
    else __sync_add_and_fetch(&launches, 1);                                                  \
    return error;                                                                             \
  }
WRAP_LAUNCH(cudaLaunchKernel)
WRAP_LAUNCH(cudaLaunchKernel_ptsz)
WRAP_LAUNCH(__cudaLaunchKernel)
WRAP_LAUNCH(__cudaLaunchKernel_ptsz)

// With CUREGRESS_PROBE_MASK set, a failed launch is hidden from the program. One that then does
// exactly the same has dropped the error, and not recovered from it.
int __wrap_cudaGetLastError() {
  int error = __real_cudaGetLastError();
  bool from_launch = error != 0 && error == last_launch_error;
  last_launch_error = 0;
  if (!is_owner()) return error;
  report_error("taken", error);
  if (from_launch) report_error("launch", error);
  return from_launch && getenv("CUREGRESS_PROBE_MASK") ? 0 : error;
}

int __wrap_cudaDeviceReset() {
  if (is_owner()) report_pending();
  return __real_cudaDeviceReset();
}
}
