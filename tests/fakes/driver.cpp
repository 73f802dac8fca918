// A stand-in for libcuda.so.1, for machines with no GPU. It cannot run machine code, so every
// kernel but the canary is taken for `(const int* in, int* out, int n)` and doubles `in`, or for
// floats adds one. A cubin asks for a fault by holding the text "FAKE:" and the fault's name.
//
// FAKE_GPUS         the GPUs' architectures (default 90)
// FAKE_DRIVER       the driver's CUDA version (default 13000)
// FAKE_INIT_ERROR   what cuInit returns
// FAKE_ALLOC_ERROR  what cuMemAlloc returns
// FAKE_LOG          a file that gets a line for each launch: process, visible devices, kernel

#include <elf.h>
#include <fcntl.h>
#include <unistd.h>

#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <string>
#include <vector>

namespace {

struct Module {
  std::string image, kernel;
  bool holds(const std::string& text) const { return image.find(text) != std::string::npos; }
  bool asks(const char* fault) const { return holds(std::string("FAKE:") + fault + '\0'); }
};

int sticky, launches;

const char* text(const char* name, const char* otherwise) {
  return getenv(name) ? getenv(name) : otherwise;
}

int number(const char* name, const char* otherwise) { return atoi(text(name, otherwise)); }

std::vector<int> list(const char* items) {
  std::vector<int> numbers;
  for (char* rest = const_cast<char*>(items); *rest; rest += *rest != 0)
    numbers.push_back(strtol(rest, &rest, 10));
  return numbers;
}

std::vector<int> gpus() {
  std::vector<int> all = list(text("FAKE_GPUS", "90")), visible;
  if (!getenv("CUDA_VISIBLE_DEVICES")) return all;
  for (int index : list(getenv("CUDA_VISIBLE_DEVICES"))) {
    if (index < 0 || index >= (int)all.size()) break;
    visible.push_back(all[index]);
  }
  return visible;
}

// Counts the launches of all processes, in a file beside the log.
long launches_so_far() {
  int file = open((std::string(text("FAKE_LOG", "")) + ".count").c_str(), O_WRONLY | O_APPEND | O_CREAT, 0644);
  long count = write(file, "x", 1) == 1 ? lseek(file, 0, SEEK_CUR) : 0;
  close(file);
  return count;
}

int run(const Module& module, unsigned threads, void** arguments) {
  if (sticky) return sticky;
  if (threads > 1024) return 1;
  launches++;
  if (FILE* log = fopen(text("FAKE_LOG", ""), "a")) {
    fprintf(log, "%d %s %s\n", getpid(), text("CUDA_VISIBLE_DEVICES", "-"), module.kernel.c_str());
    fclose(log);
  }
  if (module.kernel == "canary") {
    for (unsigned i = 0; i < threads; i++) (*(unsigned**)arguments[0])[i] = 3 * i + 1;
    return 0;
  }
  const int* in = *(int**)arguments[0];
  int *out = *(int**)arguments[1], n = *(int*)arguments[2];
  bool floats = module.kernel.find("Pf") != std::string::npos;
  for (int i = module.asks("unwritten") ? 1 : 0; i < n; i++) {
    if (floats) ((float*)out)[i] = ((const float*)in)[i] + 1;
    else out[i] = 2u * in[i];
  }
  // The ptxas of CUDA 13 notes its release and its options in the cubin.
  bool by_ptxas_13 = module.holds("release 13.") && !module.holds("-O 0");
  if (module.asks("ptxas-13") && by_ptxas_13) out[3] ^= 1 << 22;
  if (module.asks("wrong")) out[3] ^= 1 << 22, out[5] ^= 1 << 20;
  if (module.asks("last-bit")) out[3] ^= 1;
  if (module.asks("overrun")) out[n] = 0;
  if (module.asks("flaky") && launches_so_far() % 2) out[3] ^= 1 << 22;
  if (module.asks("shared") && launches > 1) out[3] ^= 1 << 22;
  if (module.asks("print")) printf("hello from the kernel\n"), fflush(stdout);
  if (module.asks("slow")) usleep(20000);
  if (module.asks("spin")) sleep(600);
  if (module.asks("driver-dies")) abort();
  for (int error : {700, 710, 716, 719, 999})
    if (module.asks(std::to_string(error).c_str())) sticky = error;
  return 0;
}

}  // namespace

extern "C" {

int cuInit(unsigned) { return number("FAKE_INIT_ERROR", gpus().empty() ? "100" : "0"); }
int cuDriverGetVersion(int* version) { return *version = number("FAKE_DRIVER", "13000"), 0; }
int cuDeviceGetCount(int* count) { return *count = gpus().size(), 0; }
int cuDeviceGet(int* device, int ordinal) { return *device = ordinal, 0; }
int cuDeviceGetName(char* name, int size, int) { return snprintf(name, size, "Fake GPU"), 0; }
int cuDeviceGetUuid_v2(char* uuid, int device) { return memset(uuid, device + 1, 16), 0; }

int cuDeviceGetAttribute(int* value, int attribute, int device) {
  *value = attribute == 75 ? gpus()[device] / 10 : attribute == 76 ? gpus()[device] % 10 : 0;
  return 0;
}

int cuDevicePrimaryCtxRetain(void** context, int) { return *context = &sticky, 0; }
int cuCtxSetCurrent(void*) { return 0; }
int cuCtxSynchronize() { return sticky; }

int cuModuleLoadData(Module** module, const char* image) {
  if (sticky) return sticky;
  auto* elf = (const Elf64_Ehdr*)image;
  size_t size = memcmp(image, ELFMAG, 4) ? 16 + *(const uint64_t*)(image + 8) : elf->e_shoff;
  *module = new Module{std::string(image, size), ""};
  bool is_13 = (*module)->image.find("release 13.") != std::string::npos;
  return is_13 && number("FAKE_DRIVER", "13000") < 13000 ? 200 : (*module)->asks("209") ? 209 : 0;
}

int cuModuleUnload(Module* module) { return delete module, 0; }

int cuModuleGetFunction(Module** function, Module* module, const char* name) {
  module->kernel = name;
  *function = module;
  return module->image.find(name) == std::string::npos && module->image[0] == 0x7f ? 500 : 0;
}

int cuMemAlloc_v2(void** address, size_t size) {
  if (int error = sticky ? sticky : number("FAKE_ALLOC_ERROR", "0")) return error;
  return posix_memalign(address, 256, size) ? 2 : 0;
}

int cuMemFree_v2(void* address) { return free(address), 0; }
int cuMemcpyHtoD_v2(void* to, const void* from, size_t size) { return memcpy(to, from, size), sticky; }
int cuMemcpyDtoH_v2(void* to, const void* from, size_t size) { return memcpy(to, from, size), sticky; }
int cuFuncSetAttribute(void*, int, int) { return 0; }

int cuLaunchKernel(Module* function, unsigned, unsigned, unsigned, unsigned x, unsigned y, unsigned z,
                   unsigned, void*, void** arguments, void**) {
  return run(*function, x * y * z, arguments);
}

int cuLaunchKernelEx(const unsigned* config, Module* function, void** arguments, void**) {
  return run(*function, config[3] * config[4] * config[5], arguments);
}
}
