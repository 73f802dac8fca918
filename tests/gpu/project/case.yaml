about: A project whose tests pass, give a wrong value, and fault on the GPU.
project:
  build: nvcc -arch=native -c main.cu && nvcc -arch=native main.o
  junit: junit.xml
  test: |
    for name in right wrong fault; do
      said=$(./a.out $name) && failure= || failure="<failure>$said</failure>"
      echo "<testcase name='$name'>$failure</testcase>"
    done >tests.xml
    echo "<testsuite>$(cat tests.xml)</testsuite>" >junit.xml
