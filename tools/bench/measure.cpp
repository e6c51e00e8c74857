#include "measure.hpp"

#include <sched.h>

#include <algorithm>
#include <array>
#include <chrono>
#include <cmath>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <fstream>
#include <map>
#include <stdexcept>

namespace dfft::bench {

double now() {
  return std::chrono::duration<double>(std::chrono::steady_clock::now().time_since_epoch()).count();
}

std::vector<Rounds> take_turns(const std::vector<Contender>& contenders, int rounds) {
  constexpr double kShortestTurn = 3e-3;
  std::vector<std::int64_t> calls(contenders.size(), 1);
  for (std::size_t i = 0; i < contenders.size(); ++i) {
    contenders[i](1);
    while (contenders[i](calls[i]) < kShortestTurn) calls[i] *= 2;
  }
  std::vector<Rounds> seconds(contenders.size());
  for (int round = 0; round < rounds; ++round) {
    for (std::size_t i = 0; i < contenders.size(); ++i) {
      seconds[i].push_back(contenders[i](calls[i]) / static_cast<double>(calls[i]));
    }
  }
  return seconds;
}

std::string Spread::text() const {
  std::array<char, 64> text{};
  std::snprintf(text.data(), text.size(), "%.2f (%.2f-%.2f)", median, low, high);
  return text.data();
}

Spread spread_of(std::vector<double> values) {
  std::ranges::sort(values);
  const std::size_t last = values.size() - 1;
  return {values[last / 2], values[last / 4], values[last - last / 4]};
}

Spread speedup(const Rounds& ours, const Rounds& peer) {
  std::vector<double> ratios(ours.size());
  std::ranges::transform(peer, ours, ratios.begin(), std::divides{});
  return spread_of(ratios);
}

double geometric_mean(const std::vector<double>& values) {
  double sum = 0;
  for (const double value : values) sum += std::log(value);
  return std::exp(sum / static_cast<double>(values.size()));
}

std::string duration_text(double seconds) {
  const char* unit = "s";
  for (const char* smaller : {"ms", "us", "ns"}) {
    if (seconds >= 1) break;
    seconds *= 1000;
    unit = smaller;
  }
  std::array<char, 32> text{};
  const int decimals = seconds < 10 ? 2 : seconds < 100 ? 1 : 0;
  std::snprintf(text.data(), text.size(), "%.*f %s", decimals, seconds, unit);
  return text.data();
}

std::string processor_name() {
  std::map<std::string, std::string> facts;
  std::ifstream lines("/proc/cpuinfo");
  for (std::string key, value; std::getline(lines, key, ':') && std::getline(lines, value);)
    facts.emplace(key.substr(0, key.find('\t')), value);
  return "the" + facts["model name"] + " of family" + facts["cpu family"] + ", model" +
         facts["model"];
}

void check(dfft_status status) {
  if (status != DFFT_OK) throw std::runtime_error(dfft_last_error());
}

void require_real_fftw(const char* version) {
  if (std::string_view(version).find("dfft") == std::string_view::npos) return;
  throw std::runtime_error("the peer is dfft itself; take lib/dfft/fftw out of LD_LIBRARY_PATH");
}

void pin_to_cpus(int count) {
  cpu_set_t cpus;
  if (sched_getaffinity(0, sizeof cpus, &cpus) != 0) return;
  for (int cpu = 0; cpu < CPU_SETSIZE; ++cpu) {
    if (CPU_ISSET(cpu, &cpus) && count-- <= 0) CPU_CLR(cpu, &cpus);
  }
  sched_setaffinity(0, sizeof cpus, &cpus);
}

void FreeMemory::operator()(std::byte* memory) const { std::free(memory); }

Memory allocate(std::int64_t bytes) {
  constexpr std::size_t kPageBytes = 4096;
  const std::size_t rounded = (bytes / kPageBytes + 1) * kPageBytes;
  Memory memory(static_cast<std::byte*>(std::aligned_alloc(kPageBytes, rounded)));
  if (!memory) throw std::bad_alloc();
  std::memset(memory.get(), 1, rounded);
  return memory;
}

}  // namespace dfft::bench
