// When MPI_Init would end the process rather than return an error.
#pragma once

namespace dfft::mpi {

// Fails with DFFT_ERROR_UNAVAILABLE in those cases. Otherwise it notes for later processes of this
// rank that MPI has been started.
void claim_start();

}  // namespace dfft::mpi
