// The CUDA runtime, and the few functions of the driver that dfft calls.

#include <cuda.h>

#include <algorithm>
#include <cstring>
#include <map>
#include <set>
#include <utility>

#include "simulator/device_code.hpp"
#include "simulator/machine.hpp"

struct CUevent_st {
  int gpu;
  simulator::Point point = {};
};

namespace simulator {
namespace {

// The GPUs of this thread's stack of contexts.
thread_local std::vector<int> contexts;

// Tells whether the kernel was not on the current GPU yet.
bool load(const void* kernel) {
  static auto& loaded = *new std::set<std::pair<int, const void*>>;
  return loaded.emplace(current_gpu(), kernel).second;
}

std::map<const void*, std::size_t>& shared_limits() {
  static auto& limits = *new std::map<const void*, std::size_t>;
  return limits;
}

// ---- The driver ----

CUresult get_device(CUdevice* device, int ordinal) {
  *device = ordinal;
  return CUDA_SUCCESS;
}

CUresult retain_context(CUcontext* context, CUdevice device) {
  *context = reinterpret_cast<CUcontext>(std::intptr_t{device} + 1);
  return CUDA_SUCCESS;
}

CUresult release_context(CUdevice /*device*/) { return CUDA_SUCCESS; }

CUresult push_context(CUcontext context) {
  const CountedCall counted;
  contexts.push_back(static_cast<int>(reinterpret_cast<std::intptr_t>(context) - 1));
  return CUDA_SUCCESS;
}

CUresult pop_context(CUcontext* context) {
  const CountedCall counted;
  require(!contexts.empty(), "a context is popped that was never pushed");
  retain_context(context, contexts.back());
  contexts.pop_back();
  return CUDA_SUCCESS;
}

CUresult get_context_device(CUdevice* device) { return get_device(device, contexts.back()); }

CUresult get_stream_context(CUstream stream, CUcontext* context) {
  return call<CUresult>("cuStreamGetCtx", [&] {
    require(!queue_of(stream)->capture, "asking for a stream's GPU spoils a capture");
    retain_context(context, queue_of(stream)->gpu);
  });
}

// One that would invalidate a capture in any thread.
template <class Body>
cudaError_t unsafe_call(const char* name, const Body& body) {
  return runtime_call(name, [&] {
    require_no_capture(name, true);
    return body();
  });
}

cudaError_t allocation_call(const char* name, void** pointer, cudaMemoryType type,
                            std::size_t bytes) {
  return unsafe_call(name, [&] {
    require(bytes > 0, "an allocation is empty");
    *pointer = allocate(type, bytes);
    return *pointer != nullptr ? cudaSuccess : cudaErrorMemoryAllocation;
  });
}

// A free may wait for the GPU, and here it never does.
cudaError_t free_call(const char* name, void* pointer, bool pinned) {
  return unsafe_call(name, [&] {
    may_wait(name);
    if (pointer != nullptr) release(pointer, pinned);
  });
}

cudaError_t state_of(const Point& point) { return poll(point) ? cudaSuccess : cudaErrorNotReady; }

}  // namespace

int current_gpu() {
  const int gpu = contexts.empty() ? 0 : contexts.back();
  usage(gpu).started = true;
  return gpu;
}

void load_lazily(const void* kernel, bool allowed) {
  const Lock lock = lock_machine();
  if (!load(kernel)) return;
  require(allowed, "a kernel is loaded only by its launch, which waits for the GPU");
  may_wait("loading a kernel");
}

void enqueue_kernel(const cudaLaunchConfig_t& config, void* parameters, std::size_t bytes,
                    std::function<void()> thread) {
  const dim3 grid = config.gridDim;
  const dim3 threads = config.blockDim;
  require(grid.y * grid.z * threads.y * threads.z == 1, "only launches along x are simulated");
  require(
      grid.x >= 1 && grid.x <= 0x7fffffff && threads.x >= 1 && threads.x <= 1024 && bytes <= 4096,
      "a launch is empty or too large");
  const std::shared_ptr<Queue> queue = queue_of(config.stream);
  require(queue->gpu == current_gpu(), "a kernel is launched into a stream of another GPU");
  std::vector<std::uintptr_t> words(bytes / sizeof(std::uintptr_t));
  std::memcpy(words.data(), parameters, words.size() * sizeof(std::uintptr_t));
  Access access;
  for (std::uintptr_t& word : words) access.admit_or_spoil(word, queue->gpu);
  std::memcpy(parameters, words.data(), words.size() * sizeof(std::uintptr_t));
  ++usage(queue->gpu).kernels;
  enqueue_work(queue, access, [=, shared = config.dynamicSmemBytes, body = std::move(thread)] {
    run_grid(grid, threads, shared, body);
  });
}

cudaError_t launch_threads(const cudaLaunchConfig_t& config, void* parameters, std::size_t bytes,
                           std::function<void()> thread, const void* kernel) {
  return runtime_call("cudaLaunchKernelEx", [&] {
    const auto allowed = shared_limits().find(kernel);
    require(config.dynamicSmemBytes <=
                (allowed != shared_limits().end() ? allowed->second : kStaticSharedBytes),
            "a launch exceeds its kernel's shared memory");
    enqueue_kernel(config, parameters, bytes, std::move(thread));
  });
}

}  // namespace simulator

