// cuFFT, with FFTW's arithmetic in double precision.
#include <cufft.h>
#include <fftw3.h>

#include <algorithm>
#include <complex>
#include <utility>

#include "simulator/machine.hpp"

namespace simulator {
namespace {

using Number = std::complex<double>;
using Counts = std::vector<long long>;

// One side of a plan, with the batch as its first axis.
struct Array {
  Counts extent;
  Counts strides;  // bytes
  int reals;       // in an element
  bool single;

  std::size_t element_bytes() const { return reals * (single ? sizeof(float) : sizeof(double)); }

  long long count() const {
    long long product = 1;
    for (const long long each : extent) product *= each;
    return product;
  }

  long long offset_of(long long index) const {
    long long offset = 0;
    for (std::size_t axis = extent.size(); axis-- > 0; index /= extent[axis])
      offset += index % extent[axis] * strides[axis];
    return offset;
  }

  std::size_t span() const { return offset_of(count() - 1) + element_bytes(); }

  // visit(the element's parts, its number)
  template <class Visit>
  void for_each(void* first, const Visit& visit) const {
    for (long long row = 0, total = count(); row < total; row += extent.back()) {
      std::byte* element = static_cast<std::byte*>(first) + offset_of(row);
      for (long long i = row; i < row + extent.back(); ++i, element += strides.back()) {
        single ? visit(reinterpret_cast<float*>(element), i)
               : visit(reinterpret_cast<double*>(element), i);
      }
    }
  }

  std::vector<Number> read(void* first) const {
    std::vector<Number> values(count());
    for_each(first, [&](auto* parts, long long i) {
      values[i] = Number(parts[0], reals == 2 ? parts[1] : 0);
    });
    return values;
  }

