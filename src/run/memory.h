/* Host memory of the two kinds that malloc does not give. */
#pragma once

#include "core/device.h"

/* Local: aligned, and pinned if there is a device. */
gsyrk_status gs_buffer_allocate(const gs_device_ops *device, int64_t bytes, void **buffer,
                                gs_error *error);
/* Local. Takes null. */
void gs_buffer_free(const gs_device_ops *device, void *buffer);

/* One copy for all ranks of a node. */
gsyrk_status gs_node_allocate(int64_t bytes, void **memory, gs_error *error);
/* Local. Takes null. */
void gs_node_free(void *memory);
