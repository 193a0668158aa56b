/* Finds m, n, k and the number of batches from the shapes of gemm's arrays, or says why they do not
 * fit. */
#include "io/problem/gemm/shapes.h"

#include <inttypes.h>

#include "io/array/message.h"
#include "io/problem/describe.h"
#include "io/problem/index_base.h"

/* The shape as the tool that saved the array shows it. */
static gs_text shown_shape(const gs_array *array) {
  const gs_shape *shape = &array->shape;
  if (array->origin == GS_PLAIN || shape->axes == 0) return gs_shape_text(shape);
  const char *times = array->origin == GS_JULIA ? "×" : "x";
  gs_text text = {""};
  for (int axis = shape->axes - 1; axis >= 0; axis--)
    GS_APPEND(text.text, "%" PRId64 "%s", shape->extent[axis], axis ? times : "");
  return text;
}

static const char *plural(int64_t count) { return count == 1 ? "" : "s"; }

/* Starts a message with the shapes of two arrays. The caller appends what is wrong with them. */
static void show_both(const gs_gemm_input *input, gs_gemm_role first, gs_gemm_role second,
                      gs_error *error) {
  const gs_array *one = &input->set.arrays[first], *other = &input->set.arrays[second];
  gs_error_set(error, "%s has shape %s and %s has shape %s: ", one->name.label,
               shown_shape(one).text, other->name.label, shown_shape(other).text);
}

/* Views a role's array as a stack of pages, and notes whether the batches share it. */
static gsyrk_status view(gs_gemm_input *input, gs_gemm_role role, gs_error *error) {
  gs_array *array = &input->set.arrays[role];
  const int64_t *extent = array->shape.extent;
  int axes = array->shape.axes;
  if (role >= GS_A_INDICES) {
    if (!gs_array_view(array, array->shape.values, 1))
      return GS_REFUSE(error, array->name.label,
                       "has shape %s, but --%s takes one index for each batch; flatten it",
                       shown_shape(array).text, input->stacks[role].name);
  } else if (input->options.is_columns[role]) {
    int64_t length = axes ? extent[axes - 1] : 1;
    if (axes > 2)
      return GS_REFUSE(error, array->name.label,
                       "has shape %s, but with --%s-columns it must be [L, M]; leave that out",
                       shown_shape(array).text, input->stacks[role].name);
    gs_array_view(array, axes == 2 ? extent[0] : 1, length);
  } else if (axes >= 2) {
    gs_array_view_pages(array, axes == 3 ? extent[0] : 1, extent[axes - 2], extent[axes - 1]);
  } else {
    return GS_REFUSE(error, array->name.label,
                     "has shape %s, but --%s takes a matrix, or a 3-D array of them; reshape it",
                     shown_shape(array).text, input->stacks[role].name);
  }
  gs_stack *stack = &input->stacks[role];
  stack->pages = array->rows;
  stack->page_values = array->columns;
  stack->picked = role < GS_C && gs_gemm_input_has(input, gs_indices_of(role));
  stack->shared = stack->picked || (role <= GS_C && stack->pages == 1);
  return GSYRK_OK;
}

static gsyrk_status find_order(gs_gemm_input *input, gs_error *error) {
  const gs_array *a = &input->set.arrays[GS_A], *b = &input->set.arrays[GS_B];
  input->product.order = input->options.product.order;
  if (input->options.has_order) return GSYRK_OK;
  /* A column is stored the same in either order, so the other operand decides. */
  const bool *is_columns = input->options.is_columns;
  bool a_by_columns = gs_is_column_major(&input->set, is_columns[GS_A] ? GS_B : GS_A);
  bool b_by_columns = gs_is_column_major(&input->set, is_columns[GS_B] ? GS_A : GS_B);
  input->product.order = a_by_columns ? GSYRK_COLUMN_MAJOR : GSYRK_ROW_MAJOR;
  if (a_by_columns != b_by_columns)
    return GS_FAIL(error, GSYRK_INVALID,
                   "%s%s and %s%s differ in the order of their pages; choose one with --order, and "
                   "turn the other operand with --trans-a or --trans-b",
                   a->name.label, gs_origin_remark(a->origin), b->name.label,
                   gs_origin_remark(b->origin));
  return GSYRK_OK;
}

