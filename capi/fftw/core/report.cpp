#include "report.hpp"

#include <unistd.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <cstdio>
#include <cstdlib>
#include <map>
#include <vector>

#include "shared.hpp"

namespace dfft::fftw {
namespace {

struct Usages {
  // A forked child reports only what it has done itself.
  Usages() {
    static Usages* const self = this;
    pthread_atfork(nullptr, nullptr, [] {
      for (auto& [name, usage] : self->by_name) {
        for (Counter* counter : {&usage.planning, &usage.running})
          counter->calls = counter->nanoseconds = 0;
      }
    });
  }

  std::map<std::string, Usage> by_name;
};

struct Row {
  double runs, seconds, plans, planning_seconds;
  std::string name;

  std::string text() const {
    std::array<char, 96> numbers{};
    std::snprintf(numbers.data(), numbers.size(), "%10.0f %11.6f %11.2f %7.0f %11.6f  ", runs,
                  seconds, 1e6 * seconds / std::max(runs, 1.0), plans, planning_seconds);
    return numbers.data() + name + "\n";
  }
};

std::vector<Row> rows_so_far() {
  const Shared<Usages> usages;
  std::vector<Row> rows;
  const auto number = [](std::int64_t count) { return static_cast<double>(count); };
  for (const auto& [name, usage] : usages->by_name) {
    const auto& [planning, running] = usage;
    if (planning.calls + running.calls == 0) continue;
    rows.push_back({number(running.calls), 1e-9 * number(running.nanoseconds),
                    number(planning.calls), 1e-9 * number(planning.nanoseconds), name});
  }
  return rows;
}

// Runs after the program's own exit handlers. One write keeps the tables of ranks apart.
[[gnu::destructor]] void print_report() try {
  if (!is_reporting()) return;
  std::vector<Row> rows = rows_so_far();
  if (rows.empty()) return;
  std::ranges::stable_sort(rows, std::greater{}, &Row::seconds);
  std::string text = std::string("dfft fftw: the transforms of ") + program_invocation_short_name +
                     ", process " + std::to_string(getpid()) +
                     "\n      runs     seconds     us each   plans     seconds  transform\n";
  Row total{0, 0, 0, 0, "total"};
  for (const Row& row : rows) {
    text += row.text();
    total.runs += row.runs;
    total.seconds += row.seconds;
    total.plans += row.plans;
    total.planning_seconds += row.planning_seconds;
  }
  std::fputs((text + total.text()).c_str(), stderr);
} catch (const std::exception&) {
  std::fputs("dfft fftw: no memory is left for the report\n", stderr);
}

}  // namespace

bool is_reporting() {
  static const bool asked = [] {
    const char* text = std::getenv("DFFT_FFTW_REPORT");
    return text != nullptr && std::string_view(text) == "1";
  }();
  return asked;
}

Usage& usage_of(const std::string& name) { return Shared<Usages>()->by_name[name]; }

}  // namespace dfft::fftw
