/* gsyrk devices: what each rank would run on, and why. */
#include <stdlib.h>
#include <unistd.h>

#include "cli/console.h"
#include "cli/parse.h"

/* One rank's answer. */
typedef struct seat {
  char host[256];
  gs_text reason;
  gs_device_info card;
  int threads, ordinal;
} seat;

static seat seat_of(const gs_placement *placement) {
  seat mine = {.card = placement->card,
               .threads = placement->config.threads,
               .ordinal = placement->config.ordinal};
  gethostname(mine.host, sizeof mine.host - 1);
  gs_error reason = placement->reason;
  if (placement->device)
    gs_error_set(&reason, "it is number %d on its node and sees %d GPU%s; %d rank%s this one",
                 gs_world.node_rank, placement->visible_cards,
                 placement->visible_cards == 1 ? "" : "s", placement->card_users,
                 placement->card_users == 1 ? " uses" : "s share");
  else if (placement->wishes.device == GS_CPU_ONLY)
    gs_error_set(&reason, "--device says so");
  else if (placement->woke == GSYRK_OK)
    gs_error_set(&reason, "another rank has no GPU");
  mine.reason = gs_shown(reason.text);
  return mine;
}

static json_t *show_seat(int rank, const seat *at, bool cuda) {
  gs_answer("rank %d on %s: ", rank, gs_shown(at->host).text);
  json_t *fields = json_pack("{so si ss}", "host", gs_json_text(at->host), "threads", at->threads,
                             "reason", at->reason.text);
  if (cuda) {
    gs_answer("cuda %d, %s (sm_%d, %s)", at->ordinal, gs_shown(at->card.name).text,
              at->card.capability, gs_bytes_text((double)at->card.memory).text);
    json_object_update_new(fields, json_pack("{si so sI}", "gpu", at->ordinal, "name",
                                             gs_json_text(at->card.name), "memory",
                                             (json_int_t)at->card.memory));
  } else {
    gs_answer("cpu, %d thread%s", at->threads, at->threads == 1 ? "" : "s");
  }
  gs_answer(", because %s\n", at->reason.text);
  return fields;
}

gsyrk_status gs_devices_command(gs_settings *settings, gs_error *error) {
  gs_wishes wishes = gs_wishes_of(settings);
  gs_placement placement;
  gs_placement_begin(&wishes, &placement);
  GS_TRY(gs_placement_settle(&placement, error));
  int shown = gs_world.rank == 0 ? gs_world.ranks : 0;
  seat *seats = gs_allocate_all(shown, sizeof *seats, error);
  if (!seats) return GSYRK_NO_MEMORY;
  seat mine = seat_of(&placement);
  MPI_Gather(&mine, sizeof mine, MPI_BYTE, seats, sizeof mine, MPI_BYTE, 0, MPI_COMM_WORLD);
  json_t *ranks = json_array();
  for (int r = 0; r < shown; r++)
    json_array_append_new(ranks, show_seat(r, &seats[r], placement.device));
  gs_report_fields(json_pack("{ss si si so}", "device", placement.device ? "cuda" : "cpu", "ranks",
                             gs_world.ranks, "nodes", gs_world.nodes, "places", ranks));
  free(seats);
  return GSYRK_OK;
}
