// Keeping the host's floating-point environment and dfft's arithmetic from harming each other.
#pragma once

#include <cfenv>

namespace dfft {

// Within its scope no exception traps, and those that are raised are forgotten at its end. Vector
// code computes lanes that it then discards or redoes, so their exceptions say nothing of a result.
class NonStopFloatingPoint {
 public:
  NonStopFloatingPoint() { std::feholdexcept(&host_); }
  ~NonStopFloatingPoint() { std::fesetenv(&host_); }

  NonStopFloatingPoint(const NonStopFloatingPoint&) = delete;
  NonStopFloatingPoint& operator=(const NonStopFloatingPoint&) = delete;

 private:
  std::fenv_t host_{};
};

// Also rounds to nearest and keeps subnormals, so that a plan's tables do not depend on the host's
// mode. Series such as the Bessel function's do not even converge under directed rounding.
class DefaultFloatingPoint : NonStopFloatingPoint {
 public:
  DefaultFloatingPoint() { std::fesetenv(FE_DFL_ENV); }
};

}  // namespace dfft
