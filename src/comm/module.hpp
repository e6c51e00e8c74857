// What the library and a module that it loads know of each other. Both come from one build, so C++
// objects and exceptions pass between them; but a module has its own copy of any code that it
// links, and reaches the library's state through LibraryServices alone.
#pragma once

#include <memory>
#include <optional>
#include <string>
#include <string_view>

#include "comm/gpu/gpu_transport.hpp"
#include "comm/rendezvous.hpp"

namespace dfft::comm {

// Raise the revision with any change to this header or to those that it includes.
constexpr std::string_view kModuleVersion = DFFT_RELEASE " revision 3";

struct LibraryServices {
  bool (*in_background)() noexcept;  // as Worker's
  bool (*some_wait_timed_out)() noexcept;
  void (*copy)(const std::byte* from, std::byte* to, Index bytes, StoreMode store);  // as the CPU's
};

struct TransportSettings {
  double timeout_seconds = 0;
  bool one_host = false;
  std::string interface = {};        // empty: the library chooses
  std::optional<int> mpi_comm = {};  // a Fortran handle
};

// An outside library that moves bytes. Its transports may outlive it.
class TransportLibrary {
 public:
  virtual ~TransportLibrary() = default;

  // Collective. A new transport among `ranks`, apart from any other.
  virtual std::unique_ptr<Transport> connect(Rendezvous& ranks) = 0;
  // A transport among all the ranks that the library knows by itself, if it does. At most once.
  virtual std::unique_ptr<Transport> launched_ranks() { return nullptr; }
};

struct Module {
  const char* version;  // first, whatever else changes
  // Fails with DFFT_ERROR_UNAVAILABLE if the library cannot work in this process. Starts nothing.
  void (*check)();

  // MPI and Gloo.
  std::shared_ptr<TransportLibrary> (*open)(const TransportSettings& settings,
                                            const LibraryServices& services) = nullptr;
  // CUDA.
  int (*gpu_count)() = nullptr;
  std::unique_ptr<Gpu> (*open_gpu)(int ordinal, const GpuSettings& settings) = nullptr;
  // NCCL. Collective; takes `host` over only if it succeeds.
  std::unique_ptr<GpuTransport> (*connect_gpus)(Rendezvous& ranks, std::unique_ptr<Transport>& host,
                                                Gpu& gpu, double timeout_seconds) = nullptr;
};

constexpr const char* kModuleEntryName = "dfft_module_entry";

}  // namespace dfft::comm

// The one symbol that a module exports.
extern "C" DFFT_API const dfft::comm::Module* dfft_module_entry();
