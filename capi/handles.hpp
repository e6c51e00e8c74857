// What the opaque handles of dfft.h point to.
#pragma once

#include <cstdint>
#include <cstring>
#include <memory>

#include "core/error.hpp"
#include "core/options/options.hpp"
#include "dfft/dfft.h"
#include "runtime/context.hpp"

namespace dfft::spectral {
struct SpectralRequest;
}

namespace dfft::capi {

// The first word of every handle. Bindings pass handles as plain pointers, so kinds get mixed up.
enum class HandleKind : std::uint64_t {
  destroyed = 0,
  context = 0x6466667463747874,
  plan = 0x64666674706c616e,
  options = 0x646666746f707473,
  request = 0x6466667472717374,
  reducer = 0x6466667472646372,
  broadcaster = 0x6466667462637374,
  stream = 0x646666747374726d,
  buffer = 0x6466667462756666,
};

template <HandleKind kOwnKind>
struct Handle {
  static constexpr HandleKind kKind = kOwnKind;

  ~Handle() { kind = HandleKind::destroyed; }

  volatile HandleKind kind = kKind;
};

inline HandleKind kind_of(const void* handle) {
  HandleKind kind = HandleKind::destroyed;
  if (handle != nullptr) std::memcpy(&kind, handle, sizeof kind);
  return kind;
}

template <class Object>
bool is_valid(const Object* handle) {
  return kind_of(handle) == Object::kKind;
}

[[noreturn]] void refuse_handle(const void* handle, HandleKind wanted);

template <class Object>
Object& unwrap(Object* handle) {
  if (!is_valid(handle)) refuse_handle(handle, Object::kKind);
  return *handle;
}

// Leaves alone NULL and handles of another kind.
template <class Object>
void destroy(Object* handle) noexcept {
  if (is_valid(handle)) delete handle;
}

// Before a handle goes, or is used out of turn: waits for the work in the background that uses it.
inline void wait_for_users(Context& context, const void* handle) noexcept {
  if (context.background().has_pending(handle)) context.group().drain();
}

// Who takes part in a request's work, besides this rank.
enum class Participants { none, peer, group };

}  // namespace dfft::capi

struct dfft_options_s : dfft::capi::Handle<dfft::capi::HandleKind::options> {
  dfft::Options options;
};

// Plans and requests share the Context, so handles may be destroyed in any order.
struct dfft_context_s : dfft::capi::Handle<dfft::capi::HandleKind::context> {
  std::shared_ptr<dfft::Context> context;
};

struct dfft_plan_s : dfft::capi::Handle<dfft::capi::HandleKind::plan> {
  ~dfft_plan_s() {
    if (context) dfft::capi::wait_for_users(*context, this);
  }

  std::shared_ptr<dfft::Context> context;
  std::shared_ptr<const dfft::Plan> plan;
  std::shared_ptr<const dfft::spectral::SpectralRequest> request;  // of a spectral plan
  bool runs_at_once = false;  // on this rank's CPU alone, and untimed
};

struct dfft_buffer_s : dfft::capi::Handle<dfft::capi::HandleKind::buffer> {
  std::shared_ptr<dfft::Context> context;
  std::shared_ptr<std::byte> memory;
};

struct dfft_request_s : dfft::capi::Handle<dfft::capi::HandleKind::request> {
  dfft_request_s(std::shared_ptr<dfft::Context> owner, dfft::BackgroundWork::Entry entry)
      : context(std::move(owner)), entry_ref(context->background().add(std::move(entry))) {}
  ~dfft_request_s() {
    // Whoever has cancelled work expects it to fail.
    const bool heard = !outcome || (cancelled && outcome->ready());
    heard ? context->background().forget(entry_ref) : context->background().detach(entry_ref);
  }

  void wait() const { context->group().progress().wait(*outcome); }

  std::shared_ptr<dfft::Context> context;
  dfft::BackgroundWork::EntryRef entry_ref;
  dfft::capi::Participants participants = dfft::capi::Participants::none;
  bool cancelled = false;
  std::shared_ptr<const dfft::WorkResult> outcome;  // until the caller has heard it
};

namespace dfft::capi {

inline const Options& options_or_defaults(dfft_options options) {
  return options == nullptr ? Options::none() : unwrap(options).options;
}

}  // namespace dfft::capi
