/* What the summary of gemm says about its inputs. */
#include "io/problem/describe.h"

#include <inttypes.h>
#include <string.h>

#include "io/array/message.h"
#include "io/problem/gemm/state.h"

static void describe_stack(const gs_gemm_input *input, gs_gemm_role role, gs_input_notes *notes) {
  const gs_stack *stack = &input->stacks[role];
  if (stack->picked)
    GS_APPEND(notes->reading, "; %s picked from %" PRId64 " pages by %d-based indices", stack->name,
              stack->pages, gs_gemm_index_rule(input, gs_indices_of(role)).index_base);
  else if (stack->shared && input->product.batches > 1)
    GS_APPEND(notes->reading, "; %s serves every batch", stack->name);
  gs_note_conversion(&input->set.arrays[role], stack->name, stack->type, notes);
}

void gs_gemm_input_describe(const gs_gemm_input *input, const gs_index_counts counts[2],
                            gs_input_notes *notes) {
  const gsyrk_product *p = &input->product;
  memset(notes, 0, sizeof *notes);
  GS_APPEND(notes->reading, "%s order%s, %" PRId64 "x%" PRId64 " times %" PRId64 "x%" PRId64,
            p->order == GSYRK_ROW_MAJOR ? "row" : "column",
            input->options.has_order || p->order == GSYRK_ROW_MAJOR
                ? ""
                : gs_origin_remark(input->set.arrays[GS_A].origin),
            p->m, p->k, p->k, p->n);
  if (input->set.arrays[GS_A].is_from_r && !input->options.has_order)
    gs_note(notes, "%s was saved by R; for the product as R shows the arrays, pass --order column",
            input->set.arrays[GS_A].name.label);
  if (input->options.arrays[GS_C] && !gs_gemm_input_has(input, GS_C))
    GS_APPEND(notes->reading, "; --c is not read, since --beta is 0");
  for (gs_gemm_role role = 0; role < GS_GEMM_ROLES; role++) {
    const gs_array *array = &input->set.arrays[role];
    if (!gs_gemm_input_has(input, role)) continue;
    if (role <= GS_C) {
      describe_stack(input, role, notes);
    } else {
      gs_index_rule rule = gs_gemm_index_rule(input, role);
      gs_note_index_base(array, &rule, input->options.has_index_base, &counts[gs_picked_by(role)],
                         notes);
    }
    gs_note_attributes(array, input->stacks[role].name, notes);
    gs_note_storage(array, role <= GS_B, notes);
  }
}
