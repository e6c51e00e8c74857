// What nvcc compiles and a real GPU runs: one case of each kind of pass and exchange.
#include "make_case.cuh"

namespace dfft::test {

std::vector<Case> cases() {
  return {
      complex_case<256, double>(), complex_case<1024, float>(),
      complex_case<4096, double>(),  // in two parts
      complex_case<420, float>(),    // with idle threads
      real_case<512, float>(), real_case<45, double>(), real_case<64, double>(),  // by shuffles
      // In dynamic shared memory, of which every GPU has so much.
      complex_case<7168, float, 32, Exchange::kAutomatic, device::Twiddles::kPowers, 64 << 10>(),
      bluestein_case<176, float, BlockFft<384, float, 24>>(), thread_case<14, float>()};
}

}  // namespace dfft::test
