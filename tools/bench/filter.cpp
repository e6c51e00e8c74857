// A float32 filter with a response for each channel, beside two transforms of FFTW or MKL with a
// multiplication between them, on one thread:
//   bench-filter [BATCHxCHANNELSxSAMPLES [FOLDER]]
// FOLDER is a conda environment with mkl.
#include <cmath>
#include <cstdio>
#include <dfft/dfft.hpp>
#include <random>

#include "peers.hpp"

namespace dfft::bench {
namespace {

constexpr int kRounds = 15;

__attribute__((target_clones("avx512f", "avx2", "default"))) void multiply(
    float* __restrict bins, const float* __restrict factors, std::int64_t count, float scale) {
  for (std::int64_t i = 0; i < 2 * count; i += 2) {
    const float re = bins[i] * scale, im = bins[i + 1] * scale;
    bins[i] = re * factors[i] - im * factors[i + 1];
    bins[i + 1] = re * factors[i + 1] + im * factors[i];
  }
}

float* reals(const Memory& memory) { return reinterpret_cast<float*>(memory.get()); }

void compare(const std::string& extents, const std::vector<Peer>& peers) {
  const Shape shape = LocalCase::parse("float32:" + extents).shape;
  if (shape.size() != 3) throw std::invalid_argument("the shape needs three extents");
  const Context context{{"threads", 1}};
  const Plan plan = Plan::filter(context, Dtype::float32, shape, {2}, {{"channel_axes", 1}});
  const std::int64_t count = plan.signal().count, bins = plan.response().count;
  const Memory in = allocate(4 * count), out = allocate(4 * count), response = allocate(8 * bins);
  const Memory spectra = allocate(8 * bins * shape[0]), peers_out = allocate(4 * count);

  std::vector<Contender> contenders = {timed([&] {
    plan.apply({reals(in), count}, {response.get(), bins, Dtype::complex64}, {reals(out), count});
  })};
  const Contender product = timed([&] {
    for (std::int64_t item = 0; item < shape[0]; ++item)
      multiply(reals(spectra) + 2 * bins * item, reals(response), bins,
               1 / static_cast<float>(shape[2]));
  });
  for (const Peer& peer : peers) {
    const auto transform = [&](const char* direction, const Memory& from, const Memory& to) {
      const LocalCase job = LocalCase::parse("float32:" + std::to_string(shape[0] * shape[1]) +
                                             "x" + std::to_string(shape[2]) + direction);
      return peer.plan({job, DfftTransform(context.get(), job).sides(), 1, from.get(), to.get()});
    };
    contenders.emplace_back([product, there = transform("", in, spectra),
                             back = transform(":inverse", spectra, peers_out)](std::int64_t calls) {
      double seconds = 0;
      for (; calls > 0; --calls) {
        for (const Contender* step : {&there, &product, &back}) seconds += (*step)(1);
      }
      return seconds;
    });
  }
  std::minstd_rand random(1);  // NOLINT(bugprone-random-generator-seed): runs are alike
  const auto noise = [&] { return std::uniform_real_distribution<float>(-1, 1)(random); };
  std::generate_n(reals(in), count, noise);
  std::generate_n(reals(response), 2 * bins, noise);

  const std::vector<Rounds> rounds = take_turns(contenders, kRounds);
  std::printf("dfft %s\n", duration_text(spread_of(rounds[0]).median).c_str());
  for (std::size_t i = 0; i < peers.size(); ++i) {
    contenders[i + 1](1);
    const auto is_near = [](float a, float b) { return std::abs(a - b) < 1e-5; };
    if (!std::equal(reals(out), reals(out) + count, reals(peers_out), is_near))
      throw std::runtime_error("dfft and " + peers[i].name + " give different results");
    std::printf("%s %s, speed-up %s\n", peers[i].name.c_str(),
                duration_text(spread_of(rounds[i + 1]).median).c_str(),
                speedup(rounds[0], rounds[i + 1]).text().c_str());
  }
}

}  // namespace
}  // namespace dfft::bench

int main(int argc, char** argv) {
  using namespace dfft::bench;
  try {
    pin_to_cpus(1);
    std::vector<Peer> peers = {fftw_peer("")};
    if (const std::optional<Peer> mkl = argc > 2 ? mkl_peer(argv[2]) : std::nullopt)
      peers.push_back(*mkl);
    compare(argc > 1 ? argv[1] : "256x64x4096", peers);
  } catch (const std::exception& error) {
    std::fprintf(stderr, "bench-filter: %s\n", error.what());
    return 1;
  }
  return 0;
}
