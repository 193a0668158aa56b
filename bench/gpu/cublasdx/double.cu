#include "variants.cuh"

int launch_f64(Request request) { return launch(tensor_core_variants<double>(request), request); }