using namespace simulator;

const char* cudaGetErrorName(cudaError_t error) {
  return error == cudaSuccess ? "cudaSuccess" : "simulated";
}
const char* cudaGetErrorString(cudaError_t error) {
  return error == cudaSuccess ? "no error" : "a simulated error";
}

cudaError_t cudaGetDeviceCount(int* count) {
  return contextless_call(__func__, [&] { *count = gpu_count(); });
}

cudaError_t cudaGetDeviceProperties(cudaDeviceProp* properties, int device) {
  return contextless_call(__func__, [&] {
    require(device >= 0 && device < gpu_count(), "there is no such GPU");
    *properties = {};
    std::strcpy(properties->name, "simulated GPU");
    properties->uuid.bytes[0] = static_cast<char>(device);
    properties->totalGlobalMem = std::size_t{1} << 30;
    properties->major = architecture().number / 10;
    properties->minor = architecture().number % 10;
    // So that a small job fills the GPU, as a large one does a real one.
    properties->multiProcessorCount = 1;
    properties->maxThreadsPerMultiProcessor = architecture().threads;
    properties->sharedMemPerMultiprocessor = architecture().shared_bytes;
    properties->sharedMemPerBlockOptin = architecture().block_shared_bytes;
  });
}

// GPUs 0 and 1 are peers, 2 and 3, and so on.
cudaError_t cudaDeviceCanAccessPeer(int* can, int device, int peer) {
  return contextless_call(__func__, [&] {
    require(std::min(device, peer) >= 0 && std::max(device, peer) < gpu_count(),
            "there is no such GPU");
    *can = (device ^ peer) == 1 ? 1 : 0;
  });
}

cudaError_t cudaInitDevice(int device, unsigned /*device_flags*/, unsigned /*flags*/) {
  return contextless_call(__func__, [&] { usage(device).started = true; });
}

cudaError_t cudaSetDevice(int device) {
  return contextless_call(__func__, [&] {
    usage(device).started = true;
    (contexts.empty() ? contexts.emplace_back() : contexts.back()) = device;
  });
}

cudaError_t cudaGetDevice(int* device) {
  return contextless_call(__func__, [&] { *device = contexts.empty() ? 0 : contexts.back(); });
}

CUresult cuDriverGetVersion(int* version) {
  const char* given = std::getenv("SIMULATOR_DRIVER_VERSION");
  *version = given != nullptr ? std::stoi(given) : CUDART_VERSION / 1000 * 1000;
  return CUDA_SUCCESS;
}

// The driver is older than the toolkit, as it may be within a major version.
CUresult cuGetProcAddress(const char* symbol, void** function, int version, cuuint64_t /*flags*/,
                          CUdriverProcAddressQueryResult* /*status*/) {
  if (version >= CUDART_VERSION) return CUDA_ERROR_INVALID_VALUE;
  std::map<std::string, void*> known = {
      {"cuDeviceGet", reinterpret_cast<void*>(get_device)},
      {"cuDevicePrimaryCtxRetain", reinterpret_cast<void*>(retain_context)},
      {"cuDevicePrimaryCtxRelease", reinterpret_cast<void*>(release_context)},
      {"cuCtxGetDevice", reinterpret_cast<void*>(get_context_device)},
      {"cuCtxPushCurrent", reinterpret_cast<void*>(push_context)},
      {"cuCtxPopCurrent", reinterpret_cast<void*>(pop_context)},
      {"cuStreamGetCtx", reinterpret_cast<void*>(get_stream_context)}};
  known.merge(module_functions());
  *function = known[symbol];
  return CUDA_SUCCESS;
}

cudaError_t cudaFuncGetAttributes(cudaFuncAttributes* attributes, const void* kernel) {
  return runtime_call(__func__, [&] {
    if (load(kernel)) may_wait("loading a kernel");
    *attributes = {};
  });
}

cudaError_t cudaFuncSetAttribute(const void* kernel, cudaFuncAttribute attribute, int value) {
  return runtime_call(__func__, [&] {
    require(attribute == cudaFuncAttributeMaxDynamicSharedMemorySize,
            "that attribute is not simulated");
    if (value > architecture().block_shared_bytes) return cudaErrorInvalidValue;
    shared_limits()[kernel] = value;
    return cudaSuccess;
  });
}

