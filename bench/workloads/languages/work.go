// Spends its time in C, in Go, in the garbage collector and in the vdso.
package main

/*
static volatile long sum;
__attribute__((noinline)) static void c_leaf(void) { for (int i = 0; i < 20000; i++) sum += i; }
void c_mid(void) { c_leaf(); sum++; }
*/
import "C"

import (
	"encoding/json"
	"time"
)

var kept [4096][]byte

//go:noinline
func leaf(n int) []byte {
	text, _ := json.Marshal(map[string][]int{"n": {n, n + 1}})
	return text
}

//go:noinline
func viaC() { C.c_mid() }

//go:noinline
func mid(n int) {
	for i := 0; i < 50; i++ {
		kept[(n*50+i)%len(kept)] = leaf(i)
	}
	viaC()
}

func main() {
	for n, start := 0, time.Now(); time.Since(start) < 3*time.Second; n++ {
		mid(n)
	}
}
