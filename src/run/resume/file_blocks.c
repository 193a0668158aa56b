/* Connects a pass to files: blocks come from the job's inputs, and go to the output's writer. */
#include "run/resume/file_blocks.h"

#include <stdio.h>

#include "run/ranks/clock.h"

static gsyrk_status get(void *state, gs_slot *slot, gs_error *error) {
  const gs_file_source *files = state;
  return gs_read_hashed_block(files->plan, files->hashes, slot, error);
}

gs_block_source gs_source_from_files(gs_file_source *files) {
  return (gs_block_source){.state = files, .get = get};
}

gs_device_tag gs_device_tag_of(const gs_placement *placement) {
  gs_device_tag tag = {"cpu"};
  if (placement->device)
    snprintf(tag.text, sizeof tag.text, "%s sm_%d",
             placement->config.kernel == GSYRK_KERNEL_CUBLAS ? "cublas" : "cuda",
             placement->gpu.capability % 1000);
  return tag;
}

static gs_writer *writer_of(void *state) { return ((gs_file_sink *)state)->writer; }

static gsyrk_status put(void *state, const gs_slot *slot, gs_error *error) {
  const gs_file_sink *file = state;
  gs_mark mark = slot->mark;
  mark.device = gs_device_tag_of(file->placement);
  return gs_writer_put(file->writer, slot->index, slot->results, &mark, error);
}

static gsyrk_status poll_writer(void *state, bool urgent, gs_error *error) {
  return gs_writer_tend(writer_of(state), gs_now(), urgent, error);
}

static bool has_room(void *state) { return gs_writer_has_room(writer_of(state)); }

static bool is_flushed(void *state) { return gs_writer_is_settled(writer_of(state)); }

gs_block_sink gs_sink_to_file(gs_file_sink *file) {
  return (gs_block_sink){.state = file,
                         .put = put,
                         .poll = poll_writer,
                         .has_room = has_room,
                         .is_flushed = is_flushed};
}