cudaError_t cudaDeviceSynchronize() {
  return runtime_call(__func__, [] {
    require_no_capture("cudaDeviceSynchronize", false);
    wait_for_gpu(current_gpu());
  });
}

cudaError_t cudaMemGetInfo(size_t* free, size_t* total) {
  return runtime_call(__func__, [&] {
    *total = capacity();
    *free = std::max<std::int64_t>(capacity() - usage(current_gpu()).bytes, 0);
  });
}

cudaError_t cudaMalloc(void** pointer, size_t bytes) {
  return allocation_call(__func__, pointer, cudaMemoryTypeDevice, bytes);
}

cudaError_t cudaMallocManaged(void** pointer, size_t bytes, unsigned /*flags*/) {
  return allocation_call(__func__, pointer, cudaMemoryTypeManaged, bytes);
}

cudaError_t cudaHostAlloc(void** pointer, size_t bytes, unsigned /*flags*/) {
  return allocation_call(__func__, pointer, cudaMemoryTypeHost, bytes);
}

cudaError_t cudaFree(void* pointer) { return free_call(__func__, pointer, false); }
cudaError_t cudaFreeHost(void* pointer) { return free_call(__func__, pointer, true); }

cudaError_t cudaPointerGetAttributes(cudaPointerAttributes* attributes, const void* pointer) {
  return runtime_call(__func__, [&] { *attributes = attributes_of(pointer); });
}

// A copy of pageable memory, or within the host, may wait, and here it does not.
cudaError_t cudaMemcpyAsync(void* to, const void* from, size_t bytes, cudaMemcpyKind /*kind*/,
                            cudaStream_t stream) {
  return runtime_call(__func__, [&] {
    const auto distance =
        reinterpret_cast<std::intptr_t>(to) - reinterpret_cast<std::intptr_t>(from);
    require(static_cast<std::size_t>(std::abs(distance)) >= bytes, "the ends of a copy overlap");
    if (attributes_of(from).type == cudaMemoryTypeHost &&
        attributes_of(to).type == cudaMemoryTypeHost)
      may_wait("a copy within the host");
    if (attributes_of(from).type != cudaMemoryTypeDevice &&
        attributes_of(to).type == cudaMemoryTypeDevice)
      usage(attributes_of(to).device).uploaded_bytes += static_cast<std::int64_t>(bytes);
    Access access;
    for (const void* end : {from, static_cast<const void*>(to)}) {
      if (attributes_of(end).type == cudaMemoryTypeUnregistered)
        may_wait("a copy of pageable memory");
      access.add(end, bytes, Access::kAnyGpu);
    }
    enqueue_work(queue_of(stream), access, [=] { std::memcpy(to, from, bytes); });
  });
}

cudaError_t cudaMemsetAsync(void* first, int value, size_t bytes, cudaStream_t stream) {
  return runtime_call(__func__, [&] { enqueue_fill(stream, first, value, bytes); });
}

cudaError_t cudaStreamCreateWithFlags(cudaStream_t* stream, unsigned flags) {
  return runtime_call(__func__, [&] { *stream = make_stream(flags != cudaStreamNonBlocking); });
}

cudaError_t cudaStreamDestroy(cudaStream_t stream) {
  return runtime_call(__func__, [&] { destroy_stream(stream); });
}

cudaError_t cudaStreamGetId(cudaStream_t stream, unsigned long long* id) {
  return runtime_call(__func__, [&] { *id = queue_of(stream)->id; });
}

cudaError_t cudaStreamSynchronize(cudaStream_t stream) {
  return unsafe_call(__func__, [&] { wait(end_of(queue_of(stream))); });
}

cudaError_t cudaStreamWaitEvent(cudaStream_t stream, cudaEvent_t event, unsigned /*flags*/) {
  return runtime_call(__func__, [&] {
    enqueue(queue_of(stream), {{event->point}, [] { return true; }});
  });
}

cudaError_t cudaEventCreateWithFlags(cudaEvent_t* event, unsigned /*flags*/) {
  return runtime_call(__func__, [&] { *event = new CUevent_st{current_gpu()}; });
}

cudaError_t cudaEventDestroy(cudaEvent_t event) {
  return runtime_call(__func__, [&] { delete event; });
}

cudaError_t cudaEventRecord(cudaEvent_t event, cudaStream_t stream) {
  return runtime_call(__func__, [&] {
    require(queue_of(stream)->gpu == event->gpu, "an event is recorded in a stream of another GPU");
    event->point = end_of(queue_of(stream));
  });
}

cudaError_t cudaEventQuery(cudaEvent_t event) {
  return unsafe_call(__func__, [&] { return state_of(event->point); });
}

cudaError_t cudaEventSynchronize(cudaEvent_t event) {
  return unsafe_call(__func__, [&] { wait(Point(event->point)); });
}
