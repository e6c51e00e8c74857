// Where ranks that are threads of one process meet.
#pragma once

#include <functional>

#include "comm/rendezvous.hpp"

namespace dfft {

// Runs `join` on `size` threads at once, each with a rank of its own, and waits for them all. If
// any fails, the others stop waiting for it, and the first failure is thrown.
void join_as_threads(int size, const std::function<void(comm::Rendezvous&)>& join);

}  // namespace dfft