  template <class Value>
  void write(void* first, const Value& value_at) const {
    for_each(first, [&]<class Real>(Real* parts, long long i) {
      parts[0] = static_cast<Real>(value_at(i).real());
      if (reals == 2) parts[1] = static_cast<Real>(value_at(i).imag());
    });
  }
};

struct Plan {
  int gpu;
  bool allocates = true;
  bool made = false;
  bool destroyed = false;
  cufftType type = CUFFT_C2C;
  Counts lengths = {};
  Array from = {};
  Array to = {};
  std::size_t work_bytes = 0;
  void* work_area = nullptr;
  cudaStream_t stream = nullptr;
};

std::vector<std::shared_ptr<Plan>>& plans() {
  static auto& all = *new std::vector<std::shared_ptr<Plan>>;
  return all;
}

const std::shared_ptr<Plan>& plan_of(cufftHandle handle) {
  require(handle >= 0 && handle < std::ssize(plans()) && plans()[handle],
          "a plan of cuFFT is used that does not exist");
  return plans()[handle];
}

Array array_of(Counts extent, const long long* embed, long long stride, long long distance,
               long long batch, int reals, bool single) {
  // Without an embedding, the stride and the distance are ignored.
  const Counts packed = extent;
  if (embed == nullptr) {
    embed = packed.data();
    stride = distance = 1;
    for (const long long side : packed) distance *= side;
  }
  require(stride > 0 && distance > 0, "cuFFT needs positive strides and distances");
  Array array{std::move(extent), {}, reals, single};
  const auto element = static_cast<long long>(array.element_bytes());
  for (std::size_t axis = array.extent.size(); axis-- > 0; stride *= embed[axis]) {
    require(embed[axis] >= array.extent[axis], "an embedding is smaller than its axis");
    array.strides.insert(array.strides.begin(), stride * element);
  }
  array.extent.insert(array.extent.begin(), batch);
  array.strides.insert(array.strides.begin(), distance * element);
  return array;
}

bool is_smooth(long long length) {
  for (long long factor = 2; factor <= 127; ++factor) {
    while (length % factor == 0) length /= factor;
  }
  return length == 1;
}

bool lie_alike(const Array& a, const Array& b) {
  for (std::size_t axis = 0; axis + 1 < a.extent.size(); ++axis) {
    if (a.extent[axis] > 1 && a.strides[axis] != b.strides[axis]) return false;
  }
  const auto is_dense = [](const Array& array) {
    return array.strides.back() == static_cast<long long>(array.element_bytes());
  };
  return a.reals == b.reals ? a.strides.back() == b.strides.back() : is_dense(a) && is_dense(b);
}

// The number of the element at minus the indices of element `index`, in a whole spectrum.
long long mirror_of(long long index, const Counts& lengths) {
  long long mirror = 0;
  long long weight = 1;
  for (auto length = lengths.rbegin(); length != lengths.rend();
       index /= *length, weight *= *length++) {
    mirror += (*length - index % *length) % *length * weight;
  }
  return mirror + index * weight;
}

std::vector<Number> whole_spectrum(const std::vector<Number>& half, const Counts& lengths) {
  const long long length = lengths.back();
  const long long kept = length / 2 + 1;
  const auto stored = [&](long long index) { return half[index / length * kept + index % length]; };
  std::vector<Number> whole(half.size() / kept * length);
  for (long long i = 0; i < std::ssize(whole); ++i) {
    const long long mirror = mirror_of(i, lengths);
    whole[i] = i % length < kept ? stored(i) : std::conj(stored(mirror));
    require(mirror % length >= kept || !(std::abs(whole[i] - std::conj(stored(mirror))) > 0),
            "the input of a real inverse is not Hermitian");
  }
  return whole;
}

void transform(std::vector<Number>& values, const Plan& plan, int sign) {
  const std::vector<int> lengths(plan.lengths.begin(), plan.lengths.end());
  const auto batch = static_cast<int>(plan.from.extent[0]);
  const auto distance = static_cast<int>(values.size() / batch);
  auto* data = reinterpret_cast<fftw_complex*>(values.data());
  if (std::string_view(fftw_version).ends_with("dfft"))
    violation("FFTW is dfft itself; take lib/dfft/fftw out of LD_LIBRARY_PATH");
  fftw_plan made =
      fftw_plan_many_dft(static_cast<int>(lengths.size()), lengths.data(), batch, data, nullptr, 1,
                         distance, data, nullptr, 1, distance, sign, FFTW_ESTIMATE);
  fftw_execute(made);
  fftw_destroy_plan(made);
}

// It reads and writes in two steps, between which other streams may run, and sees to it that none
// of them has touched its work area.
void start(const std::shared_ptr<Plan>& plan, void* from, void* to, int sign,
           const Access& access) {
  const auto values = std::make_shared<std::vector<Number>>();
  auto* const work = static_cast<unsigned char*>(plan->work_area);
  const auto token = static_cast<unsigned char>(random_source()());
  enqueue_work(queue_of(plan->stream), access, [=] {
    *values = plan->from.read(from);
    std::fill_n(work, plan->work_bytes, token);
    if (plan->to.reals == 2) return;
    *values = whole_spectrum(*values, plan->lengths);
    plan->from.write(from, [](long long /*index*/) { return Number(NAN, NAN); });
  });
  enqueue_work(queue_of(plan->stream), access, [=] {
    require(!plan->destroyed, "a plan of cuFFT was destroyed before its work had run");
    transform(*values, *plan, sign);
    const long long row = plan->to.extent.back();
    plan->to.write(
        to, [&](long long i) { return (*values)[i / row * plan->lengths.back() + i % row]; });
    require(std::all_of(work, work + plan->work_bytes, [&](auto byte) { return byte == token; }),
            "something else used the work area of a running transform");
  });
}

cufftResult execute(cufftHandle handle, cufftType type, void* from, void* to, int sign) {
  return call<cufftResult>("cufftExec", [&] {
    const std::shared_ptr<Plan>& plan = plan_of(handle);
    require(plan->made && plan->type == type, "a plan of cuFFT runs as what it is not");
    require(plan->gpu == current_gpu() && plan->gpu == queue_of(plan->stream)->gpu,
            "a plan of cuFFT runs on another GPU");
    const std::size_t alignment = plan->from.single ? 8 : 16;
    require((reinterpret_cast<std::uintptr_t>(from) | reinterpret_cast<std::uintptr_t>(to)) %
                    alignment ==
                0,
            "cuFFT needs the alignment of a complex number");
    require(from != to || lie_alike(plan->from, plan->to),
            "in place, cuFFT needs both sides to lie alike");
    Access access;
    access.add(from, plan->from.span(), plan->gpu);
    access.add(to, plan->to.span(), plan->gpu);
    if (plan->work_bytes > 0) access.add(plan->work_area, plan->work_bytes, plan->gpu);
    ++usage(plan->gpu).transforms;
    start(plan, from, to, sign, access);
  });
}

}  // namespace
}  // namespace simulator

