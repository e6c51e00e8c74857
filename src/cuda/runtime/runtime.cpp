#include "cuda/runtime/runtime.hpp"

#include <dlfcn.h>
#include <nvtx3/nvToolsExt.h>

#include <algorithm>
#include <bit>

#include "core/error.hpp"
#include "core/os/nvidia_libraries.hpp"
#include "cuda/kernels/cross_spectra.hpp"
#include "cuda/kernels/kernels.hpp"
#include "cuda/kernels/stages.hpp"

namespace dfft::cuda {
namespace {

thread_local const Gpu::Scope* innermost = nullptr;
thread_local int pushed_contexts = 0;
// The thread's own, while it is relaxed.
thread_local std::optional<cudaStreamCaptureMode> other_capture_mode;

// Why CUDA cannot be used in this process at all, if that is what `result` says.
const char* missing_part(cudaError_t result) {
  switch (result) {
    case cudaErrorInsufficientDriver:
    case cudaErrorStubLibrary:
      return "there is no NVIDIA driver, or one too old for this version of CUDA; install one";
    case cudaErrorSystemDriverMismatch:
    case cudaErrorCompatNotSupportedOnDevice:
      return "the parts of the NVIDIA driver do not match; reinstall it, or restart the machine";
    case cudaErrorSystemNotReady:
      return "the GPUs are not ready; check that nvidia-fabricmanager runs, if there is an "
             "NVSwitch";
    case cudaErrorNoKernelImageForDevice:
    case cudaErrorUnsupportedPtxVersion:
      return "dfft has no kernels that this GPU and driver can run; it needs sm_75 or later, "
             "and DFFT_CUDA_ARCHITECTURES says which are built";
    case cudaErrorNoDevice:
      return "the NVIDIA driver sees no GPU; check nvidia-smi and CUDA_VISIBLE_DEVICES";
    case cudaErrorDevicesUnavailable:
      return "the GPU is reserved for another process; check its compute mode";
    case cudaErrorInitializationError:
      return "CUDA cannot start, as in a child forked after it was used; start a new process";
    default:
      return nullptr;
  }
}

template <class Function>
Function from_driver(const char* name) {
  return reinterpret_cast<Function>(driver_function(name));
}

std::shared_ptr<CUctx_st> retained_context(int ordinal) {
  const auto get = from_driver<PFN_cuDeviceGet_v2000>("cuDeviceGet");
  const auto retain = from_driver<PFN_cuDevicePrimaryCtxRetain_v7000>("cuDevicePrimaryCtxRetain");
  const auto release =
      from_driver<PFN_cuDevicePrimaryCtxRelease_v11000>("cuDevicePrimaryCtxRelease");
  CUdevice device = 0;
  CUcontext context = nullptr;
  if (get(&device, ordinal) != CUDA_SUCCESS || retain(&context, device) != CUDA_SUCCESS) {
    fail(DFFT_ERROR_UNAVAILABLE, "the driver gives no context on cuda:", ordinal);
  }
  return {context, [release, device](CUcontext /*context*/) { release(device); }};
}

template <class Handle>
auto deleter_in(std::shared_ptr<const PrimaryContext> context, cudaError_t (*destroy)(Handle)) {
  return [own = std::move(context), destroy](Handle handle) { own->run([&] { destroy(handle); }); };
}

// Any thread may use it, in a Scope or not.
class CudaEvent final : public Event {
 public:
  CudaEvent(std::shared_ptr<const PrimaryContext> context, cudaStream_t stream)
      : context_(std::move(context)) {
    cudaEvent_t event = nullptr;
    check(cudaEventCreateWithFlags(&event, cudaEventDisableTiming), "making an event");
    event_.reset(event, deleter_in(context_, cudaEventDestroy));
    check(cudaEventRecord(event, stream), "recording an event");
  }

  cudaEvent_t get() const { return event_.get(); }

  bool reached() const override {
    const cudaError_t state = ask(cudaEventQuery);
    if (state != cudaErrorNotReady) check(state, "working");
    return state == cudaSuccess;
  }

  void wait() const override { check(ask(cudaEventSynchronize), "working"); }

 private:
  cudaError_t ask(cudaError_t (*call)(cudaEvent_t)) const {
    cudaError_t result = cudaErrorInitializationError;
    context_->run([&] { result = call(get()); });
    return result;
  }

