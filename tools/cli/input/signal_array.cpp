#include "input/signal_array.hpp"

#include <unistd.h>

#include <cmath>
#include <cstring>

#include "input/file_array.hpp"
#include "input/npy.hpp"
#include "input/table/rows.hpp"
#include "support/failure.hpp"
#include "support/text.hpp"

namespace dfft::cli {
namespace {

constexpr Index kWidestElementBytes = 16;

void check_whole(const File& file, const NpyHeader& header, Index element_bytes) {
  if (header.shape.empty()) fail(file.name(), " holds a single number, with no axis to transform");
  check_size(file.name(), header.shape);
  const Index needed = product(header.shape) * element_bytes;
  const Index present = file.size() - header.data_offset;
  if (present < needed) {
    fail(file.name(), " is truncated: shape ", tuple_text(header.shape), " needs ", needed,
         " bytes of data, but it has ", present);
  }
}

std::unique_ptr<SignalArray> open_npy(File file) {
  const NpyHeader header = read_npy_header(file);
  const std::optional<SampleEncoding> elements = npy_encoding(header.type);
  if (!elements) {
    fail(file.name(), " holds elements of type '", header.type,
         "'; dfft reads bool, integers, float16, float32, float64, complex64 and complex128");
  }
  check_whole(file, header, elements->stored_bytes);
  auto array = std::make_unique<FileArray>(std::move(file), header.data_offset, *elements,
                                           header.shape, header.fortran_order);
  array->format.description =
      concat(".npy of ", header.type, header.fortran_order ? ", in Fortran order" : "");
  array->format.integers = header.type.find_first_of("iu") != std::string::npos;
  return array;
}

std::unique_ptr<SignalArray> open_by_kind(File file, const InputSettings& settings) {
  const std::string name = file.name();
  const std::string extension = extension_of(name);
  if (extension == "sigmf-data" || extension == "sigmf-meta") {
    const std::string stem = name.substr(0, name.size() - 4);
    // With --iq, the samples can be read without their metadata.
    if (settings.iq.empty() || access((stem + "meta").c_str(), F_OK) == 0) {
      return open_sigmf(File::open_to_read(stem + "data"), File::open_to_read(stem + "meta"),
                        settings);
    }
  }
  const std::string start = file.read_text(0, kNpyMagic.size());
  if (start.empty()) fail(name, " is empty");
  const std::string iq = iq_type(settings.iq.empty() ? extension : settings.iq);
  const bool is_wav =
      file.read_text(8, 4) == "WAVE" || is_one_of(start.substr(0, 4), {"riff", "fLaC"});
  if (!iq.empty() && start != kNpyMagic && !is_wav) return open_iq(std::move(file), iq, settings);
  if (kNpyMagic.starts_with(start)) return open_npy(std::move(file));
  if (start.starts_with("PK\3\4")) {
    fail(name,
         " is a zip archive, such as .npz or .xlsx; unzip it and name one of its .npy files, ",
         "or save the sheet as CSV");
  }
  if (start.starts_with("\x1f\x8b")) fail(name, " is compressed; pipe it in from zcat");
  if (extension == "sigmf") fail(name, " is a SigMF archive; unpack it with tar");
  if (is_text(file)) return open_table(file, settings);
  if (std::unique_ptr<SignalArray> sound = open_sound(file)) return sound;
  if (!settings.encoding.empty()) return open_table(file, settings);
  fail(name,
       " is neither a .npy file, a table nor a sound file that libsndfile knows; convert it to ",
       "WAV, or give --iq for raw IQ, or --encoding for text such as UTF-16LE without a byte-order "
       "mark");
}

// From the last element down, so that it can be done in place.
template <class Real>
void widen_to_complex(Real* values, Index count) {
  for (Index i = count - 1; i >= 0; --i) {
    values[2 * i] = values[i];
    values[2 * i + 1] = 0;
  }
}

}  // namespace

void SignalArray::read_padded(const Box& box, Dtype dtype, std::byte* out) {
  const Index bytes = bytes_of(format.dtype);
  Box inside = box;
  for (Index axis = 0; axis < box.ndim(); ++axis) {
    inside = inside.with(axis, box.along(axis).within({0, format.shape[axis]}));
  }
  Index left = inside.size();
  if (left > 0) read(inside, out);

  // What was read moves up to its place, a line at a time from the last.
  Index placed = box.size();
  if (left < placed) {
    for (Index axis = 0; axis < box.ndim(); ++axis) inside.lower[axis] -= box.lower[axis];
    for (const Index line = inside.extent.back(); left > 0;) {
      left -= line;
      const Index to = inside.position(left, box.extent);
      std::memmove(out + to * bytes, out + left * bytes, line * bytes);
      std::memset(out + (to + line) * bytes, 0, (placed - to - line) * bytes);
      placed = to;
    }
    std::memset(out, 0, placed * bytes);
  }
  if (dtype == format.dtype) return;
  with_real_type(
      dtype, [&]<class Real>(Real) { widen_to_complex(reinterpret_cast<Real*>(out), box.size()); });
}

std::unique_ptr<SignalArray> open_signals(File file, const InputSettings& settings) {
  const std::string name = file.name();
  std::unique_ptr<SignalArray> signals = open_by_kind(std::move(file), settings);
  const SignalFormat& format = signals->format;
  const auto refuse_if = [&](bool misplaced, const std::string& flag) {
    if (misplaced) fail(flag, " does not apply to ", name, " (", format.description, ")");
  };
  refuse_if(!settings.table_flag.empty() && format.kind != FileKind::table, settings.table_flag);
  refuse_if(settings.iq_zero && !format.description.ends_with("u8"), "--iq-zero");
  const bool is_scaled = format.kind == FileKind::sound || format.kind == FileKind::radio;
  refuse_if(settings.full_scale && is_scaled, "--full-scale");
  if (const std::string iq = iq_type(settings.iq); !iq.empty() && format.kind != FileKind::radio) {
    const char* const encoding = iq == "cf32"   ? "32 bit float"
                                 : iq == "ci16" ? "16 bit PCM"
                                                : "8 bit PCM";
    refuse_if(!format.description.ends_with(encoding), "--iq " + iq + ", unlike --iq channels,");
  }
  return signals;
}

bool is_same_rate(double one, double other) { return std::abs(one - other) <= 1e-4 * other; }

void check_size(const std::string& name, const Shape& shape) {
  Index bound = kWidestElementBytes;
  for (const Index extent : shape) {
    if (__builtin_mul_overflow(bound, std::max<Index>(extent, 1), &bound)) {
      fail(name, " has shape ", tuple_text(shape), ", which overflows a 64-bit size");
    }
  }
}

void refuse_no_samples(const std::string& name, const Shape& shape) {
  fail(name, " has no samples to transform: its shape is ", tuple_text(shape));
}

}  // namespace dfft::cli
