/* What the summary of gram, solve and eigh says about their inputs. */
#include "io/problem/describe.h"

#include <inttypes.h>
#include <string.h>

#include "io/array/message.h"
#include "io/problem/gram/state.h"

enum { FAR_WIDER = 8 };

static void describe_lists(const gs_gram_input *input, const gs_index_counts *counts,
                           gs_input_notes *notes) {
  const gs_sparse_matrix *matrix = &input->sparse.matrix;
  if (gs_gram_input_is_sparse(input))
    GS_APPEND(notes->reading, "%s matrix%s, a batch per %s, ",
              gs_sparse_layout_name(matrix->layout),
              matrix->layout_is_assumed ? " (the file does not say; if it is CSC, add .T)"
                                        : gs_origin_remark(matrix->origin),
              gs_sparse_lists_word(&input->sparse, false));
  else if (gs_gram_input_has(input, GS_OFFSETS))
    GS_APPEND(notes->reading, "ragged lists, ");
  bool by_default = !input->options.has_index_base && input->rule.index_base;
  const gs_array *indices = &input->set.arrays[GS_INDICES];
  GS_APPEND(notes->reading, "%d-based indices", input->rule.index_base);
  if (by_default && indices->index_base_by)
    GS_APPEND(notes->reading, " (by %s)", indices->index_base_by);
  else if (by_default)
    GS_APPEND(notes->reading, "%s", gs_origin_remark(indices->origin));
  if (counts->padding)
    GS_APPEND(notes->reading, ", padding in %" PRId64 " of %" PRId64 " entries (%.3g%%)",
              counts->padding, counts->entries,
              100.0 * (double)counts->padding / (double)counts->entries);
  else if (counts->entries)
    GS_APPEND(notes->reading, ", no padding");
}

static void describe_conversions(const gs_gram_input *input, gs_input_notes *notes) {
  const gs_array *source = &input->set.arrays[GS_SOURCE];
  if (source->origin != GS_PLAIN)
    GS_APPEND(notes->reading, "; column-major source, a vector per %s",
              source->name.transposed ? "row" : "column");
  gs_note_conversion(source, gs_gram_role_name(GS_SOURCE), input->problem.source_type, notes);
  for (gs_gram_role role = 0; role < GS_GRAM_ROLES; role++)
    gs_note_attributes(&input->set.arrays[role], gs_gram_role_name(role), notes);
}

/* Notes an array that is named like an option which was not given. It looks beside the indices,
 * and then at the root of the input file. */
static void note_unused(const gs_gram_input *input, gs_gram_role role, gs_input_notes *notes) {
  if (gs_gram_input_has(input, role)) return;
  const char *option = gs_gram_role_name(role);
  gs_array_name group = gs_array_name_parent(&input->set.arrays[GS_INDICES].name);
  const gs_array_name names[] = {gs_array_name_member(&group, option),
                                 gs_array_name_of(input->set.input, option)};
  for (size_t at = 0; at < sizeof names / sizeof *names; at++) {
    if (!gs_array_set_has_unused(&input->set, &names[at])) continue;
    gs_note(notes, "%s is not used; to use it, name it with --%s", names[at].label, option);
    return;
  }
}

static void note_numeric_name(const gs_gram_input *input, gs_gram_role role,
                              gs_input_notes *notes) {
  const gs_array *array = &input->set.arrays[role];
  if (input->has_numeric_name[role])
    gs_note(notes, "--%s names the dataset %s; for the number, write it in another way, as with .0",
            gs_gram_role_name(role), array->name.label);
}

/* A sparse matrix and its transpose hold equally many values, so no shape shows this mix-up. */
static void note_other_matrix(const gs_gram_input *input, gs_gram_role role,
                              gs_input_notes *notes) {
  const gs_array *arrays = input->set.arrays;
  if (gs_gram_input_has(input, role) && !input->is_number[role] &&
      gs_array_set_is_in_other_matrix(&input->set, role, GS_INDICES))
    gs_note(notes,
            "--%s %s belongs to another sparse matrix than the indices %s; its values are taken in "
            "the order in which they are stored",
            gs_gram_role_name(role), arrays[role].name.label, arrays[GS_INDICES].name.label);
}

static void note_lists(const gs_gram_input *input, const gs_index_counts *counts,
                       gs_input_notes *notes) {
  const gs_array *indices = &input->set.arrays[GS_INDICES];
  if (!gs_gram_input_is_sparse(input))
    gs_note_index_base(indices, &input->rule, input->options.has_index_base, counts, notes);
  /* UGRID allows either order, and says which only in the variable that describes the mesh. */
  if (indices->index_base_by && !indices->name.transposed && indices->rows > 1 &&
      indices->columns > FAR_WIDER * indices->rows)
    gs_note(notes,
            "%s has %" PRId64 " lists of %" PRId64 " entries; if the mesh has an element in each "
            "column, put .T at the end of --indices",
            indices->name.label, indices->rows, indices->columns);
  if (gs_gram_input_has(input, GS_OFFSETS) && input->last_offset < input->problem.entries)
    gs_note(notes,
            "%s has %" PRId64 " entries, but the offsets end at %" PRId64 "; the rest are not used",
            indices->name.label, input->problem.entries, input->last_offset);
}

void gs_gram_input_describe(const gs_gram_input *input, const gs_index_counts *counts,
                            gs_input_notes *notes) {
  memset(notes, 0, sizeof *notes);
  describe_lists(input, counts, notes);
  describe_conversions(input, notes);
  if (input->problem.form == GSYRK_OUTER) note_unused(input, GS_WEIGHTS, notes);
  note_unused(input, GS_OFFSETS, notes);
  note_numeric_name(input, GS_WEIGHTS, notes);
  note_numeric_name(input, GS_BASE, notes);
  note_other_matrix(input, GS_WEIGHTS, notes);
  note_other_matrix(input, GS_RHS, notes);
  note_lists(input, counts, notes);
  for (gs_gram_role role = 0; role < GS_GRAM_ROLES; role++)
    if (gs_gram_input_has(input, role))
      gs_note_storage(&input->set.arrays[role], role == GS_SOURCE, notes);
}
