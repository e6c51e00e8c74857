// One of DFFT_PARTS parts of all the lengths up to 4096 that the header takes.
#include <utility>

#include "make_case.cuh"

namespace dfft::test {
namespace {

constexpr int kLengths = 248;

// In ascending order, from 0.
constexpr int length_at(int number) {
  int length = 0;
  while (number >= 0) {
    int rest = ++length;
    for (const int prime : {2, 3, 5, 7}) {
      while (rest % prime == 0) rest /= prime;
    }
    if (rest == 1) --number;
  }
  return length;
}
static_assert(length_at(kLengths - 1) == 4096 && kLengths % DFFT_PARTS == 0);

template <int... kNumbers>
std::vector<Case> part(std::integer_sequence<int, kNumbers...> /*numbers*/) {
  std::vector<Case> all;
  add_lengths<length_at(kNumbers * DFFT_PARTS + DFFT_PART - 1)...>(all);
  return all;
}

}  // namespace

std::vector<Case> cases() { return part(std::make_integer_sequence<int, kLengths / DFFT_PARTS>{}); }

}  // namespace dfft::test
