/* A caller's gsyrk_product: checked under the caller's own names, then normalised. */
#include "kernels/product.h"

#include <inttypes.h>
#include <math.h>

#include "core/descriptor.h"
#include "core/require.h"

#define FIRST_PRODUCT_SIZE GS_SIZE_UP_TO(gsyrk_product, count_overflows)

/* One of the four arrays as it lies in memory, where a line is a row or a column by the order. */
typedef struct stack {
  const char *name, *ld_name, *stride_name;
  const void *data;
  gsyrk_type type;
  int64_t pages, lines, line_values;
  int64_t *ld, *stride;
} stack;

/* Gives the stack the lines of a matrix that is rows by columns once `transposed` is applied. */
static stack shaped(const gsyrk_product *p, stack s, int64_t rows, int64_t columns,
                    bool transposed) {
  bool by_columns = transposed != (p->order == GSYRK_COLUMN_MAJOR);
  s.lines = by_columns ? columns : rows;
  s.line_values = by_columns ? rows : columns;
  return s;
}

/* Values from the first to the last of `count` runs, `step` apart. False if that is too many. */
static bool span(int64_t count, int64_t step, int64_t run, int64_t *values) {
  *values = 0;
  if (count == 0 || run == 0) return true;
  if (step && count - 1 > GS_LARGEST_ARRAY / step) return false;
  *values = (count - 1) * step + run;
  return true;
}

static gsyrk_status read_stack(const stack *s, gs_error *error) {
  GS_REQUIRE(!s->lines || s->line_values <= GSYRK_MAX_PAGE_BYTES / gs_type_size(s->type) / s->lines,
             "%s: a page of %" PRId64 " by %" PRId64 " %s values is too large; the limit is 1 GiB",
             s->name, s->lines, s->line_values, gs_type_name(s->type));
  GS_TRY(gs_check_count(s->ld_name, *s->ld, error));
  GS_TRY(gs_check_count(s->stride_name, *s->stride, error));
  if (!*s->ld) *s->ld = gs_max(s->line_values, 1);
  GS_REQUIRE(*s->ld >= s->line_values,
             "%s is %" PRId64 ", less than the %" PRId64 " values that it must step over",
             s->ld_name, *s->ld, s->line_values);
  int64_t page, all;
  GS_REQUIRE(
      span(s->lines, *s->ld, s->line_values, &page) && span(s->pages, *s->stride, page, &all),
      "%s: %s and %s reach over more than memory can hold", s->name, s->ld_name, s->stride_name);
  return gs_check_array(s->name, s->data, s->type, 1, all, error);
}

static gsyrk_status read_types(gsyrk_product *p, gs_error *error) {
  if (!p->type) p->type = GSYRK_F32;
  if (!p->out_type) p->out_type = gs_sum_type(p);
  if (!p->c_type) p->c_type = p->out_type;
  GS_REQUIRE(gs_is_float(p->type) || p->type == GSYRK_I32,
             "type must be f16, bf16, f32, f64 or i32");
  if (p->type == GSYRK_I32)
    GS_REQUIRE(p->out_type == GSYRK_I64, "out_type must be i64 for i32");
  else
    GS_REQUIRE(gs_is_float(p->out_type), "out_type must be f16, bf16, f32 or f64");
  GS_REQUIRE(p->c_type == p->out_type || p->c_type == gs_sum_type(p),
             "c_type is %s; it must be out_type, %s, or that of the arithmetic, %s",
             gs_type_name(p->c_type), gs_type_name(p->out_type), gs_type_name(gs_sum_type(p)));
  return gs_read_index_kind(&p->index_type, p->index_base, error);
}

static gsyrk_status check_factor(const gsyrk_product *p, const char *name, double factor,
                                 gs_error *error) {
  GS_REQUIRE(p->scaled || factor == 0, "%s needs scaled = 1", name);
  gsyrk_type sum = gs_sum_type(p);
  if (sum == GSYRK_I64)
    GS_REQUIRE(factor == trunc(factor) && factor >= -0x1p63 && factor < 0x1p63,
               "%s is %g; for i32 it must be a whole number that i64 holds", name, factor);
  else
    GS_REQUIRE(isfinite(sum == GSYRK_F32 ? (float)factor : factor),
               "%s is %g; it must be finite in %s", name, factor, gs_type_name(sum));
  return GSYRK_OK;
}

static gsyrk_status read_numbers(gsyrk_product *p, gs_error *error) {
  GS_REQUIRE((unsigned)p->order <= GSYRK_COLUMN_MAJOR, "order is not a gsyrk_order");
  GS_TRY(check_factor(p, "alpha", p->alpha, error));
  GS_TRY(check_factor(p, "beta", p->beta, error));
  if (!p->scaled) p->alpha = 1;
  p->scaled = 1;
  p->trans_a = p->trans_a != 0;
  p->trans_b = p->trans_b != 0;
  GS_TRY(gs_check_count("m", p->m, error));
  GS_TRY(gs_check_count("n", p->n, error));
  GS_TRY(gs_check_count("k", p->k, error));
  GS_TRY(gs_check_count("batches", p->batches, error));
  GS_TRY(gs_check_count("a_pages", p->a_pages, error));
  return gs_check_count("b_pages", p->b_pages, error);
}

