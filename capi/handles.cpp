#include "handles.hpp"

namespace dfft::capi {
namespace {

std::string_view name_of(HandleKind kind) {
  switch (kind) {
    case HandleKind::context:
      return "context";
    case HandleKind::plan:
      return "plan";
    case HandleKind::options:
      return "options";
    case HandleKind::request:
      return "request";
    case HandleKind::reducer:
      return "reducer";
    case HandleKind::broadcaster:
      return "broadcaster";
    case HandleKind::stream:
      return "stream";
    case HandleKind::buffer:
      return "buffer";
    default:
      return "";
  }
}

}  // namespace

void refuse_handle(const void* handle, HandleKind wanted) {
  const std::string_view found = name_of(kind_of(handle));
  const std::string what = handle == nullptr ? "NULL"
                           : found.empty()   ? "not a live handle"
                                             : concat("a dfft_", found, " handle");
  fail(DFFT_ERROR_ARGUMENT, name_of(wanted), " is ", what, "; pass a dfft_", name_of(wanted),
       " that has been created and not destroyed");
}

}  // namespace dfft::capi
