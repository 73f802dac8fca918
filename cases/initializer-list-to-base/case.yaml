about: "An initializer_list of strings handed to a base class through new. Code like this crashed nvcc before 7.0."
expected: expected.txt