static gsyrk_status read_operand(const gsyrk_product *p, const stack *s, const char *indices_name,
                                 const void *indices, const void *out, gs_error *error) {
  GS_TRY(read_stack(s, error));
  if (indices) return gs_check_array(indices_name, indices, p->index_type, 1, p->batches, error);
  bool idle = !p->batches || !p->m || !p->n || !p->k;
  GS_REQUIRE(idle || s->data != out, "%s is the output, which only c may be", s->name);
  return GSYRK_OK;
}

static gsyrk_status read_operands(gsyrk_product *p, const void *out, gs_error *error) {
  stack a = {"a", "lda", "stride_a", p->a, p->type, .ld = &p->lda, .stride = &p->stride_a};
  stack b = {"b", "ldb", "stride_b", p->b, p->type, .ld = &p->ldb, .stride = &p->stride_b};
  a = shaped(p, a, p->m, p->k, p->trans_a);
  b = shaped(p, b, p->k, p->n, p->trans_b);
  a.pages = p->a_indices ? p->a_pages : p->batches;
  b.pages = p->b_indices ? p->b_pages : p->batches;
  GS_TRY(read_operand(p, &a, "a_indices", p->a_indices, out, error));
  return read_operand(p, &b, "b_indices", p->b_indices, out, error);
}

/* Pages may follow one another, or lie side by side with their lines interleaved. */
static bool pages_are_apart(const stack *s) {
  if (s->pages < 2 || s->lines == 0 || s->line_values == 0) return true;
  if (*s->stride >= (s->lines - 1) * *s->ld + s->line_values) return true;
  return *s->stride >= s->line_values && *s->ld >= (s->pages - 1) * *s->stride + s->line_values;
}

static gsyrk_status read_output(gsyrk_product *p, const void *out, gs_error *error) {
  stack s = {"out",       "ld_out",   "stride_out",     out,
             p->out_type, p->batches, .ld = &p->ld_out, .stride = &p->stride_out};
  s = shaped(p, s, p->m, p->n, false);
  GS_TRY(read_stack(&s, error));
  if (!p->stride_out && s.line_values) { /* one page has passed, so this cannot overflow */
    p->stride_out = s.lines * p->ld_out;
    GS_TRY(read_stack(&s, error));
  }
  GS_REQUIRE(pages_are_apart(&s),
             "stride_out is %" PRId64 " and ld_out %" PRId64 ", so the output's pages overlap; "
             "they must follow one another or lie side by side",
             p->stride_out, p->ld_out);
  return GSYRK_OK;
}

static gsyrk_status read_addend(gsyrk_product *p, const void *out, gs_error *error) {
  if (p->beta == 0) {
    p->c = NULL;
    p->ldc = p->ld_out;
    p->stride_c = 0;
    return GSYRK_OK;
  }
  if (p->c == out) {
    if (!p->ldc) p->ldc = p->ld_out;
    if (!p->stride_c) p->stride_c = p->stride_out;
    GS_REQUIRE(p->c_type == p->out_type && p->ldc == p->ld_out && p->stride_c == p->stride_out,
               "c is the output, so c_type, ldc and stride_c must be the output's");
  }
  stack c = {"c",       "ldc",      "stride_c",    p->c,
             p->c_type, p->batches, .ld = &p->ldc, .stride = &p->stride_c};
  c = shaped(p, c, p->m, p->n, false);
  return read_stack(&c, error);
}

/* A column-major matrix is its own transpose in row-major order, and (a b)' = b' a'. */
static void swap_operands(gsyrk_product *p) {
  const gsyrk_product given = *p;
#define SWAP(x, y) (p->x = given.y, p->y = given.x)
  SWAP(m, n);
  SWAP(a, b);
  SWAP(trans_a, trans_b);
  SWAP(lda, ldb);
  SWAP(stride_a, stride_b);
  SWAP(a_indices, b_indices);
  SWAP(a_pages, b_pages);
#undef SWAP
}

gsyrk_status gs_product_read(const gsyrk_product *given, const void *out, gsyrk_product *product,
                             gs_error *error) {
  GS_TRY(gs_copy_descriptor("product", given, FIRST_PRODUCT_SIZE, product, sizeof *product, error));
  GS_TRY(read_types(product, error));
  GS_TRY(read_numbers(product, error));
  GS_TRY(read_operands(product, out, error));
  GS_TRY(read_output(product, out, error));
  GS_TRY(read_addend(product, out, error));
  if (product->alpha == 0) product->k = 0; /* as in BLAS, a and b are then not read */
  if (product->order == GSYRK_COLUMN_MAJOR) swap_operands(product);
  return GSYRK_OK;
}
