// MPI or Gloo, as the library sees it through a module.
#pragma once

#include <memory>
#include <optional>
#include <string>

#include "comm/rendezvous.hpp"
#include "comm/transport.hpp"
#include "core/module.hpp"

namespace dfft::comm {

struct LibraryServices {
  bool (*in_background)() noexcept;  // as Worker's
  bool (*some_wait_timed_out)() noexcept;
  void (*copy)(const std::byte* from, std::byte* to, Index bytes, StoreMode store);  // as the CPU's
};

struct TransportSettings {
  double timeout_seconds = 0;
  bool one_host = false;
  int ranks_on_host = 1;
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

}  // namespace dfft::comm
