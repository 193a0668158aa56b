/* Collectives by NCCL: the group_ functions of gs_device_ops, where each is described. */
#pragma once

#include "core/device.h"

gsyrk_status gs_nccl_load(gs_error *error);
gsyrk_status gs_nccl_id(gs_group_id *id, gs_error *error);
gsyrk_status gs_nccl_join(const gs_group_id *id, int rank, int ranks, double patience,
                          gs_group **group, gs_error *error);
gsyrk_status gs_nccl_broadcast(gs_group *group, void *memory, int64_t bytes, int root, void *stream,
                               gs_error *error);
gsyrk_status gs_nccl_gather(gs_group *group, void *memory, const gs_piece *pieces, void *stream,
                            gs_error *error);
gsyrk_status gs_nccl_wait(gs_group *group, void *stream, gs_error *error);
void gs_nccl_leave(gs_group *group);
