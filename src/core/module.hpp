// What the library and a module that it loads know of each other. Both come from one build, so C++
// objects and exceptions pass between them; but a module has its own copy of any code that it
// links, and reaches the library's state through LibraryServices alone.
#pragma once

#include <memory>
#include <string_view>

#include "dfft/dfft.h"

namespace dfft {

class Gpu;
struct GpuSettings;

namespace comm {
class GpuTransport;
class Rendezvous;
class Transport;
class TransportLibrary;
struct LibraryServices;
struct TransportSettings;
}  // namespace comm

// Raise the revision with any change to a type that passes between the two.
constexpr std::string_view kModuleVersion = DFFT_RELEASE " revision 6";

struct Module {
  const char* version;  // first, whatever else changes
  // Fails with DFFT_ERROR_UNAVAILABLE if the library cannot work in this process. Starts nothing.
  void (*check)();

  // MPI and Gloo.
  std::shared_ptr<comm::TransportLibrary> (*open)(const comm::TransportSettings& settings,
                                                  const comm::LibraryServices& services) = nullptr;
  // CUDA. `toolkit` is the CUDART_VERSION that it was built with.
  int toolkit = 0;
  int (*gpu_count)() = nullptr;
  std::unique_ptr<Gpu> (*open_gpu)(int ordinal, const GpuSettings& settings) = nullptr;
  // NCCL. Collective; takes `host` over only if it succeeds.
  std::unique_ptr<comm::GpuTransport> (*connect_gpus)(comm::Rendezvous& ranks,
                                                      std::unique_ptr<comm::Transport>& host,
                                                      Gpu& gpu, double timeout_seconds) = nullptr;
};

constexpr const char* kModuleEntryName = "dfft_module_entry";

}  // namespace dfft

// The one symbol that a module exports.
extern "C" DFFT_API const dfft::Module* dfft_module_entry();
