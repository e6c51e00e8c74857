// Capturing one stream's work in a graph, and launching that.

#include <algorithm>
#include <set>
#include <utility>

#include "simulator/machine.hpp"

struct CUgraph_st {
  std::shared_ptr<simulator::Graph> graph;
};

struct CUgraphExec_st : CUgraph_st {};

namespace simulator {
namespace {

thread_local cudaStreamCaptureMode capture_mode = cudaStreamCaptureModeGlobal;
int captures = 0;

Graph& captured_in(cudaStream_t stream) {
  const std::shared_ptr<Graph>& graph = queue_of(stream)->capture;
  require(graph != nullptr, "that call is simulated only in a capture");
  return *graph;
}

}  // namespace

Graph::~Graph() {
  for (void* memory : allocations) release(memory, false);
}

void require_no_capture(const char* call, bool unless_relaxed) {
  if (captures > 0 && !(unless_relaxed && capture_mode == cudaStreamCaptureModeRelaxed))
    violation(std::string(call) + " spoils a capture");
}

}  // namespace simulator

using namespace simulator;

cudaError_t cudaStreamBeginCapture(cudaStream_t stream, cudaStreamCaptureMode mode) {
  return runtime_call(__func__, [&] {
    require(mode == cudaStreamCaptureModeGlobal, "only global captures are simulated");
    queue_of(stream)->capture = std::make_shared<Graph>();
    ++captures;
  });
}

cudaError_t cudaStreamEndCapture(cudaStream_t stream, cudaGraph_t* pGraph) {
  return runtime_call(__func__, [&] {
    require(captured_in(stream).unfreed == 0, "a graph does not free what it allocates");
    *pGraph = new CUgraph_st{std::exchange(queue_of(stream)->capture, nullptr)};
    --captures;
  });
}

cudaError_t cudaStreamIsCapturing(cudaStream_t stream, cudaStreamCaptureStatus* status) {
  return runtime_call(__func__, [&] {
    *status =
        queue_of(stream)->capture ? cudaStreamCaptureStatusActive : cudaStreamCaptureStatusNone;
  });
}

cudaError_t cudaThreadExchangeStreamCaptureMode(cudaStreamCaptureMode* mode) {
  return runtime_call(__func__, [&] { std::swap(*mode, capture_mode); });
}

// Each launch finds the memory as fresh as the first did.
cudaError_t cudaMallocAsync(void** pointer, size_t bytes, cudaStream_t stream) {
  return runtime_call(__func__, [&] {
    Graph& graph = captured_in(stream);
    *pointer = allocate(cudaMemoryTypeDevice, bytes);
    if (*pointer == nullptr) return cudaErrorMemoryAllocation;
    graph.allocations.push_back(*pointer);
    ++graph.unfreed;
    enqueue_fill(stream, *pointer, 0xff, bytes);
    return cudaSuccess;
  });
}

cudaError_t cudaFreeAsync(void* pointer, cudaStream_t stream) {
  return runtime_call(__func__, [&] {
    Graph& graph = captured_in(stream);
    require(std::ranges::count(graph.allocations, pointer) == 1,
            "a graph frees what is not its own");
    --graph.unfreed;
  });
}

cudaError_t cudaGraphInstantiate(cudaGraphExec_t* executable, cudaGraph_t graph,
                                 unsigned long long /*flags*/) {
  return runtime_call(__func__, [&] { *executable = new CUgraphExec_st{*graph}; });
}

cudaError_t cudaGraphLaunch(cudaGraphExec_t executable, cudaStream_t stream) {
  return runtime_call(__func__, [&] {
    for (const Operation& operation : executable->graph->operations)
      enqueue(queue_of(stream), operation);
  });
}

cudaError_t cudaGraphDestroy(cudaGraph_t graph) {
  return runtime_call(__func__, [&] { delete graph; });
}

cudaError_t cudaGraphExecDestroy(cudaGraphExec_t executable) {
  return runtime_call(__func__, [&] { delete executable; });
}
