#include "input/formats.hpp"

#include <unistd.h>

namespace dfft::cli {
namespace {

SignalArray open_by_kind(const File& file, const InputSettings& settings) {
  const std::string& name = file.name;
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
  if (!iq.empty() && start != kNpyMagic && !is_wav)
    return open_iq(file, {0, file.size()}, iq, 1, settings);
  if (kNpyMagic.starts_with(start)) return open_npy(file);
  if (start.starts_with("PK\3\4")) {
    fail(name, " is a zip archive, such as .npz or .xlsx; unzip it and name one of its .npy ",
         "files, or save the sheet as CSV");
  }
  if (start.starts_with("\x1f\x8b")) fail(name, " is compressed; pipe it in from zcat");
  if (extension == "sigmf") fail(name, " is a SigMF archive; unpack it with tar");
  if (is_text(file)) return open_table(file, settings);
  if (std::optional<SignalArray> sound = open_sound(file)) {
    sound->kind = FileKind::sound;
    sound->rate_source = "the header";
    return *sound;
  }
  if (!settings.encoding.empty()) return open_table(file, settings);
  fail(name, " is neither a .npy file, a table nor a sound file that libsndfile knows; ",
       "convert it to WAV, or give --iq for raw IQ, or --encoding for text such as UTF-16LE ",
       "without a byte-order mark");
}

}  // namespace

SignalArray open_signals(const File& file, const InputSettings& settings) {
  SignalArray signals = open_by_kind(file, settings);
  signals.name = file.name;
  const auto refuse_if = [&](bool misplaced, const std::string& flag) {
    if (misplaced) fail(flag, " does not apply to ", file.name, " (", signals.description, ")");
  };
  refuse_if(!settings.table_flag.empty() && signals.kind != FileKind::table, settings.table_flag);
  refuse_if(settings.iq_zero && !signals.description.ends_with("u8"), "--iq-zero");
  const bool is_scaled = signals.kind == FileKind::sound || signals.kind == FileKind::radio;
  refuse_if(settings.full_scale && is_scaled, "--full-scale");
  if (const std::string iq = iq_type(settings.iq); !iq.empty() && signals.kind != FileKind::radio) {
    const std::string encoding = iq.substr(2) + (iq == "cf32" ? " bit float" : " bit PCM");
    refuse_if(!signals.description.ends_with(encoding), "--iq " + iq + ", unlike --iq channels,");
  }
  return signals;
}

}  // namespace dfft::cli