using namespace simulator;

cufftResult cufftCreate(cufftHandle* handle) {
  return call<cufftResult>(__func__, [&] {
    *handle = static_cast<cufftHandle>(plans().size());
    ++usage(plans().emplace_back(new Plan{current_gpu()})->gpu).fft_plans;
  });
}

cufftResult cufftDestroy(cufftHandle handle) {
  return call<cufftResult>(__func__, [&] {
    may_wait("cufftDestroy");
    plan_of(handle)->destroyed = true;
    --usage(plan_of(handle)->gpu).fft_plans;
    plans()[handle].reset();
  });
}

cufftResult cufftSetAutoAllocation(cufftHandle handle, int allocates) {
  return call<cufftResult>(__func__, [&] { plan_of(handle)->allocates = allocates != 0; });
}

cufftResult cufftMakePlanMany64(cufftHandle handle, int rank, long long* n, long long* inembed,
                                long long istride, long long idist, long long* onembed,
                                long long ostride, long long odist, cufftType type, long long batch,
                                size_t* work_bytes) {
  return call<cufftResult>(__func__, [&] {
    may_wait("planning");
    Plan& plan = *plan_of(handle);
    require(!std::exchange(plan.made, true), "a handle of cuFFT is planned twice");
    require(!plan.allocates, "only plans without a work area of their own are simulated");
    require(rank >= 1 && rank <= 3 && batch >= 1 && *std::min_element(n, n + rank) >= 1,
            "cuFFT takes no such sizes");
    const bool single = type == CUFFT_C2C || type == CUFFT_R2C || type == CUFFT_C2R;
    const bool from_real = type == CUFFT_R2C || type == CUFFT_D2Z;
    const bool to_real = type == CUFFT_C2R || type == CUFFT_Z2D;
    plan.type = type;
    plan.lengths.assign(n, n + rank);
    Counts half = plan.lengths;
    half.back() = half.back() / 2 + 1;
    plan.from = array_of(to_real ? half : plan.lengths, inembed, istride, idist, batch,
                         from_real ? 1 : 2, single);
    plan.to = array_of(from_real ? half : plan.lengths, onembed, ostride, odist, batch,
                       to_real ? 1 : 2, single);
    const long long points = std::max(plan.from.count(), plan.to.count());
    const bool odd_real = (from_real || to_real) && plan.lengths.back() % 2 == 1;
    if (points >> 31 != 0 && (odd_real || !std::ranges::all_of(plan.lengths, is_smooth)))
      return CUFFT_INVALID_SIZE;
    *work_bytes = plan.work_bytes = points / batch <= 16 ? 0 : points * (single ? 8 : 16);
    return CUFFT_SUCCESS;
  });
}

cufftResult cufftSetStream(cufftHandle handle, cudaStream_t stream) {
  return call<cufftResult>(__func__, [&] { plan_of(handle)->stream = stream; });
}

cufftResult cufftSetWorkArea(cufftHandle handle, void* area) {
  return call<cufftResult>(__func__, [&] { plan_of(handle)->work_area = area; });
}

cufftResult cufftExecC2C(cufftHandle plan, cufftComplex* from, cufftComplex* to, int sign) {
  return execute(plan, CUFFT_C2C, from, to, sign);
}
cufftResult cufftExecR2C(cufftHandle plan, cufftReal* from, cufftComplex* to) {
  return execute(plan, CUFFT_R2C, from, to, CUFFT_FORWARD);
}
cufftResult cufftExecC2R(cufftHandle plan, cufftComplex* from, cufftReal* to) {
  return execute(plan, CUFFT_C2R, from, to, CUFFT_INVERSE);
}
cufftResult cufftExecZ2Z(cufftHandle plan, cufftDoubleComplex* from, cufftDoubleComplex* to,
                         int sign) {
  return execute(plan, CUFFT_Z2Z, from, to, sign);
}
cufftResult cufftExecD2Z(cufftHandle plan, cufftDoubleReal* from, cufftDoubleComplex* to) {
  return execute(plan, CUFFT_D2Z, from, to, CUFFT_FORWARD);
}
cufftResult cufftExecZ2D(cufftHandle plan, cufftDoubleComplex* from, cufftDoubleReal* to) {
  return execute(plan, CUFFT_Z2D, from, to, CUFFT_INVERSE);
}
