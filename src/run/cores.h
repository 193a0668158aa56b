/* How many of its node's cores a rank may use. */
#pragma once

/* Call before this rank starts threads: it may widen the cores that they inherit. */
int gs_share_of_cores(void);
