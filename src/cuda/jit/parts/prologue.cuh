// NVRTC has no standard headers, but has these under their C names. The build joins this file, the
// other parts and the headers that they include into one text.
#pragma once

// No kernel uses all the constants.
#ifdef __CUDACC__
#pragma nv_diag_suppress declared_but_not_referenced
#endif

namespace std {
using int32_t = int;
using int64_t = long;
using uint64_t = unsigned long;
using ::atan2;
using ::fma;
using ::frexp;
using ::isfinite;
using ::ldexp;
using ::log;
using ::rint;
using ::sqrt;
}  // namespace std
