/* Stands in for libFuzzer: runs a target -runs=N times, on the same random bytes every time. */
#include <string.h>

#include "tests/fuzz/fuzz.h"

int main(int argc, char **argv) {
  static const char option[] = "-runs=";
  ENSURE(argc == 2 && strncmp(argv[1], option, strlen(option)) == 0);
  unsigned short seed[3] = {1, 2, 3};
  for (long runs = strtol(argv[1] + strlen(option), NULL, 10); runs > 0; runs--) {
    uint8_t data[48];
    for (size_t at = 0; at < sizeof data; at++) data[at] = (uint8_t)(nrand48(seed) >> 16);
    LLVMFuzzerTestOneInput(data, (size_t)nrand48(seed) % sizeof data);
  }
  return 0;
}
