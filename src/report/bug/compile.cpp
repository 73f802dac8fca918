// Builds one source with NVRTC: compile OPTION... SOURCE -o OUTPUT
// It loads the library that $NVRTC names, so it needs no CUDA header.
#include <dlfcn.h>

#include <cstdlib>
#include <fstream>
#include <iostream>
#include <sstream>
#include <string>
#include <vector>

static void* library;

template <class... Arguments> static int call(const std::string& name, Arguments... arguments) {
  return reinterpret_cast<int (*)(Arguments...)>(dlsym(library, name.c_str()))(arguments...);
}

// `what` is ProgramLog, CUBIN or PTX.
static std::string get(void* program, const std::string& what) {
  size_t size = 0;
  call("nvrtcGet" + what + "Size", program, &size);
  std::string text(size, '\0');
  if (size > 0) call("nvrtcGet" + what, program, &text[0]);
  return text;
}

int main(int count, char** words) {
  const char* path = std::getenv("NVRTC");
  library = dlopen(path ? path : "libnvrtc.so", RTLD_NOW);
  if (!library) {
    std::cerr << dlerror() << "\n";
    return 77;
  }
  const std::string expression = "--name-expression=";
  std::vector<const char*> options, names;
  const char *source = "", *output = "";
  for (int i = 1; i < count; i++) {
    std::string word = words[i];
    if (word == "-o" && i + 1 < count) output = words[++i];
    else if (word.find(expression) == 0) names.push_back(words[i] + expression.size());
    else if (word[0] == '-') options.push_back(words[i]);
    else source = words[i];
  }
  std::stringstream text;
  text << std::ifstream(source).rdbuf();

  int major = 0, minor = 0;
  call("nvrtcVersion", &major, &minor);
  std::cout << "NVRTC " << major << "." << minor << std::endl;
  void* program = nullptr;
  const char* const* none = nullptr;
  call("nvrtcCreateProgram", &program, text.str().c_str(), source, 0, none, none);
  for (const char* name : names) call("nvrtcAddNameExpression", program, name);
  int status = call("nvrtcCompileProgram", program, int(options.size()), options.data());
  std::cerr << get(program, "ProgramLog").c_str();
  if (status != 0) return 1;
  std::string cubin = get(program, "CUBIN");
  std::ofstream(output, std::ios::binary) << (cubin.empty() ? get(program, "PTX") : cubin);
}
