/* One build of the kernels. GS_KERNELS names it, GS_REAL_BITS picks its arithmetic, and the
 * compiler's flags pick its vectors. */
#include "kernels/cpu/combine.h"
#include "kernels/cpu/dual.h"
#include "kernels/cpu/finish.h"
#include "kernels/cpu/product.h"
#include "kernels/cpu/survey.h"

const gs_cpu_kernels GS_KERNELS = {
    .grain = GRAIN,
    .survey = survey,
    .set_center = set_center,
    .combine = combine,
    .multiply = multiply,
    .send = send,
    .adjust = adjust,
    .trace = trace,
    .add_ridge = add_ridge,
    .mirror = mirror,
    .absorb = absorb,
    .settle = settle,
    .store = store_block,
    .solve_full = solve_full,
    .prepare_base = prepare_base,
    .solve_dual = solve_dual,
};
