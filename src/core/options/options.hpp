// A set of option values, each checked against the table when it is set.
#pragma once

#include <array>
#include <initializer_list>
#include <span>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

#include "core/index.hpp"
#include "core/options/option_table.hpp"

namespace dfft {

class Options {
 public:
  Options() = default;
  // By assignment: libstdc++ 12 crashes if a Value's copy constructor runs out of memory.
  Options(const Options& other) : Options() { values_ = other.values_; }
  Options(Options&&) = default;
  Options& operator=(const Options&) = default;
  Options& operator=(Options&&) = default;

  // No key set, so every getter gives the default.
  static const Options& none();

  // A setter that fails leaves the old value.
  void set(const OptionSpec& spec, std::string_view text);
  void set(const OptionSpec& spec, std::span<const Index> values);
  void set(const OptionSpec& spec, std::span<const double> values);
  void set_pointer(const OptionSpec& spec, void* pointer);

  // A copy in which DFFT_<KEY> variables fill the tuning keys that are not set.
  Options with_environment() const;

  // A copy in which `base` fills the keys that are not set.
  Options over(const Options& base) const;

  void unset(Key key) { slot(key) = {}; }

  bool has(Key key) const { return slot(key).index() != 0; }
  // Whether the key is set here, and to something else than `other` has or takes by default.
  bool changes(Key key, const Options& other = none()) const {
    return has(key) && slot(key) != other.value(key);
  }
  // Fails if one of `keys` is set to something else than its default, which `user` cannot obey.
  void refuse_unused(std::initializer_list<Key> keys, std::string_view user) const;

  // The value, or else the table's default. Ask has() first for a key without a default.
  Index integer(Key key) const { return std::get<Index>(value(key)); }
  bool flag(Key key) const { return integer(key) != 0; }
  double number(Key key) const { return std::get<double>(value(key)); }
  const std::string& text(Key key) const { return std::get<std::string>(value(key)); }
  const std::vector<Index>& integers(Key key) const {
    return std::get<std::vector<Index>>(value(key));
  }
  const std::vector<double>& numbers(Key key) const {
    return std::get<std::vector<double>>(value(key));
  }
  void* pointer(Key key) const { return has(key) ? std::get<void*>(slot(key)) : nullptr; }
  template <class Choice>
  Choice choice(Key key) const {
    return static_cast<Choice>(integer(key));
  }

 private:
  using Value = std::variant<std::monostate, Index, double, std::string, std::vector<Index>,
                             std::vector<double>, void*>;

  static const Options& defaults();

  Value& slot(Key key) { return values_[static_cast<std::size_t>(key)]; }
  const Value& slot(Key key) const { return values_[static_cast<std::size_t>(key)]; }
  const Value& value(Key key) const { return has(key) ? slot(key) : defaults().slot(key); }

  std::array<Value, kKeyCount> values_;
};

}  // namespace dfft
