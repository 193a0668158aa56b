/* Opens a job's lists of indices: a matrix of indices, indices with offsets, or a sparse
 * matrix. */
#include "io/problem/gram/lists.h"

#include <inttypes.h>
#include <string.h>

#include "io/array/message.h"
#include "io/problem/index_base.h"

static gsyrk_status view_fixed(gs_gram_input *input, gs_error *error) {
  gs_array *indices = &input->set.arrays[GS_INDICES];
  const gs_shape *shape = &indices->shape;
  if (shape->axes != 2 && !(shape->axes == 1 && shape->values == 0))
    return GS_REFUSE(
        error, indices->name.label,
        "has shape %s, but indices must be [L, n]; reshape it, or for lists stored end to "
        "end add --offsets",
        gs_shape_text(shape).text);
  gs_array_view(indices, shape->extent[0], shape->extent[1]);
  input->problem.batches = indices->rows;
  input->problem.length = indices->columns;
  return GSYRK_OK;
}

static gsyrk_status view_ragged(gs_gram_input *input, gs_error *error) {
  gs_array *indices = &input->set.arrays[GS_INDICES], *offsets = &input->set.arrays[GS_OFFSETS];
  if (!gs_array_view(indices, indices->shape.values, 1))
    return GS_REFUSE(error, indices->name.label,
                     "has shape %s, but with offsets the indices must be 1-D; flatten it, or leave "
                     "out --offsets",
                     gs_shape_text(&indices->shape).text);
  if (offsets->shape.values == 0 || !gs_array_view(offsets, offsets->shape.values, 1))
    return GS_REFUSE(error, offsets->name.label,
                     "has shape %s, but offsets must be [L + 1]: 0, then the end of each list",
                     gs_shape_text(&offsets->shape).text);
  input->problem.batches = offsets->rows - 1;
  return GSYRK_OK;
}

static gsyrk_status check_sparse_vectors(const gs_gram_input *input, gs_error *error) {
  const gs_sparse_lists *sparse = &input->sparse;
  const gs_array *source = &input->set.arrays[GS_SOURCE];
  if (sparse->vectors < 0 || sparse->vectors == source->rows) return GSYRK_OK;
  gs_error_set(error,
               "%s: has %" PRId64 " %ss, one for each vector, but the source %s has shape %s; ",
               sparse->matrix.name.label, sparse->vectors, gs_sparse_lists_word(sparse, true),
               source->name.label, gs_shape_text(&source->shape).text);
  if (sparse->vectors == source->columns)
    GS_APPEND(error->text, "the source %s", gs_transposed_source_advice(input).text);
  else if (sparse->lists == source->rows)
    GS_APPEND(error->text, "to transpose the sparse matrix, %s .T at the end of --indices",
              sparse->matrix.name.transposed ? "leave out the" : "put");
  else
    GS_APPEND(error->text, "name the source that belongs to it");
  return GSYRK_INVALID;
}

static gsyrk_status open_sparse(gs_gram_input *input, gs_error *error) {
  const gs_gram_input_options *options = &input->options;
  const char *label = input->sparse.matrix.name.label;
  if (options->arrays[GS_OFFSETS])
    return GS_REFUSE(error, label, "%s",
                     "is a sparse matrix, with offsets of its own; leave out --offsets");
  if (options->has_index_base && options->index_base != 0)
    return GS_REFUSE(
        error, label, "%s",
        "is a sparse matrix, which counts from 0 whoever saved it; leave out --index-base");
  input->sparse.offsets = GS_OFFSETS;
  input->sparse.indices = GS_INDICES;
  GS_TRY(gs_sparse_lists_open(&input->set, &input->sparse, error));
  input->problem.batches = input->sparse.lists;
  return check_sparse_vectors(input, error);
}

static gsyrk_status open_dense(gs_gram_input *input, const gs_array_name *indices,
                               gs_error *error) {
  const char *offsets = input->options.arrays[GS_OFFSETS];
  GS_TRY(
      gs_array_set_open_name(&input->set, GS_INDICES, indices, gs_gram_purpose(GS_INDICES), error));
  if (!offsets) return view_fixed(input, error);
  GS_TRY(gs_array_set_open(&input->set, GS_OFFSETS, offsets, gs_gram_purpose(GS_OFFSETS), error));
  return view_ragged(input, error);
}

static gs_index_rule index_rule(const gs_gram_input *input) {
  const gs_gram_input_options *options = &input->options;
  const gs_array *indices = &input->set.arrays[GS_INDICES];
  gs_index_rule rule = {
      .count = input->problem.vectors,
      .index_base = options->index_base,
      .pad = options->has_pad ? options->pad : -1,
      .type = input->problem.vectors <= INT32_MAX ? GSYRK_I32 : GSYRK_I64,
  };
  /* --pad is signed, so for u64 indices a negative value wraps round: -1 is the largest. */
  if (options->has_pad && indices->encoding.stored == GS_U64) rule.pad = (uint64_t)options->pad;
  return rule;
}

/* An input that is one sparse matrix gives the lists by default. SciPy's has a member called
 * indices, which is meant only if there are --offsets too. */
static bool find_input_as_matrix(gs_gram_input *input) {
  const char *const *arrays = input->options.arrays;
  gs_array_name name = gs_array_name_of(input->set.input, "");
  if (strcmp(arrays[GS_INDICES], "indices") != 0 || arrays[GS_OFFSETS] ||
      !gs_array_set_find_single(&input->set, &name))
    return false;
  gs_array_set_find_sparse(&input->set, &name, &input->sparse.matrix);
  return gs_gram_input_is_sparse(input);
}

gsyrk_status gs_gram_open_lists(gs_gram_input *input, gs_error *error) {
  gs_array_name name;
  GS_TRY(gs_array_set_resolve(&input->set, input->options.arrays[GS_INDICES], &name, error));
  if (!find_input_as_matrix(input))
    gs_array_set_find_sparse(&input->set, &name, &input->sparse.matrix);
  GS_TRY(gs_gram_input_is_sparse(input) ? open_sparse(input, error)
                                        : open_dense(input, &name, error));

  const gs_array *indices = &input->set.arrays[GS_INDICES];
  if (indices->encoding.boolean)
    return GS_REFUSE(error, indices->name.label, "%s",
                     "holds booleans; save the positions of the true values, or a sparse matrix");
  input->rule = index_rule(input);
  input->problem.index_type = input->rule.type;
  input->problem.entries = indices->shape.values;
  if (input->options.has_index_base || gs_gram_input_is_sparse(input)) return GSYRK_OK;
  return gs_default_index_base(&input->set, GS_INDICES, &input->rule.index_base, error);
}
