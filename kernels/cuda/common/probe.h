/* An empty kernel. A GPU that can load it can load the others that it will be given. */
#pragma once

#ifdef __cplusplus
extern "C" {
#endif

const void *gs_probe_kernel(void);

#ifdef __cplusplus
}
#endif
