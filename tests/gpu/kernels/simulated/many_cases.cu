// What the simulator runs: every power of two, mixed lengths, and other settings than the default.
#include "../make_case.cuh"

namespace dfft::test {

std::vector<Case> cases() {
  constexpr Exchange kShuffles = Exchange::kShuffles;
  std::vector<Case> all = {
      complex_case<25, float>(), complex_case<1000, float>(), complex_case<2401, float>(),
      complex_case<2520, float>(), complex_case<35, double>(), complex_case<2187, double>(),
      complex_case<3125, double>(), real_case<105, float>(), real_case<960, float>(),
      real_case<30, double>(), real_case<3675, double>(),
      // Elements per thread
      complex_case<8, float, 1>(), complex_case<256, double, 4>(), complex_case<1024, float, 32>(),
      real_case<24, float, 3>(),
      // Exchanges
      complex_case<256, double, 16, kShuffles>(), complex_case<1024, float, 32, kShuffles>(),
      real_case<192, float, 48, kShuffles>(), complex_case<16, float, 4, Exchange::kSharedMemory>(),
      // The longest rows, twiddles as powers, and Bluestein's algorithm
      complex_case<16384, float>(), real_case<16384, double>(),
      complex_case<8192, float, 32, Exchange::kAutomatic, device::Twiddles::kPowers, 99 << 10>(),
      bluestein_case<176, float, BlockFft<384, float, 24>>(),
      bluestein_case<88, double, BlockFft<192, double, 24>>(),
      // Single threads
      thread_case<32, float>(), thread_case<21, float>(), thread_case<25, double>(),
      real_thread_case<32, double>(), real_thread_case<27, float>(),
      real_thread_case<14, double>()};
  add_lengths<1, 2, 4, 8, 16, 32, 64, 128, 256, 512, 1024, 2048, 4096>(all);
  return all;
}

}  // namespace dfft::test