typedef struct page_shape {
  int64_t rows, columns;
} page_shape;

/* The shape of a page as the product uses it, after the order and any transposition. */
static page_shape page_of(const gs_gemm_input *input, gs_gemm_role role, bool transposed) {
  const gs_shape *shape = &input->set.arrays[role].shape;
  if (input->options.is_columns[role]) {
    int64_t length = input->stacks[role].page_values;
    return transposed ? (page_shape){1, length} : (page_shape){length, 1};
  }
  const int64_t *extent = shape->extent + shape->axes - 2;
  bool swapped = transposed != (input->product.order == GSYRK_COLUMN_MAJOR);
  return (page_shape){extent[swapped], extent[!swapped]};
}

static gsyrk_status refuse_factors(const gs_gemm_input *input, page_shape a, page_shape b,
                                   gs_error *error) {
  const gsyrk_product *p = &input->product;
  bool by_rows = p->order == GSYRK_ROW_MAJOR;
  show_both(input, GS_A, GS_B, error);
  GS_APPEND(error->text,
            "in %s order, a page of a%s has %" PRId64 " column%s, but one of b%s has %" PRId64
            " row%s; check --order, --trans-a and --trans-b",
            by_rows ? "row" : "column", p->trans_a ? ", transposed," : "", a.columns,
            plural(a.columns), p->trans_b ? ", transposed," : "", b.rows, plural(b.rows));
  const gs_shape *b_shape = &input->set.arrays[GS_B].shape;
  if (!input->options.is_columns[GS_B] && b_shape->axes == 2 && b_shape->extent[1] == a.columns)
    GS_APPEND(error->text, ". If b has a vector for each batch, pass --b-columns");
  if (a.rows == b.columns)
    GS_APPEND(error->text, " (they would fit with --order %s)", by_rows ? "column" : "row");
  return GSYRK_INVALID;
}

static gsyrk_status find_sides(gs_gemm_input *input, gs_error *error) {
  gsyrk_product *p = &input->product;
  page_shape a = page_of(input, GS_A, p->trans_a), b = page_of(input, GS_B, p->trans_b);
  if (a.columns != b.rows) return refuse_factors(input, a, b, error);
  p->m = a.rows;
  p->k = a.columns;
  p->n = b.columns;
  if (!gs_gemm_input_has(input, GS_C)) return GSYRK_OK;
  page_shape c = page_of(input, GS_C, false);
  if (c.rows == p->m && c.columns == p->n) return GSYRK_OK;
  show_both(input, GS_A, GS_B, error);
  GS_APPEND(error->text,
            "their products have %" PRId64 " row%s and %" PRId64
            " column%s, but %s has shape %s; save c with pages like the products",
            p->m, plural(p->m), p->n, plural(p->n), input->set.arrays[GS_C].name.label,
            shown_shape(&input->set.arrays[GS_C]).text);
  return GSYRK_INVALID;
}

static gsyrk_status count_batches(gs_gemm_input *input, gs_error *error) {
  gsyrk_product *p = &input->product;
  p->batches = 1;
  bool counted = false;
  for (gs_gemm_role role = 0; role < GS_GEMM_ROLES; role++) {
    const gs_stack *stack = &input->stacks[role];
    if (!stack->array || stack->shared) continue;
    if (counted && stack->pages != p->batches) {
      show_both(input, input->batches_role, role, error);
      GS_APPEND(error->text,
                "one gives %" PRId64 " batches and the other %" PRId64
                "; each operand needs a page for each batch, a single page, or indices",
                p->batches, stack->pages);
      return GSYRK_INVALID;
    }
    counted = true;
    input->batches_role = role;
    p->batches = stack->pages;
  }
  return GSYRK_OK;
}

gsyrk_status gs_gemm_fit_shapes(gs_gemm_input *input, gs_error *error) {
  for (gs_gemm_role role = 0; role < GS_GEMM_ROLES; role++)
    if (gs_gemm_input_has(input, role)) GS_TRY(view(input, role, error));
  GS_TRY(find_order(input, error));
  GS_TRY(find_sides(input, error));
  return count_batches(input, error);
}
