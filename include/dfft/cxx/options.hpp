// Part of dfft.hpp: options and requests, the last two arguments of every call that does work.
// SPDX-License-Identifier: BSD-3-Clause
#ifndef DFFT_CXX_OPTIONS_HPP
#define DFFT_CXX_OPTIONS_HPP

#include <initializer_list>
#include <utility>
#include <variant>

#include "values.hpp"

namespace dfft {
inline namespace v1 {
namespace detail {

template <class Raw, auto kDestroy>
class Handle {
 public:
  Handle() = default;
  // Takes over a handle of dfft.h.
  explicit Handle(Raw raw) : raw_(raw) {}
  Handle(Handle&& other) noexcept : raw_(other.release()) {}
  Handle& operator=(Handle&& other) noexcept {
    kDestroy(std::exchange(raw_, other.release()));
    return *this;
  }
  ~Handle() { kDestroy(raw_); }

  Raw get() const noexcept { return raw_; }
  Raw release() noexcept { return std::exchange(raw_, nullptr); }
  explicit operator bool() const noexcept { return raw_ != nullptr; }

 protected:
  Raw raw_ = nullptr;
};

}  // namespace detail

// Text, a number, a list of numbers or a pointer.
class OptionValue {
 public:
  OptionValue(const char* text) : value_(std::string(text)) {}
  OptionValue(std::string text) : value_(std::move(text)) {}
  template <class T, std::enable_if_t<std::is_integral_v<T>, int> = 0>
  OptionValue(T number) : value_(Shape{static_cast<std::int64_t>(number)}) {}
  OptionValue(double number) : value_(std::vector<double>{number}) {}
  OptionValue(Shape numbers) : value_(std::move(numbers)) {}
  OptionValue(std::vector<double> numbers) : value_(std::move(numbers)) {}
  OptionValue(void* pointer) : value_(pointer) {}
  OptionValue(std::nullptr_t) : value_(static_cast<void*>(nullptr)) {}

  dfft_status store(dfft_options options, const char* key) const {
    if (const auto* text = std::get_if<std::string>(&value_))
      return dfft_options_set(options, key, text->c_str());
    if (const auto* ints = std::get_if<Shape>(&value_))
      return dfft_options_set_ints(options, key, ints->data(), size_of(*ints));
    if (const auto* doubles = std::get_if<std::vector<double>>(&value_))
      return dfft_options_set_doubles(options, key, doubles->data(), size_of(*doubles));
    return dfft_options_set_pointer(options, key, std::get<void*>(value_));
  }

 private:
  template <class T>
  static std::int64_t size_of(const std::vector<T>& list) {
    return static_cast<std::int64_t>(list.size());
  }

  std::variant<std::string, Shape, std::vector<double>, void*> value_;
};

// Such as {{"norm", "ortho"}, {"length", Shape{64, 64}}}. Empty options cost nothing.
class Options : public detail::Handle<dfft_options, dfft_options_destroy> {
 public:
  struct Entry {
    Entry(const char* name, OptionValue setting) : key(name), value(std::move(setting)) {}
    const char* key;
    OptionValue value;
  };

  Options() = default;
  Options(std::initializer_list<Entry> entries) {
    for (const Entry& entry : entries) set(entry.key, entry.value);
  }

  Options& set(const std::string& key, const OptionValue& value) {
    if (raw_ == nullptr) check(dfft_options_create(&raw_));
    check(value.store(raw_, key.c_str()));
    return *this;
  }
};

struct OptionInfo {
  std::string key, scope, values, fallback, help, environment, type, choices;
  bool per_axis;
};

inline std::vector<OptionInfo> option_table() {
  std::vector<OptionInfo> table;
  for (std::int32_t index = 0; index < dfft_option_count(); ++index) {
    const auto field = [index](const char* name) {
      return detail::result_of<const char*>(dfft_option_info, index, name);
    };
    table.push_back({field("key"), field("scope"), field("values"), field("default"), field("help"),
                     field("environment"), field("type"), field("choices"),
                     *field("per_axis") == '1'});
  }
  return table;
}

// Work that goes on by itself. Destroying or reusing the request waits for it, so declare it after
// its arrays. A failure that wait() has not thrown is thrown by the context's next call.
class Request : public detail::Handle<dfft_request, dfft_request_destroy> {
 public:
  using Handle::Handle;

  void wait() {
    if (raw_ != nullptr) check(dfft_wait(release()));
  }
  bool done() const {
    return raw_ == nullptr || detail::result_of<std::int32_t>(dfft_test, raw_) != 0;
  }
  void cancel() {
    if (raw_ != nullptr) check(dfft_request_cancel(raw_));
  }
  // Lets the work go on without this request. Its arrays must outlive it.
  void detach() noexcept { dfft_request_detach(release()); }
  // Where a call of dfft.h writes its request.
  static dfft_request* slot(Request* request) {
    if (request == nullptr) return nullptr;
    *request = Request();
    return &request->raw_;
  }
};

inline void wait_all(std::vector<Request>& requests) {
  std::vector<dfft_request> raw;
  raw.reserve(requests.size());
  for (Request& request : requests) raw.push_back(request.release());
  check(dfft_wait_all(raw.data(), static_cast<std::int64_t>(raw.size())));
}

}  // namespace v1
}  // namespace dfft

#endif  // DFFT_CXX_OPTIONS_HPP
