// The libraries that bench-local races against. All but FFTW are loaded only where they are found.
#pragma once

#include <dlfcn.h>

#include <optional>
#include <stdexcept>

#include "local_contenders.hpp"
#include "measure.hpp"

namespace dfft::bench {

// One case, on the buffers that all contenders share. Planning may overwrite both.
struct Trial {
  const LocalCase& job;
  const Sides& sides;
  int threads;
  void* in;
  void* out;
};

struct Peer {
  std::string name;
  std::function<Contender(const Trial&)> plan;  // gives none for a case that the peer lacks
};

// Remembers FFTW's measurements between runs, in files that start with `wisdom`, unless it is
// empty.
Peer fftw_peer(const std::string& wisdom);
// From a folder of install-peers. Its fftw/lib and ipp belong in LD_LIBRARY_PATH.
std::optional<Peer> mkl_peer(const std::string& folder);
std::optional<Peer> ipp_peer(const std::string& folder);
std::optional<Peer> ducc_peer(const std::string& folder);

template <class Function>
Function* function_in(void* library, const char* name) {
  void* found = dlsym(library, name);
  if (found == nullptr) throw std::runtime_error(dlerror());
  return reinterpret_cast<Function*>(found);
}

}  // namespace dfft::bench
