/* Products of matrices that live on the GPU, captured in a CUDA graph and launched three times. */
#include <stdio.h>
#include <stdlib.h>

#include <cuda_runtime_api.h>
#include <gsyrk.h>

static void check(gsyrk_status status) {
  if (status == GSYRK_OK) return;
  fprintf(stderr, "gsyrk: %s\n", gsyrk_last_error());
  exit(EXIT_FAILURE);
}

static void check_cuda(cudaError_t result) {
  if (result == cudaSuccess) return;
  fprintf(stderr, "CUDA: %s\n", cudaGetErrorString(result));
  exit(EXIT_FAILURE);
}

int main(void) {
  gsyrk_context *context;
  gsyrk_config config = {.size = sizeof config, .device = GSYRK_CUDA};
  check(gsyrk_create(&config, &context));
  cudaStream_t stream;
  check_cuda(cudaStreamCreate(&stream));
  gsyrk_set_stream(context, stream);

  struct {
    float a[2][2][2], b[2][2], sums[2][2][2];
  } host = {.a = {{{1, 2}, {3, 4}}, {{0, 1}, {1, 0}}}, .b = {{5, 6}, {7, 8}}}, *gpu;
  check_cuda(cudaMalloc((void **)&gpu, sizeof host));
  check_cuda(cudaMemcpyAsync(gpu, &host, sizeof host, cudaMemcpyHostToDevice, stream));

  /* sums[l] += a[l] b. With no stride_b, the one b serves both batches. */
  gsyrk_product product = {.size = sizeof product, .m = 2, .n = 2, .k = 2, .batches = 2};
  product.a = gpu->a;
  product.stride_a = 4;
  product.b = gpu->b;
  product.c = gpu->sums;
  product.scaled = 1;
  product.alpha = product.beta = 1;

  cudaGraph_t graph;
  cudaGraphExec_t instance;
  check_cuda(cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal));
  check(gsyrk_gemm(context, &product, gpu->sums));
  check_cuda(cudaStreamEndCapture(stream, &graph));
  check_cuda(cudaGraphInstantiate(&instance, graph, 0));
  for (int launch = 0; launch < 3; launch++) check_cuda(cudaGraphLaunch(instance, stream));

  check_cuda(cudaMemcpyAsync(&host, gpu, sizeof host, cudaMemcpyDeviceToHost, stream));
  check(gsyrk_synchronize(context, NULL));
  for (int l = 0; l < 2; l++)
    printf("[%g %g; %g %g]\n", host.sums[l][0][0], host.sums[l][0][1], host.sums[l][1][0],
           host.sums[l][1][1]);

  check_cuda(cudaGraphExecDestroy(instance));
  check_cuda(cudaGraphDestroy(graph));
  gsyrk_destroy(context);
  check_cuda(cudaFree(gpu));
  check_cuda(cudaStreamDestroy(stream));
  return 0;
}
