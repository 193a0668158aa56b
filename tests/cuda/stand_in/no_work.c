/* The calls that only have to succeed, because the stand-in runs no work. If the plug-in begins to
 * use another such call, the linker names it, and it belongs in the list below. */
#include <string.h>

#include "cuda/common/runtime.h"

static int succeed(void) { return 0; }

/* Defines a function without regard to its parameters. Handles that it should create stay null. */
#define SUCCEEDS(name)                                                                             \
  extern int name##_alias(void) __asm__(#name) __attribute__((alias("succeed")))

SUCCEEDS(cudaEventCreateWithFlags);
SUCCEEDS(cudaEventDestroy);
SUCCEEDS(cudaEventRecord);
SUCCEEDS(cudaGetLastError);
SUCCEEDS(cudaMemPoolCreate);
SUCCEEDS(cudaMemPoolDestroy);
SUCCEEDS(cudaMemPoolSetAttribute);
SUCCEEDS(cudaMemsetAsync);
SUCCEEDS(cudaStreamCreateWithFlags);
SUCCEEDS(cudaStreamDestroy);
SUCCEEDS(cudaStreamIsCapturing);
SUCCEEDS(cudaStreamQuery);
SUCCEEDS(cudaStreamSynchronize);
SUCCEEDS(cudaStreamWaitEvent);
SUCCEEDS(cudaThreadExchangeStreamCaptureMode);

/* The linker puts this in place of gs_load_library, so every call of cuBLAS and cuSOLVER succeeds
   too. */
__typeof__(gs_load_library) load_stand_in __asm__("__wrap_gs_load_library");

gsyrk_status load_stand_in(const char *file, const char *folder, const gs_symbol *symbols,
                           gs_error *error) {
  (void)file, (void)folder, (void)error;
  int (*function)(void) = succeed;
  for (; symbols->name; symbols++) memcpy(symbols->slot, &function, sizeof function);
  return GSYRK_OK;
}
