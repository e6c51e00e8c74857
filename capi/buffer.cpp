// Entry points for memory.
#include "core/buffer.hpp"

#include "guard.hpp"

using namespace dfft;
using namespace dfft::capi;

namespace {

std::shared_ptr<std::byte> allocate(Context& context, dfft_memory memory, Index bytes,
                                    const Options& options) {
  if (memory < DFFT_MEMORY_HOST || memory > DFFT_MEMORY_MANAGED) {
    fail(DFFT_ERROR_ARGUMENT, "memory is ", memory, "; pass a constant such as DFFT_MEMORY_DEVICE");
  }
  if (bytes < 0) fail(DFFT_ERROR_ARGUMENT, "bytes is ", bytes, "; it cannot be negative");
  if (context.gpus() == nullptr || memory == DFFT_MEMORY_HOST) return context.cpu().allocate(bytes);
  const GpuSet& gpu_set = context.gpus()->gpu_set();
  const int position =
      options.has(Key::gpu)
          ? gpu_set.position_of(static_cast<int>(options.integer(Key::gpu)), "option gpu asks for")
          : 0;
  return gpu_set[position].gpu->allocate_as(static_cast<Memory>(memory), bytes);
}

// A copy between two GPUs goes into a stream of the target's.
GpuSubmitter::Submission order_of_copy(const GpuSubmitter& gpus, const void* from, const void* to,
                                       const Options& options) {
  Gpu& first = gpus.gpu_set().first();
  const PointerAttributes source = first.locate(from);
  const PointerAttributes target = first.locate(to);
  const GpuSubmitter::Submission submission = gpus.read_submission(
      options, false, gpus.owner_of({target.memory == Memory::device ? to : from}).position);
  const Gpu::Scope scope(first, nullptr, submission.waits);
  if (source.memory == Memory::host || target.memory == Memory::host ||
      (source.on_host() && target.on_host())) {
    require_waiting(first, "one end is pageable memory, or both are on the host");
  }
  return submission;
}

}  // namespace

dfft_status dfft_buffer_create(dfft_context context, dfft_memory memory, int64_t bytes,
                               dfft_options options, dfft_buffer* buffer) {
  clear_output(buffer);
  return guarded(__func__, context_of(context), [&] {
    required(buffer, "buffer");
    auto handle = std::make_unique<dfft_buffer_s>();
    handle->context = unwrap(context).context;
    handle->memory = allocate(*handle->context, memory, bytes, options_or_defaults(options));
    *buffer = handle.release();
  });
}

dfft_status dfft_buffer_pointer(dfft_buffer buffer, void** pointer) {
  return guarded(__func__, context_of(buffer),
                 [&] { *required(pointer, "pointer") = unwrap(buffer).memory.get(); });
}

void dfft_buffer_destroy(dfft_buffer buffer) { destroy(buffer); }

dfft_status dfft_copy(dfft_context context, const void* from, void* to, int64_t bytes,
                      dfft_options options, dfft_request* request) {
  clear_output(request);
  return guarded(__func__, context_of(context), [&] {
    const std::shared_ptr<Context>& owner = unwrap(context).context;
    const Options& given = options_or_defaults(options);
    if (bytes < 0) fail(DFFT_ERROR_ARGUMENT, "bytes is ", bytes, "; it cannot be negative");
    comm::check_buffer(from, bytes, "from");
    comm::check_buffer(to, bytes, "to");
    const auto distance = static_cast<Index>(reinterpret_cast<std::uintptr_t>(to) -
                                             reinterpret_cast<std::uintptr_t>(from));
    if (distance < bytes && distance > -bytes) {
      fail(DFFT_ERROR_ARGUMENT, "from and to overlap (to is ", distance,
           " bytes from from); pass separate buffers");
    }
    owner->report_detached(false);
    const auto copy_on = [=](Device& device) {
      return [=, &device] {
        device.copy(static_cast<const std::byte*>(from), static_cast<std::byte*>(to), bytes,
                    StoreMode::cached);
      };
    };
    if (const GpuSubmitter* gpus = owner->gpus()) {
      const GpuSubmitter::Submission submission = order_of_copy(*gpus, from, to, given);
      return run_on_gpu({"dfft_copy"}, owner, submission, request,
                        copy_on(*submission.member->gpu));
    }
    check_completion(given);
    if (request == nullptr) return copy_on(owner->cpu())();
    start_request(request, owner, {"dfft_copy"},
                  [&] { return owner->worker().submit(copy_on(owner->cpu())); });
  });
}
