cmake_minimum_required(VERSION 3.18)
set(CMAKE_CUDA_ARCHITECTURES 80)
project(clock CXX CUDA)
find_package(CUDAToolkit REQUIRED)

add_executable(clock_test clock_test.cpp clock.cu)
target_link_libraries(clock_test PRIVATE CUDA::cudart_static)

enable_testing()
add_test(NAME cycles_become_milliseconds COMMAND clock_test)
