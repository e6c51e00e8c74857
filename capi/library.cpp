// Entry points that need no handle.
#include "core/dtype.hpp"
#include "core/os/log.hpp"
#include "guard.hpp"
#include "runtime/modules.hpp"

using namespace dfft;
using namespace dfft::capi;

int32_t dfft_version(void) { return DFFT_VERSION_NUMBER; }

const char* dfft_last_error(void) { return last_error(); }

const char* dfft_status_name(dfft_status status) { return status_name(status); }

dfft_status dfft_dtype_bytes(dfft_dtype dtype, int64_t* bytes) {
  return guarded(__func__, [&] { *required(bytes, "bytes") = bytes_of(to_dtype(dtype)); });
}

dfft_status dfft_set_log_callback(dfft_log_callback callback, void* user) {
  return guarded(__func__, [&] { set_log_callback(callback, user); });
}

dfft_status dfft_module_load(const char* name) {
  return guarded(__func__, [&] { load_module(required(name, "name")); });
}
