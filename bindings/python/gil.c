#include "gil.h"

#include <pthread.h>
#include <sys/syscall.h>
#include <unistd.h>

/* Python runs handlers on the main thread alone, which after a fork is the one that forked. The
   answer is kept, to spare each call two system calls. */
static _Thread_local enum { UNKNOWN, MAIN, OTHER } this_thread;

static void forget_thread(void) { this_thread = UNKNOWN; }

__attribute__((constructor)) static void watch_forks(void) {
  pthread_atfork(NULL, NULL, forget_thread);
}

static bool is_main_thread(void) {
  if (this_thread == UNKNOWN) this_thread = syscall(SYS_gettid) == getpid() ? MAIN : OTHER;
  return this_thread == MAIN;
}

static bool run_signal_handlers(void *thread) {
  PyEval_RestoreThread(thread);
  bool raised = PyErr_CheckSignals() < 0;
  PyEval_SaveThread();
  return raised;
}

void gs_release_gil(gs_released_gil *released) {
  PyThreadState *thread = PyEval_SaveThread();
  *released = (gs_released_gil){thread, {run_signal_handlers, .state = thread}};
  if (is_main_thread()) gs_watch_set((gs_watch){&released->interrupt, .asks = true});
}

void gs_take_gil(const gs_released_gil *released) {
  gs_watch_set((gs_watch){0});
  PyEval_RestoreThread(released->thread);
}
