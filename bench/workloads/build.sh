#!/bin/sh
# build.sh COUNT: compiles a small file again and again, which makes many short processes.
for unit in $(seq "$1"); do
	printf '#include <math.h>\ndouble f(int n) { double s = 0; while (n--) s += sin(n * %d); return s; }\n' "$unit" |
		gcc -O2 -x c -c - -o unit.o
done
