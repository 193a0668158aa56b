/* Reports the counts of overflows and failures that an output holds for its finished blocks. */
#include "cli/totals.h"

#include <inttypes.h>

#include "cli/console.h"
#include "ops/operation.h"
#include "run/ranks/messages.h"

static json_t *report_devices(const gs_ledger_totals *totals) {
  json_t *devices = json_array();
  gs_error names = {""};
  for (int d = 0; d < totals->device_count; d++) {
    json_array_append_new(devices, gs_json_text(totals->devices[d].text));
    gs_error_set(&names, "%s%s%s", names.text, d ? " and " : "",
                 gs_shown(totals->devices[d].text).text);
  }
  if (totals->device_count > 1)
    gs_say(GS_NOTE, "blocks were computed on %s, whose last bits may differ", names.text);
  return devices;
}

void gs_report_ledger(const gs_ledger_totals *totals, const gs_record *record) {
  const gs_warnings *found = &totals->warnings;
  bool causes_known = totals->format != 1 || found->failed <= found->undefined_means;
  gs_report_fields(json_pack(
      "{sI sI so? sI sI so}", "done", (json_int_t)totals->batches, "failed",
      (json_int_t)found->failed, "nonfinite", causes_known ? json_integer(found->nonfinite) : NULL,
      "overflows", (json_int_t)found->overflows, "undefined_means",
      (json_int_t)found->undefined_means, "computed_on", report_devices(totals)));
  if (found->overflows)
    gs_say(GS_WARNING, "%" PRId64 " value%s the output type and became Inf; see --out-type",
           found->overflows, found->overflows == 1 ? " overflowed" : "s overflowed");
  const gs_operation *operation = gs_operation_named(record->command);
  if (operation && operation->warn_of_failures) operation->warn_of_failures(totals, record);
}
