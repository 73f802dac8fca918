about: "Two kernels pass an unset float4 by reference to one device function. Code like this crashed nvcc before 7.0."
