// Entry points for options.
#include <map>
#include <span>
#include <vector>

#include "core/look_up.hpp"
#include "guard.hpp"

using namespace dfft;
using namespace dfft::capi;

namespace {

const OptionSpec& spec_named(const char* key) { return find_option(required(key, "key")); }

template <class Number>
std::span<const Number> list_of(const Number* values, int64_t count) {
  if (count < 0) fail(DFFT_ERROR_ARGUMENT, "count is ", count, "; it cannot be negative");
  if (count == 0) return {};
  return {required(values, "values"), static_cast<std::size_t>(count)};
}

using Fields = std::map<std::string_view, std::string>;

// Never destroyed: callers keep the texts.
const std::vector<Fields>& option_fields() {
  static const auto* const table = [] {
    std::vector<Fields> rows;
    for (const OptionSpec& spec : option_table()) {
      rows.push_back({{"key", spec.name},
                      {"scope", spec.scope},
                      {"type", std::string(name_of(spec.type))},
                      {"choices", spec.choices},
                      {"per_axis", spec.per_axis ? "1" : "0"},
                      {"values", describe_values(spec)},
                      {"default", spec.fallback},
                      {"help", spec.help},
                      {"environment", environment_name(spec)}});
    }
    return new std::vector<Fields>(std::move(rows));
  }();
  return *table;
}

}  // namespace

dfft_status dfft_options_create(dfft_options* options) {
  clear_output(options);
  return guarded(__func__, [&] {
    required(options, "options");
    *options = new dfft_options_s;
  });
}

dfft_status dfft_options_set(dfft_options options, const char* key, const char* text) {
  return guarded(__func__,
                 [&] { unwrap(options).options.set(spec_named(key), required(text, "text")); });
}

dfft_status dfft_options_set_ints(dfft_options options, const char* key, const int64_t* values,
                                  int64_t count) {
  return guarded(__func__,
                 [&] { unwrap(options).options.set(spec_named(key), list_of(values, count)); });
}

dfft_status dfft_options_set_doubles(dfft_options options, const char* key, const double* values,
                                     int64_t count) {
  return guarded(__func__,
                 [&] { unwrap(options).options.set(spec_named(key), list_of(values, count)); });
}

dfft_status dfft_options_set_pointer(dfft_options options, const char* key, void* pointer) {
  return guarded(__func__, [&] { unwrap(options).options.set_pointer(spec_named(key), pointer); });
}

void dfft_options_destroy(dfft_options options) { destroy(options); }

int32_t dfft_option_count(void) { return kKeyCount; }

dfft_status dfft_option_info(int32_t index, const char* field, const char** text) {
  return guarded(__func__, [&] {
    *required(text, "text") = nullptr;
    if (index < 0 || index >= kKeyCount) {
      fail(DFFT_ERROR_ARGUMENT, "index is ", index, "; it must be from 0 to ", kKeyCount - 1);
    }
    *text = look_up("field", required(field, "field"), option_fields()[index]).c_str();
  });
}