  std::shared_ptr<const PrimaryContext> context_;
  std::shared_ptr<CUevent_st> event_;
};

cudaDeviceProp properties_of(int ordinal) {
  cudaDeviceProp properties{};
  check(cudaGetDeviceProperties(&properties, ordinal), "describing itself");
  return properties;
}

std::string identity_in(const cudaDeviceProp& properties) {
  return {properties.uuid.bytes, sizeof properties.uuid.bytes};
}

}  // namespace

void check(cudaError_t result, std::string_view doing) {
  if (result == cudaSuccess) return;
  if (const char* missing = missing_part(result)) {
    fail(DFFT_ERROR_UNAVAILABLE, missing, " (", cudaGetErrorName(result), ")");
  }
  if (result == cudaErrorMemoryAllocation) {
    fail(DFFT_ERROR_MEMORY, "the GPU ran out of memory while ", doing, "; free some");
  }
  fail(DFFT_ERROR_DEVICE, "the GPU failed while ", doing, ": ", cudaGetErrorString(result), " (",
       cudaGetErrorName(result), ")");
}

// The driver may be older than the toolkit, and refuses to be asked for a version beyond its own.
void* driver_function(const char* name) {
  constexpr int kVersion = 12000;
  void* driver = dlopen(kNvidiaDriver, RTLD_LAZY | RTLD_LOCAL);
  const auto find = reinterpret_cast<PFN_cuGetProcAddress_v12000>(
      driver != nullptr ? dlsym(driver, "cuGetProcAddress_v2") : nullptr);
  if (find == nullptr) check(cudaErrorInsufficientDriver, "looking into the driver");
  void* function = nullptr;
  find(name, &function, kVersion, CU_GET_PROC_ADDRESS_LEGACY_STREAM, nullptr);
  if (function == nullptr) {
    fail(DFFT_ERROR_UNAVAILABLE, "the NVIDIA driver lacks ", name, "; install a newer one");
  }
  return function;
}

int gpu_count() {
  int count = 0;
  check(cudaGetDeviceCount(&count), "being counted");
  if (count == 0) check(cudaErrorNoDevice, "being counted");
  return count;
}

PrimaryContext::PrimaryContext(int ordinal)
    : push_(from_driver<decltype(push_)>("cuCtxPushCurrent")),
      pop_(from_driver<decltype(pop_)>("cuCtxPopCurrent")),
      context_of_(from_driver<decltype(context_of_)>("cuStreamGetCtx")),
      context_(retained_context(ordinal)) {}

bool PrimaryContext::push() const noexcept {
  if (push_(context_.get()) != CUDA_SUCCESS) return false;
  ++pushed_contexts;
  return true;
}

// CUDA before 12.8 has no cudaStreamGetDevice. A GPU may have other contexts than its primary one.
std::optional<int> PrimaryContext::other_gpu_of(cudaStream_t stream, int ordinal) const {
  CUcontext owner = nullptr;
  const bool found = context_of_(stream, &owner) == CUDA_SUCCESS;
  if (found && owner == context_.get()) return {};
  const auto current_gpu = from_driver<PFN_cuCtxGetDevice_v2000>("cuCtxGetDevice");
  if (!found || push_(owner) != CUDA_SUCCESS)
    check(cudaErrorInvalidResourceHandle, "looking up the option stream");
  CUdevice gpu = -1;
  current_gpu(&gpu);
  pop_(&owner);
  return gpu != ordinal ? std::optional(gpu) : std::nullopt;
}

void PrimaryContext::relax_capture_mode() noexcept {
  if (!other_capture_mode)
    cudaThreadExchangeStreamCaptureMode(&other_capture_mode.emplace(cudaStreamCaptureModeRelaxed));
}

void PrimaryContext::pop() const noexcept {
  if (--pushed_contexts == 0 && other_capture_mode) {
    cudaThreadExchangeStreamCaptureMode(&*other_capture_mode);
    other_capture_mode.reset();
  }
  CUcontext popped = nullptr;
  pop_(&popped);
}

CudaRuntime::CudaRuntime(int ordinal) : ordinal_(ordinal), properties_(properties_of(ordinal)) {
  check(cudaInitDevice(ordinal, 0, 0), "starting");
  context_ = std::make_shared<PrimaryContext>(ordinal);
  own_stream_ = CudaRuntime::make_stream();
  // Left to its first launch, loading a kernel waits for the whole GPU, NCCL's kernels included,
  // and holds up the thread that would abort those.
  const Scope current(*this, nullptr);
  for (const auto load :
       {load_copies, load_cross_spectra, load_pointwise, load_reductions, load_stages})
    check(load(), "loading kernels");
}

CudaRuntime::~CudaRuntime() { idle_.clear(); }

std::string CudaRuntime::describe() const {
  return concat("cuda:", ordinal_, " (", properties_.name, ", ", properties_.totalGlobalMem / kMiB,
                " MiB)");
}

std::string CudaRuntime::identity() const { return identity_in(properties_); }

std::string CudaRuntime::peer_group() const {
  std::string least;
  for (int other = 0; other < gpu_count(); ++other) {
    int is_peer = 0;
    if (other != ordinal_)
      check(cudaDeviceCanAccessPeer(&is_peer, ordinal_, other), "looking for peers");
    if (is_peer != 0)
      least = std::min(least.empty() ? identity() : least, identity_in(properties_of(other)));
  }
  return least;
}

void CudaRuntime::push_range(const char* name) noexcept { nvtxRangePushA(name); }

void CudaRuntime::pop_range() noexcept { nvtxRangePop(); }

void CudaRuntime::enter(Scope& scope, Callers callers) {
  if (this->scope() == nullptr && !context_->push())
    check(cudaErrorInitializationError, "being entered");
  if (callers == Callers::any) PrimaryContext::relax_capture_mode();
  scope.outer = innermost;
  innermost = &scope;
}

void CudaRuntime::leave(const Scope& scope) noexcept {
  innermost = scope.outer;
  if (this->scope() == nullptr) context_->pop();
}

const Gpu::Scope* CudaRuntime::scope() const {
  return innermost != nullptr && &innermost->gpu == this ? innermost : nullptr;
}

cudaStream_t CudaRuntime::stream() const {
  if (scope() == nullptr) fail(DFFT_ERROR_INTERNAL, "cuda:", ordinal_, " has no current stream");
  return static_cast<cudaStream_t>(innermost->stream);
}

// A handle may name another stream later, or on another thread; an id never does.
unsigned long long CudaRuntime::stream_id() const {
  unsigned long long id = 0;
  check(cudaStreamGetId(stream(), &id), "identifying a stream");
  return id;
}

PointerAttributes CudaRuntime::locate(const void* pointer) {
  if (pointer == nullptr) return {};
  const Scope current(*this, nullptr, true, Callers::this_gpu);
  cudaPointerAttributes found{};
  check(cudaPointerGetAttributes(&found, pointer), "looking up a pointer");
  switch (found.type) {
    case cudaMemoryTypeDevice:
      return {Memory::device, found.device};
    case cudaMemoryTypeManaged:
      return {Memory::managed};
    case cudaMemoryTypeHost:
      return {Memory::pinned};
    default:
      return {};
  }
}

std::shared_ptr<void> CudaRuntime::make_stream() {
  const Scope current(*this, nullptr);
  cudaStream_t made = nullptr;
  check(cudaStreamCreateWithFlags(&made, cudaStreamNonBlocking), "making a stream");
  return {made, deleter_in(context_, cudaStreamDestroy)};
}

bool CudaRuntime::check_stream(GpuStream stream) {
  if (stream == nullptr) return false;
  const Scope current(*this, stream, true, Callers::this_gpu);
  cudaStreamCaptureStatus capture = cudaStreamCaptureStatusNone;
  check(cudaStreamIsCapturing(this->stream(), &capture), "looking up the option stream");
  // Such a stream does not tell its GPU, but refuses the kernels of any other.
  if (capture != cudaStreamCaptureStatusNone) return true;
  if (const std::optional<int> owner = context_->other_gpu_of(this->stream(), ordinal_)) {
    fail(DFFT_ERROR_ARGUMENT, "option stream belongs to cuda:", *owner,
         ", but the work is for cuda:", ordinal_, "; pass a stream of that GPU");
  }
  return false;
}

std::shared_ptr<const Event> CudaRuntime::record_event() {
  PrimaryContext::relax_capture_mode();
  return std::make_shared<CudaEvent>(context_, stream());
}

void CudaRuntime::wait_event(const Event& event) {
  check(cudaStreamWaitEvent(stream(), static_cast<const CudaEvent&>(event).get()),
        "ordering streams");
}

void CudaRuntime::finish() {
  if (scope() == nullptr) return;
  PrimaryContext::relax_capture_mode();
  check(cudaStreamSynchronize(stream()), "working");
}

void CudaRuntime::copy(const std::byte* from, std::byte* to, Index bytes, StoreMode /*store*/) {
  if (bytes == 0) return;
  in_stream([&](cudaStream_t stream) {
    PrimaryContext::relax_capture_mode();
    check(cudaMemcpyAsync(to, from, bytes, cudaMemcpyDefault, stream), "copying");
  });
}

std::shared_ptr<std::byte> CudaRuntime::try_allocate(Memory memory, Index bytes) {
  const Scope current(*this, nullptr);
  void* data = nullptr;
  const std::size_t size = std::max<Index>(bytes, 1);
  const cudaError_t result = memory == Memory::device ? cudaMalloc(&data, size)
                             : memory == Memory::managed
                                 ? cudaMallocManaged(&data, size, cudaMemAttachGlobal)
                                 : cudaHostAlloc(&data, size, cudaHostAllocPortable);
  if (result == cudaErrorMemoryAllocation) return nullptr;
  check(result, "allocating");
  return {static_cast<std::byte*>(data), [this, memory](std::byte* freed) {
            release_when_idle([&] { (memory == Memory::pinned ? cudaFreeHost : cudaFree)(freed); });
          }};
}

std::shared_ptr<std::byte> CudaRuntime::allocate_as(Memory memory, Index bytes) {
  do {
    if (auto data = try_allocate(memory, bytes)) return data;
  } while (trim());
  fail(DFFT_ERROR_MEMORY,
       memory == Memory::pinned ? "the host cannot pin " : concat(describe(), " has no room for "),
       bytes, " more bytes; free some memory, or work on smaller arrays");
}

Index CudaRuntime::free_bytes() {
  const Scope current(*this, nullptr);
  std::size_t unused = 0;
  std::size_t total = 0;
  check(cudaMemGetInfo(&unused, &total), "asking for its free memory");
  return static_cast<Index>(unused);
}

bool CudaRuntime::trim() {
  Blocks dropped;
  const std::lock_guard lock(idle_mutex_);
  dropped.swap(idle_);
  return !dropped.empty();
}

// The smallest idle block that can be used without waiting, or else a new one. Work in one stream
// shares a block; the host may write to pinned memory only once its last use has ended.
CudaRuntime::Blocks CudaRuntime::take_block(Memory memory, Index bytes) {
  const bool in_order = memory == Memory::device && scope() != nullptr;
  const unsigned long long id = in_order ? stream_id() : 0;
  const auto is_free = [](const PooledBlock& block) {
    return !block.last_use || block.last_use->reached();
  };
  Blocks taken;
  Blocks outgrown;
  {
    const std::lock_guard lock(idle_mutex_);
    const auto found = std::ranges::find_if(idle_, [&](const PooledBlock& block) {
      return block.memory == memory && block.bytes >= bytes &&
             ((in_order && block.stream_id == id) || is_free(block));
    });
    if (found != idle_.end()) {
      taken.splice(taken.end(), idle_, found);
      return taken;
    }
    const bool may_free = scope() == nullptr || scope()->may_wait;
    for (auto next = idle_.begin(); may_free && next != idle_.end();) {
      const auto block = next++;
      if (block->memory == memory && is_free(*block)) outgrown.splice(outgrown.end(), idle_, block);
    }
  }
  outgrown.clear();
  const Index roomy = borrowed_bytes(bytes);
  if (auto data = try_allocate(memory, roomy)) return {{memory, roomy, std::move(data)}};
  return {{memory, bytes, allocate_as(memory, bytes)}};
}

void CudaRuntime::give_back(Blocks& lent) noexcept {
  PooledBlock& block = lent.front();
  try {
    block.last_use = scope() != nullptr ? record_event() : nullptr;
    block.stream_id = scope() != nullptr ? stream_id() : 0;
  } catch (const std::exception&) {
    return lent.clear();
  }
  if (!block.last_use && block.memory == Memory::device) release_when_idle([] {});
  const std::lock_guard lock(idle_mutex_);
  idle_.merge(lent, [](const PooledBlock& a, const PooledBlock& b) { return a.bytes < b.bytes; });
}

// A graph runs at any later time, so it gets nodes that allocate and free, and nothing from the
// pool.
std::shared_ptr<std::byte> CudaRuntime::allocate_in_graph(Index bytes) {
  void* data = nullptr;
  check(cudaMallocAsync(&data, std::max<Index>(bytes, 1), stream()), "allocating in a graph");
  return {static_cast<std::byte*>(data),
          [own = stream()](std::byte* freed) { cudaFreeAsync(freed, own); }};
}

std::shared_ptr<std::byte> CudaRuntime::borrow_as(Memory memory, Index bytes) {
  if (scope() != nullptr && scope()->capturing) return allocate_in_graph(bytes);
  Blocks lent = take_block(memory, bytes);
  std::byte* data = lent.front().data.get();
  return {data, [this, own = std::move(lent)](std::byte* /*data*/) mutable { give_back(own); }};
}

}  // namespace dfft::cuda
